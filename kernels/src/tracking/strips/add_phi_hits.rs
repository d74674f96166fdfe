//! Gives a track in radius and z the phi hits that make it straight in space, and fits it.
//!
//! A phi strip is not quite radial, and leans the other way in the next station. So the hits of another particle,
//! taken at this track's radii, make a zigzag.

use super::formulas::{self, Circle, PhiAim};
use super::geometry::{Geometry, STATIONS, flip};
use super::scan::Scan;
use super::settings::Settings;
use super::sort_hits::Hits;
use super::track::{NO_HIT, Track};
use crate::tracking::formulas::{Fit, NEVER, Point};
use crate::tracking::rules::MIN_HITS;

/// Which of a track's modules may hold its first two phi hits, in the order in which they are tried.
const SEEDS: [[usize; 2]; 3] = [[0, 1], [0, 2], [1, 2]];

/// A phi sensor that the track crosses.
#[derive(Clone, Copy)]
struct Crossing {
    circle: Circle<f32>,
    sensor: usize,
    zone: usize,
}

#[derive(Clone, Copy)]
struct Trial {
    hits: [u16; STATIONS],
    count: usize,
    cost: f32,
}

/// A track that finds too few is left with none.
#[inline(always)]
pub fn add<S: Scan>(scan: S, hits: &Hits, geometry: &Geometry, settings: &Settings, track: &mut Track) {
    let radial = &track.radial[..track.radial_hits];
    let slope =
        formulas::radial_slope(hits.value(radial[0].into()), hits.value(radial[radial.len() - 1].into()));
    let mut crossings = [Crossing { circle: Circle::of([0.0; 2], 0.0), sensor: 0, zone: 0 }; STATIONS];
    for (crossing, &hit) in crossings.iter_mut().zip(radial) {
        let (module, ring) = (hits.module(hit), formulas::beside(hits.value(hit.into()), slope, settings));
        let zone = usize::from(!formulas::meets_inner_strips(ring, settings));
        *crossing = Crossing {
            circle: Circle::of(ring, geometry.stereo[flip(module)][zone]),
            sensor: 2 * module + 1,
            zone,
        };
    }
    let axis = geometry.zone_axes[hits.module(radial[0]) % 2][track.zone];
    let search = Search { scan, hits, settings, crossings: &crossings[..radial.len()], axis };
    let best = search.cheapest_trial();
    (track.phi, track.phi_hits, track.cost) = (best.hits, best.count, track.radial_cost + best.cost);
    search.fit(track);
}

struct Search<'a, S> {
    scan: S,
    hits: &'a Hits,
    settings: &'a Settings,
    crossings: &'a [Crossing],
    axis: [f32; 2],
}

impl<S: Scan> Search<'_, S> {
    #[inline(always)]
    fn point(&self, crossing: usize, hit: usize) -> Point<f32> {
        self.crossings[crossing].circle.point(self.hits.value(hit))
    }

    /// Each hit in the track's zone is tried as the first, with the hit nearest in azimuth as the second.
    #[inline(always)]
    fn cheapest_trial(&self) -> Trial {
        let (&Self { scan, hits, crossings, .. }, cuts) = (self, &self.settings.phi);
        let mut best = Trial { hits: [NO_HIT; STATIONS], count: 0, cost: NEVER };
        let axis = [scan.splat(self.axis[0]), scan.splat(self.axis[1])];
        for [outer, inner] in SEEDS {
            // The later seeds have a miss.
            if inner + 1 == crossings.len() || best.cost < cuts.miss_cost {
                break;
            }
            let (Circle { radius, z, stereo, along }, seconds) =
                (crossings[inner].circle, hits.zone(crossings[inner].sensor, crossings[inner].zone));
            let circle = Circle {
                radius: scan.splat(radius),
                z: scan.splat(z),
                stereo: scan.splat(stereo),
                along: scan.splat(along),
            };
            for first in hits.zone(crossings[outer].sensor, crossings[outer].zone) {
                let point = self.point(outer, first);
                if !crossings[outer].circle.is_in_zone(point, self.axis) {
                    continue;
                }
                let (point, most) =
                    ([scan.splat(point[0]), scan.splat(point[1]), circle.z], cuts.max_turn * cuts.max_turn);
                let nearest = scan.cheapest(
                    &hits.values,
                    seconds.clone(),
                    most,
                    #[inline(always)]
                    |strip| circle.turn_cost(point, strip, axis),
                );
                if let Some((second, _)) = nearest {
                    let trial = self.follow([outer, inner], [first, second]);
                    if trial.count >= MIN_HITS as usize && trial.cost < best.cost {
                        best = trial;
                    }
                }
            }
        }
        best
    }

    #[inline(always)]
    fn follow(&self, [outer, inner]: [usize; 2], [first, second]: [usize; 2]) -> Trial {
        let (&Self { scan, hits, settings, .. }, cuts) = (self, &self.settings.phi);
        let (mut previous, mut last, mut misses) = (self.point(outer, first), self.point(inner, second), 0);
        let mut trial = Trial {
            hits: [NO_HIT; STATIONS],
            count: 2,
            cost: formulas::impact_cost(previous, last, settings),
        };
        (trial.hits[outer], trial.hits[inner]) = (first as u16, second as u16);
        for (place, crossing) in self.crossings.iter().enumerate().skip(inner + 1) {
            let PhiAim { x, y, stereo, weight } = PhiAim::of(previous, last, crossing.circle, settings);
            let aim = PhiAim {
                x: scan.splat(x),
                y: scan.splat(y),
                stereo: scan.splat(stereo),
                weight: scan.splat(weight),
            };
            let rows = hits.zone(crossing.sensor, crossing.zone);
            match scan.cheapest(
                &hits.values,
                rows,
                cuts.max_hit_cost,
                #[inline(always)]
                |strip| aim.cost(strip),
            ) {
                Some((hit, cost)) => {
                    trial.hits[place] = hit as u16;
                    trial.count += 1;
                    trial.cost += cost;
                    (previous, last, misses) = (last, self.point(place, hit), 0);
                }
                None if misses == cuts.max_misses => break,
                None => misses += 1,
            }
        }
        trial.cost += (self.crossings.len() - trial.count) as f32 * cuts.miss_cost;
        trial
    }

    /// Drops the worst phi hit and fits again, until none is too far from the line.
    #[inline(always)]
    fn fit(&self, track: &mut Track) {
        while track.phi_hits >= MIN_HITS as usize {
            let (mut points, mut count) = ([(0, [0.0; 3]); STATIONS], 0);
            for (place, &hit) in track.phi[..track.radial_hits].iter().enumerate() {
                if hit != NO_HIT {
                    points[count] = (place, self.point(place, hit.into()));
                    count += 1;
                }
            }
            let mut fit = Fit::around(points[0].1);
            for &(_, point) in &points[..count] {
                fit = fit.with(point);
            }
            track.line = fit.line(count as f32);
            let (mut worst, mut most) = (None, self.settings.track.max_residual_cost);
            for &(place, point) in &points[..count] {
                let cost = formulas::residual_cost(
                    track.line,
                    point,
                    self.crossings[place].circle.radius,
                    self.settings,
                );
                if most < cost {
                    (worst, most) = (Some(place), cost);
                }
            }
            let Some(worst) = worst else { return };
            track.phi[worst] = NO_HIT;
            track.phi_hits -= 1;
            track.cost += self.settings.phi.miss_cost;
        }
        (track.phi, track.phi_hits) = ([NO_HIT; STATIONS], 0);
    }
}
