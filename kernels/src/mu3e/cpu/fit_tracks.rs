//! From triplets to fitted tracks.

use thresher_layout::Reason;
use zerocopy::FromZeros;

use super::batch::{Batch, Hits};
use super::find_seeds::{HitPairs, HitTriplets};
use super::tracks::room_for_tracks;
use crate::compute::queue::{CAPACITY, Columns, Compaction, FrameRows, Half};
use crate::compute::simd::{Double, Register, Vector};
use crate::mu3e::cut::Passed;
use crate::mu3e::formulas::method::Formulas;
use crate::mu3e::formulas::seed::Prediction;
use crate::mu3e::formulas::timing::Span;
use crate::mu3e::settings::Settings;
use crate::mu3e::tally::{Plot, Tally};

#[derive(FromZeros)]
pub struct Seeds {
    pub triplets: HitTriplets,
    pub predictions: Columns<4>,
    pub spans: Columns<2>,
}

/// A triplet's id, and a hit in layer 3.
#[derive(FromZeros)]
pub struct HitQuadruplets {
    pub ids: Columns<2>,
    pub rows: FrameRows,
}

#[derive(FromZeros)]
pub struct FittedTracks {
    pub hits: HitQuadruplets,
    pub helices: Columns<11>,
    pub times: Columns<2>,
}

#[inline(always)]
fn gather_triplets<V: Vector, const N: usize, const TIMED: bool>(
    simd: V::Simd,
    batch: &Batch<TIMED>,
    pairs: &HitPairs,
    ids: &Columns<N>,
    place: usize,
) -> [Hits<V>; 3] {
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
pub fn predict<R: Register, F: Formulas, const TIMED: bool>(
    simd: R::Simd,
    settings: &Settings,
    batch: &Batch<TIMED>,
    (pairs, triplets): (&HitPairs, &HitTriplets),
    compaction: &mut Compaction,
    out: &mut Seeds,
) {
    let (timing, count, mut len) = (batch.params.timing, triplets.rows.before(batch.end), 0);
    for place in (0..count).step_by(Double::<R>::LANES) {
        let ids = triplets.ids.words(0, place);
        let [a, b, c] = gather_triplets::<Double<R>, _, _>(simd, batch, pairs, &triplets.ids, place);
        let mut passed = Passed(Double::<R>::first(simd, count - place));
        let prediction = F::seed([a.0, b.0, c.0], settings, &mut passed);
        compaction.note::<Double<R>>(place, len, passed.0);
        out.triplets.ids.push(&mut { len }, passed.0, [Double::<R>::load(simd, ids)]);
        if TIMED {
            out.spans.push(&mut { len }, passed.0, timing.span_after([a.1, b.1, c.1]).to_row());
        }
        out.predictions.push(&mut len, passed.0, prediction.to_row());
    }
    out.triplets.rows = triplets.rows;
    compaction.map::<Double<R>>(batch.end, len, &mut out.triplets.rows);
}

/// A frame with too many is kept, and its seeds then find no hit. It may shorten the batch.
#[inline(always)]
pub fn count_seeds<const TIMED: bool>(
    settings: &Settings,
    batch: &mut Batch<TIMED>,
    seeds: &mut Seeds,
    tally: &mut Tally,
) {
    let mut room = room_for_tracks(TIMED);
    for frame in batch.searched() {
        let (rows, most) = (seeds.triplets.rows.of(frame), settings.limits.triplets as usize);
        if rows.len().min(most) > room {
            batch.end = frame;
            break;
        }
        if !batch.is_open(frame) {
            continue;
        }
        tally.fill_count(Plot::Seeds, rows.len());
        let hits = batch.in_reach(frame, 3).len();
        if rows.len() <= most && batch.budgets[frame].affords_seeds(rows.len(), hits) {
            room -= rows.len();
        } else {
            batch.keep(frame, Reason::TooManyTriplets);
            rows.for_each(|row| {
                seeds.spans.set_row(row, Span { earliest: f32::MAX, latest: f32::MIN }.to_row())
            });
        }
    }
}

/// For points. Lanes hold seeds, and each hit of layer 3 is tried against them.
#[inline(always)]
pub fn find_outer_hits<R: Register, const TIMED: bool>(
    simd: R::Simd,
    batch: &Batch<TIMED>,
    seeds: &Seeds,
    out: &mut HitQuadruplets,
) {
    let mut len = 0;
    out.rows.begin(batch.first, 0);
    for frame in batch.searched() {
        let rows = if batch.is_open(frame) { seeds.triplets.rows.of(frame) } else { 0..0 };
        for first in rows.clone().step_by(R::LANES) {
            let prediction = Prediction::from_row(seeds.predictions.load::<R>(simd, first));
            let layer = batch.layer(frame, 3);
            let (mut nearest, mut least) = (R::splat(simd, 0.0), prediction.max_remoteness);
            let mut index = R::splat(simd, f32::from_bits(layer.start as u32));
            for (d, &norm2) in batch.each::<R>(simd, layer.clone()).zip(batch.norms2(layer)) {
                let remoteness = prediction.remoteness(d, R::splat(simd, f32::from_bits(norm2)));
                nearest = R::select(remoteness.less(least), index, nearest);
                (least, index) = (remoteness.at_most(least), index.add_word(1));
            }
            let found = R::first(simd, rows.end - first) & least.less(prediction.max_remoteness);
            let [triplet] = seeds.triplets.ids.load(simd, first);
            out.ids.push(&mut len, found, [triplet, nearest]);
        }
        out.rows.end_frame(frame, len);
    }
}

#[inline(always)]
pub fn fit_tracks<R: Register, F: Formulas, const TIMED: bool>(
    simd: R::Simd,
    settings: &Settings,
    batch: &Batch<TIMED>,
    (pairs, quadruplets): (&HitPairs, &HitQuadruplets),
    compaction: &mut Compaction,
    out: &mut FittedTracks,
) {
    let (params, count, mut len) = (batch.params, quadruplets.rows.before(batch.end), 0);
    for place in (0..count).step_by(Double::<R>::LANES) {
        let [a, b, c] = gather_triplets::<Double<R>, _, _>(simd, batch, pairs, &quadruplets.ids, place);
        let d = batch.gather(
            simd,
            #[inline(always)]
            |lane| quadruplets.ids.half(1, place % CAPACITY + lane, Half::Low),
        );
        let mut passed = Passed(Double::<R>::first(simd, count - place));
        let mut hits = [a.0, b.0, c.0, d.0];
        for hit in &mut hits[..if TIMED { 4 } else { 0 }] {
            *hit = params.around_target(*hit);
        }
        let helix = F::track(hits, settings, &mut passed);
        compaction.note::<Double<R>>(place, len, passed.0);
        out.hits.ids.push(&mut { len }, passed.0, quadruplets.ids.load::<Double<R>>(simd, place));
        if TIMED {
            out.times.push(&mut { len }, passed.0, params.timing.track_time([a.1, b.1, c.1, d.1]).to_row());
        }
        out.helices.push(&mut len, passed.0, helix.to_row());
    }
    out.hits.rows = quadruplets.rows;
    compaction.map::<Double<R>>(batch.end, len, &mut out.hits.rows);
}
