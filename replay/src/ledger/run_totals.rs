//! What is known of one run.

use std::collections::{BTreeSet, VecDeque};
use std::ops::Range;

use rangemap::RangeSet;
use serde::{Deserialize, Serialize};

use super::numbering::OpenEdges;
use super::signatures::Signature;
use crate::plural::counted;
use crate::totals::Totals;

/// A message names this many gaps. The totals name them all.
const NAMED_GAPS: usize = 8;

/// The totals of one run, and which of its chunks they hold.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RunTotals {
    pub run: u32,
    #[serde(flatten)]
    pub totals: Totals,
    /// How many chunks the run has. `None` while its end is unknown.
    pub announced_chunks: Option<u64>,
    /// One past the highest sequence number seen.
    pub next_sequence: u64,
    /// Sequence numbers below that of which nothing has been heard.
    pub missing: RangeSet<u64>,
    pub lost: RangeSet<u64>,
    /// Chunks that differed from an earlier one with the same id.
    pub conflicting_chunks: u64,
    pub settings_hashes: BTreeSet<String>,
    /// That of chunk 0, by which version 0.1 told that a run number was used again.
    pub(super) first_fingerprint: Option<String>,
    /// So that the totals alone tell the repeats that follow a restart.
    #[serde(rename = "latest_marks", default, skip_serializing_if = "VecDeque::is_empty")]
    pub(super) latest_signatures: VecDeque<Signature>,
    #[serde(default, skip_serializing_if = "OpenEdges::is_empty")]
    pub(super) open_edges: OpenEdges,
}

impl RunTotals {
    /// Whether every chunk up to the run's end is accounted for, as stored or as lost.
    pub fn is_complete(&self) -> bool {
        self.announced_chunks.is_some() && self.missing.is_empty()
    }

    /// Says what keeps the run from being complete, if anything does.
    pub fn shortfall(&self) -> Option<String> {
        let name = |gap: &Range<u64>| match gap.end - gap.start {
            1 => gap.start.to_string(),
            _ => format!("{} to {}", gap.start, gap.end - 1),
        };
        let mut gaps: Vec<_> = self.missing.iter().take(NAMED_GAPS).map(name).collect();
        gaps.extend((self.missing.len() > NAMED_GAPS).then(|| "...".into()));
        let count: u64 = self.missing.iter().map(|gap| gap.end - gap.start).sum();
        let chunks_are = if count == 1 { "chunk is" } else { "chunks are" };
        let missing = (count > 0).then(|| format!("{count} {chunks_are} missing ({})", gaps.join(", ")));
        let open = self.announced_chunks.is_none().then(|| "its end is unknown".into());
        let lacks: Vec<String> = missing.into_iter().chain(open).collect();
        (!lacks.is_empty()).then(|| format!("run {} is incomplete: {}", self.run, lacks.join(", and ")))
    }

    /// Says how a complete run has ended.
    pub(crate) fn ending(&self) -> String {
        let (run, frames) = (self.run, counted(self.totals.frames, "frame"));
        let faults = [
            (self.totals.lost_chunks, "lost chunk"),
            (self.totals.gap_frames, "missing frame"),
            (self.totals.overlap_frames, "twice-numbered frame"),
            (self.conflicting_chunks, "conflicting chunk"),
        ];
        let faults =
            faults.into_iter().filter(|(count, _)| *count > 0).map(|(count, what)| counted(count, what));
        match faults.collect::<Vec<_>>().join(", ") {
            none if none.is_empty() => format!("run {run} is complete, with {frames}"),
            faults => format!("run {run} has ended with {faults}, and {frames}"),
        }
    }

    /// Says so if a crash has cost the run some of its histograms' entries.
    pub fn histogram_shortfall(&self) -> Option<String> {
        let (run, frames, lacking) = (self.run, self.totals.frames, self.totals.unhistogrammed_frames);
        let covered = frames.saturating_sub(lacking);
        (lacking > 0)
            .then(|| format!("after a crash, the histograms of run {run} cover {covered} of {frames} frames"))
    }

    /// Without what only a ledger needs.
    pub fn for_readers(&self) -> Self {
        Self { latest_signatures: VecDeque::new(), open_edges: OpenEdges::default(), ..self.clone() }
    }

    /// Whether anything has been heard of any of these.
    pub(super) fn has_heard_of(&self, sequences: Range<u64>) -> bool {
        let seen = sequences.start..sequences.end.min(self.next_sequence);
        !seen.is_empty() && self.missing.gaps(&seen).next().is_some()
    }

    pub(super) fn reach(&mut self, end: u64) {
        if self.next_sequence < end {
            self.missing.insert(self.next_sequence..end);
            self.next_sequence = end;
        }
    }

    /// Takes the parts of `sequences` of which nothing had been heard off the missing list.
    pub(super) fn take_missing(&mut self, sequences: Range<u64>) -> Vec<Range<u64>> {
        self.reach(sequences.end);
        let clip = |gap: &Range<u64>| gap.start.max(sequences.start)..gap.end.min(sequences.end);
        let taken = self.missing.overlapping(&sequences).map(clip).collect();
        self.missing.remove(sequences);
        taken
    }
}
