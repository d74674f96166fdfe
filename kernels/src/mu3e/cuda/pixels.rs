//! Launches the three kernels on raw hits. `pixels.cuh` says what each does.

use std::ops::Range;
use std::sync::Arc;

use thresher_layout::{Chunk, LAYERS};
use zerocopy::IntoBytes;

use super::pixel_formulas::PIXEL_CONSTANTS;
use super::stream::{FRAMES_PER_LAUNCH, LANES, LaunchStream, WORDS_PER_CANDIDATE, rules, workspace_words};
use crate::compute::gpu::{DeviceBuffer, DriverError, Gpu, HostBuffer, Kernel, make_room};
use crate::mu3e::candidate::KeptFrame;
use crate::mu3e::raw::{FrameSummary, GROUPS, MAX_REACH, Plan, SearchOutput};
use crate::mu3e::tally::Tally;

/// A launch takes the frames that it judges, and all that their verdicts can depend on.
const MAX_FRAMES: usize = FRAMES_PER_LAUNCH + 2 * (MAX_REACH + 2);

/// The sizes of the structs in `pixels.cuh`, which checks them.
pub(super) const WORDS_PER_POOLED_TRACK: u32 = 16;
pub(super) const WORDS_PER_NEAR_TRACK: u32 = 35;
pub(super) const WORDS_PER_FRAME_STATE: u32 = 5;
/// The counter of frames and that of pooled tracks, which the summaries follow.
const PROGRESS_WORDS: usize = 2;

/// The pool starts with room for so many tracks, and grows when a launch finds more.
const USUAL_TRACKS: usize = 1 << 14;

pub(crate) struct PixelLauncher {
    stream: LaunchStream,
    kernels: [Kernel; 3],
    /// As the struct `PixelRules`.
    rules: Vec<u32>,
    placements: DeviceBuffer<f32>,
    /// The chunk's table, and then where each frame's layers start among the placed hits.
    tables: DeviceBuffer<u32>,
    host_tables: HostBuffer<u32>,
    placed: DeviceBuffer<[f32; 4]>,
    states: DeviceBuffer<[u32; WORDS_PER_FRAME_STATE as usize]>,
    pool: DeviceBuffer<[u32; WORDS_PER_POOLED_TRACK as usize]>,
    progress: DeviceBuffer<u32>,
    host_progress: HostBuffer<u32>,
}

impl PixelLauncher {
    pub fn new(gpu: &Arc<Gpu>, plan: &Plan) -> Result<Self, DriverError> {
        let (context, limits) = (&gpu.context, &plan.space.limits);
        let for_vertices = WORDS_PER_NEAR_TRACK * (5 * limits.tracks + LANES)
            + WORDS_PER_CANDIDATE * (limits.candidates + LANES);
        let mut rules = rules(&plan.space)?;
        rules.extend(
            PIXEL_CONSTANTS
                .values(&plan.settings)
                .ok_or(DriverError::UnfitSettings)?
                .into_iter()
                .map(f32::to_bits),
        );
        rules.push(plan.params.reach as u32);
        rules.extend(plan.params.lines.as_bytes().as_chunks().0.iter().map(|&word| u32::from_ne_bytes(word)));
        let placements: Vec<_> =
            plan.placements.iter().flat_map(|it| [it.origin, it.row, it.column]).flatten().collect();
        let table_words = (GROUPS + LAYERS) * (MAX_FRAMES + 1);
        let kernel = |name| gpu.module.kernel(name);
        let mut launcher = Self {
            stream: LaunchStream::new(gpu, plan.space.cuda, workspace_words(limits).max(for_vertices))?,
            kernels: [kernel(c"place_hits")?, kernel(c"find_timed_tracks")?, kernel(c"find_timed_vertices")?],
            rules,
            placements: DeviceBuffer::new(context, placements.len())?,
            tables: DeviceBuffer::new(context, table_words)?,
            host_tables: HostBuffer::new(context, table_words)?,
            placed: DeviceBuffer::new(context, 0)?,
            states: DeviceBuffer::new(context, MAX_FRAMES)?,
            pool: DeviceBuffer::new(context, USUAL_TRACKS)?,
            progress: DeviceBuffer::new(context, PROGRESS_WORDS + FRAMES_PER_LAUNCH)?,
            host_progress: HostBuffer::new(context, PROGRESS_WORDS + FRAMES_PER_LAUNCH)?,
        };
        let commands = &launcher.stream.commands;
        // SAFETY: it is waited for, or after an error drained.
        let copied = unsafe { commands.copy_in(&placements, &mut launcher.placements) };
        copied.and_then(|()| commands.wait()).inspect_err(|_| commands.drain())?;
        Ok(launcher)
    }

    /// After an error `tally` is as it was. Either way, nothing reads the chunk once this has returned.
    pub fn search(
        &mut self,
        chunk: &Chunk,
        plan: &Plan,
        tally: &mut Tally,
    ) -> Result<SearchOutput, DriverError> {
        let mut own = Tally::default();
        // A copy may have been queued before the call that failed.
        let searched = self.run(chunk, plan, &mut own).inspect_err(|_| self.stream.commands.drain())?;
        tally.add(&own);
        Ok(searched)
    }

    fn run(&mut self, chunk: &Chunk, plan: &Plan, tally: &mut Tally) -> Result<SearchOutput, DriverError> {
        let (frames, mut searched) = (chunk.frame_count(), SearchOutput::default());
        // SAFETY: where there are hits there are frames, so `fetch` waits before the chunk is given back.
        unsafe { self.stream.copy_hits_in(chunk.words().as_bytes()) }?;
        let mut first = 0;
        while first < frames {
            let judged = first..frames.min(first + FRAMES_PER_LAUNCH);
            self.launch(chunk, plan, judged.clone())?;
            let (counts, verdicts) = self.stream.fetch(judged.len())?;
            let [_, tracks, ref summaries @ ..] = self.host_progress[..PROGRESS_WORDS + judged.len()] else {
                unreachable!()
            };
            if tracks as usize > self.pool.len {
                make_room(&self.stream.commands, &mut self.pool, tracks as usize)?;
                continue;
            }
            tally.add_counts(counts);
            verdicts
                .into_iter()
                .for_each(|kept| searched.keep(KeptFrame { index: first + kept.index, ..kept }));
            searched.summaries.extend(summaries.iter().copied().map(FrameSummary));
            first = judged.end;
        }
        Ok(searched)
    }

    fn launch(&mut self, chunk: &Chunk, plan: &Plan, judged: Range<usize>) -> Result<(), DriverError> {
        let frames =
            judged.start.saturating_sub(plan.horizon())..chunk.frame_count().min(judged.end + plan.horizon());
        let raw_starts = &chunk.starts()[GROUPS * frames.start..GROUPS * frames.end];
        let tables = &mut self.host_tables[..raw_starts.len() + LAYERS * (frames.len() + 1)];
        let (raw, placed) = tables.split_at_mut(raw_starts.len());
        raw.copy_from_slice(raw_starts);
        let hits =
            lay_out(placed.as_chunks_mut().0, frames.clone().map(|frame| plan.searched_counts(chunk, frame)));

        let (stream, summaries) = (&mut self.stream, PROGRESS_WORDS + judged.len());
        make_room(&stream.commands, &mut self.placed, hits)?;
        stream.clear_results()?;
        let sizes =
            [frames.len(), judged.start - frames.start, judged.len(), self.pool.len].map(|size| size as u32);
        // SAFETY: `fetch` waits before the buffers are touched again. These are the kernels' parameters. The tables
        // have been checked against the hits, the large workspaces fit the limits, the results have room for a record a
        // frame, and the kernels are told the size of the pool.
        unsafe {
            stream.commands.copy_in(tables, &mut self.tables)?;
            stream.commands.clear(&mut self.progress, summaries)?;
            let arguments = [
                stream.hits.address(),
                self.placements.address(),
                self.tables.address(),
                self.placed.address(),
                self.states.address(),
                self.pool.address(),
                self.progress.address(),
                sizes.as_bytes(),
                self.rules.as_bytes(),
                stream.workspaces.usual.address(),
                stream.workspaces.large.address(),
                stream.results.address(),
            ];
            self.kernels.iter().try_for_each(|kernel| {
                stream.commands.launch(kernel, stream.grid(frames.len()), arguments)
            })?;
            stream.commands.copy_out(&self.progress, &mut self.host_progress[..summaries])
        }
    }
}

/// Gives each frame, and the end, the start of its layers, with each layer's hits together. Returns their number.
fn lay_out(starts: &mut [[u32; LAYERS]], counts: impl Iterator<Item = Option<[usize; LAYERS]>>) -> usize {
    let mut ends = [0; LAYERS];
    for (start, counts) in starts.iter_mut().zip(counts.chain([None])) {
        *start = ends;
        ends.iter_mut().zip(counts.unwrap_or_default()).for_each(|(end, count)| *end += count as u32);
    }
    let before = std::array::from_fn::<u32, LAYERS, _>(|layer| ends[..layer].iter().sum());
    starts
        .iter_mut()
        .for_each(|start| start.iter_mut().zip(before).for_each(|(start, before)| *start += before));
    ends.iter().sum::<u32>() as usize
}
