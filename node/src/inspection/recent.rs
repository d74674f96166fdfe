//! What the data have shown of late: the difference between the totals now and a little while ago.

use std::collections::BTreeMap;
use std::sync::Arc;

use thresher_layout::Histogram;
use thresher_layout::histogram::frames_covered;

use super::reference::{MAX_INDEPENDENT_FRAMES, Reference};

/// So many sampled frames are known when they come again.
pub const MAX_REMEMBERED_FRAMES: usize = 400_000;

/// Sums over frames, from the start or between two looks.
#[derive(Clone, Default)]
pub struct Sums {
    pub frames: u64,
    pub bytes: u64,
    pub kept_bytes: u64,
    /// Frames, by the name of the reason.
    pub kept: BTreeMap<String, u64>,
    /// The selection's own.
    pub counters: BTreeMap<String, u64>,
    pub histograms: Vec<Histogram>,
    pub sample: SampleSums,
}

/// Of the sampled frames that hold anything.
#[derive(Clone, Default)]
pub struct SampleSums {
    pub new_frames: u64,
    /// Those that had been seen before, and so are not in `cells`.
    pub repeated_frames: u64,
    /// These mean what the selection's inspector wants them to.
    pub cells: Vec<u64>,
    pub measures: Vec<u64>,
}

impl Sums {
    pub fn since(&self, earlier: &Self) -> Self {
        let subtract = |now: &mut [u64], then: &[u64]| {
            now.iter_mut().zip(then).for_each(|(now, &then)| *now = now.saturating_sub(then));
        };
        let mut sums = self.clone();
        for (now, then) in [
            (&mut sums.frames, earlier.frames),
            (&mut sums.bytes, earlier.bytes),
            (&mut sums.kept_bytes, earlier.kept_bytes),
            (&mut sums.sample.new_frames, earlier.sample.new_frames),
            (&mut sums.sample.repeated_frames, earlier.sample.repeated_frames),
        ] {
            *now = now.saturating_sub(then);
        }
        for (now, then) in [(&mut sums.kept, &earlier.kept), (&mut sums.counters, &earlier.counters)] {
            now.iter_mut().for_each(|(name, now)| *now = now.saturating_sub(*then.get(name).unwrap_or(&0)));
        }
        for now in &mut sums.histograms {
            if let Some(then) = earlier.histograms.iter().find(|then| then.name == now.name) {
                subtract(&mut now.counts, &then.counts);
            }
        }
        subtract(&mut sums.sample.cells, &earlier.sample.cells);
        subtract(&mut sums.sample.measures, &earlier.sample.measures);
        sums
    }
}

/// All that a judgement of the data may rest on.
#[derive(Default)]
pub struct Recent {
    pub sums: Sums,
    /// How long they took, and when they ended, in seconds from the start.
    pub seconds: f64,
    pub until: f64,
    /// A job may be given any frames, such as those that were kept. Live ones are all of the beam's.
    pub is_live: bool,
    pub reference: Option<Arc<Reference>>,
    /// From the reference, by the histogram's name.
    pub distances: BTreeMap<String, f64>,
    weight: f64,
}

impl Recent {
    pub fn new(
        sums: Sums,
        [from, until]: [f64; 2],
        reference: Option<Arc<Reference>>,
        is_live: bool,
    ) -> Self {
        let SampleSums { new_frames, repeated_frames, .. } = sums.sample;
        // Where most frames come again, the sample has met all that there are.
        let different = if repeated_frames > new_frames { new_frames } else { u64::MAX };
        let frames = frames_covered(&sums.histograms).max(1);
        let weight = frames.min(different).min(MAX_INDEPENDENT_FRAMES) as f64 / frames as f64;
        let distances = reference.as_ref().map(|reference| reference.distances(&sums.histograms, weight));
        Self {
            sums,
            seconds: until - from,
            until,
            is_live,
            reference,
            distances: distances.unwrap_or_default(),
            weight,
        }
    }

    /// How many independent things a count is worth. A frame that comes again proves nothing more.
    pub fn worth(&self, count: f64) -> f64 {
        count * self.weight
    }

    pub fn histogram(&self, name: &str) -> Option<&Histogram> {
        self.sums.histograms.iter().find(|histogram| histogram.name == name)
    }

    pub fn entries(&self, histogram: &str) -> u64 {
        self.histogram(histogram).map_or(0, Histogram::entries)
    }
}
