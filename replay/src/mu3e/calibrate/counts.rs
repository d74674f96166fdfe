//! Histograms around zero, as plain counts that begin with an underflow and end with an overflow.

use thresher_layout::{Axis, Histogram};

/// A figure with its standard deviation.
#[derive(Clone, Copy, Debug, serde::Serialize)]
pub struct Measured {
    pub value: f64,
    pub error: f64,
}

/// The bins reach this far to either side.
#[derive(Clone, Copy)]
pub(super) struct Span(pub f32);

pub(super) fn bins(counts: &[u64]) -> &[u64] {
    &counts[1..counts.len() - 1]
}

impl Span {
    pub fn fill(self, counts: &mut [u64], value: f32) {
        let place = 1.0 + (0.5 + 0.5 * value / self.0) * bins(counts).len() as f32;
        counts[(place as usize).min(counts.len() - 1)] += 1;
    }

    /// The value so many bins from the low end.
    pub fn value(self, counts: &[u64], place: f64) -> f64 {
        (2.0 * place / bins(counts).len() as f64 - 1.0) * f64::from(self.0)
    }

    /// Of what lies in the bins.
    pub fn quantile(self, counts: &[u64], share: f64) -> f64 {
        let (mut wanted, mut place) = (share * bins(counts).iter().sum::<u64>() as f64, 0.0);
        for &count in bins(counts) {
            if count as f64 > wanted {
                return self.value(counts, place + wanted / count as f64);
            }
            (wanted, place) = (wanted - count as f64, place + 1.0);
        }
        self.0.into()
    }

    /// Of what lies in the bins, if that is `enough`.
    pub fn median(self, counts: &[u64], enough: u64) -> Option<Measured> {
        let entries = Some(bins(counts).iter().sum::<u64>()).filter(|&entries| entries >= enough)? as f64;
        let [low, value, high] = [0.25, 0.5, 0.75].map(|share| self.quantile(counts, share));
        Some(Measured { value, error: 0.93 * (high - low) / entries.sqrt() })
    }

    pub fn histogram(self, counts: &[u64], name: String, label: String) -> Histogram {
        let axis = Axis { label, bins: bins(counts).len() as u32, low: -self.0, high: self.0 };
        Histogram { name, axes: vec![axis], counts: counts.into() }
    }
}
