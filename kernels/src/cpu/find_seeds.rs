//! The selection cuts: from hits to triplets.

use thresher_layout::Reason;
use zerocopy::FromZeros;

use super::batch::Batch;
use super::double::Double;
use super::queue::{CAPACITY, Columns, FrameRows, Half, Sieve};
use super::vector::{MOST_LANES, Register, Vector};
use crate::cut::Passed;
use crate::formulas::Formulas;
use crate::formulas::seed::Window;
use crate::settings::Settings;

/// A search takes no more frames once its list is this long. One more frame can add the greatest
/// `limits.combinations`, and then one vector's matches with a full layer before that is noticed.
/// The frames that stay leave over half of a list free, which the tracks need.
const ROOM: usize = CAPACITY - 8192 - 16 * 1024 - 2 * MOST_LANES;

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
pub fn find_pairs<R: Register, F: Formulas>(
    simd: R::Simd,
    settings: &Settings,
    batch: &mut Batch,
    pairs: &mut Pairs,
) {
    let mut len = 0;
    for frame in 0..batch.frames {
        let (inner, outer) = (batch.layer(frame, 0), batch.layer(frame, 1));
        let most = len + settings.limits.combinations as usize;
        let mut first = inner.start;
        while first < inner.end && len <= most && batch.is_open(frame) {
            let mut a = batch.consecutive::<R>(simd, first);
            a.xy.x = a.xy.x.only_first(simd, inner.end - first);
            let mut ids = R::counting(simd, first + (outer.start << 16));
            for b in batch.hits(outer.clone()) {
                let mut passed = Passed(R::all(simd));
                F::pair(a, R::splat_point(simd, b), settings, &mut passed);
                pairs.hits.push(&mut len, passed.0, [ids]);
                ids = ids.add_word(1 << 16);
            }
            first += R::LANES;
        }
        if !end_frame(batch, frame, &mut pairs.rows, &mut len, settings) {
            break;
        }
    }
}

#[inline(always)]
pub fn open_windows<R: Register, F: Formulas>(
    simd: R::Simd,
    settings: &Settings,
    batch: &Batch,
    pairs: &Pairs,
    sieve: &mut Sieve,
    out: &mut Windows,
) {
    let (count, mut len) = (pairs.rows.before(batch.frames), 0);
    for place in (0..count).step_by(Double::<R>::LANES) {
        let hits = pairs.hits.words(0, place);
        let a = batch.gather::<Double<R>>(
            simd,
            #[inline(always)]
            |lane| pairs.hits.half(0, place % CAPACITY + lane, Half::Low),
        );
        let b = batch.gather(
            simd,
            #[inline(always)]
            |lane| pairs.hits.half(0, place % CAPACITY + lane, Half::High),
        );
        let mut passed = Passed(Double::<R>::first(simd, count - place));
        let window = F::window(a, b, settings, &mut passed);
        sieve.note::<Double<R>>(place, len, passed.0);
        out.pairs.hits.push(&mut { len }, passed.0, [Double::<R>::load(simd, hits)]);
        out.windows.push(&mut len, passed.0, window.to_row());
    }
    out.pairs.rows = pairs.rows;
    sieve.map::<Double<R>>(batch.frames, len, &mut out.pairs.rows);
}

/// Lanes hold windows, and each hit of layer 2 is tried against them.
#[inline(always)]
pub fn find_triplets<R: Register>(
    simd: R::Simd,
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
            let mut window = Window::from_row(from.windows.load::<R>(simd, first));
            window.beyond = window.beyond.only_first(simd, rows.end - first);
            let mut ids = R::counting(simd, first + (layer.start << 16));
            for c in batch.hits(layer.clone()) {
                let mut passed = Passed(R::all(simd));
                window.admit(R::splat_point(simd, c), &mut passed);
                out.ids.push(&mut len, passed.0, [ids]);
                ids = ids.add_word(1 << 16);
            }
            first += R::LANES;
        }
        if !end_frame(batch, frame, &mut out.rows, &mut len, settings) {
            break;
        }
    }
}
