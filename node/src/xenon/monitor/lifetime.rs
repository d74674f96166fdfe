//! The electron lifetime: the drift time in which impurities leave 1/e of an S2.
//!
//! It is a straight line through the median logarithm of S2 in each bin of drift time. So it needs events of one
//! energy, such as those of krypton-83m, and bears a background of others.

use serde::Serialize;
use thresher_layout::Histogram;

const MIN_EVENTS_PER_BIN: u64 = 5;
const MIN_BINS: usize = 3;
/// A smaller loss, in standard errors, gives only a lower limit.
const MIN_SIGNIFICANCE: f64 = 3.0;

#[derive(Debug, Serialize)]
pub(super) struct Lifetime {
    /// With its error. `None` if no loss is seen.
    pub us: Option<[f64; 2]>,
    /// At two standard errors.
    pub at_least_us: f64,
    /// log10(S2 / phe) without drift, and its change in a us.
    line: [f64; 2],
}

/// Of the histogram of S2 against drift time.
pub(super) fn fit(Histogram { axes, counts, .. }: &Histogram) -> Option<Lifetime> {
    let [drift, s2] = &axes[..] else { return None };
    let width = |axis: &thresher_layout::Axis| f64::from(axis.high - axis.low) / f64::from(axis.bins);
    let mut points = Vec::new();
    for (bin, column) in
        counts.chunks_exact(s2.bins as usize + 2).skip(1).take(drift.bins as usize).enumerate()
    {
        let events: u64 = column.iter().sum();
        // Within a bin, events are taken to be spread evenly.
        let quantile = |share: f64| {
            let mut left = share * events as f64;
            let slot = column.iter().position(|&count| {
                left -= count as f64;
                left < 0.0
            })?;
            Some(f64::from(s2.low) + width(s2) * (slot as f64 + left / column[slot] as f64))
        };
        if let [Some(low), Some(median), Some(high)] = [0.25, 0.5, 0.75].map(quantile)
            && events >= MIN_EVENTS_PER_BIN
        {
            points.push(((bin as f64 + 0.5) * width(drift), median, events as f64, high - low));
        }
    }
    let events: f64 = points.iter().map(|point| point.2).sum();
    let mean = |value: &dyn Fn(f64, f64, f64) -> f64| {
        points.iter().map(|&(us, median, weight, spread)| weight * value(us, median, spread)).sum::<f64>()
            / events
    };
    let (us, level) = (mean(&|us, _, _| us), mean(&|_, median, _| median));
    let leverage = mean(&|at, _, _| (at - us).powi(2));
    let slope = mean(&|at, median, _| (at - us) * median) / leverage;
    // The error of a median is 0.93 times the distance of the quartiles, over the root of the number.
    let error = 0.93 * mean(&|_, _, spread| spread) / (events * leverage).sqrt();
    let [rate, error] = [-slope, error].map(|per_us| per_us * std::f64::consts::LN_10);
    (points.len() >= MIN_BINS).then(|| Lifetime {
        us: (rate > MIN_SIGNIFICANCE * error).then(|| [1.0 / rate, error / (rate * rate)]),
        at_least_us: 1.0 / (rate.max(0.0) + 2.0 * error),
        line: [level - slope * us, slope],
    })
}
