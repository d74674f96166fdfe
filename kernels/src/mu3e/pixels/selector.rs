//! Takes a chunk of raw hits through its corrections, its survey, a backend, the lines and the choice of frames to store.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use thresher_layout::{Chunk, ChunkWriter, FrameId, KeepReason, chunk};

use super::candidate::Annotation;
use super::decisions::{Agreement, Decisions, LINE};
use super::locate::Frames;
use super::searcher::Searcher;
use super::storage::self_contained_runs;
use super::survey::is_long_enough;
use crate::compute::profile::StageProfile;
use crate::compute::simd::SimdLevel;
use crate::mu3e::budget::Budget;
use crate::mu3e::raw::{Plan, SHAPE, SearchOutput, Tolerances};
use crate::mu3e::tally::Tally;
use crate::selection::{Device, SelectionOutput, Selector, Stretch};

/// Stored only because a candidate, or a frame that is kept for another reason, reaches into it.
pub const NEIGHBOUR: KeepReason = KeepReason::named("neighbour");

/// To judge frames again, each 2 MiB of a chunk has the budget of so many points. Past that, it is stored whole.
const HITS_TO_JUDGE_AGAIN: usize = 1 << 15;
const USUAL_WORDS: usize = chunk::DEFAULT_BYTES / size_of::<u32>();

pub(super) struct PixelSelector {
    plan: Plan,
    searcher: Searcher,
    /// For the corrected hits of each stretch.
    rooms: Vec<ChunkWriter>,
}

impl PixelSelector {
    pub fn new(plan: Plan, device: Device) -> Self {
        Self { searcher: Searcher::new(&plan, device), plan, rooms: Vec::new() }
    }

    /// Kept frames are too few to survey, so they have what their chunk showed. Where that is not known, the short
    /// stretches of them are surveyed together.
    fn tolerances_of(&mut self, stretches: &[Stretch], corrected: &[Chunk]) -> Vec<Tolerances> {
        let (mut pool, plan) = (ChunkWriter::new(SHAPE), &self.plan);
        let own = stretches.iter().zip(corrected).map(|(stretch, chunk)| {
            Annotation::of(&stretch.note).tolerances_for(plan).or_else(|| {
                if stretch.is_independent || is_long_enough(chunk) {
                    return Some(self.searcher.survey(chunk, plan));
                }
                chunk.frames().for_each(|frame| pool.push(frame.groups()));
                None
            })
        });
        let own = Vec::from_iter(own);
        let pooled = self.searcher.survey(&pool.as_chunk(), plan);
        own.into_iter().map(|own| own.unwrap_or(pooled)).collect()
    }

    fn store(
        &mut self,
        (stretch, frames): (&Stretch, Frames),
        (searched, plan): (SearchOutput, &Plan),
        output: &mut SelectionOutput,
    ) {
        let decisions = Decisions::of(searched, frames, stretch.first, plan);
        decisions.count(plan, |counter, more| output.count(counter, more));
        for frame in
            self.runs_to_store((frames.stamped, stretch.first), plan, &decisions).into_iter().flatten()
        {
            let (decision, place) = (decisions.frames[frame], stretch.places.start + frame);
            let own_reason = if decision.lines == 0 { NEIGHBOUR } else { LINE };
            output.keep(place, decision.reason.map_or(own_reason, KeepReason::from));
            let candidate = decisions.candidates.get(&frame).map(|located| located.candidate);
            output.describe(place, &Annotation::new(candidate, decision.lines, plan).words());
        }
    }

    /// `chunk` is as it came. The reasons are settled first, so that no line takes a frame away from them.
    fn runs_to_store(
        &mut self,
        (chunk, first): (&Chunk, FrameId),
        plan: &Plan,
        decisions: &Decisions,
    ) -> Vec<Range<usize>> {
        let (mut runs, mut agreements, mut room) = (Vec::new(), HashMap::new(), ChunkWriter::new(SHAPE));
        let tally = &mut Tally::default();
        let mut work_left = Budget::of(HITS_TO_JUDGE_AGAIN, &plan.space.limits).granted()
            * chunk.word_count().div_ceil(USUAL_WORDS) as u64;
        for wanted in [Agreement::OnReasons, Agreement::OnLinesToo] {
            let needed = Vec::from_iter(runs.into_iter().chain(decisions.needed(wanted, plan)));
            runs = self_contained_runs(chunk.frame_count(), needed.into_iter(), |run| {
                if !agreements.contains_key(&run) {
                    work_left = work_left.checked_sub(decisions.work(run.clone()))?;
                    let (stamped, frame) =
                        (&chunk.stretch(run.clone()), first.frame.wrapping_add(run.start as u64));
                    let corrected = &plan.corrections.apply(stamped, 0..run.len(), &mut room);
                    let searched = self.searcher.search_on_host(corrected, plan, tally);
                    let alone = Decisions::of(
                        searched,
                        Frames { corrected, stamped },
                        FrameId { frame, ..first },
                        plan,
                    );
                    agreements.insert(run.clone(), decisions.agreement(run.start, &alone));
                }
                Some(agreements[&run] >= wanted)
            });
        }
        runs
    }
}

impl Plan {
    /// As it is widened for a chunk that is judged alone.
    pub fn for_chunk(&self, stamped: &Chunk) -> Self {
        self.widened(Annotation::of(stamped.note()).tolerances_for(self).unwrap_or_else(|| {
            let mut room = ChunkWriter::new(SHAPE);
            let corrected = self.corrections.apply(stamped, 0..stamped.frame_count(), &mut room);
            Searcher::new(self, Device::Cpu(SimdLevel::best())).survey(&corrected, self)
        }))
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
        let mut alike = BTreeMap::<_, Vec<_>>::new();
        let both = corrected.iter().zip(&stamped).map(|(corrected, stamped)| Frames { corrected, stamped });
        for (stretch, tolerances) in
            stretches.iter().zip(both).zip(self.tolerances_of(&stretches, &corrected))
        {
            alike.entry(tolerances).or_default().push(stretch);
        }
        for (tolerances, stretches) in alike {
            let plan = &self.plan.widened(tolerances);
            let corrected = Vec::from_iter(stretches.iter().map(|(_, frames)| frames.corrected));
            let searched = self.searcher.search_each(&corrected, plan, &mut tally);
            for (stretch, searched) in stretches.into_iter().zip(searched) {
                self.store(stretch, (searched, plan), output);
            }
        }
        tally.copy_to(&mut output.histograms);
        self.rooms = rooms;
    }

    fn take_profile(&mut self) -> Vec<StageProfile> {
        self.searcher.take_profile()
    }
}
