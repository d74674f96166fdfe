//! Finds the pixels and strips that fire in far more events than a beam could make them.

use foldhash::HashMap;
use thresher_kernels::tracking::{Mask, MaskedPoint};
use thresher_layout::Frame;

/// A beam fires no pixel or strip in a larger share of the events.
const MAX_OCCUPANCY: f64 = 0.04;
/// In fewer events, strips may repeat by chance.
const MIN_EVENTS: u32 = 4;
const MAX_DIFFERENT_HITS: usize = 200_000;

/// A layer, and a hit's first two words.
type Cell = (u16, [u32; 2]);

#[derive(Default)]
pub struct HotHits {
    pub events: u32,
    /// In how many events each has fired, and the last of those.
    counts: HashMap<Cell, (u32, u32)>,
    has_strips: bool,
}

impl HotHits {
    pub fn see(&mut self, frame: Frame, item_words: usize) {
        (self.events, self.has_strips) = (self.events + 1, item_words == 1);
        for (layer, words) in (0..).zip(frame.groups()) {
            for hit in words.chunks_exact(item_words) {
                let (count, last) =
                    self.counts.entry((layer, [hit[0], hit.get(1).copied().unwrap_or(0)])).or_default();
                *count += u32::from(std::mem::replace(last, self.events) != self.events);
            }
        }
    }

    /// It should be shown no more, which bounds its memory.
    pub fn is_full(&self) -> bool {
        self.counts.len() >= MAX_DIFFERENT_HITS
    }

    /// The hot ones that a mask lacks.
    pub fn beyond(&self, mask: &Mask) -> Mask {
        let expected = MAX_OCCUPANCY * f64::from(self.events);
        let min_count = ((expected + 6.0 * expected.sqrt() + 3.0) as u32).min(self.events).max(MIN_EVENTS);
        let mut hot =
            Vec::from_iter(self.counts.iter().filter(|(_, (count, _))| *count >= min_count).map(|it| *it.0));
        hot.sort_unstable();
        let point = |(layer, words): Cell| {
            let [x, y] = words.map(f32::from_bits);
            ((x + y).is_finite() && !mask.hides_point(layer, x, y)).then_some(MaskedPoint {
                layer,
                x,
                y,
                reach: MaskedPoint::DEFAULT_REACH,
            })
        };
        match self.has_strips {
            true => Mask {
                strips: hot
                    .into_iter()
                    .map(|(layer, [strip, _])| (layer, strip))
                    .filter(|it| !mask.layers.contains(&it.0) && !mask.strips.contains(it))
                    .collect(),
                ..Mask::default()
            },
            false => Mask { points: hot.into_iter().filter_map(point).collect(), ..Mask::default() },
        }
    }
}
