//! The selection cuts: from hits to triplets.

use thresher_layout::Reason;
use zerocopy::FromZeros;

use super::batch::Batch;
use crate::compute::queue::{CAPACITY, Columns, Compaction, FrameRows, Half};
use crate::compute::simd::{Double, MAX_LANES, Register, Vector};
use crate::mu3e::budget::Budget;
use crate::mu3e::cut::Passed;
use crate::mu3e::formulas::method::Formulas;
use crate::mu3e::formulas::seed::Window;
use crate::mu3e::settings::Settings;

/// A search takes no more frames once its list is this long. One more frame can add the greatest
/// `limits.combinations` before that is noticed, and one vector's matches: with a vector, or on points with a full layer.
const fn room(timed: bool) -> usize {
    CAPACITY - 8192 - 2 * MAX_LANES - if timed { MAX_LANES * MAX_LANES } else { 16 * 1024 }
}

/// Hits in layers 0 and 1, as (a, b).
#[derive(FromZeros)]
pub struct HitPairs {
    pub hits: Columns<1>,
    pub rows: FrameRows,
}

#[derive(FromZeros)]
pub struct Windows {
    pub pairs: HitPairs,
    pub windows: Columns<7>,
    pub spans: Columns<2>,
}

/// A pair and a hit in layer 2, as (row of `Windows`, c).
#[derive(FromZeros)]
pub struct HitTriplets {
    pub ids: Columns<1>,
    pub rows: FrameRows,
}

/// Ends a search's frame, and returns whether there is room for another.
#[inline(always)]
pub fn end_frame<const TIMED: bool>(
    batch: &mut Batch<TIMED>,
    frame: usize,
    rows: &mut FrameRows,
    len: &mut usize,
    settings: &Settings,
    affords: impl FnOnce(&mut Budget, usize) -> bool,
) -> bool {
    let count = *len - rows.before(frame);
    if count > settings.limits.combinations as usize || !affords(&mut batch.budgets[frame], count) {
        *len = rows.before(frame);
        batch.keep(frame, Reason::TooManyTriplets);
    }
    rows.end_frame(frame, *len);
    if *len > room(TIMED) {
        batch.end = frame + 1;
    }
    *len <= room(TIMED)
}

/// For points. Lanes hold hits of layer 0, and each hit of layer 1 is tried against them.
#[inline(always)]
pub fn find_hit_pairs<R: Register, F: Formulas, const TIMED: bool>(
    simd: R::Simd,
    settings: &Settings,
    batch: &mut Batch<TIMED>,
    pairs: &mut HitPairs,
) {
    let mut len = 0;
    pairs.rows.begin(batch.first, 0);
    for frame in batch.searched() {
        let inner = batch.layer(frame, 0);
        let most = len + settings.limits.combinations as usize;
        let mut first = inner.start;
        while first < inner.end && len <= most && batch.is_open(frame) {
            let (mut a, _) = batch.consecutive::<R>(simd, first);
            a.xy.x = a.xy.x.only_first(simd, inner.end - first);
            let outer = batch.layer(frame, 1);
            let mut ids = R::counting(simd, first + (outer.start << 16));
            for b in batch.each::<R>(simd, outer) {
                let mut passed = Passed(R::all(simd));
                F::pair(a, b, settings, &mut passed);
                pairs.hits.push_counting(&mut len, passed.0, ids);
                ids = ids.add_word(1 << 16);
            }
            first += R::LANES;
        }
        let next = batch.layer(frame, 2).len();
        let affords = |budget: &mut Budget, pairs| budget.affords_hit_pairs(pairs, next);
        if !end_frame(batch, frame, &mut pairs.rows, &mut len, settings, affords) {
            break;
        }
    }
}

#[inline(always)]
pub fn open_windows<R: Register, F: Formulas, const TIMED: bool>(
    simd: R::Simd,
    settings: &Settings,
    batch: &Batch<TIMED>,
    pairs: &HitPairs,
    compaction: &mut Compaction,
    out: &mut Windows,
) {
    let (timing, count, mut len) = (batch.params.timing, pairs.rows.before(batch.end), 0);
    for place in (0..count).step_by(Double::<R>::LANES) {
        let hits = pairs.hits.words(0, place);
        let (a, a_time) = batch.gather::<Double<R>>(
            simd,
            #[inline(always)]
            |lane| pairs.hits.half(0, place % CAPACITY + lane, Half::Low),
        );
        let (b, b_time) = batch.gather(
            simd,
            #[inline(always)]
            |lane| pairs.hits.half(0, place % CAPACITY + lane, Half::High),
        );
        let mut passed = Passed(Double::<R>::first(simd, count - place));
        let window = F::window(a, b, settings, &mut passed);
        compaction.note::<Double<R>>(place, len, passed.0);
        out.pairs.hits.push(&mut { len }, passed.0, [Double::<R>::load(simd, hits)]);
        if TIMED {
            out.spans.push(&mut { len }, passed.0, timing.span_after([a_time, b_time]).to_row());
        }
        out.windows.push(&mut len, passed.0, window.to_row());
    }
    out.pairs.rows = pairs.rows;
    compaction.map::<Double<R>>(batch.end, len, &mut out.pairs.rows);
}

/// For points. Lanes hold windows, and each hit of layer 2 is tried against them.
#[inline(always)]
pub fn find_hit_triplets<R: Register, const TIMED: bool>(
    simd: R::Simd,
    settings: &Settings,
    batch: &mut Batch<TIMED>,
    from: &Windows,
    out: &mut HitTriplets,
) {
    let mut len = 0;
    out.rows.begin(batch.first, 0);
    for frame in batch.searched() {
        let rows = from.pairs.rows.of(frame);
        let most = len + settings.limits.combinations as usize;
        let mut first = rows.start;
        while first < rows.end && len <= most {
            let mut window = Window::from_row(from.windows.load::<R>(simd, first));
            window.beyond = window.beyond.only_first(simd, rows.end - first);
            let layer = batch.layer(frame, 2);
            let mut ids = R::counting(simd, first + (layer.start << 16));
            for c in batch.each::<R>(simd, layer) {
                let mut passed = Passed(R::all(simd));
                window.admit(c, &mut passed);
                out.ids.push_counting(&mut len, passed.0, ids);
                ids = ids.add_word(1 << 16);
            }
            first += R::LANES;
        }
        if !end_frame(batch, frame, &mut out.rows, &mut len, settings, Budget::affords_triplets) {
            break;
        }
    }
}
