//! From triplets to fitted tracks.

use thresher_layout::Reason;
use zerocopy::FromZeros;

use super::batch::Batch;
use super::double::Double;
use super::find_seeds::{Pairs, Triplets};
use super::queue::{CAPACITY, Columns, FrameRows, Half, Sieve, low};
use super::vector::{Register, Vector};
use crate::cut::Passed;
use crate::formulas::Formulas;
use crate::formulas::geometry::Point;
use crate::formulas::seed::Prediction;
use crate::settings::Settings;
use crate::tally::{Plot, Tally};

#[derive(FromZeros)]
pub struct Seeds {
    pub triplets: Triplets,
    predictions: Columns<4>,
}

/// A triplet's id, and a hit in layer 3.
#[derive(FromZeros)]
pub struct Quadruplets {
    pub ids: Columns<2>,
    pub rows: FrameRows,
}

#[derive(FromZeros)]
pub struct Tracks {
    pub hits: Quadruplets,
    pub helices: Columns<11>,
    /// Once the tracks are settled, these replace `hits.rows`.
    pub positrons: FrameRows,
    pub electrons: FrameRows,
}

impl Tracks {
    #[inline(always)]
    pub fn count(&self, frame: usize) -> usize {
        self.positrons.of(frame).len() + self.electrons.of(frame).len()
    }

    #[inline(always)]
    pub fn frame_of(&self, row: u16, batch: &Batch) -> usize {
        batch.frame_of(low(self.hits.ids.word(1, row.into())))
    }
}

#[inline(always)]
fn gather_triplets<V: Vector, const N: usize>(
    simd: V::Simd,
    batch: &Batch,
    pairs: &Pairs,
    ids: &Columns<N>,
    place: usize,
) -> [Point<V>; 3] {
    let place = place % CAPACITY;
    [
        batch.gather(
            simd,
            #[inline(always)]
            |lane| {
                pairs.hits.half(0, usize::from(ids.half(0, place + lane, Half::Low)) % CAPACITY, Half::Low)
            },
        ),
        batch.gather(
            simd,
            #[inline(always)]
            |lane| {
                pairs.hits.half(0, usize::from(ids.half(0, place + lane, Half::Low)) % CAPACITY, Half::High)
            },
        ),
        batch.gather(
            simd,
            #[inline(always)]
            |lane| ids.half(0, place + lane, Half::High),
        ),
    ]
}

#[inline(always)]
pub fn predict<R: Register, F: Formulas>(
    simd: R::Simd,
    settings: &Settings,
    batch: &Batch,
    (pairs, triplets): (&Pairs, &Triplets),
    sieve: &mut Sieve,
    out: &mut Seeds,
) {
    let (count, mut len) = (triplets.rows.before(batch.frames), 0);
    for place in (0..count).step_by(Double::<R>::LANES) {
        let ids = triplets.ids.words(0, place);
        let mut passed = Passed(Double::<R>::first(simd, count - place));
        let prediction = F::seed(
            gather_triplets::<Double<R>, _>(simd, batch, pairs, &triplets.ids, place),
            settings,
            &mut passed,
        );
        sieve.note::<Double<R>>(place, len, passed.0);
        out.triplets.ids.push(&mut { len }, passed.0, [Double::<R>::load(simd, ids)]);
        out.predictions.push(&mut len, passed.0, prediction.to_row());
    }
    out.triplets.rows = triplets.rows;
    sieve.map::<Double<R>>(batch.frames, len, &mut out.triplets.rows);
}

/// Lanes hold seeds, and each hit of layer 3 is tried against them.
#[inline(always)]
pub fn find_outer_hits<R: Register>(
    simd: R::Simd,
    settings: &Settings,
    batch: &mut Batch,
    seeds: &Seeds,
    tally: &mut Tally,
    out: &mut Quadruplets,
) {
    let mut len = 0;
    for frame in 0..batch.frames {
        let (mut rows, layer) = (seeds.triplets.rows.of(frame), batch.layer(frame, 3));
        if batch.is_open(frame) {
            tally.fill_count(Plot::Seeds, rows.len());
        }
        if rows.len() > settings.limits.triplets as usize {
            batch.keep(frame, Reason::TooManyTriplets);
            rows = 0..0;
        }
        for first in rows.clone().step_by(R::LANES) {
            let prediction = Prediction::from_row(seeds.predictions.load::<R>(simd, first));
            let (mut nearest, mut least) = (R::splat(simd, 0.0), prediction.max_remoteness);
            for ((d, &norm2), index) in
                batch.hits(layer.clone()).iter().zip(batch.norms2(layer.clone())).zip(layer.start as u32..)
            {
                let remoteness =
                    prediction.remoteness(R::splat_point(simd, d), R::splat(simd, f32::from_bits(norm2)));
                nearest = R::select(remoteness.less(least), R::splat(simd, f32::from_bits(index)), nearest);
                least = remoteness.at_most(least);
            }
            let found = R::first(simd, rows.end - first) & least.less(prediction.max_remoteness);
            let [triplet] = seeds.triplets.ids.load(simd, first);
            out.ids.push(&mut len, found, [triplet, nearest]);
        }
        out.rows.end_frame(frame, len);
    }
}

#[inline(always)]
pub fn fit_tracks<R: Register, F: Formulas>(
    simd: R::Simd,
    settings: &Settings,
    batch: &Batch,
    (pairs, quadruplets): (&Pairs, &Quadruplets),
    sieve: &mut Sieve,
    out: &mut Tracks,
) {
    let (count, mut len) = (quadruplets.rows.before(batch.frames), 0);
    for place in (0..count).step_by(Double::<R>::LANES) {
        let [a, b, c] = gather_triplets::<Double<R>, _>(simd, batch, pairs, &quadruplets.ids, place);
        let d = batch.gather(
            simd,
            #[inline(always)]
            |lane| quadruplets.ids.half(1, place % CAPACITY + lane, Half::Low),
        );
        let mut passed = Passed(Double::<R>::first(simd, count - place));
        let helix = F::track([a, b, c, d], settings, &mut passed);
        sieve.note::<Double<R>>(place, len, passed.0);
        out.hits.ids.push(&mut { len }, passed.0, quadruplets.ids.load::<Double<R>>(simd, place));
        out.helices.push(&mut len, passed.0, helix.to_row());
    }
    out.hits.rows = quadruplets.rows;
    sieve.map::<Double<R>>(batch.frames, len, &mut out.hits.rows);
}
