//! A batch's raw hits on their layers' grids, in the form in which the joins take them. Each layer's count from 0.

use std::ops::Range;

use thresher_layout::LAYERS;
use zerocopy::FromZeros;

use super::batch::{Batch, LAYER_ROOM};
use crate::compute::queue::{Columns, FixedColumns};
use crate::compute::simd::{MAX_LANES, Register, Shorts};
use crate::mu3e::formulas::grid::{is_in_span, on_grid};
use crate::mu3e::settings::DetectorSettings;

#[derive(FromZeros)]
pub struct GridHits {
    /// Layer 0, doubled: x, y, z, and the span of time for the next hit.
    pub first: Columns<5>,
    /// Layer 1, for the lanes: x, y, z and time. A vector of hits that are never in time follows them.
    pub second: FixedColumns<4>,
    /// Layers 2 and 3, doubled: x, y, z and time.
    pub outer: [Columns<4>; 2],
    /// Of layers 1 to 3, after a vector of padding.
    times: [FixedColumns<1>; 3],
}

impl GridHits {
    /// Returns whether every hit has a position. That of an unknown sensor has none.
    #[inline(always)]
    pub fn fill<R: Register>(
        &mut self,
        simd: R::Simd,
        batch: &Batch<true>,
        detector: &DetectorSettings,
    ) -> bool {
        let (detector, timing, mut unknown) = (&{ *detector }, batch.params.timing, R::first(simd, 0));
        macro_rules! for_each_vector {
            ($layer:expr, |$place:ident, $hit:pat_param| $take:expr) => {
                let count = batch.layer(batch.loaded - 1, $layer).end - $layer * LAYER_ROOM;
                for $place in (0..count).step_by(R::LANES) {
                    let (hit, time) = batch.consecutive::<R>(simd, $layer * LAYER_ROOM + $place);
                    let [x, y, z] = on_grid(hit, $layer, detector);
                    unknown = unknown | R::first(simd, count - $place) & !x.less(x.constant(f32::INFINITY));
                    let $hit = [x, y, z, time];
                    $take;
                }
            };
        }
        for_each_vector!(0, |place, [x, y, z, time]| {
            let [after, before] = timing.span_after([time]).on_grid();
            self.first.store_doubled(simd, place, [x, y, z, after, before])
        });
        for_each_vector!(1, |place, hit| {
            self.second.store(place, hit);
            self.times[0].store(MAX_LANES + place, [hit[3]])
        });
        let end = batch.layer(batch.loaded - 1, 1).end - LAYER_ROOM;
        for place in (end..end + MAX_LANES).step_by(R::LANES) {
            self.second.store(place, [R::splat(simd, f32::NAN); 4]);
        }
        for layer in 2..LAYERS {
            for_each_vector!(layer, |place, hit| {
                self.outer[layer - 2].store_doubled(simd, place, hit);
                self.times[layer - 1].store(MAX_LANES + place, [hit[3]])
            });
        }
        R::bits(unknown) == 0
    }

    /// The hits of a layer from the first to the last that is in a span of time.
    #[inline(always)]
    pub fn in_time<S: Shorts, const TIMED: bool>(
        &self,
        simd: S::Simd,
        (batch, layer): (&Batch<TIMED>, usize),
        [after, before]: [i16; 2],
    ) -> Range<usize> {
        let near = batch.stamped_between(layer, [after, before]);
        let mut hits = near.start - layer * LAYER_ROOM..near.end.max(near.start) - layer * LAYER_ROOM;
        let times = &self.times[layer - 1];
        let span = [S::splat(simd, after), S::splat(simd, before)];
        let mut skipped = MAX_LANES;
        while skipped == MAX_LANES {
            skipped =
                hits.len().min(in_span(simd, times, MAX_LANES + hits.start, span).trailing_zeros() as usize);
            hits.start += skipped;
        }
        skipped = MAX_LANES;
        while skipped == MAX_LANES {
            skipped = hits.len().min(in_span(simd, times, hits.end, span).leading_zeros() as usize);
            hits.end -= skipped;
        }
        hits
    }
}

/// A bit for each of 32 places in `times`.
#[inline(always)]
fn in_span<S: Shorts>(simd: S::Simd, times: &FixedColumns<1>, first: usize, span: [S; 2]) -> u32 {
    let mut bits = 0;
    for part in (0..MAX_LANES).step_by(S::LANES) {
        let [times] = times.load::<S>(simd, first + part);
        bits |= S::bits(is_in_span(span, times)) << part;
    }
    bits
}
