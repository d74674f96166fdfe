//! A chunk's label, and the counts that every selection's outcome has.

use crate::{FrameId, Reason};

/// What travels beside a chunk.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Label {
    pub run: u32,
    /// Counts the run's chunks from 0.
    pub sequence: u64,
    pub first_frame: u64,
    /// No chunk follows in this run. This is how a run's end and chunk count are announced.
    pub last: bool,
}

impl Label {
    pub fn first(&self) -> FrameId {
        FrameId { run: self.run, frame: self.first_frame }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Fate {
    #[default]
    Judged,
    /// It has no frames, and is stored whole.
    Damaged,
    /// This many consecutive chunks were gone before they could be read.
    Lost { chunks: u64 },
}

/// All that the books need of an outcome.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub label: Label,
    pub fate: Fate,
    pub settings_hash: u64,
    pub fingerprint: u64,
    /// At least the sum of `kept`.
    pub frames: u64,
    pub bytes: u64,
    /// In the order of [`Reason::ALL`].
    pub kept: [u64; Reason::ALL.len()],
    pub kept_bytes: u64,
    pub prescaled: u64,
}

impl Counts {
    pub fn kept_frames(&self) -> u64 {
        self.kept.iter().fold(0, |sum, &kept| sum.saturating_add(kept))
    }

    /// The sequence numbers that the outcome accounts for.
    pub fn sequences(&self) -> std::ops::Range<u64> {
        let chunks = if let Fate::Lost { chunks } = self.fate { chunks } else { 1 };
        self.label.sequence..self.label.sequence.saturating_add(chunks)
    }
}

/// A chunk without its unused middle, or all of a broken one.
#[derive(Clone, Debug, PartialEq)]
pub struct WholeChunk {
    pub label: Label,
    pub words: Vec<u32>,
}
