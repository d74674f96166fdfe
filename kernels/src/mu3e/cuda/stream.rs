//! One CUDA stream, with the buffers that any chunk in flight needs.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use thresher_layout::Reason;
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use super::formulas::CONSTANTS;
use crate::compute::gpu::DriverError::{self, Garbled};
use crate::compute::gpu::{
    Commands, DeviceBuffer, Gpu, Grid, HostBuffer, WorkspaceWords, Workspaces, make_room,
};
use crate::mu3e::candidate::{Candidate, KeptFrame};
use crate::mu3e::settings::{CudaSettings, LimitsSettings, Settings};
use crate::mu3e::tally::ALL_SLOTS;

pub(super) const LANES: u32 = 32;

/// A chunk of more frames than this takes several launches, so that its buffers have a fixed size.
pub(super) const FRAMES_PER_LAUNCH: usize = 8192;

/// A launch has a warp for every so many frames, which share the cost of its block's histograms.
const FRAMES_A_WARP: u32 = 4;

/// So many records come back with the counts. Any more take a second copy.
const USUAL_RECORDS: usize = 32;

/// The size of the rows that a warp needs for each unit of a work limit. `workspace.cuh` checks them.
pub(super) const WORDS_PER_COMBINATION: u32 = 4;
pub(super) const WORDS_PER_TRIPLET: u32 = 16;
pub(super) const WORDS_PER_TRACK: u32 = 18;
pub(super) const WORDS_PER_CANDIDATE: u32 = 2;

pub(super) fn workspace_words(limits: &LimitsSettings) -> u32 {
    WORDS_PER_COMBINATION * (limits.combinations + LANES)
        + WORDS_PER_TRIPLET * (limits.triplets + LANES)
        + WORDS_PER_TRACK * (limits.tracks + LANES)
        + WORDS_PER_CANDIDATE * (limits.candidates + LANES)
}

/// As the struct `Rules` in `workspace.cuh`.
pub(super) fn rules(settings: &Settings) -> Result<Vec<u32>, DriverError> {
    let LimitsSettings { hits_per_layer, combinations, triplets, tracks, candidates } = settings.limits;
    let constants = CONSTANTS.values(settings).ok_or(DriverError::UnfitSettings)?;
    let whole =
        [settings.selection.method as u32, hits_per_layer, combinations, triplets, tracks, candidates];
    Ok(whole.into_iter().chain(constants.into_iter().map(f32::to_bits)).collect())
}

/// As in `results.cuh`. The records follow it.
#[derive(FromBytes, KnownLayout, Immutable)]
#[repr(C)]
struct Results {
    next_frame: u32,
    kept: u32,
    outgrown: u32,
    slots: [u32; ALL_SLOTS],
}

#[derive(FromBytes, KnownLayout, Immutable)]
#[repr(C)]
pub(super) struct Record {
    frame: u32,
    reason: u32,
    candidate: Candidate,
}

/// The words that hold the results with so many records.
const fn result_words(records: usize) -> usize {
    (size_of::<Results>() + records * size_of::<Record>()) / size_of::<u32>()
}

pub(super) struct LaunchStream {
    pub commands: Commands,
    gpu: Arc<Gpu>,
    cuda: CudaSettings,
    pub workspaces: Arc<Workspaces>,
    /// The chunk's items, and the address and size that they came from.
    pub hits: DeviceBuffer<u8>,
    copied: (usize, usize),
    pub results: DeviceBuffer<u32>,
    host_results: HostBuffer<u32>,
}

impl LaunchStream {
    pub fn new(gpu: &Arc<Gpu>, cuda: CudaSettings, workspace_words: u32) -> Result<Self, DriverError> {
        let context = &gpu.context;
        Ok(Self {
            commands: Commands::new(context)?,
            gpu: gpu.clone(),
            cuda,
            workspaces: gpu.workspaces(WorkspaceWords::at_first(workspace_words))?,
            hits: DeviceBuffer::new(context, thresher_layout::chunk::DEFAULT_BYTES)?,
            copied: (0, 0),
            results: DeviceBuffer::new(context, result_words(FRAMES_PER_LAUNCH))?,
            host_results: HostBuffer::new(context, result_words(FRAMES_PER_LAUNCH))?,
        })
    }

    /// A block ends when no frame is left, and the GPU then gives its place to another stream's launch.
    pub fn grid(&self, frames: usize) -> Grid {
        let CudaSettings { blocks, warps_per_block, .. } = self.cuda;
        let warps = (frames as u32).div_ceil(FRAMES_A_WARP).clamp(1, self.gpu.resident_warps());
        let blocks = if blocks == 0 { warps.div_ceil(warps_per_block) } else { blocks };
        Grid { blocks, threads_per_block: LANES * warps_per_block }
    }

    /// # Safety
    /// See [`Commands`].
    pub unsafe fn copy_hits_in(&mut self, hits: &[u8]) -> Result<(), DriverError> {
        let source = (hits.as_ptr().addr(), hits.len());
        if std::mem::replace(&mut self.copied, source) == source
            && self.gpu.reuses_copies.load(Ordering::Relaxed)
        {
            return Ok(());
        }
        make_room(&self.commands, &mut self.hits, hits.len())?;
        // SAFETY: the caller's promise.
        unsafe { self.commands.copy_in(hits, &mut self.hits) }
    }

    pub fn clear_results(&mut self) -> Result<(), DriverError> {
        // SAFETY: it names no memory of the host, and the buffer lives as long as the stream.
        unsafe { self.commands.clear(&mut self.results, result_words(0)) }
    }

    /// Waits for a launch that judges so many frames. Returns its counts, and its verdicts in order.
    pub fn fetch(&mut self, frames: usize) -> Result<(&[u32], Vec<KeptFrame>), DriverError> {
        self.copy_back(USUAL_RECORDS)?;
        let (results, _) = Results::ref_from_prefix(self.host_results.as_bytes()).map_err(|_| Garbled)?;
        let kept = results.kept as usize;
        if (results.next_frame as usize) < frames || kept > frames {
            return Err(Garbled);
        }
        if let Some(words) = self.workspaces.words.grown_for(results.outgrown, frames as u32)
            // Those that it has will do, if memory is short.
            && let Ok(grown) = self.gpu.workspaces(words)
        {
            self.workspaces = grown;
        }
        if kept > USUAL_RECORDS {
            self.copy_back(kept)?;
        }
        let bytes = self.host_results[..result_words(kept)].as_bytes();
        let (results, records) = Results::ref_from_prefix(bytes).map_err(|_| Garbled)?;
        let verdict = |&Record { frame, reason, candidate }: &Record| {
            let reason = Reason::from_code(reason).filter(|_| (frame as usize) < frames).ok_or(Garbled)?;
            Ok(KeptFrame::new(frame as usize, reason, Some(candidate)))
        };
        let records = <[Record]>::ref_from_bytes(records).map_err(|_| Garbled)?;
        let mut kept = records.iter().map(verdict).collect::<Result<Vec<_>, DriverError>>()?;
        kept.sort_unstable_by_key(|frame| frame.index);
        Ok((&results.slots, kept))
    }

    fn copy_back(&mut self, records: usize) -> Result<(), DriverError> {
        // SAFETY: it is waited for at once, or after an error drained by the launcher.
        unsafe { self.commands.copy_out(&self.results, &mut self.host_results[..result_words(records)]) }?;
        self.commands.wait()
    }
}
