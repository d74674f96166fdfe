//! Where a track next meets a ladder or the fibres, both taken as endless in z. Most of the simulation's time goes here.

use std::hint::select_unpredictable;

use fearless_simd::f64x8;
use fearless_simd::prelude::*;

use super::detector::{LADDER_WIDTH_MM, Layer};

pub const FIBRE_RADIUS_MM: f64 = 61.4;
/// A point this near to the last crossing is that crossing.
const SAME_POINT_MM: f64 = 1e-3;
const LANES: usize = 8;

/// A track seen along the axis.
pub struct Arc {
    pub start: [f64; 2],
    pub direction: [f64; 2],
    pub centre: [f64; 2],
    pub radius2: f64,
}

#[derive(Clone, Copy)]
pub enum Surface {
    Ladder { layer: usize, ladder: usize },
    Fibres,
}

pub struct Crossing {
    pub point: [f64; 2],
    pub surface: Surface,
    /// Rises along the track: the squared chord over the first half turn, and its mirror image over the second.
    rank: f64,
}

pub struct Surfaces {
    /// Outside the fibres and inside them. No track gets from one to the other without meeting the fibres.
    ladders: [Vec<Ladders>; 2],
}

/// One in each lane. Spare lanes hold NaN, which nothing meets.
struct Ladders {
    cos: [f64; LANES],
    sin: [f64; LANES],
    distance: [f64; LANES],
    middle: [f64; LANES],
    surfaces: Vec<Surface>,
}

impl Ladders {
    fn of(ladders: &[(&Layer, usize)]) -> Self {
        let lanes = |value: fn(&Layer, usize) -> f64| {
            std::array::from_fn(|lane| ladders.get(lane).map_or(f64::NAN, |it| value(it.0, it.1)))
        };
        Self {
            cos: lanes(|layer, ladder| layer.normals[ladder][0]),
            sin: lanes(|layer, ladder| layer.normals[ladder][1]),
            distance: lanes(|layer, _| layer.distance),
            middle: lanes(|layer, _| layer.edge + LADDER_WIDTH_MM / 2.0),
            surfaces: ladders
                .iter()
                .map(|&(it, ladder)| Surface::Ladder { layer: it.index, ladder })
                .collect(),
        }
    }
}

impl Surfaces {
    pub fn of(layers: &[Layer]) -> Self {
        let ladders = [false, true].map(|is_inside| {
            let layers = layers.iter().filter(|it| (it.distance < FIBRE_RADIUS_MM) == is_inside);
            let ladders = layers.flat_map(|it| (0..it.normals.len()).map(move |ladder| (it, ladder)));
            Vec::from_iter(ladders).chunks(LANES).map(Ladders::of).collect()
        });
        Self { ladders }
    }

    #[inline(always)]
    pub fn next(&self, simd: impl Simd, arc: &Arc) -> Option<Crossing> {
        let [x, y] = [0, 1].map(|axis| arc.start[axis] + SAME_POINT_MM * arc.direction[axis]);
        let ladders = &self.ladders[usize::from(x * x + y * y < FIBRE_RADIUS_MM * FIBRE_RADIUS_MM)];
        let fibres = arc.next_fibres();
        let ladder = arc.next_ladder(simd, ladders);
        Some(if ladder.rank < fibres.rank { ladder } else { fibres }).filter(|it| it.rank.is_finite())
    }
}

impl Arc {
    /// Without fused multiplication, every SIMD level gives the same result.
    #[inline(always)]
    fn next_ladder<S: Simd>(&self, simd: S, ladders: &[Ladders]) -> Crossing {
        let Self { start: [x, y], direction: [dx, dy], centre, radius2 } = *self;
        let (radius2, never) = (f64x8::splat(simd, radius2), f64x8::splat(simd, f64::INFINITY));
        let (mut least, mut best_across, mut best_index) = (never, never, f64x8::splat(simd, 0.0));
        for (index, it) in ladders.iter().enumerate() {
            let (cos, sin) = (f64x8::from_slice(simd, &it.cos), f64x8::from_slice(simd, &it.sin));
            let (distance, middle) =
                (f64x8::from_slice(simd, &it.distance), f64x8::from_slice(simd, &it.middle));
            let (height, foot) =
                (distance - cos * centre[0] - sin * centre[1], cos * centre[1] - sin * centre[0]);
            // If the circle misses the ladder's plane, this is NaN.
            let half_chord = (radius2 - height * height).sqrt();
            let (rise, start) = (distance - cos * x - sin * y, cos * y - sin * x);
            let (outward, sideways) = (cos * dx + sin * dy, cos * dy - sin * dx);
            for across in [foot - half_chord, foot + half_chord] {
                let shift = across - start;
                let chord2 = rise * rise + shift * shift;
                let is_ahead = (rise * outward + shift * sideways).simd_gt(0.0);
                let is_met = (across - middle).abs().simd_lt(LADDER_WIDTH_MM / 2.0)
                    & chord2.simd_gt(SAME_POINT_MM * SAME_POINT_MM);
                let rank = is_met.select(is_ahead.select(chord2, radius2 * 8.0 - chord2), never);
                let is_best = rank.simd_lt(least);
                least = least.min(rank);
                best_across = is_best.select(across, best_across);
                best_index = is_best.select(f64x8::splat(simd, index as f64), best_index);
            }
        }
        let rank = least.reduce_min();
        let lane = least.simd_eq(rank).to_bitmask().trailing_zeros() as usize;
        let (it, across) = (&ladders[best_index[lane] as usize], best_across[lane]);
        let (cos, sin, distance) = (it.cos[lane], it.sin[lane], it.distance[lane]);
        let point = [distance * cos - across * sin, distance * sin + across * cos];
        Crossing { point, surface: it.surfaces[lane], rank }
    }

    #[inline(always)]
    fn next_fibres(&self) -> Crossing {
        let Self { start, direction: [dx, dy], centre: [x, y], radius2 } = *self;
        // In units of the centre's distance from the axis.
        let per_centre2 = (x * x + y * y).recip();
        let fibre2 = FIBRE_RADIUS_MM * FIBRE_RADIUS_MM * per_centre2;
        let along = (fibre2 - radius2 * per_centre2 + 1.0) / 2.0;
        let aside = (fibre2 - along * along).sqrt();
        let [first, second] = [aside, -aside].map(|aside| {
            let point = [along * x - aside * y, along * y + aside * x];
            let chord = [point[0] - start[0], point[1] - start[1]];
            let chord2 = chord[0] * chord[0] + chord[1] * chord[1];
            let rank =
                select_unpredictable(chord[0] * dx + chord[1] * dy > 0.0, chord2, 8.0 * radius2 - chord2);
            let rank = select_unpredictable(chord2 > SAME_POINT_MM * SAME_POINT_MM, rank, f64::INFINITY);
            Crossing { point, surface: Surface::Fibres, rank }
        });
        select_unpredictable(second.rank < first.rank, second, first)
    }
}
