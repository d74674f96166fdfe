//! Finds, in a stream of hits and in fixed memory, the pixels that fire far more often than the rest of their sensor.

use std::collections::BTreeSet;

/// A pixel's count gains only while it has more than one hit in `BUCKETS * (WAYS + 1)`: 3 kHz in the nominal beam.
const BUCKET_BITS: u32 = 15;
const WAYS: usize = 8;
/// A hot pixel has so many hits, beyond one in so many of its sensor's, which is 64 times its share.
const MIN_HITS: u64 = 8;
const ONE_IN: u64 = 1000;

/// It fills a cache line.
#[derive(Clone, Default)]
#[repr(align(64))]
struct Bucket {
    ids: [u32; WAYS],
    counts: [u32; WAYS],
}

/// Fibonacci hashing.
fn bucket_of(pixel_id: u32) -> usize {
    (pixel_id.wrapping_mul(0x9e37_79b9) >> (32 - BUCKET_BITS)) as usize
}

/// Misra and Gries' count of frequent items, in each bucket.
pub(super) struct HotPixels {
    buckets: Vec<Bucket>,
    /// By sensor id.
    sensor_hits: Vec<u64>,
}

impl Default for HotPixels {
    fn default() -> Self {
        Self { buckets: vec![Bucket::default(); 1 << BUCKET_BITS], sensor_hits: vec![0; 1 << 16] }
    }
}

impl HotPixels {
    /// Brings the buckets of these pixels into the cache all at once. [`Self::see`] would wait for each in turn.
    pub fn fetch(&self, pixel_ids: impl Iterator<Item = u32>) {
        std::hint::black_box(pixel_ids.fold(0, |any, id| any | self.buckets[bucket_of(id)].ids[0]));
    }

    /// Says whether the pixel is hot by now.
    pub fn see(&mut self, pixel_id: u32) -> bool {
        self.sensor_hits[(pixel_id >> 16) as usize] += 1;
        let Bucket { ids, counts } = &mut self.buckets[bucket_of(pixel_id)];
        let own = ids.iter().position(|&id| id == pixel_id);
        let Some(way) = own.or_else(|| counts.iter().position(|&count| count == 0)) else {
            counts.iter_mut().for_each(|count| *count -= 1);
            return false;
        };
        (ids[way], counts[way]) = (pixel_id, counts[way].saturating_add(1));
        let count = counts[way];
        self.is_hot(pixel_id, count)
    }

    fn is_hot(&self, pixel_id: u32, count: u32) -> bool {
        u64::from(count) >= MIN_HITS + self.sensor_hits[(pixel_id >> 16) as usize] / ONE_IN
    }

    pub fn all(&self) -> BTreeSet<u32> {
        let counted = self.buckets.iter().flat_map(|Bucket { ids, counts }| ids.iter().zip(counts));
        counted.filter(|&(&id, &count)| self.is_hot(id, count)).map(|(&id, _)| id).collect()
    }
}
