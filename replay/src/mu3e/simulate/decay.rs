//! Muons that stop on the target and decay at rest.

use std::array;
use std::f64::consts::TAU;

use rand::RngExt;
use rand_distr::{UnitBall, UnitSphere};

use crate::random::{Random, normal};

const MUON_MEV: f64 = 105.658;
pub(super) const ELECTRON_MEV: f64 = 0.511;
/// The mean spin of the beam along z.
const POLARISATION: f64 = -0.85;
/// The r.m.s. width of the beam in x and y.
const BEAM_MM: [f64; 2] = [8.2, 7.6];
const TARGET_RADIUS_MM: f64 = 19.0;
const TARGET_HALF_LENGTH_MM: f64 = 50.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Particle {
    pub charge: i32,
    /// It comes from mu -> eee.
    pub signal: bool,
    /// It comes from a decay, and crossed a pixel of every layer on its first way out.
    pub findable: bool,
    /// In mm.
    pub vertex: [f64; 3],
    /// In MeV.
    pub momentum: [f64; 3],
}

/// The positron of an ordinary decay.
pub(super) fn michel(random: &mut Random) -> Particle {
    loop {
        // With x the share of the greatest energy, the density is at most 2.
        let (x, direction): (f64, [f64; 3]) = (random.random(), random.sample(UnitSphere));
        let density = x * x * (3.0 - 2.0 * x + POLARISATION * direction[2] * (2.0 * x - 1.0));
        if 2.0 * random.random::<f64>() < density {
            let momentum = direction.map(|part| part * x * MUON_MEV / 2.0);
            return Particle { charge: 1, signal: false, findable: false, vertex: stop(random), momentum };
        }
    }
}

/// mu -> eee, flat in the Dalitz plane. With missing energy, the three recoil against an unseen system whose
/// momentum is flat in its sphere.
pub(super) fn signal(missing_mev: f64, random: &mut Random) -> [Particle; 3] {
    let (mut recoil, energy) = ([0.0; 3], MUON_MEV - missing_mev);
    if missing_mev > 0.0 {
        recoil = random.sample::<[f64; 3], _>(UnitBall).map(|part| part * missing_mev);
    }
    let mass = (energy * energy - dot(recoil, recoil)).sqrt();
    let boost = |momentum: [f64; 3]| {
        let own_energy = (dot(momentum, momentum) + ELECTRON_MEV * ELECTRON_MEV).sqrt();
        let share = (dot(momentum, recoil) / (energy + mass) + own_energy) / mass;
        array::from_fn(|axis| momentum[axis] + share * recoil[axis])
    };
    let (first, second, cos) = loop {
        let [a, b] = random.random::<[f64; 2]>().map(|share| share * mass / 2.0);
        let [first, second, third] =
            [a, b, mass - a - b].map(|energy| (energy * energy - ELECTRON_MEV * ELECTRON_MEV).sqrt());
        let cos = (third * third - first * first - second * second) / (2.0 * first * second);
        // An energy under the mass gives NaN, which fails this too.
        if cos.abs() <= 1.0 {
            break (first, second, cos);
        }
    };
    let along = random.sample(UnitSphere);
    let aside = deflect(along, cos.acos(), TAU * random.random::<f64>());
    let (first, second) = (along.map(|part| part * first), aside.map(|part| part * second));
    let third = array::from_fn(|axis| -first[axis] - second[axis]);
    let vertex = stop(random);
    [(1, first), (1, second), (-1, third)].map(|(charge, momentum)| Particle {
        charge,
        signal: true,
        findable: false,
        vertex,
        momentum: boost(momentum),
    })
}

fn dot(one: [f64; 3], other: [f64; 3]) -> f64 {
    one.iter().zip(other).map(|(a, b)| a * b).sum()
}

/// Tilts a unit vector by `angle`, towards the side that `azimuth` picks.
#[inline(always)]
pub(super) fn deflect([x, y, z]: [f64; 3], angle: f64, azimuth: f64) -> [f64; 3] {
    let transverse = (x * x + y * y).sqrt();
    let (level, upward) = ([-y, x, 0.0], [-x * z, -y * z, transverse * transverse]);
    let ((sin, cos), (up, across)) = (libm::sincos(angle), libm::sincos(azimuth));
    array::from_fn(|axis| {
        cos * [x, y, z][axis] + sin * (across * level[axis] + up * upward[axis]) / transverse
    })
}

/// A point on either cone of the target.
fn stop(random: &mut Random) -> [f64; 3] {
    loop {
        let [x, y] = BEAM_MM.map(|width| width * normal(random));
        let z = TARGET_HALF_LENGTH_MM * (1.0 - x.hypot(y) / TARGET_RADIUS_MM);
        if z > 0.0 {
            return [x, y, if random.random() { z } else { -z }];
        }
    }
}
