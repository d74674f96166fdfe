//! A named histogram of whole counts.

use serde::{Deserialize, Serialize};

/// Equal bins from `low` up to, and not including, `high`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Axis {
    /// The quantity and its unit.
    pub label: String,
    pub bins: u32,
    pub low: f32,
    pub high: f32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Histogram {
    pub name: String,
    pub axes: Vec<Axis>,
    /// Each axis has an underflow bin, its own bins and an overflow bin. The last axis runs fastest.
    pub counts: Vec<u64>,
}

impl Histogram {
    pub fn entries(&self) -> u64 {
        self.counts.iter().sum()
    }
}
