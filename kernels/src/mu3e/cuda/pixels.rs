//! Launches the three kernels on raw hits. `pixels.cuh` says what each does.

use std::collections::hash_map::{Entry, HashMap};
use std::ops::Range;
use std::sync::Arc;

use thresher_layout::{Chunk, LAYERS};
use zerocopy::IntoBytes;

use super::pixel_formulas::PIXEL_CONSTANTS;
use super::stream::{FRAMES_PER_LAUNCH, Launcher, WORDS_PER_CANDIDATE, rules, workspace_words};
use crate::compute::gpu::{Buffer, Gpu, GpuError, Kernel, LANES};
use crate::mu3e::candidate::KeptFrame;
use crate::mu3e::raw::{FrameSummary, GROUPS, Plan, SearchOutput, Tolerances};
use crate::mu3e::settings::PixelSettings;
use crate::mu3e::tally::Tally;

/// The sizes of the structs in `pixels.cuh`, which checks them.
pub(super) const WORDS_PER_PLACED_HIT: u32 = 6;
pub(super) const WORDS_FOR_ROADS: u32 = 5344;
pub(super) const WORDS_PER_POOLED_TRACK: u32 = 16;
pub(super) const WORDS_PER_NEAR_TRACK: u32 = 35;
pub(super) const WORDS_PER_FRAME_STATE: u32 = 5;
/// The counter of frames and that of pooled tracks, which the summaries follow.
const PROGRESS_WORDS: usize = 2;

/// The pool starts with room for so many tracks, and grows when a launch finds more.
const USUAL_TRACKS: usize = 1 << 14;

pub(crate) struct PixelLauncher {
    launcher: Launcher,
    kernels: [Kernel; 3],
    /// Those of each way in which the plan has been widened.
    rules: HashMap<Tolerances, Vec<u32>>,
    hits: Buffer<u32>,
    placements: Buffer<f32>,
    /// The chunk's table, and then where each frame's layers start among the placed hits.
    tables: Buffer<u32>,
    host_tables: Vec<u32>,
    placed: Buffer<[u32; WORDS_PER_PLACED_HIT as usize]>,
    states: Buffer<[u32; WORDS_PER_FRAME_STATE as usize]>,
    pool: Buffer<[u32; WORDS_PER_POOLED_TRACK as usize]>,
    progress: Buffer<u32>,
}

impl PixelLauncher {
    pub fn new(gpu: &Arc<Gpu>, plan: &Plan) -> Result<Self, GpuError> {
        let limits = &plan.space.limits;
        let for_vertices = WORDS_PER_NEAR_TRACK * (5 * limits.tracks + LANES)
            + WORDS_PER_CANDIDATE * (limits.candidates + LANES)
            + WORDS_FOR_ROADS;
        let placements: Vec<_> =
            plan.placements.iter().flat_map(|it| [it.origin, it.row, it.column]).flatten().collect();
        let kernels =
            [gpu.kernel("place_hits")?, gpu.kernel("find_timed_tracks")?, gpu.kernel("find_timed_vertices")?];
        let mut launcher =
            Launcher::new(gpu, plan.space.cuda, &kernels[1..], workspace_words(limits).max(for_vertices))?;
        Ok(Self {
            kernels,
            rules: HashMap::from([(plan.tolerances, pixel_rules(plan)?)]),
            hits: Buffer::default(),
            placements: launcher.stream.table(&placements)?,
            tables: Buffer::default(),
            host_tables: Vec::new(),
            placed: Buffer::default(),
            states: Buffer::default(),
            pool: launcher.stream.allocate(USUAL_TRACKS)?,
            progress: Buffer::default(),
            launcher,
        })
    }

    /// After an error `tally` is as it was.
    pub fn search(
        &mut self,
        chunk: &Chunk,
        plan: &Plan,
        tally: &mut Tally,
    ) -> Result<SearchOutput, GpuError> {
        let (frames, mut searched, mut own) =
            (chunk.frame_count(), SearchOutput::default(), Tally::default());
        if let Entry::Vacant(entry) = self.rules.entry(plan.tolerances) {
            entry.insert(pixel_rules(plan)?);
        }
        self.launcher.stream.upload_chunk(&mut self.hits, chunk)?;
        let mut first = 0;
        while first < frames {
            let judged = first..frames.min(first + FRAMES_PER_LAUNCH);
            self.launch(chunk, plan, judged.clone())?;
            let (counts, verdicts) = self.launcher.fetch(judged.len())?;
            let &[_, tracks, ref summaries @ ..] = self.progress.downloaded() else { unreachable!() };
            if tracks as usize > self.pool.capacity() {
                self.launcher.stream.reserve(&mut self.pool, tracks as usize)?;
                continue;
            }
            own.add_counts(counts);
            verdicts
                .into_iter()
                .for_each(|kept| searched.keep(KeptFrame { index: first + kept.index, ..kept }));
            searched.summaries.extend(summaries.iter().copied().map(FrameSummary));
            first = judged.end;
        }
        tally.add(&own);
        Ok(searched)
    }

    /// It takes the frames that it judges, and all that their verdicts can depend on.
    fn launch(&mut self, chunk: &Chunk, plan: &Plan, judged: Range<usize>) -> Result<(), GpuError> {
        let frames =
            judged.start.saturating_sub(plan.horizon())..chunk.frame_count().min(judged.end + plan.horizon());
        let raw_starts = &chunk.starts()[GROUPS * frames.start..GROUPS * frames.end];
        self.host_tables.resize(raw_starts.len() + LAYERS * (frames.len() + 1), 0);
        let (raw, placed) = self.host_tables.split_at_mut(raw_starts.len());
        raw.copy_from_slice(raw_starts);
        let hits =
            lay_out(placed.as_chunks_mut().0, frames.clone().map(|frame| plan.searched_counts(chunk, frame)));

        let (launcher, summaries) = (&mut self.launcher, PROGRESS_WORDS + judged.len());
        launcher.clear_results()?;
        let (grid, stream) = (launcher.grid(frames.len()), &mut launcher.stream);
        stream.reserve(&mut self.placed, hits)?;
        stream.reserve(&mut self.states, frames.len())?;
        stream.upload(&mut self.tables, &self.host_tables)?;
        stream.clear(&mut self.progress, summaries)?;
        let sizes = [frames.len(), judged.start - frames.start, judged.len(), self.pool.capacity()]
            .map(|size| size as u32);
        let arguments = [
            self.hits.address(),
            self.placements.address(),
            self.tables.address(),
            self.placed.address(),
            self.states.address(),
            self.pool.address(),
            self.progress.address(),
            sizes.as_bytes(),
            self.rules[&plan.tolerances].as_bytes(),
            launcher.workspaces.usual.address(),
            launcher.workspaces.large.address(),
            launcher.results.address(),
        ];
        for kernel in &self.kernels {
            // SAFETY: these are the kernels' parameters, and `fetch` follows. The tables have been checked against the
            // hits, the large workspaces fit the limits, the results have room for a record a frame, and the kernels are
            // told the size of the pool.
            unsafe { stream.launch(kernel, grid, &arguments) };
        }
        stream.download(&mut self.progress, summaries)
    }
}

/// As the struct `PixelRules`.
fn pixel_rules(plan: &Plan) -> Result<Vec<u32>, GpuError> {
    let mut rules = rules(&plan.space)?;
    let constants = PIXEL_CONSTANTS.values(&PixelSettings { space: plan.space, ..plan.settings.clone() });
    rules.extend(constants.ok_or(GpuError::UnfitSettings)?.into_iter().map(f32::to_bits));
    rules.extend([plan.params.reach as u32, plan.settings.missing_hit.max_choices]);
    rules.extend(plan.params.lines.as_bytes().as_chunks().0.iter().map(|&word| u32::from_ne_bytes(word)));
    Ok(rules)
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
