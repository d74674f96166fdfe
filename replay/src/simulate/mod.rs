//! The built-in fast simulation of the central station, for the demo, tests and load.
//!
//! It has helices with loopers, scattering, ionisation loss, knock-on electrons, flat ladders, pixels and
//! noise. It has no photons and no tails in scattering, so it is too kind: published figures come from Geant4 frames.
//! A frame depends only on the conditions and its number.

mod decay;
mod detector;
mod sample;
mod track;

use anyhow::{Result, ensure};
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_distr::{Poisson, StandardNormal};
use thresher_layout::{Frame, Hit, LAYERS};
use xxhash_rust::xxh3::xxh3_64_with_seed;

pub use decay::Particle;
pub use detector::Dead;
use detector::{Detector, Pixel};
pub use sample::Sample;

type Random = rand_pcg::Pcg64Mcg;

const FRAME_SECONDS: f64 = 64e-9;

#[derive(Clone, Debug)]
pub struct Conditions {
    /// Muon decays a second.
    pub rate: f64,
    /// The share of frames that also hold one findable signal decay.
    pub signal_share: f64,
    /// Hz a pixel.
    pub noise: f64,
    /// The share of hits that fire a neighbouring pixel too.
    pub clusters: f64,
    /// The r.m.s. shift of each sensor along each axis, in mm.
    pub misalign: f64,
    /// Flips y, which gives the same detector with the field along +z.
    pub mirror: bool,
    /// Their hits are left out, and nothing else changes: not even which particles count as findable.
    pub dead: Vec<Dead>,
    pub seed: u64,
}

impl Default for Conditions {
    fn default() -> Self {
        Self {
            rate: 1e8,
            signal_share: 0.0,
            noise: 0.1,
            clusters: 0.0,
            misalign: 0.0,
            mirror: false,
            dead: Vec::new(),
            seed: 1,
        }
    }
}

/// What left a hit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Origin {
    /// Indexes the frame's particles. `None` for noise.
    pub particle: Option<usize>,
    /// 0 on the first way out, 1 on the way back in, and so on.
    pub leg: u32,
}

/// A frame with its truth.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Event {
    pub layers: [Vec<Hit>; LAYERS],
    /// One for each hit.
    pub origins: [Vec<Origin>; LAYERS],
    pub particles: Vec<Particle>,
}

impl Event {
    pub fn frame(&self) -> Frame<'_> {
        Frame::of(&self.layers)
    }

    pub fn has_signal(&self) -> bool {
        self.particles.iter().any(|particle| particle.signal)
    }
}

pub struct Simulation {
    conditions: Conditions,
    detector: Detector,
    /// By [`Pixel::sensor_index`].
    shifts: Vec<[f64; 3]>,
}

impl Simulation {
    pub fn new(conditions: Conditions) -> Result<Self> {
        for (name, value, most) in [
            ("rate", conditions.rate, 1e11),
            ("signal-share", conditions.signal_share, 1.0),
            ("noise", conditions.noise, 1e4),
            ("clusters", conditions.clusters, 1.0),
            ("misalign", conditions.misalign, 10.0),
        ] {
            ensure!((0.0..=most).contains(&value), "--{name} cannot be {value}: it must be from 0 to {most}");
        }
        let mut random = Random::seed_from_u64(conditions.seed);
        let mut shift = || conditions.misalign * random.sample::<f64, _>(StandardNormal);
        let shifts = (0..detector::SENSORS).map(|_| [shift(), shift(), shift()]).collect();
        Ok(Self { conditions, detector: Detector::default(), shifts })
    }

    pub fn event(&self, frame: u64) -> Event {
        let Conditions { rate, signal_share, noise, clusters, seed, .. } = self.conditions;
        let random = &mut Random::seed_from_u64(xxh3_64_with_seed(&frame.to_le_bytes(), seed));
        let (mut particles, mut fired) = (Vec::new(), Vec::new());

        for _ in 0..poisson(rate * FRAME_SECONDS, random) {
            self.follow(decay::michel(random), &mut particles, &mut fired, random);
        }
        if random.random_bool(signal_share) {
            let beam = (particles.len(), fired.len());
            while !decay::signal(random)
                .into_iter()
                .all(|particle| self.follow(particle, &mut particles, &mut fired, random))
            {
                particles.truncate(beam.0);
                fired.truncate(beam.1);
            }
        }
        for _ in 0..poisson(noise * FRAME_SECONDS * detector::PIXELS as f64, random) {
            fired.push((Pixel::random(random), Origin::default()));
        }
        for index in 0..fired.len() {
            if random.random_bool(clusters) {
                let (pixel, origin) = fired[index];
                fired.push((pixel.neighbour(random), origin));
            }
        }
        // The order of the hits must not give the truth away.
        fired.shuffle(random);
        self.read_out(particles, &fired)
    }

    /// Adds a particle of a decay and its hits, then those that it knocks out. Returns whether it is findable.
    fn follow(
        &self,
        mut particle: Particle,
        particles: &mut Vec<Particle>,
        fired: &mut Vec<(Pixel, Origin)>,
        random: &mut Random,
    ) -> bool {
        let mut on_first_leg = [false; LAYERS];
        let knocked_out = track::follow(&particle, &self.detector, random, |pixel, leg| {
            on_first_leg[pixel.layer] |= leg == 0;
            fired.push((pixel, Origin { particle: Some(particles.len()), leg }));
        });
        particle.findable = on_first_leg == [true; LAYERS];
        particles.push(particle);
        for electron in knocked_out {
            let particle = Some(particles.len());
            track::follow(&electron, &self.detector, random, |pixel, leg| {
                fired.push((pixel, Origin { particle, leg }))
            });
            particles.push(electron);
        }
        particle.findable
    }

    fn read_out(&self, particles: Vec<Particle>, fired: &[(Pixel, Origin)]) -> Event {
        let y_sign = if self.conditions.mirror { -1.0 } else { 1.0 };
        let mut event = Event { particles, ..Event::default() };
        for &(pixel, origin) in fired {
            if !self.conditions.dead.iter().any(|dead| dead.holds(pixel)) {
                let (centre, shift) = (self.detector.centre(pixel), self.shifts[pixel.sensor_index()]);
                let [x, y, z] = std::array::from_fn(|axis| (centre[axis] + shift[axis]) as f32);
                event.layers[pixel.layer].push(Hit { x, y: y * y_sign as f32, z });
                event.origins[pixel.layer].push(origin);
            }
        }
        for particle in &mut event.particles {
            particle.vertex[1] *= y_sign;
            particle.momentum[1] *= y_sign;
        }
        event
    }
}

fn poisson(mean: f64, random: &mut Random) -> u64 {
    // The only mean within the limits that the distribution refuses is 0.
    Poisson::new(mean).map_or(0, |counts| random.sample(counts) as u64)
}
