//! From what a backend has found to what is kept: each frame's reason, lines and candidate, and the counts.

use std::collections::BTreeMap;
use std::ops::Range;

use thresher_layout::{FrameId, KeepReason, Reason};
use xxhash_rust::xxh3::xxh3_64;

use super::locate::{Frames, LocatedCandidate, distinct};
use crate::mu3e::budget::Budget;
use crate::mu3e::raw::{Fault, FrameSummary, Plan, SearchOutput, Tolerances, hit_counts};
use crate::mu3e::settings::Method;
use crate::mu3e::settings::lines::{LineKind, line_counters};
use crate::selection::Prescale;

/// Kept by a trigger line other than one of the signal.
pub const LINE: KeepReason = KeepReason::named("line");
pub const MICHEL_TRACKS: &str = "michel_tracks";
pub const LIVE_FRAMES: &str = "live_frames";
pub const WIDENED_FRAMES: &str = "widened_frames";

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Decision {
    pub reason: Option<Reason>,
    /// It is kept unjudged or by the prescale. A decay with a hit in it may have others as far as a track reaches.
    brings_neighbours: bool,
    /// A bit for each line that keeps it.
    pub lines: u32,
}

impl Decision {
    fn keep(&mut self, reason: Reason) {
        self.reason = Some(self.reason.map_or(reason, |held| held.min(reason)));
        self.brings_neighbours |= reason != Reason::Vertex;
    }
}

/// How far a run of frames, judged alone, gives what the whole chunk gave.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Agreement {
    None,
    OnReasons,
    OnLinesToo,
}

pub(super) struct Decisions {
    pub frames: Vec<Decision>,
    /// Those that a line keeps, by their frames.
    pub candidates: BTreeMap<usize, LocatedCandidate>,
    /// For each line, the frames that fire it and those that it keeps.
    line_counts: Vec<[u64; 2]>,
    /// The bits of the lines that keep a frame for itself, and not for its candidate.
    frame_lines: u32,
    faults: Vec<Fault>,
    live_frames: usize,
    summaries: Vec<FrameSummary>,
}

impl Decisions {
    /// `first` is the chunk's first frame.
    pub fn of(mut searched: SearchOutput, both: Frames, first: FrameId, plan: &Plan) -> Self {
        let chunk = both.corrected;
        let (mut frames, mut faults) = (vec![Decision::default(); chunk.frame_count()], Vec::new());
        for &(frame, reason) in &searched.unjudged {
            let fault = plan.fault_of(chunk, frame);
            frames[frame].keep(if fault.is_some() { Reason::Damaged } else { reason });
            faults.extend(fault);
            let hits = plan.searched_counts(chunk, frame).map_or(0, |counts| counts.iter().sum());
            let budget = Budget::of_raw_frame(hits, hits, 0, &plan.space.limits);
            searched.summaries[frame] = FrameSummary::default().with_work(budget.granted() as u32);
        }
        for frame in Prescale(plan.space.selection.prescale).chosen(first, frames.len()) {
            frames[frame].keep(Reason::Prescale);
        }
        let is_live = plan.space.selection.method != Method::None;
        let mut decisions = Self {
            live_frames: if is_live { frames.len() - searched.unjudged.len() } else { 0 },
            summaries: Vec::new(),
            frames,
            candidates: BTreeMap::new(),
            line_counts: Vec::new(),
            frame_lines: 0,
            faults,
        };
        decisions.run_lines(&searched, both, first, plan);
        Self { summaries: searched.summaries, ..decisions }
    }

    fn run_lines(&mut self, searched: &SearchOutput, both: Frames, first: FrameId, plan: &Plan) {
        let located: Vec<_> =
            searched.candidates.iter().map(|found| LocatedCandidate::of(found, both, plan)).collect();
        let candidates: Vec<_> = distinct(&located).collect();
        for (place, (line, flag)) in plan.lines.iter().enumerate() {
            let (bit, mut counts) = (1 << place, [0; 2]);
            let chooses = Prescale(line.prescale).chooser(first, xxh3_64(line.name.as_bytes()));
            // Returns whether the line keeps the frame.
            let mut take = |frames: &mut [Decision], frame: usize, fires: bool| {
                let keeps = fires & chooses(frame);
                counts = [counts[0] + u64::from(fires), counts[1] + u64::from(keeps)];
                frames[frame].lines |= bit * u32::from(keeps);
                keeps
            };
            if line.kind == LineKind::Signal {
                let threshold = line.max_score.unwrap_or(plan.settings.space.score.threshold);
                for &located in &candidates {
                    if take(&mut self.frames, located.frame, located.candidate.vertex.score < threshold) {
                        self.frames[located.frame].keep(Reason::Vertex);
                        self.candidates.insert(located.frame, located.clone());
                    }
                }
            } else {
                let has_the_hits = |counts: [usize; _]| {
                    counts.iter().sum::<usize>() >= line.min_hits.unwrap_or(1) as usize
                        && counts.iter().filter(|&&count| count > 0).count()
                            >= line.min_layers.unwrap_or(0) as usize
                };
                for (frame, summary) in searched.summaries.iter().enumerate() {
                    let fires = match line.kind {
                        LineKind::Random => true,
                        LineKind::Hits => has_the_hits(hit_counts(both.corrected, frame)),
                        _ => summary.has(*flag),
                    };
                    take(&mut self.frames, frame, fires);
                }
                self.frame_lines |= bit;
            }
            self.line_counts.push(counts);
        }
    }

    /// The frames that must be stored for the reasons, or for the lines too.
    pub fn needed(&self, of: Agreement, plan: &Plan) -> impl Iterator<Item = Range<usize>> {
        let (reach, all) = (plan.params.reach, self.frames.len());
        let lines = if of == Agreement::OnLinesToo { self.frame_lines } else { 0 };
        let kept = self.frames.iter().enumerate().filter(|(_, it)| it.reason.is_some() || it.lines != 0);
        kept.flat_map(move |(frame, decision)| {
            let around = plan.corrections.sources(frame.saturating_sub(reach)..frame + reach + 1, all);
            let around = (decision.brings_neighbours || decision.lines & lines != 0).then_some(around);
            around.into_iter().chain(self.candidates.get(&frame).map(|located| located.frames.clone()))
        })
    }

    /// What it took to judge these frames, in units of the budget.
    pub fn work(&self, frames: Range<usize>) -> u64 {
        self.summaries[frames].iter().map(|summary| u64::from(summary.work())).sum()
    }

    /// `alone` is for the frames from `start` on.
    pub fn agreement(&self, start: usize, alone: &Self) -> Agreement {
        let run = start..start + alone.frames.len();
        let own = &self.frames[run.clone()];
        let reasons = |it: &Decision| (it.reason, it.brings_neighbours);
        let candidates =
            self.candidates.range(run).map(|(frame, located)| (frame - start, &located.candidate));
        if !own.iter().map(reasons).eq(alone.frames.iter().map(reasons))
            || !candidates.eq(alone.candidates.iter().map(|(&frame, located)| (frame, &located.candidate)))
        {
            Agreement::None
        } else if own == alone.frames {
            Agreement::OnLinesToo
        } else {
            Agreement::OnReasons
        }
    }

    pub fn count(&self, plan: &Plan, mut count: impl FnMut(&str, u64)) {
        count(LIVE_FRAMES, self.live_frames as u64);
        count(WIDENED_FRAMES, self.live_frames as u64 * u64::from(plan.tolerances != Tolerances::default()));
        count(MICHEL_TRACKS, self.summaries.iter().map(|summary| u64::from(summary.michel_tracks())).sum());
        self.faults.iter().for_each(|&fault| count(fault.into(), 1));
        for ((line, _), counts) in plan.lines.iter().zip(&self.line_counts) {
            line_counters(&line.name).iter().zip(counts).for_each(|(name, &frames)| count(name, frames));
        }
    }
}
