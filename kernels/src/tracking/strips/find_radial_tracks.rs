//! Finds straight tracks in radius and z, each within one zone.
//!
//! Tracks lie furthest apart where they end. So it sweeps from the last station to the first for forward tracks, and
//! then the other way for backward ones. Each unused hit starts the longest track that it can.

use thresher_layout::Reason;

use super::formulas::{self, RadialAim};
use super::geometry::{Geometry, MODULES, STATIONS, ZONES};
use super::scan::Scan;
use super::settings::Settings;
use super::sort_hits::Hits;
use super::track::{NO_HIT, Track};
use crate::tracking::formulas::Line;

/// A track with so many R hits is trusted: no later one starts from its hits.
pub const TRUSTED_HITS: usize = 4;

#[inline(always)]
pub fn find(
    scan: impl Scan,
    hits: &mut Hits,
    geometry: &Geometry,
    settings: &Settings,
    tracks: &mut Vec<Track>,
) -> Result<(), Reason> {
    tracks.clear();
    for is_forward in [true, false] {
        for step in 0..STATIONS - 2 {
            let (station, before) = (if is_forward { STATIONS - 1 - step } else { step }, tracks.len());
            for module in 2 * station..2 * station + 2 {
                for zone in 0..ZONES {
                    let sweep = Sweep {
                        scan,
                        hits,
                        geometry,
                        settings,
                        zone,
                        inwards: if is_forward { -2 } else { 2 },
                    };
                    for start in hits.zone(2 * module, zone) {
                        if !hits.is_used[start] {
                            sweep.start_at(start, module, tracks);
                        }
                    }
                }
            }
            if tracks.len() > settings.limits.tracks as usize {
                return Err(Reason::TooManyTracks);
            }
            for track in tracks[before..].iter().filter(|track| track.radial_hits >= TRUSTED_HITS) {
                track.radial[..track.radial_hits]
                    .iter()
                    .for_each(|&hit| hits.is_used[usize::from(hit)] = true);
            }
        }
    }
    Ok(())
}

struct Sweep<'a, S> {
    scan: S,
    hits: &'a Hits,
    geometry: &'a Geometry,
    settings: &'a Settings,
    zone: usize,
    /// From a module to the next on its side.
    inwards: isize,
}

#[derive(Clone, Copy)]
struct Trial {
    hits: [u16; STATIONS],
    count: usize,
    cost: f32,
}

impl<S: Scan> Sweep<'_, S> {
    #[inline(always)]
    fn after(&self, module: usize, steps: isize) -> Option<usize> {
        module.checked_add_signed(steps * self.inwards).filter(|&next| next < MODULES)
    }

    /// The second hit lies in the next sensor, or else in the one after.
    #[inline(always)]
    fn start_at(&self, start: usize, module: usize, tracks: &mut Vec<Track>) {
        let mut best = Trial { hits: [NO_HIT; STATIONS], count: 0, cost: 0.0 };
        for skipped in 0..2 {
            let Some(next) = self.after(module, 1 + skipped).filter(|_| best.count < TRUSTED_HITS) else {
                break;
            };
            for second in self.hits.zone(2 * next, self.zone) {
                let may_start =
                    formulas::may_start(self.hits.value(start), self.hits.value(second), self.settings);
                if may_start & !self.hits.is_used[second] {
                    let trial =
                        self.follow([start, second], next, skipped as f32 * self.settings.radial.miss_cost);
                    if trial.count > best.count || (trial.count == best.count && trial.cost < best.cost) {
                        best = trial;
                    }
                }
            }
        }
        if best.count >= 3 {
            let (Trial { hits: radial, count: radial_hits, cost }, zone) = (best, self.zone);
            let line = Line { point: [0.0; 3], slopes: [0.0; 2] };
            tracks.push(Track {
                radial,
                phi: [NO_HIT; STATIONS],
                radial_hits,
                phi_hits: 0,
                zone,
                radial_cost: cost,
                cost,
                line,
            });
        }
    }

    /// Takes the cheapest hit of each further sensor, even one that another track has.
    #[inline(always)]
    fn follow(&self, pair: [usize; 2], mut module: usize, cost: f32) -> Trial {
        let (&Self { scan, hits, settings, .. }, cuts) = (self, &self.settings.radial);
        let mut trial = Trial { hits: [NO_HIT; STATIONS], count: 2, cost };
        [trial.hits[0], trial.hits[1]] = [pair[0] as u16, pair[1] as u16];
        let (mut previous, mut last, mut misses) = (hits.value(pair[0]), hits.value(pair[1]), 0);
        while let Some(next) = self.after(module, 1).filter(|_| misses <= cuts.max_misses) {
            module = next;
            let aim = RadialAim::of(previous, last, self.geometry.z[module], settings);
            if !aim.meets_sensor(settings) {
                break;
            }
            let aim = RadialAim { radius: scan.splat(aim.radius), weight: scan.splat(aim.weight) };
            let rows = hits.zone(2 * module, self.zone);
            match scan.cheapest(
                &hits.values,
                rows,
                cuts.max_hit_cost,
                #[inline(always)]
                |[radius, _]| aim.cost(radius),
            ) {
                Some((hit, cost)) => {
                    trial.hits[trial.count] = hit as u16;
                    trial.count += 1;
                    trial.cost += cost;
                    (previous, last, misses) = (last, hits.value(hit), 0);
                }
                None => {
                    trial.cost += cuts.miss_cost;
                    misses += 1;
                }
            }
        }
        trial
    }
}
