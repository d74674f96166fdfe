//! The charged particles of proton collisions, roughly, and their flight through planes without a field.

use std::f64::consts::TAU;

use rand::RngExt;
use rand_distr::Exp1;

use super::readout::Readout;
use crate::random::{Random, normal, poisson};
use crate::tracking::truth::Particle;

const BEAM_SIGMA_MM: [f64; 3] = [0.03, 0.03, 50.0];
const MAX_ETA: f64 = 5.5;
const MEAN_TRANSVERSE_MEV: f64 = 480.0;
/// Of the particles: those from decays in flight and from the material, which are softer and miss the beam.
const SECONDARY_SHARE: f64 = 0.15;
const SECONDARY_FLIGHT_MM: f64 = 120.0;
const SECONDARY_KICK_MEV: f64 = 100.0;
const PION_PDG: i32 = 211;
const PION_MEV: f64 = 139.6;
/// One scattering in fifty is three times as wide.
const TAIL: (f64, f64) = (0.02, 3.0);
/// What reaches the tracker behind the magnet.
const LONG_ETA: std::ops::Range<f64> = 1.9..5.0;
const LONG_MEV: f64 = 1500.0;

pub struct Flight {
    point: [f64; 3],
    slopes: [f64; 2],
    /// Along z.
    is_forward: bool,
    momentum_mev: f64,
}

/// The material that a particle crosses, in radiation lengths.
pub struct Material {
    /// Before its first hit: the foil that parts the detector from the beam.
    pub foil: f64,
    pub module: f64,
}

/// One collision at least. Each makes a number of particles that varies widely about `each`.
pub fn collide(further_collisions: f64, each: f64, random: &mut Random) -> Vec<Flight> {
    let mut flights = Vec::new();
    for _ in 0..=poisson(further_collisions, random) {
        let vertex = BEAM_SIGMA_MM.map(|sigma| sigma * normal(random));
        let count = poisson(each * humped(random), random);
        flights.extend((0..count).map(|_| Flight::from(vertex, random)));
    }
    flights
}

/// A gamma distribution of shape 2 and mean 1.
fn humped(random: &mut Random) -> f64 {
    (random.sample::<f64, _>(Exp1) + random.sample::<f64, _>(Exp1)) / 2.0
}

impl Flight {
    fn from(vertex: [f64; 3], random: &mut Random) -> Self {
        let (eta, azimuth) = (random.random_range(1.0..MAX_ETA), random.random_range(0.0..TAU));
        let is_forward = random.random_bool(0.6);
        let slope = if is_forward { 1.0 } else { -1.0 } / eta.sinh();
        let momentum_mev = (20.0 + MEAN_TRANSVERSE_MEV * humped(random)) * eta.cosh();
        let mut flight = Self {
            point: vertex,
            slopes: [slope * azimuth.cos(), slope * azimuth.sin()],
            is_forward,
            momentum_mev,
        };
        if random.random_bool(SECONDARY_SHARE) {
            flight.point =
                flight.at(vertex[2] + slope.signum() * SECONDARY_FLIGHT_MM * random.sample::<f64, _>(Exp1));
            flight.momentum_mev *= random.random_range(0.1..0.9);
            flight.turn((SECONDARY_KICK_MEV / flight.momentum_mev).min(0.2), random);
        }
        flight
    }

    pub fn at(&self, z: f64) -> [f64; 3] {
        let ([x, y, own_z], [tx, ty]) = (self.point, self.slopes);
        [x + tx * (z - own_z), y + ty * (z - own_z), z]
    }

    fn turn(&mut self, sigma_rad: f64, random: &mut Random) {
        self.slopes = self.slopes.map(|slope| slope + sigma_rad * normal(random));
    }

    /// By Highland's formula.
    fn scatter(&mut self, z: f64, radiation_lengths: f64, random: &mut Random) {
        let (momentum, stretch) = (self.momentum_mev, 1.0 + self.slopes[0].powi(2) + self.slopes[1].powi(2));
        let (crossed, speed) = (radiation_lengths * stretch.sqrt(), momentum / momentum.hypot(PION_MEV));
        let sigma = 13.6 / (speed * momentum) * crossed.sqrt() * (1.0 + 0.038 * crossed.ln()) * stretch;
        self.point = self.at(z);
        self.turn(if random.random_bool(TAIL.0) { TAIL.1 * sigma } else { sigma }, random);
    }

    /// Takes it through modules, whose z rises. `cross` fires a module's hits, and says if the particle met it.
    /// `is_reconstructible` is given the layers that were fired.
    pub fn fly(
        mut self,
        modules: &[f64],
        material: &Material,
        (readout, random): (&mut Readout, &mut Random),
        mut cross: impl FnMut(&Self, usize, &mut Vec<(usize, [u32; 3])>, &mut Random) -> bool,
        is_reconstructible: impl Fn(&[usize]) -> bool,
    ) {
        let sign = if self.is_forward { 1.0 } else { -1.0 };
        let eta = sign * self.slopes[0].hypot(self.slopes[1]).recip().asinh();
        let (mut fired, mut thickness) = (Vec::new(), material.foil + material.module);
        for step in 0..modules.len() {
            let module = if self.is_forward { step } else { modules.len() - 1 - step };
            if sign * (modules[module] - self.point[2]) > 0.0 && cross(&self, module, &mut fired, random) {
                self.scatter(modules[module], std::mem::replace(&mut thickness, material.module), random);
            }
        }
        let (place, is_reconstructible) =
            (readout.particles.len(), is_reconstructible(&Vec::from_iter(fired.iter().map(|hit| hit.0))));
        readout.fired.extend(fired.into_iter().map(|(layer, words)| (layer, words, Some(place))));
        readout.particles.push(Particle {
            number: place as u64 + 1,
            pdg: if random.random() { PION_PDG } else { -PION_PDG },
            momentum_mev: self.momentum_mev.round() as f32,
            eta: (100.0 * eta).round() as f32 / 100.0,
            is_reconstructible,
            is_long: is_reconstructible && LONG_ETA.contains(&eta) && self.momentum_mev > LONG_MEV,
            ..Particle::default()
        });
    }
}
