//! A fast simulation of a xenon detector, for tests and load.
//!
//! A frame lasts 1.1 ms, and has its interaction after 50 us. Areas are spread over many decades, with most of them
//! small, so that every range is tested. They follow no real spectrum.

mod digitise;
mod lz;

use anyhow::{Result, ensure};
use rand::distr::weighted::WeightedIndex;
use rand::{RngExt, SeedableRng};
use rand_distr::{Exp1, UnitDisc};
use thresher_kernels::xenon::{Array, Channel, Channels, Detector, Kind, append_frame_time};

use crate::random::{Random, normal, poisson};
use digitise::{Amplifier, Photoelectron, SAMPLE_NS};
pub use lz::lz_channels;

const FRAME_NS: std::ops::Range<f64> = 1e3..1.1e6;
const INTERACTION_NS: f64 = 5e4;
const DRIFT_NS: std::ops::Range<f64> = 2e3..9.5e5;
const S1_PHE: [f64; 2] = [3.0, 3e3];
const S2_PHE: [f64; 2] = [100.0, 6e5];
/// The decay of the xenon, and the light's way to the sensors.
const S1_DELAYS_NS: [f64; 2] = [27.0, 25.0];
const PHE_AN_ELECTRON: f64 = 45.0;
/// An electron shines for so long as it crosses the gas.
const GAS_NS: f64 = 900.0;
/// The r.m.s. spread of electrons after the longest drift.
const DIFFUSION_NS: f64 = 900.0;
/// Light frees so many electrons for each of an S2, which follow it at random.
const LATE_ELECTRONS: f64 = 0.002;
const SECOND_SCATTERS: f64 = 0.12;
const VETOED: f64 = 0.1;
/// Of an S1's light, and of an S2's.
const TOP_SHARES: [f64; 2] = [0.3, 0.55];
/// The r.m.s. of a photoelectron's area, and of the sensors' efficiencies.
const SPE_SPREAD: f32 = 0.33;
const EFFICIENCY_SPREAD: f64 = 0.08;
/// The dark counts of a noisy channel.
const NOISY_HZ: f64 = 2e4;

#[derive(Clone, Copy, Debug)]
pub struct Conditions {
    pub seed: u64,
    /// Interactions in a frame. Any after the first come at random times.
    pub occupancy: f64,
    /// Of each channel.
    pub dark_hz: f64,
}

impl Default for Conditions {
    fn default() -> Self {
        Self { seed: 1, occupancy: 1.0, dark_hz: 100.0 }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct TruePulse {
    pub kind: Kind,
    /// When half of its light has come.
    pub time_ns: f64,
    pub area_phe: f64,
    /// Both only of a scatter's S2.
    pub position_mm: Option<[f64; 2]>,
    pub drift_ns: Option<f64>,
}

#[derive(Default)]
pub struct Frame {
    pub words: Vec<u32>,
    pub truth: Vec<TruePulse>,
    /// For each scatter: where it is, and the light in each of [`Channels::sensors`].
    pub patterns: Vec<([f64; 2], Vec<f32>)>,
}

pub struct Simulation {
    conditions: Conditions,
    /// Those that are on, each with its efficiency.
    channels: Vec<(Channel, f64)>,
    pitch_mm: f64,
    radius_mm: f64,
    amplifiers: [Amplifier; 2],
    /// The ids of the channels that send nothing, and of those that fire far too often.
    pub dead: Vec<usize>,
    pub noisy: Vec<usize>,
}

impl Simulation {
    pub fn new(table: &Channels, conditions: Conditions) -> Result<Self> {
        ensure!(
            table.sensors().next().is_some(),
            "a detector needs a top channel that is on to be simulated"
        );
        // The detector is the same whatever the seed.
        let mut random = Random::seed_from_u64(0);
        let with_efficiency = |&channel| (channel, (EFFICIENCY_SPREAD * normal(&mut random)).exp());
        Ok(Self {
            conditions,
            channels: table.iter().filter(|channel| channel.gain > 0.0).map(with_efficiency).collect(),
            pitch_mm: table.pitch_mm().into(),
            radius_mm: table.top().map(|channel| channel.x.hypot(channel.y).into()).fold(0.0, f64::max),
            amplifiers: [Amplifier::high_gain(), Amplifier::low_gain()],
            dead: Vec::new(),
            noisy: Vec::new(),
        })
    }

    /// It depends on the number and the conditions alone.
    pub fn frame(&self, number: u64) -> Frame {
        let Conditions { seed, occupancy, dark_hz } = self.conditions;
        let random = Random::seed_from_u64(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15) ^ number);
        let light = vec![Vec::new(); self.channels.len()];
        let mut maker = Maker { simulation: self, random, light, frame: Frame::default() };
        for interaction in 0..(occupancy + maker.random.random::<f64>()) as u32 {
            let time_ns = if interaction == 0 { INTERACTION_NS } else { maker.random.random_range(FRAME_NS) };
            maker.interact(time_ns);
        }
        for _ in 0..poisson(dark_hz * FRAME_NS.end / 1e9 * self.channels.len() as f64, &mut maker.random) {
            let (channel, time_ns) =
                (maker.random.random_range(..self.channels.len()), maker.random.random_range(FRAME_NS));
            maker.detect(channel, time_ns);
        }
        for (place, (channel, _)) in self.channels.iter().enumerate() {
            if self.noisy.contains(&channel.id.into()) {
                for _ in 0..poisson(NOISY_HZ * FRAME_NS.end / 1e9, &mut maker.random) {
                    let time_ns = maker.random.random_range(FRAME_NS);
                    maker.detect(place, time_ns);
                }
            }
            if self.dead.contains(&channel.id.into()) {
                maker.light[place].clear();
            }
        }
        append_frame_time(number.wrapping_mul(FRAME_NS.end as u64), &mut maker.frame.words);
        maker.digitise()
    }

    /// Shares light out: `share` of it on top, by `on_top`, and the rest evenly below. `None` if no channel gets any.
    fn in_tpc(&self, share: f64, on_top: impl Fn(&Channel) -> f64) -> Option<WeightedIndex<f64>> {
        let weight = |(channel, efficiency): &(Channel, f64), array| match channel.array {
            own if own != array => 0.0,
            Array::Top => efficiency * on_top(channel),
            _ => *efficiency,
        };
        let arrays = [(Array::Top, share), (Array::Bottom, 1.0 - share)];
        let sums =
            arrays.map(|(array, _)| self.channels.iter().map(|it| weight(it, array)).sum::<f64>().max(1e-30));
        let part = |it, side: usize| arrays[side].1 * weight(it, arrays[side].0) / sums[side];
        WeightedIndex::new(self.channels.iter().map(|it| part(it, 0) + part(it, 1))).ok()
    }
}

struct Maker<'a> {
    simulation: &'a Simulation,
    random: Random,
    light: Vec<Vec<Photoelectron>>,
    frame: Frame,
}

impl Maker<'_> {
    fn interact(&mut self, time_ns: f64) {
        let area = self.area_within(S1_PHE);
        let s1_ns = self.flash(Kind::S1, time_ns, area, self.simulation.in_tpc(TOP_SHARES[0], |_| 1.0));
        for _ in 0..1 + u32::from(self.random.random_bool(SECOND_SCATTERS)) {
            self.scatter(time_ns, s1_ns);
        }
        for veto in [Detector::Skin, Detector::Od] {
            if self.random.random_bool(VETOED) {
                let weights =
                    self.simulation.channels.iter().map(|(it, _)| f64::from(it.array.detector() == veto));
                let area = self.area_within(S1_PHE);
                self.flash(Kind::Veto, time_ns, area, WeightedIndex::new(weights).ok());
            }
        }
    }

    /// Returns the time of its median.
    fn flash(&mut self, kind: Kind, time_ns: f64, area: f64, shares: Option<WeightedIndex<f64>>) -> f64 {
        let delay = |random: &mut Random| {
            S1_DELAYS_NS.iter().map(|mean| mean * random.sample::<f64, _>(Exp1)).sum::<f64>()
        };
        let times = Vec::from_iter((0..area.round() as u64).map(|_| time_ns + delay(&mut self.random)));
        shares.and_then(|shares| self.shine(kind, times, &shares)).map_or(time_ns, |(pulse, _)| pulse.time_ns)
    }

    fn scatter(&mut self, time_ns: f64, s1_ns: f64) {
        let Simulation { pitch_mm, radius_mm, .. } = *self.simulation;
        let position = self.random.sample::<[f64; 2], _>(UnitDisc).map(|part| 0.97 * radius_mm * part);
        // The direct light, and a little that has been reflected.
        let response = |channel: &Channel| {
            let distance = (position[0] - f64::from(channel.x)).hypot(position[1] - f64::from(channel.y));
            (1.0 + (distance / (0.9 * pitch_mm)).powi(2)).powf(-1.6) + 0.002
        };
        let Some(shares) = self.simulation.in_tpc(TOP_SHARES[1], response) else { return };
        let drift_ns = self.random.random_range(DRIFT_NS);
        let (arrival_ns, spread_ns) = (time_ns + drift_ns, DIFFUSION_NS * (drift_ns / DRIFT_NS.end).sqrt());
        let electrons = (self.area_within(S2_PHE) / PHE_AN_ELECTRON).round();
        let mut times = Vec::new();
        for _ in 0..electrons as u64 {
            let own_ns = arrival_ns + spread_ns * normal(&mut self.random);
            self.cross_gas(own_ns, &mut times);
        }
        if let Some((pulse, pattern)) = self.shine(Kind::S2, times, &shares) {
            (pulse.position_mm, pulse.drift_ns) = (Some(position), Some(pulse.time_ns - s1_ns));
            self.frame.patterns.push((position, pattern));
        }
        for _ in 0..poisson(LATE_ELECTRONS * electrons, &mut self.random) {
            let (late_ns, mut times) = (arrival_ns + self.random.random_range(DRIFT_NS), Vec::new());
            self.cross_gas(late_ns, &mut times);
            self.shine(Kind::S2, times, &shares);
        }
    }

    fn cross_gas(&mut self, time_ns: f64, times: &mut Vec<f64>) {
        for _ in 0..poisson(PHE_AN_ELECTRON, &mut self.random) {
            times.push(time_ns + GAS_NS * self.random.random::<f64>());
        }
    }

    /// Detects a photon at each time, and notes the truth. Also returns the pattern on top.
    fn shine(
        &mut self,
        kind: Kind,
        mut times: Vec<f64>,
        shares: &WeightedIndex<f64>,
    ) -> Option<(&mut TruePulse, Vec<f32>)> {
        let mut areas = vec![0.0; self.light.len()];
        for &time_ns in &times {
            let channel = self.random.sample(shares);
            areas[channel] += self.detect(channel, time_ns);
        }
        let middle = times.len().checked_sub(1)? / 2;
        let time_ns = *times.select_nth_unstable_by(middle, f64::total_cmp).1;
        let area_phe = areas.iter().map(|&area| f64::from(area)).sum();
        self.frame.truth.push(TruePulse { kind, time_ns, area_phe, position_mm: None, drift_ns: None });
        let on_top =
            areas.into_iter().zip(&self.simulation.channels).filter(|(_, (it, _))| it.array == Array::Top);
        Some((self.frame.truth.last_mut()?, on_top.map(|(area, _)| area).collect()))
    }

    /// Returns its area.
    fn detect(&mut self, channel: usize, time_ns: f64) -> f32 {
        let area = (1.0 + SPE_SPREAD * normal(&mut self.random) as f32).max(0.0);
        self.light[channel]
            .push(Photoelectron { time: (time_ns.max(FRAME_NS.start) / f64::from(SAMPLE_NS)) as f32, area });
        area
    }

    fn digitise(mut self) -> Frame {
        let [high_gain, low_gain] = &self.simulation.amplifiers;
        for (light, (channel, _)) in self.light.iter_mut().zip(&self.simulation.channels) {
            // Positive floats are in the order of their bits.
            light.sort_unstable_by_key(|it| it.time.to_bits());
            high_gain.digitise(channel.id, channel.gain, light, &mut self.random, &mut self.frame.words);
        }
        for (light, (channel, _)) in self.light.iter().zip(&self.simulation.channels) {
            if let Some(low) = channel.low.filter(|low| low.gain > 0.0 && light.len() > 10) {
                low_gain.digitise(low.id, low.gain, light, &mut self.random, &mut self.frame.words);
            }
        }
        self.frame
    }

    fn area_within(&mut self, [least, most]: [f64; 2]) -> f64 {
        least * (most / least).powf(self.random.random::<f64>().powi(2))
    }
}
