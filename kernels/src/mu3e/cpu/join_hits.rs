//! For raw hits: the three searches that try every hit, in 16 bits.
//!
//! Hits lie as they came, and any order gives the same result. In the order of their stamps, fewer need be tried.

use std::ops::Range;

use zerocopy::FromZeros;

use super::batch::{Batch, LAYER_ROOM};
use super::find_seeds::{HitPairs, HitTriplets, Windows, end_frame};
use super::fit_tracks::{HitQuadruplets, Seeds};
use super::grid_hits::GridHits;
use super::matches::Matches;
use crate::compute::fixed::to_fixed;
use crate::compute::queue::{Columns, Compaction, FixedColumns, Half};
use crate::compute::simd::{MAX_LANES, Register, Shorts};
use crate::mu3e::budget::Budget;
use crate::mu3e::formulas::grid::{admits, distance, is_in_span, pair};
use crate::mu3e::formulas::seed::{Prediction, Window};
use crate::mu3e::formulas::timing::Span;
use crate::mu3e::raw::FRAME_NS;
use crate::mu3e::settings::Settings;

/// What the joins need beside their lists. Each row on the grid ends with its span of time.
#[derive(FromZeros)]
pub struct Joins {
    pub hits: GridHits,
    windows: FixedColumns<9>,
    /// x, y, z and the distance to stay under.
    seeds: FixedColumns<6>,
    matches: Matches,
}

/// The rows from `rows.start` on, and the hits of the layer to try against them. Other lanes are never in time.
#[inline(always)]
fn load_lanes<S: Shorts, const N: usize, const TIMED: bool>(
    simd: S::Simd,
    batch: &Batch<TIMED>,
    (columns, rows): (&FixedColumns<N>, Range<usize>),
    (hits, layer): (&GridHits, usize),
) -> ([S; N], Range<usize>) {
    let (mut lanes, present) = (columns.load::<S>(simd, rows.start), S::first(simd, rows.len()));
    lanes[N - 2] = S::select(present, lanes[N - 2], S::splat(simd, i16::MAX));
    lanes[N - 1] = S::select(present, lanes[N - 1], S::splat(simd, -i16::MAX));
    let span = [lanes[N - 2].least(), -S::splat(simd, 0).minus(lanes[N - 1]).least()];
    (lanes, hits.in_time::<S, _>(simd, (batch, layer), span))
}

/// Lanes hold hits of layer 1, since a frame has too few in layer 0 to fill them.
#[inline(always)]
pub fn join_hit_pairs<R: Register, const TIMED: bool>(
    simd: R::Simd,
    settings: &Settings,
    batch: &mut Batch<TIMED>,
    Joins { hits, matches, .. }: &mut Joins,
    out: &mut HitPairs,
) {
    let (shorts, mut len) = (R::for_shorts(simd), 0);
    let span = batch.params.span_of_frame().on_grid().map(to_fixed);
    let most = settings.limits.combinations as usize;
    out.rows.begin(batch.first, 0);
    for frame in batch.searched() {
        let start = (frame as u32 * FRAME_NS) as i16;
        let mut near = if batch.is_open(frame) {
            hits.in_time::<R::Shorts, _>(shorts, (batch, 1), [start + span[0], start + span[1]])
        } else {
            0..0
        };
        let (own, mut found) = (batch.layer(frame, 0), 0);
        while !near.is_empty() && found <= most {
            let [b @ .., time] = hits.second.load::<R::Shorts>(shorts, near.start);
            for (mask, [a @ .., after, before]) in
                matches.masks(own.len()).iter_mut().zip(hits.first.splat_doubled(shorts, own.clone()))
            {
                let [is_close, points] = pair(a, b, settings);
                *mask = R::Shorts::bits(is_in_span([after, before], time) & is_close & points);
            }
            let first_row = own.start + ((LAYER_ROOM + near.start) << 16);
            matches.sift::<R>(simd, own.len(), (first_row, Half::High), &mut found);
            near.start += R::Shorts::LANES;
        }
        matches.list::<R>(simd, (found, Half::High), (&mut out.hits, &mut len), most);
        let next = batch.in_reach(frame, 2).len();
        let affords = |budget: &mut Budget, pairs| budget.affords_hit_pairs(pairs, next);
        if !end_frame(batch, frame, &mut out.rows, &mut len, settings, affords) {
            break;
        }
    }
}

/// Lanes hold a frame's windows, and each hit of layer 2 that may be in time is tried against them.
#[inline(always)]
pub fn join_hit_triplets<R: Register, const TIMED: bool>(
    simd: R::Simd,
    settings: &Settings,
    batch: &mut Batch<TIMED>,
    (from, Joins { hits, windows, matches, .. }): (&Windows, &mut Joins),
    out: &mut HitTriplets,
) {
    for place in (0..from.pairs.rows.before(batch.end)).step_by(R::LANES) {
        let window = Window::from_row(from.windows.load::<R>(simd, place));
        let [a, b, c, d, e, f, g] = window.on_grid(&settings.detector);
        let [after, before] = Span::from_row(from.spans.load::<R>(simd, place)).on_grid();
        windows.store(place, [a, b, c, d, e, f, g, after, before]);
    }
    let (shorts, layer, mut len) = (R::for_shorts(simd), &hits.outer[0], 0);
    let most = settings.limits.combinations as usize;
    out.rows.begin(batch.first, 0);
    for frame in batch.searched() {
        let (mut own, mut found) = (from.pairs.rows.of(frame), 0);
        while !own.is_empty() && found <= most {
            let ([window @ .., after, before], near) =
                load_lanes::<R::Shorts, _, _>(shorts, batch, (windows, own.clone()), (hits, 2));
            for (mask, [c @ .., time]) in
                matches.masks(near.len()).iter_mut().zip(layer.splat_doubled(shorts, near.clone()))
            {
                let [on_arc, in_band] = admits(window, c);
                *mask = R::Shorts::bits(is_in_span([after, before], time) & on_arc & in_band);
            }
            let first_row = own.start + ((2 * LAYER_ROOM + near.start) << 16);
            matches.sift::<R>(simd, near.len(), (first_row, Half::Low), &mut found);
            own.start += R::Shorts::LANES;
        }
        matches.list::<R>(simd, (found, Half::Low), (&mut out.ids, &mut len), most);
        if !end_frame(batch, frame, &mut out.rows, &mut len, settings, Budget::affords_triplets) {
            break;
        }
    }
}

/// Each seed takes one hit at most, so the lanes run across frames.
#[inline(always)]
pub fn join_outer_hits<R: Register, const TIMED: bool>(
    simd: R::Simd,
    settings: &Settings,
    batch: &Batch<TIMED>,
    (from, Joins { hits, seeds, .. }): (&Seeds, &mut Joins),
    compaction: &mut Compaction,
    out: &mut HitQuadruplets,
) {
    let (count, mut len) = (from.triplets.rows.before(batch.end), 0);
    for place in (0..count).step_by(R::LANES) {
        let prediction = Prediction::from_row(from.predictions.load::<R>(simd, place));
        let ([x, y, z], limit) = prediction.on_grid(&settings.detector);
        let [after, before] = Span::from_row(from.spans.load::<R>(simd, place)).on_grid();
        seeds.store(place, [x, y, z, limit, after, before]);
    }
    for first in (0..count).step_by(R::Shorts::LANES) {
        let (layer, shorts) = (&hits.outer[1], R::for_shorts(simd));
        let (lanes, near) = load_lanes::<R::Shorts, _, _>(shorts, batch, (seeds, first..count), (hits, 3));
        let (mut nearest, mut tied) = find_nearest(shorts, lanes, layer, near.clone());
        while tied != 0 {
            let lane = tied.trailing_zeros() as usize;
            nearest[lane] =
                break_tie(batch, seeds.row(first + lane), layer, nearest[lane] as usize..near.end);
            tied &= tied - 1;
        }
        for part in (0..R::Shorts::LANES.min(count - first)).step_by(R::LANES) {
            let hit = R::from_fn(
                simd,
                #[inline(always)]
                |lane| i32::from(nearest[part + lane]) as u32,
            );
            let (found, [triplet]) =
                (!hit.word_less(R::splat(simd, 0.0)), from.triplets.ids.load(simd, first + part));
            compaction.note::<R>(first + part, len, found);
            out.ids.push(&mut len, found, [triplet, hit.add_word(3 * LAYER_ROOM as u32)]);
        }
    }
    out.rows = from.triplets.rows;
    compaction.map::<R>(batch.end, len, &mut out.rows);
}

/// Gives each lane's nearest hit or -1, and the lanes in which a later hit is as near.
#[inline(always)]
fn find_nearest<S: Shorts>(
    simd: S::Simd,
    [point @ .., limit, after, before]: [S; 6],
    layer: &Columns<4>,
    near: Range<usize>,
) -> ([i16; MAX_LANES], u32) {
    let (mut least, mut second, mut nearest) = (limit, limit, S::splat(simd, -1));
    let (mut index, one) = (S::splat(simd, near.start as i16), S::splat(simd, 1));
    for [d @ .., time] in layer.splat_doubled::<S>(simd, near) {
        let distance = S::select(is_in_span([after, before], time), distance(point, d), limit);
        nearest = S::select(distance.below(least), index, nearest);
        second = second.min(least.max(distance));
        (least, index) = (least.min(distance), index.plus(one));
    }
    (nearest.to_array(), S::bits(least.below(limit)) & !S::bits(least.below(second)))
}

/// Of the hits that are as near to a seed as the first is, the one of least rank.
#[cold]
fn break_tie<const TIMED: bool>(
    batch: &Batch<TIMED>,
    [point @ .., _, after, before]: [i16; 6],
    layer: &Columns<4>,
    hits: Range<usize>,
) -> i16 {
    let distance_of = |hit: usize| {
        let [d @ .., time] = layer.row(hit).map(|word| word.to_bits() as i16);
        is_in_span([after, before], time).then(|| distance(point, d))
    };
    let least = distance_of(hits.start);
    let tied = hits.filter(|&hit| distance_of(hit) == least);
    tied.min_by_key(|&hit| batch.rank((3 * LAYER_ROOM + hit) as u16)).expect("the first is among them") as i16
}
