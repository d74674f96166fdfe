//! Drops the tracks that a rival beats, counts the rest, and lists the electrons.

use thresher_layout::Reason;
use zerocopy::FromZeros;

use super::batch::Batch;
use super::fit_tracks::Tracks;
use super::queue::{CAPACITY, Columns, Sieve, low};
use super::vector::{MOST_LANES, Register};
use crate::formulas::helix::Helix;
use crate::settings::Settings;
use crate::tally::{Plot, SLOTS, Tally, track_slots};

/// The least chi2 for each pair and direction of turn, as bits: for positive floats they sort alike.
#[derive(FromZeros)]
pub struct Rivals([u32; 2 * CAPACITY]);

#[derive(FromZeros)]
pub struct Electrons {
    pub tracks: Columns<1>,
    pub count: usize,
}

/// Compacts `tracks` in place: a vector is never written past the one that has just been read.
#[inline(always)]
pub fn drop_rivals<R: Register>(
    simd: R::Simd,
    settings: &Settings,
    (frames, pair_count): (usize, usize),
    rivals: &mut Rivals,
    sieve: &mut Sieve,
    tracks: &mut Tracks,
) {
    #[inline(always)]
    fn family(tracks: &Tracks, row: usize) -> usize {
        let radius = Helix::from_row(tracks.helices.row(row)).radius;
        (2 * usize::from(low(tracks.hits.ids.word(0, row))) + usize::from(radius.is_sign_negative()))
            % (2 * CAPACITY)
    }

    let (count, mut len) = (tracks.hits.rows.before(frames), 0);
    rivals.0[..2 * pair_count].fill(u32::MAX);
    for row in 0..count {
        let least = &mut rivals.0[family(tracks, row)];
        *least = Helix::from_row(tracks.helices.row(row)).chi2.to_bits().min(*least);
    }
    for place in (0..count).step_by(R::LANES) {
        let least = R::from_fn(
            simd,
            #[inline(always)]
            |lane| rivals.0[family(tracks, place + lane)],
        );
        let (ids, helix) = (tracks.hits.ids.load::<R>(simd, place), tracks.helices.load(simd, place));
        let beaten = (least + settings.track.rival_chi2_margin).less(Helix::from_row(helix).chi2);
        let stays = R::first(simd, count - place) & !beaten;
        sieve.note::<R>(place, len, stays);
        tracks.hits.ids.push(&mut { len }, stays, ids);
        tracks.helices.push(&mut len, stays, helix);
    }
    sieve.map::<R>(frames, len, &mut tracks.hits.rows);
}

#[inline(always)]
pub fn count_tracks<R: Register>(
    simd: R::Simd,
    settings: &Settings,
    batch: &mut Batch,
    tracks: &Tracks,
    tally: &mut Tally,
    electrons: &mut Electrons,
) {
    let (count, mut len) = (tracks.hits.rows.before(batch.frames), 0);
    for place in (0..count).step_by(R::LANES) {
        let helix = Helix::from_row(tracks.helices.load::<R>(simd, place));
        let is_electron = R::first(simd, count - place) & helix.is_electron(&settings.detector);
        electrons.tracks.push(&mut len, is_electron, [R::counting(simd, place)]);

        let mut slots = [[0; MOST_LANES]; 4];
        for (vector, words) in track_slots(&helix, &settings.detector).into_iter().zip(&mut slots) {
            vector.store_whole(words);
        }
        for lane in 0..R::LANES.min(count - place) {
            for words in &slots {
                tally.slots[(words[lane] as usize).min(SLOTS - 1)] += 1;
            }
        }
    }
    electrons.count = len;

    for frame in 0..batch.frames {
        let count = tracks.hits.rows.of(frame).len();
        if batch.is_open(frame) {
            tally.fill_count(Plot::Tracks, count);
        }
        if count > settings.limits.tracks as usize {
            batch.keep(frame, Reason::TooManyTracks);
        }
    }
}
