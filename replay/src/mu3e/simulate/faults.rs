//! The faults of a detector that nobody has calibrated. `benches/geant4/rough.py` gives Geant4 frames the same.

use anyhow::{Result, ensure};
use rand::{RngExt, SeedableRng};
use thresher_layout::LAYERS;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::detector::Pixel;
use crate::random::{Random, normal};

/// The r.m.s. of one over the time over threshold.
const SPREAD_OF_WALK: f64 = 0.0564;

/// Faults of place move the table of sensors, and not the sensors. Those of time apply only to raw hits.
#[derive(Clone, Debug, Default)]
pub struct Faults {
    /// The r.m.s. of the sensors' time offsets, in ns.
    pub offsets: f64,
    /// A layer, a ladder, and so many ns.
    pub late_ladders: Vec<[f64; 3]>,
    /// The r.m.s., in ns, of a delay that grows as the time over threshold falls.
    pub walk: f64,
    /// The r.m.s. shift of each sensor along each axis, in mm.
    pub misalign: f64,
    /// The same for each ladder.
    pub misalign_ladders: f64,
    /// A layer, and so many mrad about the axis.
    pub turned_layers: Vec<[f64; 2]>,
    /// A layer, and x, y and z in mm.
    pub shifted_layers: Vec<[f64; 4]>,
    /// Of the sensors, chosen at random.
    pub dead_share: f64,
    /// So many pixels, each at so many Hz.
    pub hot: [f64; 2],
}

#[derive(Clone, Copy)]
pub(super) struct FaultySensor {
    pub late_ns: f64,
    pub is_dead: bool,
    /// The sine and the cosine.
    turn: (f64, f64),
    shift: [f64; 3],
}

impl FaultySensor {
    /// Where the table takes a point of the sensor to be.
    pub fn believed(&self, [x, y, z]: [f64; 3]) -> [f64; 3] {
        let ((sin, cos), [dx, dy, dz]) = (self.turn, self.shift);
        [x * cos - y * sin + dx, x * sin + y * cos + dy, z + dz]
    }
}

impl Faults {
    pub(super) fn check(&self) -> Result<()> {
        let late = self
            .late_ladders
            .iter()
            .map(|&[layer, ladder, ns]| ("late-ladder", layer, ladder, vec![ns], 500.0));
        let turned =
            self.turned_layers.iter().map(|&[layer, mrad]| ("turn-layer", layer, 0.0, vec![mrad], 3200.0));
        let shifted =
            self.shifted_layers.iter().map(|it| ("shift-layer", it[0], 0.0, it[1..].to_vec(), 10.0));
        for (name, layer, ladder, values, most) in late.chain(turned).chain(shifted) {
            ensure!(
                Pixel::corners().any(|pixel| pixel.is_on(layer, ladder)),
                "--{name} names no part of the detector: layers count from 0 to {}, and ladders from 0",
                LAYERS - 1
            );
            ensure!(
                values.iter().all(|value| value.abs() <= most),
                "--{name} takes at most {most} either way"
            );
        }
        Ok(())
    }

    /// By [`Pixel::sensor_index`]. Each fault has its own random numbers, so that adding one changes no other.
    pub(super) fn of_sensors(&self, seed: u64) -> Vec<FaultySensor> {
        let (mut of_place, mut of_time, mut of_life) =
            (Random::seed_from_u64(seed), random(seed, 1), random(seed, 2));
        let sensor = |pixel: Pixel| {
            let mut of_ladder = random(seed, 100 + pixel.ladder_index() as u64);
            let layer = pixel.layer as f64;
            let shifted = self.shifted_layers.iter().filter(|it| it[0] == layer);
            let late = self.late_ladders.iter().filter(|it| pixel.is_on(it[0], it[1])).map(|it| it[2]);
            let mrad: f64 = self.turned_layers.iter().filter(|it| it[0] == layer).map(|it| it[1]).sum();
            FaultySensor {
                late_ns: self.offsets * normal(&mut of_time) + late.sum::<f64>(),
                is_dead: of_life.random_bool(self.dead_share),
                turn: (mrad / 1e3).sin_cos(),
                shift: [1, 2, 3].map(|axis| {
                    let own = self.misalign * normal(&mut of_place)
                        + self.misalign_ladders * normal(&mut of_ladder);
                    own + shifted.clone().map(|it| it[axis]).sum::<f64>()
                }),
            }
        };
        Pixel::corners().map(sensor).collect()
    }

    pub(super) fn hot_pixels(&self, seed: u64) -> Vec<Pixel> {
        let mut random = random(seed, 3);
        (0..self.hot[0] as usize).map(|_| Pixel::random(&mut random)).collect()
    }

    /// A hit's time over threshold, and its delay in ns. Without walk, both are 0.
    pub(super) fn draw_walk(&self, random: &mut Random) -> (u32, f64) {
        if self.walk == 0.0 {
            return (0, 0.0);
        }
        // A Gumbel distribution, which has the long tail of a charge.
        let over_threshold = (9.0 - 3.5 * (-random.random::<f64>().ln()).ln()).clamp(2.0, 31.0).floor();
        (over_threshold as u32, (1.0 / over_threshold - 0.1) * self.walk / SPREAD_OF_WALK)
    }
}

fn random(seed: u64, fault: u64) -> Random {
    // Those of the frames count up from 0.
    Random::seed_from_u64(xxh3_64_with_seed(&(!fault).to_le_bytes(), seed))
}
