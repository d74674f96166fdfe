//! The flags that size a process: its backend, its chunks, its ring and its files.

use clap::builder::RangedU64ValueParser;
use rustix::fs::Mode;
use thresher_kernels::{Backend, EngineOptions, SimdLevel};
use thresher_layout::chunk;
use thresher_layout::ring::{MAX_SLOTS, MIN_SLOTS, Shape};

use super::{one_of, parse_chunk_bytes};

const MOST_THREADS: u64 = 1024;

#[derive(clap::Args, Clone, Copy, Debug)]
#[command(next_help_heading = "Backend (no effect on the verdicts)")]
pub struct EngineFlags {
    /// What runs the selection; auto takes cuda if it works, and else cpu
    #[arg(long, default_value = "auto", value_parser = one_of(&Backend::ALL))]
    pub backend: Backend,

    /// Worker threads on the CPU [default: one a core]
    #[arg(long, value_name = "N", value_parser = RangedU64ValueParser::<usize>::new().range(1..=MOST_THREADS))]
    pub threads: Option<usize>,

    /// The instructions that the cpu backend uses [default: the best there is]
    #[arg(long, value_parser = one_of(&SimdLevel::ALL))]
    pub simd: Option<SimdLevel>,
}

impl EngineFlags {
    pub fn options(self) -> EngineOptions {
        EngineOptions { backend: self.backend, threads: self.threads, simd: self.simd }
    }
}

#[derive(clap::Args, Clone, Copy, Debug)]
pub struct ChunkBytesFlag {
    /// The size of a raw chunk
    #[arg(long, value_name = "N", default_value_t = chunk::DEFAULT_BYTES, value_parser = parse_chunk_bytes)]
    pub chunk_bytes: usize,
}

#[derive(clap::Args, Clone, Copy, Debug)]
pub struct RingFlags {
    /// The slots of a new ring
    #[arg(long, value_name = "N", default_value_t = 64,
        value_parser = RangedU64ValueParser::<usize>::new().range(MIN_SLOTS as u64..=MAX_SLOTS as u64))]
    slots: usize,

    /// The largest chunk that a slot of a new ring holds
    #[arg(long, value_name = "N", default_value_t = chunk::DEFAULT_BYTES, value_parser = parse_chunk_bytes)]
    chunk_bytes: usize,
}

impl RingFlags {
    pub fn shape(self) -> Shape {
        Shape { slots: self.slots, chunk_bytes: self.chunk_bytes }
    }
}

#[derive(clap::Args, Clone, Copy, Debug)]
pub struct StoreFlags {
    /// Start a new file at this size
    #[arg(long, value_name = "N", default_value_t = 1 << 30, value_parser = clap::value_parser!(u64).range(1..))]
    pub file_bytes: u64,

    /// Open the ring and the output to the owner's group [default: to the owner alone]
    #[arg(long)]
    group_access: bool,
}

impl StoreFlags {
    /// Holds for every file that the process creates from now on.
    pub fn restrict_access(self) {
        rustix::process::umask(if self.group_access { Mode::RWXO } else { Mode::RWXG | Mode::RWXO });
    }
}
