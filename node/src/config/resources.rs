//! The flags that size a process: its backend, its chunks, its ring and its files.

use std::path::Path;

use clap::builder::RangedU64ValueParser;
use rustix::fs::Mode;
use thresher_kernels::selection::Configuration;
use thresher_kernels::{Backend, BackendOptions, SimdLevel};
use thresher_layout::chunk;
use thresher_layout::ring::{MAX_SLOTS, MIN_SLOTS, RingSize};
use thresher_replay::paths::folder_of;

use super::values::{one_of, parse_chunk_bytes};
use crate::ring;

const MAX_THREADS: u64 = 1024;
const DEFAULT_SLOTS: usize = 64;
/// They hold 180 ms of the whole Mu3e detector, which is enough for a slow sync.
const GPU_SLOTS: usize = 1024;
const GPU_RING_BYTES: u64 = 2 << 30;

pub(crate) fn thread_count() -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..=MAX_THREADS)
}

#[derive(clap::Args, Clone, Copy, Debug)]
#[command(next_help_heading = "Backend (no effect on the verdicts)")]
pub struct BackendFlags {
    /// What runs the selection; auto takes cuda if it works, and else cpu
    #[arg(long, default_value = "auto", value_parser = one_of(&Backend::ALL))]
    pub backend: Backend,

    /// Worker threads on the CPU [default: one a core]
    #[arg(long, value_name = "N", value_parser = thread_count())]
    pub threads: Option<usize>,

    /// The instructions that the cpu backend uses [default: the best there is]
    #[arg(long, value_parser = one_of(&SimdLevel::ALL))]
    pub simd: Option<SimdLevel>,
}

impl From<BackendFlags> for BackendOptions {
    fn from(BackendFlags { backend, threads, simd }: BackendFlags) -> Self {
        Self { backend, threads, simd }
    }
}

#[derive(clap::Args, Clone, Copy, Debug)]
pub(crate) struct ChunkSizeFlag {
    /// The size of a raw chunk [default: the selection's, which for most is 2097152]
    #[arg(long, value_name = "N", value_parser = parse_chunk_bytes)]
    pub chunk_bytes: Option<usize>,
}

impl ChunkSizeFlag {
    pub fn bytes_for(self, selection: &Configuration) -> usize {
        let bytes = self.chunk_bytes.unwrap_or(selection.description().chunk_bytes);
        selection.description().warn_of_small_chunks(bytes);
        bytes
    }
}

#[derive(clap::Args, Clone, Copy, Debug)]
pub struct RingFlags {
    /// The slots of a new ring [default: 64; with a GPU, up to 1024]
    #[arg(long, value_name = "N",
        value_parser = RangedU64ValueParser::<usize>::new().range(MIN_SLOTS as u64..=MAX_SLOTS as u64))]
    slots: Option<usize>,

    /// The largest chunk that a slot of a new ring holds [default: the selection's, which for most is 2097152]
    #[arg(long, value_name = "N", value_parser = parse_chunk_bytes)]
    chunk_bytes: Option<usize>,
}

impl RingFlags {
    pub fn size(self) -> RingSize {
        RingSize {
            slots: self.slots.unwrap_or(DEFAULT_SLOTS),
            chunk_bytes: self.chunk_bytes.unwrap_or(chunk::DEFAULT_BYTES),
        }
    }

    pub(crate) fn for_selection(self, selection: &Configuration) -> Self {
        Self { chunk_bytes: self.chunk_bytes.or(Some(selection.description().chunk_bytes)), ..self }
    }

    /// For a ring file. A node with a GPU may be sent the whole detector's data, and takes up to half the free space.
    pub(crate) fn size_at(self, path: &Path, has_gpu: bool) -> RingSize {
        if self.slots.is_some() || !has_gpu {
            return self.size();
        }
        let free = ring::free_bytes(&folder_of(path)).unwrap_or(0);
        let fitting = GPU_RING_BYTES.min(free / 2) as usize / self.size().slot_stride();
        let slots =
            ring::inspect(path).map_or(fitting.clamp(DEFAULT_SLOTS, GPU_SLOTS), |existing| existing.slots);
        RingSize { slots, ..self.size() }
    }
}

#[derive(clap::Args, Clone, Copy, Debug)]
pub struct StoreFlags {
    /// Start a new file at this size, not counting a header that holds tables
    #[arg(long, value_name = "N", default_value_t = 1 << 30, value_parser = clap::value_parser!(u64).range(1..))]
    pub file_bytes: u64,

    /// Open the ring and the output to the owner's group [default: to the owner alone]
    #[arg(long)]
    pub group_access: bool,
}

impl StoreFlags {
    /// Holds for every file that the process creates from now on.
    pub fn restrict_access(self) {
        restrict_access(self.group_access);
    }
}

pub(crate) fn restrict_access(group_access: bool) {
    rustix::process::umask(if group_access { Mode::RWXO } else { Mode::RWXG | Mode::RWXO });
}
