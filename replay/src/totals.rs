//! Sums of outcomes.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use thresher_layout::{Counts, Fate, OwnCounts, Reason};

/// Frames in = dropped + kept, always.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Totals {
    pub frames: u64,
    pub dropped: u64,
    /// Every reason with a code is present, even at zero. A selection's own are in `own`.
    pub kept: BTreeMap<Reason, u64>,
    /// The frames that the prescale chose, whatever they were kept for.
    pub prescaled: u64,
    pub bytes: u64,
    pub kept_bytes: u64,
    /// Judged and damaged ones, not lost ones.
    pub chunks: u64,
    pub damaged_chunks: u64,
    pub lost_chunks: u64,
    #[serde(flatten)]
    pub own: OwnCounts,
    /// Frame numbers that lie between one chunk and the next, so that the frames never came.
    #[serde(default)]
    pub gap_frames: u64,
    /// The same, where the producer said that it leaves frames out: no loss.
    #[serde(default)]
    pub skipped_frames: u64,
    /// How far chunks begin before the end of the chunk before.
    #[serde(default)]
    pub overlap_frames: u64,
    /// Frames whose histograms were in memory at a crash.
    #[serde(default)]
    pub unhistogrammed_frames: u64,
}

impl Default for Totals {
    fn default() -> Self {
        Self::of(&Counts::default(), 0)
    }
}

impl Totals {
    /// The totals of one outcome that stands for so many chunks.
    fn of(counts: &Counts, chunks: u64) -> Self {
        let lost = matches!(counts.fate, Fate::Lost { .. });
        Self {
            frames: counts.frames,
            dropped: counts.frames - counts.kept_frames(),
            kept: Reason::ALL.into_iter().zip(counts.kept).collect(),
            prescaled: counts.prescaled,
            bytes: counts.bytes,
            kept_bytes: counts.kept_bytes,
            chunks: if lost { 0 } else { chunks },
            damaged_chunks: (counts.fate == Fate::Damaged).into(),
            lost_chunks: if lost { chunks } else { 0 },
            own: counts.own.clone(),
            gap_frames: 0,
            skipped_frames: 0,
            overlap_frames: 0,
            unhistogrammed_frames: 0,
        }
    }

    pub fn enter(&mut self, counts: &Counts) {
        let sequences = counts.sequences();
        self.add(&Self::of(counts, sequences.end - sequences.start));
    }

    /// Sums saturate, since a producer or a file may claim any number.
    pub fn add(&mut self, more: &Self) {
        for (sum, more) in [
            (&mut self.frames, more.frames),
            (&mut self.dropped, more.dropped),
            (&mut self.prescaled, more.prescaled),
            (&mut self.bytes, more.bytes),
            (&mut self.kept_bytes, more.kept_bytes),
            (&mut self.chunks, more.chunks),
            (&mut self.damaged_chunks, more.damaged_chunks),
            (&mut self.lost_chunks, more.lost_chunks),
            (&mut self.gap_frames, more.gap_frames),
            (&mut self.skipped_frames, more.skipped_frames),
            (&mut self.overlap_frames, more.overlap_frames),
            (&mut self.unhistogrammed_frames, more.unhistogrammed_frames),
        ] {
            *sum = sum.saturating_add(more);
        }
        self.own.add(&more.own);
        for (&reason, &more) in &more.kept {
            let sum = self.kept.entry(reason).or_default();
            *sum = sum.saturating_add(more);
        }
    }

    pub(crate) fn adds_up(&self) -> bool {
        let kept = self.kept.values().fold(self.own.kept_frames(), |sum, &kept| sum.saturating_add(kept));
        self.frames == self.dropped.saturating_add(kept)
    }

    pub fn kept_frames(&self) -> u64 {
        self.frames - self.dropped
    }

    pub fn damaged_frames(&self) -> u64 {
        self.kept.get(&Reason::Damaged).copied().unwrap_or(0)
    }
}
