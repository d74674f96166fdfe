//! One CUDA stream, with the buffers for one chunk in flight.

use std::sync::Arc;

use cudarc::driver::sys::{CUevent_flags, CUresult};
use cudarc::driver::{
    CudaEvent, CudaFunction, CudaSlice, CudaStream, DeviceRepr, DriverError, LaunchConfig, PinnedHostSlice,
    PushKernelArg,
};
use thresher_layout::{Chunk, LAYERS, Reason};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use super::Gpu;
use crate::candidate::{Candidate, Kept};
use crate::settings::{LimitsSettings, Method, Settings};
use crate::tally::{SLOTS, Tally};

const LANES: u32 = 32;

/// A chunk of more frames than this takes several launches, so that its buffers have a fixed size.
const FRAMES_PER_LAUNCH: usize = 8192;

/// So many records come back with the counts. Any more take a second copy.
const USUAL_RECORDS: usize = 32;

/// The size of the rows that a warp needs for each unit of a work limit. `workspace.cuh` checks them.
pub(super) const WORDS_PER_COMBINATION: u32 = 4;
pub(super) const WORDS_PER_TRIPLET: u32 = 16;
pub(super) const WORDS_PER_TRACK: u32 = 18;
pub(super) const WORDS_PER_CANDIDATE: u32 = 2;

fn workspace_words(limits: &LimitsSettings) -> u32 {
    WORDS_PER_COMBINATION * (limits.combinations + LANES)
        + WORDS_PER_TRIPLET * (limits.triplets + LANES)
        + WORDS_PER_TRACK * (limits.tracks + LANES)
        + WORDS_PER_CANDIDATE * (limits.candidates + LANES)
}

/// As in `results.cuh`. The records follow it.
#[derive(FromBytes, KnownLayout, Immutable)]
#[repr(C)]
struct Results {
    next_frame: u32,
    kept: u32,
    slots: [u32; SLOTS],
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

// SAFETY: it is `repr(C)` and all 32-bit words, and `generated.cuh` declares the same struct.
unsafe impl DeviceRepr for Settings {}

pub struct Stream {
    stream: Arc<CudaStream>,
    /// Waiting on this sleeps, where waiting on the stream would spin.
    done: CudaEvent,
    kernel: CudaFunction,
    shape: LaunchConfig,
    settings: Settings,
    hits: CudaSlice<u8>,
    starts: CudaSlice<u32>,
    workspaces: CudaSlice<u32>,
    results: CudaSlice<u32>,
    host_starts: PinnedHostSlice<u32>,
    host_results: PinnedHostSlice<u32>,
}

impl Stream {
    pub fn new(gpu: &Gpu, settings: &Settings) -> Result<Self, DriverError> {
        let cuda = settings.cuda;
        let blocks = match cuda.blocks {
            // The streams together then fill the 16 warps that a multiprocessor has registers for.
            0 => (16 * gpu.multiprocessors).div_ceil(cuda.streams * cuda.warps_per_block),
            blocks => blocks,
        };
        let warps = (blocks * cuda.warps_per_block) as usize;
        let name =
            if settings.selection.method == Method::Thesis { "select_thesis" } else { "select_pointing" };
        let (context, stream) = (&gpu.context, gpu.context.new_stream()?);
        let (start_words, result_words) = (LAYERS * FRAMES_PER_LAUNCH + 1, result_words(FRAMES_PER_LAUNCH));
        // SAFETY: each buffer is written before it is read, and any bits are a valid number.
        unsafe {
            Ok(Self {
                done: context.new_event(Some(CUevent_flags::CU_EVENT_BLOCKING_SYNC))?,
                kernel: gpu.module.load_function(name)?,
                shape: LaunchConfig {
                    grid_dim: (blocks, 1, 1),
                    block_dim: (LANES * cuda.warps_per_block, 1, 1),
                    shared_mem_bytes: 0,
                },
                settings: *settings,
                hits: stream.alloc(thresher_layout::chunk::DEFAULT_BYTES)?,
                starts: stream.alloc(start_words)?,
                workspaces: stream.alloc(warps * workspace_words(&settings.limits) as usize)?,
                results: stream.alloc_zeros(result_words)?,
                host_starts: context.alloc_pinned_with_flags(start_words, 0)?,
                host_results: context.alloc_pinned_with_flags(result_words, 0)?,
                stream,
            })
        }
    }

    /// After an error `tally` is as it was. Either way, nothing reads the chunk once this has returned.
    pub fn select(&mut self, chunk: &Chunk, tally: &mut Tally) -> Result<Vec<Kept>, DriverError> {
        let mut own = Tally::default();
        let kept = self.run(chunk, &mut own).inspect_err(|_| {
            // A copy may have been queued before the call that failed. If this fails too, the context is dead.
            let _ = self.stream.synchronize();
        })?;
        tally.add(&own);
        Ok(kept)
    }

    fn run(&mut self, chunk: &Chunk, tally: &mut Tally) -> Result<Vec<Kept>, DriverError> {
        let (hits, mut kept) = (chunk.hits().as_bytes(), Vec::new());
        if hits.len() > self.hits.len() {
            // SAFETY: the kernel reads only what is copied in.
            self.hits = unsafe { self.stream.alloc(hits.len().next_power_of_two()) }?;
        }
        if !hits.is_empty() {
            self.stream.memcpy_htod(hits, &mut self.hits)?;
        }
        for first in (0..chunk.frame_count()).step_by(FRAMES_PER_LAUNCH) {
            let frames = FRAMES_PER_LAUNCH.min(chunk.frame_count() - first);
            self.launch(&chunk.starts()[LAYERS * first..][..=LAYERS * frames])?;
            let (results, records) = self.fetch(frames)?;
            tally.slots.iter_mut().zip(results.slots).for_each(|(sum, count)| *sum += u64::from(count));
            for record in records {
                let reason = Reason::from_code(record.reason).ok_or(GARBLED)?;
                kept.push(Kept::new(first + record.frame as usize, reason, Some(record.candidate)));
            }
        }
        kept.sort_unstable_by_key(|frame| frame.index);
        Ok(kept)
    }

    fn launch(&mut self, starts: &[u32]) -> Result<(), DriverError> {
        let staged = &mut self.host_starts.as_mut_slice()?[..starts.len()];
        staged.copy_from_slice(starts);
        self.stream.memcpy_htod(staged, &mut self.starts)?;
        self.stream.memset_zeros(&mut self.results.slice_mut(..result_words(0)))?;

        let (frames, workspace_words) =
            ((starts.len() / LAYERS) as u32, workspace_words(&self.settings.limits));
        let mut call = self.stream.launch_builder(&self.kernel);
        call.arg(&self.hits).arg(&self.starts).arg(&frames).arg(&self.settings);
        call.arg(&mut self.workspaces).arg(&workspace_words).arg(&mut self.results);
        // SAFETY: these are the kernel's parameters. The table has been checked against the hits, the
        // workspaces fit the limits, and the results have room for a record a frame.
        unsafe { call.launch(self.shape) }.map(drop)
    }

    /// Waits for a launch of so many frames.
    fn fetch(&mut self, frames: usize) -> Result<(&Results, &[Record]), DriverError> {
        self.copy_back(USUAL_RECORDS)?;
        let (results, _) =
            Results::ref_from_prefix(self.host_results.as_slice()?.as_bytes()).map_err(|_| GARBLED)?;
        let kept = results.kept as usize;
        if (results.next_frame as usize) < frames || kept > frames {
            return Err(GARBLED);
        }
        if kept > USUAL_RECORDS {
            self.copy_back(kept)?;
        }
        let bytes = self.host_results.as_slice()?[..result_words(kept)].as_bytes();
        let (results, records) = Results::ref_from_prefix(bytes).map_err(|_| GARBLED)?;
        Ok((results, <[Record]>::ref_from_bytes(records).map_err(|_| GARBLED)?))
    }

    fn copy_back(&mut self, records: usize) -> Result<(), DriverError> {
        let words = result_words(records);
        self.stream
            .memcpy_dtoh(&self.results.slice(..words), &mut self.host_results.as_mut_slice()?[..words])?;
        self.done.record(&self.stream)?;
        self.done.synchronize()
    }
}

/// The results cannot be those of a kernel that ran to its end.
const GARBLED: DriverError = DriverError(CUresult::CUDA_ERROR_UNKNOWN);
