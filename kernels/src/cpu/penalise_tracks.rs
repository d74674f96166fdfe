//! Gives each track its penalty, and strikes off the electrons whose own is past the budget.

use zerocopy::FromZeros;

use super::batch::Batch;
use super::fit_tracks::Tracks;
use super::queue::{Columns, low};
use super::settle_tracks::Electrons;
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
    /// The least continuation chi2 so far.
    of_positrons: Columns<1>,
    /// The least continuation chi2, and the frame's track count. These are written a word at a time, and
    /// in the list above each such write would stall the next vector load.
    of_electrons: Columns<2>,
}

#[inline(always)]
pub fn penalise_tracks<R: Register>(
    simd: R::Simd,
    settings: &Settings,
    batch: &Batch,
    orbits: &mut Orbits,
    tracks: &mut Tracks,
    electrons: &mut Electrons,
) {
    let (count, detector) = (tracks.hits.rows.before(batch.frames), &settings.detector);
    for place in (0..count).step_by(R::LANES) {
        let helix = Helix::from_row(tracks.helices.load::<R>(simd, place));
        orbits.orbits.store(place, Orbit::of(&helix, detector).to_row());
        orbits.of_positrons.store(place, [R::splat(simd, UNMATCHED_CHI2)]);
    }

    for place in 0..electrons.count {
        let row = low(electrons.tracks.word(0, place));
        if batch.is_open(tracks.frame_of(row, batch)) {
            match_electron::<R>(simd, settings, batch, tracks, row, orbits);
        }
    }

    electrons.count = 0;
    for place in (0..count).step_by(R::LANES) {
        let helix = Helix::from_row(tracks.helices.load::<R>(simd, place));
        let is_electron = helix.is_electron(detector);
        let [of_positron] = orbits.of_positrons.load(simd, place);
        let [of_electron, crowd] = orbits.of_electrons.load(simd, place);
        let terms = TrackTerms::of(&helix, R::select(is_electron, of_electron, of_positron), crowd);
        let penalty = terms.penalty(is_electron, &settings.score);
        penalty.store(tracks.helices.words_mut(PENALTY_COLUMN, place));

        let affordable = penalty.less(penalty.constant(settings.score.track_budget));
        let stays = R::first(simd, count - place) & is_electron & affordable;
        electrons.tracks.push(&mut electrons.count, stays, [R::counting(simd, place)]);
    }
}

/// Lanes hold a frame's tracks, and one of its electrons is tried against them.
#[inline(always)]
fn match_electron<R: Register>(
    simd: R::Simd,
    settings: &Settings,
    batch: &Batch,
    tracks: &Tracks,
    row: u16,
    orbits: &mut Orbits,
) {
    let rows = tracks.hits.rows.of(tracks.frame_of(row, batch));
    let electron = Orbit::from_row(orbits.orbits.splat::<R>(simd, row.into()));
    let unmatched = R::splat(simd, UNMATCHED_CHI2);
    let mut least = unmatched;
    for first in rows.clone().step_by(R::LANES) {
        let is_electron =
            Helix::from_row(tracks.helices.load::<R>(simd, first)).is_electron(&settings.detector);
        let chi2 = continuation_chi2(&Orbit::from_row(orbits.orbits.load(simd, first)), &electron);
        let chi2 = R::select(R::first(simd, rows.end - first) & !is_electron, chi2, unmatched);
        let [so_far] = orbits.of_positrons.load::<R>(simd, first);
        orbits.of_positrons.store(first, [chi2.at_most(so_far)]);
        least = chi2.at_most(least);
    }
    orbits.of_electrons.set_row(row.into(), [least.least(), rows.len() as f32]);
}
