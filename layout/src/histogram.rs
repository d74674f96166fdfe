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

/// Two histograms share a name, but not their bins.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the histograms named {0:?} have different bins")]
pub struct DifferentBins(pub String);

/// Adds `more` to its namesake in `sums`, or appends it if it has none.
pub fn accumulate(sums: &mut Vec<Histogram>, more: Histogram) -> Result<(), DifferentBins> {
    accumulate_all(sums, &[more])
}

pub fn accumulate_all(sums: &mut Vec<Histogram>, all: &[Histogram]) -> Result<(), DifferentBins> {
    for more in all {
        match sums.iter_mut().find(|sum| sum.name == more.name) {
            None => sums.push(more.clone()),
            Some(sum) if sum.axes == more.axes && sum.counts.len() == more.counts.len() => {
                sum.counts
                    .iter_mut()
                    .zip(&more.counts)
                    .for_each(|(sum, &more)| *sum = sum.saturating_add(more));
            }
            Some(_) => return Err(DifferentBins(more.name.clone())),
        }
    }
    Ok(())
}

/// The name of the histogram that has one entry for each frame, whatever the selection.
pub const VERDICT: &str = "verdict";

/// How many frames these histograms were filled from.
pub fn frames_covered(histograms: &[Histogram]) -> u64 {
    histograms.iter().find(|histogram| histogram.name == VERDICT).map_or(0, Histogram::entries)
}
