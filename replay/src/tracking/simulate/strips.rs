//! The VELO with R and phi strips, as the selection's settings place them. A hit is one strip.

use std::f64::consts::{FRAC_PI_2, PI, TAU};

use rand::RngExt;
use thresher_kernels::selection::Configuration;
use thresher_kernels::tracking::strips::geometry::{
    INNER_STRIPS, MODULES, SENSORS, STRIPS, ZONE_STRIPS, ZONES, flip,
};
use thresher_kernels::tracking::strips::settings::{DetectorSettings, Settings};

use super::collisions::{Material, collide};
use super::readout::Readout;
use crate::random::{Random, poisson};

const MATERIAL: Material = Material { foil: 0.05, module: 0.015 };
const EFFICIENCY: f64 = 0.99;
/// These give the 17 hits a sensor and 80 tracks an event of Badalov et al.
const FURTHER_COLLISIONS: f64 = 1.0;
const PARTICLES_A_COLLISION: f64 = 69.0;
const NOISE_A_SENSOR: f64 = 4.5;

pub struct Strips(DetectorSettings);

impl Strips {
    pub fn of(selection: &Configuration) -> Self {
        Self(selection.settings::<Settings>().detector)
    }

    pub fn fill(&self, readout: &mut Readout, occupancy: f64, random: &mut Random) {
        let DetectorSettings { station_z_mm, right_offset_mm, phi_offset_mm, .. } = self.0;
        let z = |module: usize| f64::from(station_z_mm[module / 2] + (module % 2) as f32 * right_offset_mm);
        let modules = Vec::from_iter((0..MODULES).map(z));
        for flight in collide(FURTHER_COLLISIONS, occupancy * PARTICLES_A_COLLISION, random) {
            flight.fly(
                &modules,
                &MATERIAL,
                (readout, random),
                |flight, module, fired, random| {
                    let radial = self.radial_strip(flight.at(modules[module]), module);
                    let phi = self.phi_strip(flight.at(modules[module] + f64::from(phi_offset_mm)), module);
                    for (sensor, strip) in (2 * module..).zip([radial, phi]) {
                        let seen = strip.filter(|_| random.random_bool(EFFICIENCY));
                        fired.extend(seen.map(|strip| (sensor, [strip as u32, 0, 0])));
                    }
                    radial.is_some()
                },
                |sensors| {
                    [0, 1]
                        .iter()
                        .all(|&kind| sensors.iter().filter(|&sensor| sensor % 2 == kind).count() >= 3)
                },
            );
        }
        for sensor in 0..SENSORS {
            for _ in 0..poisson(occupancy * NOISE_A_SENSOR, random) {
                readout.fired.push((sensor, noise(random), None));
            }
        }
    }

    fn radial_strip(&self, [x, y, _]: [f64; 3], module: usize) -> Option<usize> {
        let ([inner, outer], growth) = (self.0.radii_mm.map(f64::from), f64::from(self.0.pitch_growth));
        let outwards = (x.hypot(y) - inner) / (outer - inner);
        let strip = (1.0 + outwards * (growth - 1.0)).ln() / growth.ln() * ZONE_STRIPS as f64;
        let zone =
            share_of_half(y.atan2(x), module).filter(|_| (0.0..1.0).contains(&outwards))? * ZONES as f64;
        Some(zone as usize * ZONE_STRIPS + strip as usize)
    }

    fn phi_strip(&self, [x, y, _]: [f64; 3], module: usize) -> Option<usize> {
        let ([inner, outer], boundary) = (self.0.radii_mm.map(f64::from), f64::from(self.0.phi_boundary_mm));
        let radius = Some(x.hypot(y)).filter(|radius| (inner..outer).contains(radius))?;
        let (first, count, stereo) = match self.0.stereo_mm {
            [stereo, _] if radius < boundary => (0, INNER_STRIPS, stereo),
            [_, stereo] => (INNER_STRIPS, STRIPS - INNER_STRIPS, stereo),
        };
        let stereo = f64::from(if flip(module) == 0 { stereo } else { -stereo });
        let at_boundary = y.atan2(x) - (stereo / radius).asin() + (stereo / boundary).asin();
        Some(first + (share_of_half(at_boundary, module)? * count as f64) as usize)
    }
}

pub fn noise(random: &mut Random) -> [u32; 3] {
    [random.random_range(0..STRIPS as u32), 0, 0]
}

/// How far round the module's half circle an azimuth lies, from 0 to 1, if it lies on it.
fn share_of_half(azimuth: f64, module: usize) -> Option<f64> {
    Some((azimuth + FRAC_PI_2 + PI * (module % 2) as f64).rem_euclid(TAU) / PI).filter(|&share| share < 1.0)
}
