//! Drops the tracks that a rival beats, parts the rest by charge, and counts them.

use thresher_layout::Reason;
use zerocopy::FromZeros;

use super::batch::Batch;
use super::fit_tracks::Tracks;
use super::queue::{CAPACITY, Sieve, low};
use super::vector::{MOST_LANES, Register};
use crate::formulas::Formulas;
use crate::formulas::helix::Helix;
use crate::settings::Settings;
use crate::tally::{Plot, SLOTS, Tally, track_slots};

/// The least chi2 for each pair and direction of turn, as bits: for positive floats they sort alike.
#[derive(FromZeros)]
pub struct Rivals([u32; 2 * CAPACITY]);

const FIRST_ELECTRON: usize = CAPACITY / 2;

#[inline(always)]
fn family(tracks: &Tracks, row: usize) -> usize {
    let radius = Helix::from_row(tracks.helices.row(row)).radius;
    (2 * usize::from(low(tracks.hits.ids.word(0, row))) + usize::from(radius.is_sign_negative()))
        % (2 * CAPACITY)
}

/// Positrons are compacted in place: a vector is never written past the one that has just been read.
/// Electrons move to the upper half of the list.
#[inline(always)]
pub fn settle_tracks<R: Register, F: Formulas>(
    simd: R::Simd,
    settings: &Settings,
    (frames, pair_count): (usize, usize),
    rivals: &mut Rivals,
    [positron_sieve, electron_sieve]: &mut [Sieve; 2],
    tracks: &mut Tracks,
) {
    let count = tracks.hits.rows.before(frames);
    if F::COMPARES_TRACKS {
        rivals.0[..2 * pair_count].fill(u32::MAX);
        for row in 0..count {
            let least = &mut rivals.0[family(tracks, row)];
            *least = Helix::from_row(tracks.helices.row(row)).chi2.to_bits().min(*least);
        }
    }

    let (mut positrons, mut electrons) = (0, FIRST_ELECTRON);
    for place in (0..count).step_by(R::LANES) {
        let (ids, helix) = (tracks.hits.ids.load::<R>(simd, place), tracks.helices.load::<R>(simd, place));
        let mut stays = R::first(simd, count - place);
        if F::COMPARES_TRACKS {
            let least = R::from_fn(
                simd,
                #[inline(always)]
                |lane| rivals.0[family(tracks, place + lane)],
            );
            stays = stays & !(least + settings.track.rival_chi2_margin).less(Helix::from_row(helix).chi2);
        }
        let is_electron = Helix::from_row(helix).is_electron(&settings.detector);
        for (mask, len, sieve) in [
            (stays & !is_electron, &mut positrons, &mut *positron_sieve),
            (stays & is_electron, &mut electrons, &mut *electron_sieve),
        ] {
            sieve.note::<R>(place, *len, mask);
            tracks.hits.ids.push(&mut { *len }, mask, ids);
            tracks.helices.push(len, mask, helix);
        }
    }
    (tracks.positrons, tracks.electrons) = (tracks.hits.rows, tracks.hits.rows);
    positron_sieve.map::<R>(frames, positrons, &mut tracks.positrons);
    electron_sieve.map::<R>(frames, electrons, &mut tracks.electrons);
}

#[inline(always)]
pub fn count_tracks<R: Register>(
    simd: R::Simd,
    settings: &Settings,
    batch: &mut Batch,
    tracks: &Tracks,
    tally: &mut Tally,
) {
    for rows in [tracks.positrons.of_first(batch.frames), tracks.electrons.of_first(batch.frames)] {
        for place in rows.clone().step_by(R::LANES) {
            let helix = Helix::from_row(tracks.helices.load::<R>(simd, place));
            let mut slots = [[0; MOST_LANES]; 4];
            for (vector, words) in track_slots(&helix, &settings.detector).into_iter().zip(&mut slots) {
                vector.store_whole(words);
            }
            for lane in 0..R::LANES.min(rows.end - place) {
                for words in &slots {
                    tally.slots[(words[lane] as usize).min(SLOTS - 1)] += 1;
                }
            }
        }
    }

    for frame in 0..batch.frames {
        let count = tracks.count(frame);
        if batch.is_open(frame) {
            tally.fill_count(Plot::Tracks, count);
        }
        if count > settings.limits.tracks as usize {
            batch.keep(frame, Reason::TooManyTracks);
        }
    }
}
