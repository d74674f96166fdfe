//! One CUDA stream, with the buffers that any chunk in flight needs.

use std::sync::Arc;

use thresher_layout::Reason;
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use super::formulas::CONSTANTS;
use crate::compute::gpu::GpuError::{self, Garbled};
use crate::compute::gpu::{Buffer, Gpu, Grid, Kernel, LANES, Stream, WorkspaceWords, Workspaces};
use crate::mu3e::candidate::{Candidate, KeptFrame};
use crate::mu3e::settings::{CudaSettings, LimitsSettings, Settings};
use crate::mu3e::tally::ALL_SLOTS;

/// A chunk of more frames than this takes several launches, so that its buffers have a fixed size.
pub(super) const FRAMES_PER_LAUNCH: usize = 8192;

/// A launch has a warp for every so many frames, which share the cost of its block's histograms.
const FRAMES_PER_WARP: u32 = 4;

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
pub(super) fn rules(settings: &Settings) -> Result<Vec<u32>, GpuError> {
    let LimitsSettings { hits_per_layer, combinations, triplets, tracks, candidates } = settings.limits;
    let constants = CONSTANTS.values(settings).ok_or(GpuError::UnfitSettings)?;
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

/// What the launches on points and on raw hits share.
pub(super) struct Launcher {
    pub stream: Stream,
    cuda: CudaSettings,
    pub workspaces: Arc<Workspaces>,
    pub results: Buffer<u32>,
}

impl Launcher {
    /// Every warp of these kernels that can be resident gets a workspace, so that none waits for one.
    pub fn new(
        gpu: &Arc<Gpu>,
        cuda: CudaSettings,
        borrowers: &[Kernel],
        words: u32,
    ) -> Result<Self, GpuError> {
        let (mut stream, mut warps) = (Stream::new(gpu)?, 1);
        for kernel in borrowers {
            warps = warps.max(gpu.resident_warps(kernel, cuda.warps_per_block)?);
        }
        Ok(Self {
            workspaces: Workspaces::shared(&mut stream, warps, WorkspaceWords::at_first(words))?,
            results: stream.allocate(result_words(FRAMES_PER_LAUNCH))?,
            stream,
            cuda,
        })
    }

    /// A block ends when no frame is left, and the GPU then gives its place to another stream's launch.
    pub fn grid(&self, frames: usize) -> Grid {
        let CudaSettings { blocks, warps_per_block, .. } = self.cuda;
        let warps = (frames as u32).div_ceil(FRAMES_PER_WARP).clamp(1, self.workspaces.warps);
        let blocks = if blocks == 0 { warps.div_ceil(warps_per_block) } else { blocks };
        Grid { blocks, threads_per_block: LANES * warps_per_block }
    }

    /// With the records that come back whether they are used or not.
    pub fn clear_results(&mut self) -> Result<(), GpuError> {
        self.stream.clear(&mut self.results, result_words(USUAL_RECORDS))
    }

    /// Waits for a launch that judges so many frames. Returns its counts, and its verdicts in order.
    pub fn fetch(&mut self, frames: usize) -> Result<(&[u32], Vec<KeptFrame>), GpuError> {
        self.download(USUAL_RECORDS)?;
        let (&Results { next_frame, kept, outgrown, .. }, _) =
            Results::ref_from_prefix(self.results.downloaded().as_bytes()).map_err(|_| Garbled)?;
        let kept = kept as usize;
        if (next_frame as usize) < frames || kept > frames {
            return Err(Garbled);
        }
        if let Some(words) = self.workspaces.words.grown_for(outgrown, frames as u32)
            // Those that it has will do, if memory is short.
            && let Ok(grown) = Workspaces::shared(&mut self.stream, self.workspaces.warps, words)
        {
            self.workspaces = grown;
        }
        if kept > USUAL_RECORDS {
            self.download(kept)?;
        }
        let bytes = self.results.downloaded()[..result_words(kept)].as_bytes();
        let (results, records) = Results::ref_from_prefix(bytes).map_err(|_| Garbled)?;
        let verdict = |&Record { frame, reason, candidate }: &Record| {
            let reason = Reason::from_code(reason).filter(|_| (frame as usize) < frames).ok_or(Garbled)?;
            Ok(KeptFrame::new(frame as usize, reason, Some(candidate)))
        };
        let records = <[Record]>::ref_from_bytes(records).map_err(|_| Garbled)?;
        let mut kept = records.iter().map(verdict).collect::<Result<Vec<_>, GpuError>>()?;
        kept.sort_unstable_by_key(|frame| frame.index);
        Ok((&results.slots, kept))
    }

    fn download(&mut self, records: usize) -> Result<(), GpuError> {
        self.stream.download(&mut self.results, result_words(records))?;
        self.stream.finish()
    }
}
