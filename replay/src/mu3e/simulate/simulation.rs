//! Makes the decays of each frame, and follows them through the detector.

use anyhow::{Result, ensure};
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use thresher_layout::{Hit, LAYERS, PointFrame};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::decay::{self, Particle};
use super::detector::{self, Dead, Detector, Pixel};
use super::faults::{Faults, FaultySensor};
use super::track;
use crate::parallel::on_all_cores;
use crate::random::{Random, poisson};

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
    pub faults: Faults,
    /// The seed of the faults, if that is not `seed`.
    pub detector: Option<u64>,
    /// Flips y, which gives the same detector with the field along +z.
    pub mirror: bool,
    /// Their hits are left out, and nothing else changes: not even which particles count as findable.
    pub dead: Vec<Dead>,
    /// The r.m.s. error of a raw hit's time.
    pub resolution_ns: f64,
    /// The share of hits that are reported. As with dead sensors, nothing else changes.
    pub hit_efficiency: f64,
    /// Where the target's centre lies.
    pub target_mm: [f64; 3],
    /// Unseen particles take this much energy from each signal decay, as the neutrinos of mu -> eee nu nu do.
    pub missing_mev: f64,
    pub seed: u64,
}

impl Default for Conditions {
    fn default() -> Self {
        Self {
            rate: 1e8,
            signal_share: 0.0,
            noise: 0.1,
            clusters: 0.0,
            resolution_ns: 8.0,
            hit_efficiency: 1.0,
            target_mm: [0.0; 3],
            missing_mev: 0.0,
            faults: Faults::default(),
            detector: None,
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
    pub fn frame(&self) -> PointFrame<'_> {
        PointFrame::of(&self.layers)
    }

    pub fn has_signal(&self) -> bool {
        self.particles.iter().any(|particle| particle.signal)
    }
}

/// What the muons of one frame did.
pub(super) struct Decays {
    pub count: usize,
    pub particles: Vec<Particle>,
    pub fired: Vec<Fired>,
}

#[derive(Clone, Copy)]
pub(super) struct Fired {
    pub pixel: Pixel,
    pub origin: Origin,
    /// Which of the frame's decays it follows, and by how long.
    pub decay: usize,
    pub flight_ns: f64,
}

pub struct Simulation {
    pub(super) conditions: Conditions,
    detector: Detector,
    /// By [`Pixel::sensor_index`].
    sensors: Vec<FaultySensor>,
    hot_pixels: Vec<Pixel>,
}

impl Simulation {
    pub fn new(conditions: Conditions) -> Result<Self> {
        let faults = &conditions.faults;
        for (name, value, most) in [
            ("rate", conditions.rate, 1e11),
            ("signal-share", conditions.signal_share, 1.0),
            ("noise", conditions.noise, 1e4),
            ("clusters", conditions.clusters, 1.0),
            ("misalign", faults.misalign, 10.0),
            ("misalign-ladders", faults.misalign_ladders, 10.0),
            ("offsets", faults.offsets, 200.0),
            ("walk", faults.walk, 50.0),
            ("dead", faults.dead_share, 1.0),
            ("hot", faults.hot[0], 1e5),
            ("hot", faults.hot[1], 1e7),
            ("resolution", conditions.resolution_ns, 32.0),
            ("hit-efficiency", conditions.hit_efficiency, 1.0),
            ("missing-energy", conditions.missing_mev, 45.0),
        ] {
            ensure!((0.0..=most).contains(&value), "--{name} cannot be {value}: it must be from 0 to {most}");
        }
        let [x, y, z] = conditions.target_mm;
        ensure!(
            x.hypot(y) <= 4.0 && z.abs() <= 10.0,
            "--target must lie within 4 mm of the axis, and 10 mm of z = 0"
        );
        faults.check()?;
        let seed = conditions.detector.unwrap_or(conditions.seed);
        let (sensors, hot_pixels) = (faults.of_sensors(seed), faults.hot_pixels(seed));
        Ok(Self { conditions, detector: Detector::default(), sensors, hot_pixels })
    }

    pub fn event(&self, frame: u64) -> Event {
        let Decays { particles, fired, .. } =
            self.decays(self.conditions.signal_share, &mut self.random(frame));
        let mut event = Event { particles, ..Event::default() };
        for Fired { pixel, origin, .. } in fired {
            let [x, y, z] = self.position(pixel).map(|part| part as f32);
            event.layers[pixel.layer].push(Hit { x, y, z });
            event.origins[pixel.layer].push(origin);
        }
        event
    }

    /// The first so many, in order.
    pub fn events(&self, frames: u64) -> impl Iterator<Item = Event> {
        on_all_cores(frames, |frame| self.event(frame))
    }

    pub(super) fn random(&self, frame: u64) -> Random {
        Random::seed_from_u64(xxh3_64_with_seed(&frame.to_le_bytes(), self.conditions.seed))
    }

    pub(super) fn decays(&self, signal_share: f64, random: &mut Random) -> Decays {
        let Conditions { rate, noise, clusters, ref dead, .. } = self.conditions;
        let muons = poisson(rate * FRAME_SECONDS, random) as usize;
        let (particles, fired) = (Vec::with_capacity(2 * muons), Vec::with_capacity(16 * muons));
        let mut decays = Decays { count: 0, particles, fired };
        for _ in 0..muons {
            self.follow(decay::michel(random), &mut decays, random);
            decays.count += 1;
        }
        if random.random_bool(signal_share) {
            let beam = (decays.particles.len(), decays.fired.len());
            while !decay::signal(self.conditions.missing_mev, random)
                .into_iter()
                .all(|particle| self.follow(particle, &mut decays, random))
            {
                decays.particles.truncate(beam.0);
                decays.fired.truncate(beam.1);
            }
            decays.count += 1;
        }
        // Each hit of noise has a time of its own, as a decay has.
        let mut fire = |pixel| {
            decays.fired.push(Fired {
                pixel,
                origin: Origin::default(),
                decay: decays.count,
                flight_ns: 0.0,
            });
            decays.count += 1;
        };
        (0..poisson(noise * FRAME_SECONDS * detector::PIXELS as f64, random))
            .for_each(|_| fire(Pixel::random(random)));
        if !self.hot_pixels.is_empty() {
            let count =
                poisson(self.conditions.faults.hot[1] * FRAME_SECONDS * self.hot_pixels.len() as f64, random);
            (0..count).for_each(|_| fire(self.hot_pixels[random.random_range(0..self.hot_pixels.len())]));
        }
        let fired = &mut decays.fired;
        for index in 0..fired.len() {
            if random.random_bool(clusters) {
                fired.push(Fired { pixel: fired[index].pixel.neighbour(random), ..fired[index] });
            }
        }
        // The order of the hits must not give the truth away.
        fired.shuffle(random);
        fired.retain(|hit| {
            random.random::<f64>() < self.conditions.hit_efficiency
                && !self.sensor(hit.pixel).is_dead
                && !dead.iter().any(|dead| dead.holds(hit.pixel))
        });
        for particle in &mut decays.particles {
            (particle.vertex, particle.momentum) =
                (self.mirrored(particle.vertex), self.mirrored(particle.momentum));
        }
        decays
    }

    /// Adds a particle of a decay and its hits, then those that it knocks out. Returns whether it is findable.
    fn follow(&self, mut particle: Particle, decays: &mut Decays, random: &mut Random) -> bool {
        let target = self.mirrored(self.conditions.target_mm);
        particle.vertex = std::array::from_fn(|axis| particle.vertex[axis] + target[axis]);
        let (first, mut on_first_leg) = (decays.particles.len(), [false; LAYERS]);
        let mut follow = |start: (Particle, f64)| {
            let (number, decay) = (decays.particles.len(), decays.count);
            decays.particles.push(start.0);
            track::follow(&start, &self.detector, random, |pixel, leg, flight_ns| {
                on_first_leg[pixel.layer] |= number == first && leg == 0;
                decays.fired.push(Fired {
                    pixel,
                    origin: Origin { particle: Some(number), leg },
                    decay,
                    flight_ns,
                });
            })
        };
        for electron in follow((particle, 0.0)) {
            follow(electron);
        }
        decays.particles[first].findable = on_first_leg == [true; LAYERS];
        decays.particles[first].findable
    }

    /// Where the pixel's centre is taken to be.
    pub(super) fn position(&self, pixel: Pixel) -> [f64; 3] {
        self.mirrored(self.sensor(pixel).believed(self.detector.centre(pixel)))
    }

    pub(super) fn true_position(&self, pixel: Pixel) -> [f64; 3] {
        self.mirrored(self.detector.centre(pixel))
    }

    pub(super) fn sensor(&self, pixel: Pixel) -> &FaultySensor {
        &self.sensors[pixel.sensor_index()]
    }

    fn mirrored(&self, [x, y, z]: [f64; 3]) -> [f64; 3] {
        [x, if self.conditions.mirror { -y } else { y }, z]
    }
}
