//! Says whether histograms have changed their shape since a reference was taken.

use std::collections::BTreeMap;

use serde::Serialize;
use thresher_layout::Histogram;
use thresher_layout::histogram::{VERDICT, frames_covered};

/// Chance alone passes this many times `sqrt(1/n + 1/m)` once in a thousand comparisons.
const KOLMOGOROV_MARGIN: f64 = 1.95;
/// No judgement counts on more different frames than this, since a test stand plays its sample in a loop.
pub const MAX_INDEPENDENT_FRAMES: u64 = 50_000;

/// What a healthy detector looked like.
#[derive(Default, Serialize)]
pub struct Reference {
    pub name: String,
    pub selection: &'static str,
    pub histograms: Vec<Histogram>,
    /// What the inspector has counted in the frames that the recording stores.
    #[serde(skip)]
    pub cells: Vec<u64>,
}

impl Reference {
    /// By name, for each histogram that both have. An entry of `histograms` is worth `weight` independent ones.
    pub fn distances(&self, histograms: &[Histogram], weight: f64) -> BTreeMap<String, f64> {
        let own_weight = (MAX_INDEPENDENT_FRAMES as f64 / frames_covered(&self.histograms) as f64).min(1.0);
        let distance_of = |live: &Histogram| {
            let own = self.histograms.iter().find(|own| own.name == live.name && own.axes == live.axes)?;
            Some((live.name.clone(), distance([live, own], [weight, own_weight])))
        };
        of_physics(histograms).filter_map(distance_of).collect()
    }
}

/// All but the verdicts, which the totals tell better.
pub fn of_physics(histograms: &[Histogram]) -> impl Iterator<Item = &Histogram> {
    histograms.iter().filter(|histogram| histogram.name != VERDICT)
}

/// The greatest difference between the two cumulative shares, less what chance explains: from 0 to 1.
fn distance([a, b]: [&Histogram; 2], weights: [f64; 2]) -> f64 {
    let (n, m) = (a.entries() as f64, b.entries() as f64);
    let differences = a.counts.iter().zip(&b.counts).scan(0.0, |sum, (&a, &b)| {
        *sum += a as f64 / n - b as f64 / m;
        Some(f64::abs(*sum))
    });
    let chance = KOLMOGOROV_MARGIN * (1.0 / (n * weights[0]) + 1.0 / (m * weights[1])).sqrt();
    // `max` passes over the NaN of an empty histogram.
    (differences.fold(0.0, f64::max) - chance).max(0.0)
}

#[cfg(test)]
pub mod tests {
    use thresher_layout::Axis;

    use super::*;

    /// Flat from 0 to `edge` MeV.
    pub fn spectrum(edge: usize, height: u64) -> Histogram {
        let counts = (0..66).map(|slot| if (1..=edge).contains(&slot) { height } else { 0 }).collect();
        let axes = vec![Axis { label: String::new(), bins: 64, low: 0.0, high: 64.0 }];
        Histogram { name: "positron_momentum".into(), axes, counts }
    }

    #[test]
    fn the_distance_sees_shape_and_not_size() {
        assert_eq!(distance([&spectrum(50, 1000), &spectrum(50, 7)], [1.0; 2]), 0.0);
        assert!((distance([&spectrum(50, 1 << 30), &spectrum(40, 1 << 30)], [1.0; 2]) - 0.2).abs() < 1e-4);
    }

    #[test]
    fn few_entries_show_no_distance_however_often_they_are_repeated() {
        assert_eq!(distance([&spectrum(50, 1), &spectrum(40, 1)], [1.0; 2]), 0.0);
        assert_eq!(distance([&spectrum(50, 0), &spectrum(40, 1000)], [1.0; 2]), 0.0);
        assert_eq!(distance([&spectrum(50, 1000), &spectrum(40, 1000)], [0.001, 1.0]), 0.0);
    }
}
