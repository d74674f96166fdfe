//! Numbers that say whether a histogram has changed its shape.

use thresher_kernels::tally::Plot;
use thresher_layout::Histogram;

/// Chance alone passes this many times `sqrt(1/n + 1/m)` once in a thousand comparisons.
const KOLMOGOROV_MARGIN: f64 = 1.95;
const ENOUGH_FOR_AN_EDGE: u64 = 10_000;

/// The greatest difference between the two cumulative shares, less what chance explains: from 0 to 1.
/// `None` if their bins differ.
pub fn distance(a: &Histogram, b: &Histogram) -> Option<f64> {
    let (n, m) = (a.entries() as f64, b.entries() as f64);
    let differences = a.counts.iter().zip(&b.counts).scan(0.0, |sum, (&a, &b)| {
        *sum += a as f64 / n - b as f64 / m;
        Some(f64::abs(*sum))
    });
    // `max` passes over the NaN of an empty histogram.
    let excess = differences.fold(0.0, f64::max) - KOLMOGOROV_MARGIN * (1.0 / n + 1.0 / m).sqrt();
    (a.axes == b.axes).then_some(excess.max(0.0))
}

/// The Michel edge in MeV: where the positrons' spectrum last falls through half of its peak.
pub fn momentum_edge(histograms: &[Histogram]) -> Option<f64> {
    let spectrum =
        histograms.iter().find(|histogram| histogram.name == <&str>::from(Plot::PositronMomentum))?;
    let (axis, bins) =
        (spectrum.axes.first()?, spectrum.counts.get(1..spectrum.counts.len().checked_sub(1)?)?);
    let half = *bins.iter().max().filter(|_| spectrum.entries() >= ENOUGH_FOR_AN_EDGE)? as f64 / 2.0;
    let last = bins.iter().rposition(|&count| count as f64 > half)?;
    let (above, below) = (bins[last] as f64, *bins.get(last + 1)? as f64);
    let place = last as f64 + 0.5 + (above - half) / (above - below);
    Some(f64::from(axis.low) + place * f64::from(axis.high - axis.low) / f64::from(axis.bins))
}

#[cfg(test)]
mod tests {
    use thresher_layout::Axis;

    use super::*;

    /// Flat from 0 to `edge` MeV.
    fn spectrum(edge: usize, height: u64) -> Histogram {
        let counts = (0..66).map(|slot| if (1..=edge).contains(&slot) { height } else { 0 }).collect();
        let axes = vec![Axis { label: String::new(), bins: 64, low: 0.0, high: 64.0 }];
        Histogram { name: "positron_momentum".into(), axes, counts }
    }

    #[test]
    fn the_distance_sees_shape_and_not_size() {
        assert_eq!(distance(&spectrum(50, 1000), &spectrum(50, 7)), Some(0.0));
        assert!((distance(&spectrum(50, 1 << 30), &spectrum(40, 1 << 30)).unwrap() - 0.2).abs() < 1e-4);
    }

    #[test]
    fn few_entries_show_no_distance() {
        assert_eq!(distance(&spectrum(50, 1), &spectrum(40, 1)), Some(0.0));
        assert_eq!(distance(&spectrum(50, 0), &spectrum(40, 1000)), Some(0.0));
    }

    #[test]
    fn the_edge_is_where_the_spectrum_ends() {
        assert_eq!(momentum_edge(&[spectrum(53, 1000)]), Some(53.0));
        assert_eq!(momentum_edge(&[spectrum(53, 10)]), None);
    }
}
