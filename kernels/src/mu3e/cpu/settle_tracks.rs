//! Drops the tracks that a rival beats, parts the rest by charge, and counts them.

use thresher_layout::Reason;
use zerocopy::FromZeros;

use super::batch::Batch;
use super::find_seeds::HitPairs;
use super::fit_tracks::FittedTracks;
use super::tracks::Tracks;
use crate::compute::queue::{CAPACITY, Compaction, high, low};
use crate::compute::simd::{MAX_LANES, Register};
use crate::mu3e::formulas::helix::Helix;
use crate::mu3e::formulas::method::Formulas;
use crate::mu3e::formulas::timing::TrackTime;
use crate::mu3e::raw::plots;
use crate::mu3e::settings::Settings;
use crate::mu3e::tally::{ALL_SLOTS, Plot, Tally, track_slots};

/// The least chi2 for each pair and direction of turn, as bits: for positive floats they sort alike.
#[derive(FromZeros)]
pub struct Rivals([u32; 2 * CAPACITY]);

#[inline(always)]
fn family(tracks: &FittedTracks, row: usize) -> usize {
    let radius = Helix::from_row(tracks.helices.row(row)).radius;
    (2 * usize::from(low(tracks.hits.ids.word(0, row))) + usize::from(radius.is_sign_negative()))
        % (2 * CAPACITY)
}

#[inline(always)]
pub fn settle_tracks<R: Register, F: Formulas, const TIMED: bool>(
    simd: R::Simd,
    settings: &Settings,
    batch: &Batch<TIMED>,
    (pairs, fitted): (&HitPairs, &FittedTracks),
    (rivals, compactions): (&mut Rivals, &mut [Compaction; 2]),
    out: &mut Tracks,
) {
    let count = fitted.hits.rows.before(batch.end);
    if F::COMPARES_TRACKS {
        rivals.0[..2 * pairs.rows.before(batch.end)].fill(u32::MAX);
        for row in 0..count {
            let least = &mut rivals.0[family(fitted, row)];
            *least = Helix::from_row(fitted.helices.row(row)).chi2.to_bits().min(*least);
        }
    }

    let mut lens = out.of_all(0..batch.first).map(|rows| rows.end);
    for place in (0..count).step_by(R::LANES) {
        let helix = fitted.helices.load::<R>(simd, place);
        let mut stays = R::first(simd, count - place);
        if F::COMPARES_TRACKS {
            let least = R::from_fn(
                simd,
                #[inline(always)]
                |lane| rivals.0[family(fitted, place + lane)],
            );
            stays = stays & !Helix::from_row(helix).is_beaten(least, settings);
        }
        let (triplets, fourth) = (fitted.hits.ids.words(0, place), fitted.hits.ids.words(1, place));
        let inner = R::from_fn(
            simd,
            #[inline(always)]
            |lane| pairs.hits.word(0, low(triplets[lane]).into()),
        );
        let outer = R::from_fn(
            simd,
            #[inline(always)]
            |lane| u32::from(high(triplets[lane])) | fourth[lane] << 16,
        );
        let is_electron = Helix::from_row(helix).is_electron(&settings.detector);
        for (charge, mask) in [stays & !is_electron, stays & is_electron].into_iter().enumerate() {
            compactions[charge].note::<R>(place, lens[charge], mask);
            out.hits.push(&mut { lens[charge] }, mask, [inner, outer]);
            if TIMED {
                out.times.push(&mut { lens[charge] }, mask, fitted.times.load::<R>(simd, place));
            }
            out.helices.push(&mut lens[charge], mask, helix);
        }
    }
    for (charge, settled) in [&mut out.positrons, &mut out.electrons].into_iter().enumerate() {
        let mut rows = fitted.hits.rows;
        compactions[charge].map::<R>(batch.end, lens[charge], &mut rows);
        settled.copy_from(&rows, batch.searched());
    }
}

/// A frame with too many is kept, and its tracks are forgotten.
#[inline(always)]
pub fn count_tracks<R: Register, const TIMED: bool>(
    simd: R::Simd,
    settings: &Settings,
    batch: &mut Batch<TIMED>,
    tracks: &mut Tracks,
    tally: &mut Tally,
) {
    for rows in tracks.of_all(batch.searched()) {
        for place in rows.clone().step_by(R::LANES) {
            let helix = Helix::from_row(tracks.helices.load::<R>(simd, place));
            let mut slots = [[0; MAX_LANES]; 6];
            for (vector, words) in track_slots(&helix, &settings.detector).into_iter().zip(&mut slots) {
                vector.store_whole(words);
            }
            if TIMED {
                let time = TrackTime::from_row(tracks.times.load::<R>(simd, place));
                for (vector, words) in
                    plots::track_slots(helix.chi2, time.chi2).into_iter().zip(&mut slots[4..])
                {
                    vector.store_whole(words);
                }
            }
            for lane in 0..R::LANES.min(rows.end - place) {
                for words in &slots[..if TIMED { 6 } else { 4 }] {
                    tally.slots[(words[lane] as usize).min(ALL_SLOTS - 1)] += 1;
                }
            }
        }
    }

    let mut are_all_within = true;
    for frame in batch.searched() {
        let count = tracks.count(frame);
        if batch.is_open(frame) {
            tally.fill_count(Plot::Tracks, count);
            if count > settings.limits.tracks as usize || !batch.budgets[frame].affords_tracks(count) {
                batch.keep(frame, Reason::TooManyTracks);
                are_all_within = false;
            }
        }
    }
    if !are_all_within {
        tracks.remove_closed(batch);
    }
}
