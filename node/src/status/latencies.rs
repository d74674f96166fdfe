//! How long chunks take, since the start.

use std::collections::BTreeMap;
use std::time::Instant;

use hdrhistogram::Histogram;

use super::snapshot::{Latency, Stage};

const MAX_US: u64 = 3_600_000_000;

/// When a chunk arrived, and when a worker began and finished it.
#[derive(Clone, Copy)]
pub(crate) struct Timing {
    pub arrived: Instant,
    pub started: Instant,
    pub finished: Instant,
}

#[derive(Clone)]
pub(super) struct Latencies {
    /// In the order of [`Stage::ALL`].
    pub microseconds: [Histogram<u64>; Stage::ALL.len()],
}

impl Default for Latencies {
    fn default() -> Self {
        Self { microseconds: Stage::ALL.map(|_| Histogram::new_with_max(MAX_US, 2).expect("valid bounds")) }
    }
}

impl Latencies {
    /// For a chunk whose outcome has just become safe.
    pub fn record(&mut self, Timing { arrived, started, finished }: Timing) {
        for (stage, time) in [
            (Stage::Queue, started - arrived),
            (Stage::Select, finished - started),
            (Stage::Judged, finished - arrived),
            (Stage::Stored, arrived.elapsed()),
        ] {
            self.microseconds[stage as usize].saturating_record(time.as_micros() as u64);
        }
    }

    pub fn in_milliseconds(&self) -> BTreeMap<Stage, Latency> {
        let summed_up = |times: &Histogram<u64>| {
            let [median, p99, max] =
                [0.5, 0.99, 1.0].map(|share| times.value_at_quantile(share) as f64 / 1e3);
            Latency { median, p99, max }
        };
        Stage::ALL.into_iter().zip(self.microseconds.iter().map(summed_up)).collect()
    }
}
