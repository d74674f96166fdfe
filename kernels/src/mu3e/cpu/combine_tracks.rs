//! From tracks to pairs and triples.
//!
//! These lists grow with the square and the cube of a frame's tracks, so each is drained when it is full.

use std::ops::Range;

use thresher_layout::Reason;
use zerocopy::FromZeros;

use super::batch::Batch;
use super::fit_vertices::VertexFitter;
use super::tracks::Tracks;
use crate::compute::queue::{CAPACITY, Columns, high, low};
use crate::compute::simd::Register;
use crate::mu3e::cut::Passed;
use crate::mu3e::formulas::combine::TrackPair;
use crate::mu3e::formulas::helix::Helix;
use crate::mu3e::formulas::method::Formulas;
use crate::mu3e::formulas::timing::TrackTime;
use crate::mu3e::settings::Settings;

/// A list is drained at this length. One electron or one vector adds much less than the rest.
const FULL: usize = CAPACITY / 8;

/// The rows of `Tracks` that hold electrons worth pairing.
#[derive(FromZeros)]
pub struct Electrons {
    tracks: Columns<1>,
    pub count: usize,
}

/// Rows of `Tracks`, as (positron, electron). An electron's pairs stand together.
#[derive(FromZeros)]
pub struct TrackPairs {
    ids: Columns<1>,
    sums: Columns<7>,
    /// The positron's.
    times: Columns<1>,
    pub count: usize,
}

/// The ids of two track pairs.
#[derive(FromZeros)]
pub struct TrackTriples {
    ids: Columns<2>,
    pub count: usize,
}

impl TrackPairs {
    /// Makes them fail every cut, or a frame that is past its limit would go on yielding triples.
    pub fn invalidate_those_of_kept_frames<const TIMED: bool>(&mut self, found: &BatchTracks<TIMED>) {
        for row in 0..self.count {
            if !found.batch.is_open(found.frame_of(high(self.ids.word(0, row)))) {
                self.sums.set_row(row, [f32::NAN; _]);
            }
        }
    }
}

/// A batch and its tracks.
pub struct BatchTracks<'a, const TIMED: bool> {
    pub batch: &'a mut Batch<TIMED>,
    pub tracks: &'a Tracks,
}

impl<const TIMED: bool> BatchTracks<'_, TIMED> {
    #[inline(always)]
    fn frame_of(&self, row: u16) -> usize {
        self.tracks.frame_of(row, self.batch)
    }
}

/// Leaves out those whose own penalty is past the budget.
#[inline(always)]
pub fn list_electrons<R: Register>(
    simd: R::Simd,
    settings: &Settings,
    tracks: &Tracks,
    frames: Range<usize>,
    out: &mut Electrons,
) {
    let (rows, mut len) = (tracks.electrons.of_all(frames), 0);
    for place in rows.clone().step_by(R::LANES) {
        let electron = Helix::from_row(tracks.helices.load::<R>(simd, place));
        let stays = R::first(simd, rows.end - place) & electron.is_worth_pairing(settings);
        out.tracks.push_counting(&mut len, stays, R::counting(simd, place));
    }
    out.count = len;
}

/// Lanes hold the positrons near an electron, and it is tried against them.
/// Returns how many electrons are done, which is all unless the list is full.
#[inline(always)]
pub fn find_track_pairs<R: Register, F: Formulas, const TIMED: bool>(
    simd: R::Simd,
    settings: &Settings,
    found: &mut BatchTracks<TIMED>,
    (electrons, mut done): (&Electrons, usize),
    out: &mut TrackPairs,
) -> usize {
    let (timing, mut len) = (found.batch.params.timing, 0);
    while done < electrons.count && len < FULL {
        let row = low(electrons.tracks.word(0, done));
        done += 1;
        let frame = found.frame_of(row);
        if !found.batch.is_open(frame) {
            continue;
        }
        let electron = Helix::from_row(found.tracks.helices.splat(simd, row.into()));
        let (rows, start) = (found.tracks.positrons.of_all(found.batch.around(frame)), len);
        let time = TrackTime::from_row(found.tracks.times.splat::<R>(simd, row.into())).mean;
        for first in rows.clone().step_by(R::LANES) {
            let mut passed = Passed(R::first(simd, rows.end - first));
            let other_time = TrackTime::from_row(found.tracks.times.load::<R>(simd, first)).mean;
            if TIMED {
                passed.0 = passed.0 & timing.coincide(other_time, time);
                if R::bits(passed.0) == 0 {
                    continue;
                }
            }
            let other = Helix::from_row(found.tracks.helices.load::<R>(simd, first));
            F::track_pair(&other, &electron, settings, &mut passed);
            if TIMED {
                out.times.push(&mut { len }, passed.0, [other_time]);
            }
            let ids = R::counting(simd, first + (usize::from(row) << 16));
            out.ids.push_counting(&mut { len }, passed.0, ids);
            out.sums.push(&mut len, passed.0, TrackPair::of(&other, &electron, &settings.detector).to_row());
        }
        if !found.batch.budgets[frame].affords_track_pairs(len - start) {
            found.batch.keep(frame, Reason::TooManyCandidates);
            len = start;
        }
    }
    // No electron has this row, so the search for triples stops here.
    out.ids.words_mut(0, len).fill(u32::MAX);
    out.count = len;
    done
}

/// Lanes hold pairs, and are tried against the pairs that follow, until none has the same electron.
/// Goes on from `(first, offset)`, and returns where to go on if the list is full.
#[inline(always)]
pub fn find_track_triples<R: Register, F: Formulas, const TIMED: bool>(
    simd: R::Simd,
    settings: &Settings,
    found: &BatchTracks<TIMED>,
    (pairs, (mut first, mut offset)): (&TrackPairs, (usize, usize)),
    out: &mut TrackTriples,
) -> Option<(usize, usize)> {
    let (timing, mut len) = (found.batch.params.timing, 0);
    while first < pairs.count {
        let ([id], present) = (pairs.ids.load::<R>(simd, first), R::first(simd, pairs.count - first));
        let one = TrackPair::from_row(pairs.sums.load(simd, first));
        loop {
            let [other_id] = pairs.ids.load::<R>(simd, first + offset + 1);
            let mut passed = Passed(present & id.same_high_half(other_id));
            if R::bits(passed.0) == 0 {
                break;
            }
            offset += 1;
            let other = TrackPair::<R>::from_row(pairs.sums.load(simd, first + offset));
            F::triple(&one, &other, settings, &mut passed);
            if TIMED {
                let ([time], [other]) =
                    (pairs.times.load::<R>(simd, first), pairs.times.load(simd, first + offset));
                passed.0 = passed.0 & timing.coincide(time, other);
            }
            out.ids.push(&mut len, passed.0, [id, other_id]);
            if len >= FULL {
                out.count = len;
                return Some((first, offset));
            }
        }
        (first, offset) = (first + R::LANES, 0);
    }
    out.count = len;
    None
}

#[inline(always)]
pub fn fit_vertices<R: Register, F: Formulas, const TIMED: bool>(
    simd: R::Simd,
    settings: &Settings,
    found: &mut BatchTracks<TIMED>,
    triples: &TrackTriples,
    fitter: &mut VertexFitter,
) {
    for place in 0..triples.count {
        let (one, other) = (triples.ids.word(0, place), triples.ids.word(1, place));
        let (frame, tracks) = (found.frame_of(high(one)), found.tracks);
        let triple = [tracks.get(low(one)), tracks.get(low(other)), tracks.get(high(one))];
        fitter.push::<R, F, _>(simd, settings, (found.batch, frame), triple);
    }
}
