//! The pixel VELO: 52 modules, each of which covers half of a square that stands on a corner and has a square hole.

use std::f64::consts::{FRAC_1_SQRT_2, PI};

use rand::RngExt;

use super::collisions::{Material, collide};
use super::readout::{Readout, point_words};
use crate::random::{Random, poisson};

/// Of the even modules.
const STATION_Z_MM: [f64; 26] = [
    -287.5, -262.5, -237.5, -212.5, -137.5, -62.5, -37.5, -12.5, 12.5, 37.5, 62.5, 87.5, 112.5, 137.5, 162.5,
    187.5, 212.5, 237.5, 262.5, 312.5, 387.5, 487.5, 587.5, 637.5, 687.5, 737.5,
];
const ODD_OFFSET_MM: f64 = 12.5;
const PIXEL_MM: f64 = 0.055;
const HALF_WIDTHS_MM: std::ops::Range<f64> = 5.1..35.0;
const MATERIAL: Material = Material { foil: 0.03, module: 0.011 };
const EFFICIENCY: f64 = 0.99;
const FURTHER_COLLISIONS: f64 = 6.0;
const PARTICLES_A_COLLISION: f64 = 58.0;
const NOISE_A_MODULE: f64 = 5.0;

pub fn fill(readout: &mut Readout, occupancy: f64, random: &mut Random) {
    let modules = Vec::from_iter((0..2 * STATION_Z_MM.len()).map(z_of));
    for flight in collide(FURTHER_COLLISIONS, occupancy * PARTICLES_A_COLLISION, random) {
        flight.fly(
            &modules,
            &MATERIAL,
            (readout, random),
            |flight, module, fired, random| {
                let hit = pixel_at(flight.at(modules[module]), module);
                fired.extend(hit.filter(|_| random.random_bool(EFFICIENCY)).map(|words| (module, words)));
                hit.is_some()
            },
            |layers| layers.len() >= 3,
        );
    }
    for module in 0..modules.len() {
        for _ in 0..poisson(occupancy * NOISE_A_MODULE, random) {
            readout.fired.extend(noise(module, random).map(|words| (module, words, None)));
        }
    }
}

pub fn noise(module: usize, random: &mut Random) -> Option<[u32; 3]> {
    let radius = random.random_range(HALF_WIDTHS_MM);
    let azimuth = PI * (random.random::<f64>() + 0.75 + module as f64);
    pixel_at([radius * azimuth.cos(), radius * azimuth.sin(), z_of(module)], module)
}

fn z_of(module: usize) -> f64 {
    STATION_Z_MM[module / 2] + (module % 2) as f64 * ODD_OFFSET_MM
}

/// The middle of the pixel there, if the module has one.
fn pixel_at([x, y, z]: [f64; 3], module: usize) -> Option<[u32; 3]> {
    let [u, v] = [x - y, x + y].map(|mm| ((mm * FRAC_1_SQRT_2 / PIXEL_MM).floor() + 0.5) * PIXEL_MM);
    let is_covered = HALF_WIDTHS_MM.contains(&u.abs().max(v.abs())) && (v > 0.0) == (module % 2 == 1);
    is_covered.then(|| point_words([(v + u) * FRAC_1_SQRT_2, (v - u) * FRAC_1_SQRT_2, z]))
}
