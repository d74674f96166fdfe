//! Gives each track its penalty.

use std::ops::Range;

use zerocopy::FromZeros;

use super::batch::Batch;
use super::tracks::Tracks;
use crate::compute::queue::Columns;
use crate::compute::simd::Register;
use crate::mu3e::formulas::helix::Helix;
use crate::mu3e::formulas::looper::{Orbit, UNMATCHED_CHI2, continuation_chi2};
use crate::mu3e::formulas::score::TrackTerms;
use crate::mu3e::formulas::timing::{TimeCuts, TrackTime};
use crate::mu3e::settings::Settings;

const PENALTY_COLUMN: usize = 10;

/// A row for each track.
#[derive(FromZeros)]
pub struct Orbits {
    orbits: Columns<9>,
    /// The least continuation chi2 so far, and for an electron the size of its crowd.
    matches: Columns<2>,
}

/// For raw hits, the penalties of the first and the last frame with tracks lack a neighbour. They are not used.
#[inline(always)]
pub fn penalise_tracks<R: Register, const TIMED: bool>(
    simd: R::Simd,
    settings: &Settings,
    batch: &Batch<TIMED>,
    orbits: &mut Orbits,
    tracks: &mut Tracks,
) {
    let ([positrons, electrons], timing) = (tracks.of_all(0..batch.end), batch.params.timing);
    let timing = TIMED.then_some(&timing);
    for rows in [&positrons, &electrons] {
        for place in rows.clone().step_by(R::LANES) {
            let helix = Helix::from_row(tracks.helices.load::<R>(simd, place));
            orbits.orbits.store(place, Orbit::of(&helix, &settings.detector).to_row());
            orbits.matches.store(place, [R::splat(simd, UNMATCHED_CHI2); 2]);
        }
    }
    for row in electrons.clone() {
        let frame = tracks.frame_of(row as u16, batch);
        let near = tracks.positrons.of_all(batch.around(frame));
        let (least, met) = match_electron::<R>(simd, timing, (row, near), tracks, orbits);
        orbits.matches.set_row(row, [least, if TIMED { 1 + met } else { tracks.count(frame) as u32 } as f32]);
    }
    add_up::<R>(simd, (settings, timing), positrons, !R::all(simd), orbits, tracks);
    add_up::<R>(simd, (settings, timing), electrons, R::all(simd), orbits, tracks);
}

/// Lanes hold positrons, and an electron is tried against them. Returns the least chi2, and how many are in time.
#[inline(always)]
fn match_electron<R: Register>(
    simd: R::Simd,
    timing: Option<&TimeCuts>,
    (row, positrons): (usize, Range<usize>),
    tracks: &Tracks,
    orbits: &mut Orbits,
) -> (f32, u32) {
    let electron = Orbit::from_row(orbits.orbits.splat::<R>(simd, row));
    let time = TrackTime::from_row(tracks.times.splat::<R>(simd, row)).mean;
    let (mut least, mut met) = (R::splat(simd, UNMATCHED_CHI2), 0);
    for first in positrons.clone().step_by(R::LANES) {
        let mut meets = R::first(simd, positrons.end - first);
        if let Some(timing) = timing {
            meets = meets & timing.coincide(time, TrackTime::from_row(tracks.times.load(simd, first)).mean);
            met += R::bits(meets).count_ones();
        }
        let chi2 = continuation_chi2(&Orbit::from_row(orbits.orbits.load(simd, first)), &electron);
        let chi2 = R::select(meets, chi2, R::splat(simd, f32::NAN));
        let [so_far, _] = orbits.matches.load::<R>(simd, first);
        chi2.at_most(so_far).store(orbits.matches.words_mut(0, first));
        least = chi2.at_most(least);
    }
    (least.least(), met)
}

#[inline(always)]
fn add_up<R: Register>(
    simd: R::Simd,
    (settings, timing): (&Settings, Option<&TimeCuts>),
    rows: Range<usize>,
    is_electron: R::Mask,
    orbits: &Orbits,
    tracks: &mut Tracks,
) {
    for place in rows.step_by(R::LANES) {
        let helix = Helix::from_row(tracks.helices.load::<R>(simd, place));
        let [continuation, crowd] = orbits.matches.load(simd, place);
        let mut penalty = TrackTerms::of(&helix, continuation, crowd).penalty(is_electron, &settings.score);
        if let Some(timing) = timing {
            penalty =
                timing.penalise_track(penalty, TrackTime::from_row(tracks.times.load(simd, place)).chi2);
        }
        penalty.store(tracks.helices.words_mut(PENALTY_COLUMN, place));
    }
}

/// Lanes hold the tracks of the other charge among `near`, which are positrons and electrons.
#[inline(always)]
pub fn penalty_of_short_track<R: Register>(
    simd: R::Simd,
    (settings, timing): (&Settings, &TimeCuts),
    (helix, time): (&Helix<f32>, TrackTime<f32>),
    (tracks, orbits, near): (&Tracks, &Orbits, [Range<usize>; 2]),
) -> f32 {
    let is_electron = helix.is_electron(&settings.detector);
    let (mut least, mut met, rows) = (R::splat(simd, UNMATCHED_CHI2), 0, &near[usize::from(!is_electron)]);
    let own = Orbit::from_row(R::splat_each(simd, Orbit::of(helix, &settings.detector).to_row()));
    for first in rows.clone().step_by(R::LANES) {
        let other = Orbit::from_row(orbits.orbits.load(simd, first));
        let other_time = TrackTime::from_row(tracks.times.load(simd, first)).mean;
        let meets = R::first(simd, rows.end - first) & timing.coincide(R::splat(simd, time.mean), other_time);
        let chi2 =
            if is_electron { continuation_chi2(&other, &own) } else { continuation_chi2(&own, &other) };
        least = R::select(meets, chi2, least).at_most(least);
        met += R::bits(meets).count_ones();
    }
    let terms = TrackTerms::of(helix, least.least(), (1 + met) as f32);
    timing.penalise_track(terms.penalty(is_electron, &settings.score), time.chi2)
}
