//! The selection cuts: from hits to triplets.

use fearless_simd::prelude::*;
use thresher_layout::Reason;
use zerocopy::FromZeros;

use super::Wide;
use super::batch::Batch;
use super::queue::{CAPACITY, Columns, FrameRows, Half, Sieve};
use super::vector::{Single, Vector};
use crate::cut::Passed;
use crate::formulas::Formulas;
use crate::formulas::seed::Window;
use crate::settings::Settings;

/// A search takes no more frames once its list is this long. One more frame can add the greatest
/// `limits.combinations`, and then one vector's matches with a full layer before that is noticed.
const ROOM: usize = CAPACITY - 8192 - 16 * 1024 - 1;

/// Hits in layers 0 and 1, as (a, b).
#[derive(FromZeros)]
pub struct Pairs {
    pub hits: Columns<1>,
    pub rows: FrameRows,
}

#[derive(FromZeros)]
pub struct Windows {
    pub pairs: Pairs,
    windows: Columns<7>,
}

/// A pair and a hit in layer 2, as (row of `Windows`, c).
#[derive(FromZeros)]
pub struct Triplets {
    pub ids: Columns<1>,
    pub rows: FrameRows,
}

/// Ends a search's frame, and returns whether there is room for another.
#[inline(always)]
fn end_frame(
    batch: &mut Batch,
    frame: usize,
    rows: &mut FrameRows,
    len: &mut usize,
    settings: &Settings,
) -> bool {
    if *len - rows.before(frame) > settings.limits.combinations as usize {
        *len = rows.before(frame);
        batch.keep(frame, Reason::TooManyTriplets);
    }
    rows.end_frame(frame, *len);
    if *len > ROOM {
        batch.frames = frame + 1;
    }
    *len <= ROOM
}

/// Lanes hold hits of layer 0, and each hit of layer 1 is tried against them.
#[inline(always)]
pub fn find_pairs<S: Simd, F: Formulas>(simd: S, settings: &Settings, batch: &mut Batch, pairs: &mut Pairs) {
    let mut len = 0;
    for frame in 0..batch.frames {
        let (inner, outer) = (batch.layer(frame, 0), batch.layer(frame, 1));
        let most = len + settings.limits.combinations as usize;
        let mut first = inner.start;
        while first < inner.end && len <= most && batch.is_open(frame) {
            let (a, present) = (batch.consecutive(simd, first), Single::first(simd, inner.end - first));
            let mut ids = Single::counting(simd, first + (outer.start << 16));
            for b in batch.hits(outer.clone()) {
                let mut passed = Passed(present);
                F::pair(a, Single::splat_point(simd, b), settings, &mut passed);
                pairs.hits.push(&mut len, passed.0, [Single::<S>::from_words(ids)]);
                ids += 1 << 16;
            }
            first += Single::<S>::LANES;
        }
        if !end_frame(batch, frame, &mut pairs.rows, &mut len, settings) {
            break;
        }
    }
}

#[inline(always)]
pub fn open_windows<S: Simd, F: Formulas>(
    simd: S,
    settings: &Settings,
    batch: &Batch,
    pairs: &Pairs,
    sieve: &mut Sieve,
    out: &mut Windows,
) {
    let (count, mut len) = (pairs.rows.before(batch.frames), 0);
    for place in (0..count).step_by(Wide::<S>::LANES) {
        let hits = pairs.hits.words(0, place);
        let a = batch.gather::<Wide<S>>(
            simd,
            #[inline(always)]
            |lane| pairs.hits.half(0, place % CAPACITY + lane, Half::Low),
        );
        let b = batch.gather(
            simd,
            #[inline(always)]
            |lane| pairs.hits.half(0, place % CAPACITY + lane, Half::High),
        );
        let mut passed = Passed(Wide::<S>::first(simd, count - place));
        let window = F::window(a, b, settings, &mut passed);
        sieve.note::<Wide<S>>(place, len, passed.0);
        out.pairs.hits.push(&mut { len }, passed.0, [Wide::<S>::load(simd, hits)]);
        out.windows.push(&mut len, passed.0, window.to_row());
    }
    out.pairs.rows = pairs.rows;
    sieve.map::<Wide<S>>(batch.frames, len, &mut out.pairs.rows);
}

/// Lanes hold windows, and each hit of layer 2 is tried against them.
#[inline(always)]
pub fn find_triplets<S: Simd>(
    simd: S,
    settings: &Settings,
    batch: &mut Batch,
    from: &Windows,
    out: &mut Triplets,
) {
    let mut len = 0;
    for frame in 0..batch.frames {
        let (rows, layer) = (from.pairs.rows.of(frame), batch.layer(frame, 2));
        let most = len + settings.limits.combinations as usize;
        let mut first = rows.start;
        while first < rows.end && len <= most {
            let window = Window::from_row(from.windows.load::<Single<S>>(simd, first));
            let present = Single::first(simd, rows.end - first);
            let mut ids = Single::counting(simd, first + (layer.start << 16));
            for c in batch.hits(layer.clone()) {
                let mut passed = Passed(present);
                window.admit(Single::splat_point(simd, c), &mut passed);
                out.ids.push(&mut len, passed.0, [Single::<S>::from_words(ids)]);
                ids += 1 << 16;
            }
            first += Single::<S>::LANES;
        }
        if !end_frame(batch, frame, &mut out.rows, &mut len, settings) {
            break;
        }
    }
}
