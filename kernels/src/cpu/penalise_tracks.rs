//! Gives each track its penalty.

use std::ops::Range;

use zerocopy::FromZeros;

use super::batch::Batch;
use super::fit_tracks::Tracks;
use super::queue::Columns;
use super::vector::Register;
use crate::formulas::helix::Helix;
use crate::formulas::looper::{Orbit, UNMATCHED_CHI2, continuation_chi2};
use crate::formulas::score::TrackTerms;
use crate::settings::Settings;

const PENALTY_COLUMN: usize = 10;

/// A row for each track.
#[derive(FromZeros)]
pub struct Orbits {
    orbits: Columns<9>,
    /// The least continuation chi2 so far, and for an electron the frame's track count.
    matches: Columns<2>,
}

#[inline(always)]
pub fn penalise_tracks<R: Register>(
    simd: R::Simd,
    settings: &Settings,
    batch: &Batch,
    orbits: &mut Orbits,
    tracks: &mut Tracks,
) {
    let (positrons, electrons) =
        (tracks.positrons.of_first(batch.frames), tracks.electrons.of_first(batch.frames));
    for rows in [&positrons, &electrons] {
        for place in rows.clone().step_by(R::LANES) {
            let helix = Helix::from_row(tracks.helices.load::<R>(simd, place));
            orbits.orbits.store(place, Orbit::of(&helix, &settings.detector).to_row());
            orbits.matches.store(place, [R::splat(simd, UNMATCHED_CHI2); 2]);
        }
    }
    for row in electrons.clone() {
        let frame = tracks.frame_of(row as u16, batch);
        if batch.is_open(frame) {
            let least = match_electron::<R>(simd, row, tracks.positrons.of(frame), orbits);
            orbits.matches.set_row(row, [least, tracks.count(frame) as f32]);
        }
    }
    add_up::<R>(simd, settings, positrons, !R::all(simd), orbits, tracks);
    add_up::<R>(simd, settings, electrons, R::all(simd), orbits, tracks);
}

/// Lanes hold a frame's positrons, and one of its electrons is tried against them. Returns the least chi2.
#[inline(always)]
fn match_electron<R: Register>(
    simd: R::Simd,
    row: usize,
    positrons: Range<usize>,
    orbits: &mut Orbits,
) -> f32 {
    let electron = Orbit::from_row(orbits.orbits.splat::<R>(simd, row));
    let mut least = R::splat(simd, UNMATCHED_CHI2);
    for first in positrons.clone().step_by(R::LANES) {
        let chi2 = continuation_chi2(&Orbit::from_row(orbits.orbits.load(simd, first)), &electron);
        let chi2 = chi2.only_first(simd, positrons.end - first);
        let [so_far, _] = orbits.matches.load::<R>(simd, first);
        chi2.at_most(so_far).store(orbits.matches.words_mut(0, first));
        least = chi2.at_most(least);
    }
    least.least()
}

#[inline(always)]
fn add_up<R: Register>(
    simd: R::Simd,
    settings: &Settings,
    rows: Range<usize>,
    is_electron: R::Mask,
    orbits: &Orbits,
    tracks: &mut Tracks,
) {
    for place in rows.step_by(R::LANES) {
        let helix = Helix::from_row(tracks.helices.load::<R>(simd, place));
        let [continuation, crowd] = orbits.matches.load(simd, place);
        let penalty = TrackTerms::of(&helix, continuation, crowd).penalty(is_electron, &settings.score);
        penalty.store(tracks.helices.words_mut(PENALTY_COLUMN, place));
    }
}
