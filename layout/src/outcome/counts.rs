//! What the totals need of an outcome.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::kept::KeptFrame;
use super::label::Label;
use super::reason::{KeepReason, Reason};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Fate {
    #[default]
    Judged,
    /// It has no frames, and is stored whole.
    Damaged,
    /// This many consecutive chunks were gone before they could be read.
    Lost { chunks: u64 },
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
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
    pub own: OwnCounts,
    /// See [`super::Content::digest`].
    pub digest: u64,
    pub has_whole_chunk: bool,
    /// The producer leaves frames out on purpose, so a gap before this chunk is no loss.
    pub sparse: bool,
}

impl Counts {
    pub fn kept_frames(&self) -> u64 {
        self.kept.iter().fold(self.own.kept_frames(), |sum, &kept| sum.saturating_add(kept))
    }

    pub fn count_kept(&mut self, kept: KeptFrame, bytes: usize) {
        match kept.reason.as_common() {
            Some(reason) => self.kept[Reason::ALL.partition_point(|&earlier| earlier < reason)] += 1,
            None => *self.own.kept.entry(kept.reason).or_default() += 1,
        }
        self.kept_bytes += bytes as u64;
        self.prescaled += u64::from(kept.prescaled);
    }

    /// The sequence numbers that the outcome accounts for.
    pub fn sequences(&self) -> std::ops::Range<u64> {
        let chunks = if let Fate::Lost { chunks } = self.fate { chunks } else { 1 };
        self.label.sequence..self.label.sequence.saturating_add(chunks)
    }
}

/// What a selection counts under names of its own. The totals sum them, whatever the names.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct OwnCounts {
    /// Kept frames, by those reasons that are not common to all selections.
    #[serde(rename = "own_kept", skip_serializing_if = "BTreeMap::is_empty")]
    pub kept: BTreeMap<KeepReason, u64>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub counters: BTreeMap<String, u64>,
}

impl OwnCounts {
    pub fn is_empty(&self) -> bool {
        self.kept.is_empty() && self.counters.is_empty()
    }

    pub fn kept_frames(&self) -> u64 {
        self.kept.values().fold(0, |sum, &kept| sum.saturating_add(kept))
    }

    /// Sums saturate, since a file may claim any number.
    pub fn add(&mut self, more: &Self) {
        add_by_name(&mut self.kept, &more.kept);
        add_by_name(&mut self.counters, &more.counters);
    }
}

fn add_by_name<K: Clone + Ord>(sums: &mut BTreeMap<K, u64>, more: &BTreeMap<K, u64>) {
    for (name, &more) in more {
        let sum = sums.entry(name.clone()).or_default();
        *sum = sum.saturating_add(more);
    }
}
