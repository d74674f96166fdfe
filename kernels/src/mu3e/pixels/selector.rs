//! Takes a chunk of raw hits through its corrections, a backend, the lines and the choice of frames to store.

use std::collections::HashMap;
use std::ops::Range;

use thresher_layout::{Chunk, ChunkWriter, FrameId, KeepReason, Reason, chunk};

use super::candidate::Annotation;
use super::decisions::{Agreement, Decisions, LINE};
use super::locate::Frames;
use super::storage::self_contained_runs;
use crate::compute::profile::StageProfile;
use crate::mu3e::budget::Budget;
use crate::mu3e::cpu::CpuSelector;
use crate::mu3e::cuda::{OnGpu, PixelLauncher};
use crate::mu3e::raw::{GROUPS, Plan, SHAPE, SearchOutput, hit_counts};
use crate::mu3e::reference::PlacedChunk;
use crate::mu3e::settings::Method;
use crate::mu3e::tally::Tally;
use crate::selection::{Device, SelectionOutput, Selector, Stretch};

/// Stored only because a candidate, or a frame that is kept for another reason, reaches into it.
pub const NEIGHBOUR: KeepReason = KeepReason::named("neighbour");

/// To judge frames again, each 2 MiB of a chunk has the budget of so many points. Past that, it is stored whole.
const HITS_TO_JUDGE_AGAIN: usize = 1 << 15;
const USUAL_WORDS: usize = chunk::DEFAULT_BYTES / size_of::<u32>();

pub(super) struct PixelSelector {
    plan: Plan,
    /// Without one, the reference searches.
    cpu: Option<CpuSelector<true>>,
    /// It searches whole chunks. The few frames that are judged again are not worth a launch.
    gpu: Option<OnGpu<PixelLauncher>>,
    /// For the corrected hits of each stretch.
    rooms: Vec<ChunkWriter>,
}

impl PixelSelector {
    pub fn new(plan: Plan, device: Device) -> Self {
        let (simd, gpu) = match device {
            Device::Reference => (None, None),
            Device::Cuda(gpu, simd) if plan.space.selection.method != Method::None => {
                (Some(simd), Some(OnGpu::new(gpu, || PixelLauncher::new(gpu, &plan))))
            }
            Device::Cpu(simd) | Device::Cuda(_, simd) => (Some(simd), None),
        };
        Self { plan, cpu: simd.map(CpuSelector::new), gpu, rooms: Vec::new() }
    }

    /// Searches all at once, with enough empty frames between them that none sees another.
    fn search_each(&mut self, stretches: &[Chunk], tally: &mut Tally) -> Vec<SearchOutput> {
        if let [chunk] = stretches {
            return vec![self.search(chunk, tally)];
        }
        let (mut spaced, mut gaps) = (ChunkWriter::new(SHAPE), ChunkWriter::new(SHAPE));
        let mut places = Vec::new();
        for stretch in stretches {
            places.push(spaced.frame_count()..spaced.frame_count() + stretch.frame_count());
            stretch.frames().for_each(|frame| spaced.push(frame.groups()));
            for _ in 0..self.plan.horizon() {
                spaced.push([&[][..]; GROUPS]);
                gaps.push([&[][..]; GROUPS]);
            }
        }
        let (searched, mut of_gaps) = (self.search(&spaced.as_chunk(), tally), Tally::default());
        self.search_on_host(&gaps.as_chunk(), &mut of_gaps);
        tally.subtract(&of_gaps);
        places.into_iter().map(|frames| searched.part(frames)).collect()
    }

    fn search(&mut self, chunk: &Chunk, tally: &mut Tally) -> SearchOutput {
        let gpu = self.gpu.as_mut();
        let searched = gpu.and_then(|gpu| gpu.attempt(|launcher| launcher.search(chunk, &self.plan, tally)));
        searched.unwrap_or_else(|| self.search_on_host(chunk, tally))
    }

    fn search_on_host(&mut self, chunk: &Chunk, tally: &mut Tally) -> SearchOutput {
        let (plan, frames) = (&self.plan, 0..chunk.frame_count());
        match &mut self.cpu {
            _ if plan.space.selection.method == Method::None => {
                frames.clone().for_each(|frame| tally.fill_hits(hit_counts(chunk, frame)));
                let damaged = frames
                    .clone()
                    .filter_map(|frame| plan.fault_of(chunk, frame).map(|_| (frame, Reason::Damaged)));
                SearchOutput {
                    unjudged: damaged.collect(),
                    candidates: Vec::new(),
                    summaries: vec![Default::default(); frames.len()],
                }
            }
            Some(cpu) => cpu.search(chunk, plan, tally),
            None => PlacedChunk::new(chunk, plan).search(tally, |_, _, _| {}),
        }
    }

    /// `chunk` is as it came. The reasons are settled first, so that no line takes a frame away from them. `tally` is of no further use.
    fn runs_to_store(
        &mut self,
        chunk: &Chunk,
        first: FrameId,
        decisions: &Decisions,
        tally: &mut Tally,
    ) -> Vec<Range<usize>> {
        let (mut runs, mut agreements, mut room) = (Vec::new(), HashMap::new(), ChunkWriter::new(SHAPE));
        let mut work_left = Budget::of(HITS_TO_JUDGE_AGAIN, &self.plan.space.limits).granted()
            * chunk.word_count().div_ceil(USUAL_WORDS) as u64;
        for wanted in [Agreement::OnReasons, Agreement::OnLinesToo] {
            let needed = Vec::from_iter(runs.into_iter().chain(decisions.needed(wanted, &self.plan)));
            runs = self_contained_runs(chunk.frame_count(), needed.into_iter(), |run| {
                if !agreements.contains_key(&run) {
                    work_left = work_left.checked_sub(decisions.work(run.clone()))?;
                    let (stamped, frame) =
                        (&chunk.stretch(run.clone()), first.frame.wrapping_add(run.start as u64));
                    let corrected = &self.plan.corrections.apply(stamped, 0..run.len(), &mut room);
                    let searched = self.search_on_host(corrected, tally);
                    let alone = Decisions::of(
                        searched,
                        Frames { corrected, stamped },
                        FrameId { frame, ..first },
                        &self.plan,
                    );
                    agreements.insert(run.clone(), decisions.agreement(run.start, &alone));
                }
                Some(agreements[&run] >= wanted)
            });
        }
        runs
    }
}

impl Selector for PixelSelector {
    fn select(&mut self, whole: &Chunk, _: FrameId, output: &mut SelectionOutput) {
        let (stretches, mut tally) = (output.stretches().to_vec(), Tally::default());
        let stamped = Vec::from_iter(stretches.iter().map(|stretch| whole.stretch(stretch.places.clone())));
        let mut rooms = std::mem::take(&mut self.rooms);
        rooms.resize_with(stamped.len(), || ChunkWriter::new(SHAPE));
        let corrected = stamped.iter().zip(&mut rooms);
        let corrected = Vec::from_iter(
            corrected.map(|(chunk, room)| self.plan.corrections.apply(chunk, 0..chunk.frame_count(), room)),
        );
        let searched = self.search_each(&corrected, &mut tally);
        tally.copy_to(&mut output.histograms);

        let both = corrected.iter().zip(&stamped).map(|(corrected, stamped)| Frames { corrected, stamped });
        for ((Stretch { first, places }, searched), both) in stretches.into_iter().zip(searched).zip(both) {
            let (start, decisions) = (places.start, Decisions::of(searched, both, first, &self.plan));
            decisions.count(&self.plan, |counter, more| output.count(counter, more));
            for frame in self.runs_to_store(both.stamped, first, &decisions, &mut tally).into_iter().flatten()
            {
                let (decision, place) = (decisions.frames[frame], start + frame);
                let own_reason = if decision.lines == 0 { NEIGHBOUR } else { LINE };
                output.keep(place, decision.reason.map_or(own_reason, KeepReason::from));
                if decision.lines != 0 {
                    let candidate = decisions.candidates.get(&frame).map(|located| located.candidate);
                    output.describe(place, &Annotation { candidate, lines: decision.lines }.words());
                }
            }
        }
        self.rooms = rooms;
    }

    fn take_profile(&mut self) -> Vec<StageProfile> {
        self.cpu.as_mut().filter(|_| self.gpu.is_none()).map_or_else(Vec::new, CpuSelector::take_profile)
    }
}
