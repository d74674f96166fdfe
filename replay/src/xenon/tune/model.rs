//! The light responses of a whole array: a curve for each group of sensors, and an efficiency for each sensor.

use std::collections::BTreeMap;

use thresher_kernels::xenon::{Channel, Channels, Response};

use super::curve::{Curve, Point};

const BINS_A_PITCH: f64 = 32.0;
const MAX_BINS: f64 = 2000.0;
/// The widths that are tried, in pitches.
const WIDTHS: [f64; 6] = [0.7, 1.0, 1.4, 2.0, 2.8, 4.0];
/// An efficiency is drawn towards 1 as if by so many photoelectrons.
const EFFICIENCY_PRIOR_PHE: f64 = 400.0;

pub(super) struct Flash<'a> {
    pub position: [f64; 2],
    pub signals: &'a [f32],
}

struct Sensor {
    id: u16,
    position: [f64; 2],
    group: usize,
    efficiency: f64,
}

impl Sensor {
    fn distance(&self, [x, y]: [f64; 2]) -> f64 {
        ((x - self.position[0]).powi(2) + (y - self.position[1]).powi(2)).sqrt()
    }
}

pub(super) struct Model {
    sensors: Vec<Sensor>,
    common: Curve,
    curves: Vec<Curve>,
    pitch_mm: f64,
    bin_mm: f64,
    bins: usize,
}

impl Model {
    /// Sensors with no group of their own are grouped by their distance from the middle, in half pitches.
    pub fn rough(channels: &Channels) -> Self {
        let place = |channel: &Channel| [channel.x, channel.y].map(f64::from);
        let mean = |axis: usize| {
            channels.top().map(|it| place(it)[axis]).sum::<f64>() / channels.top().count() as f64
        };
        let ([x, y], pitch_mm) = ([0, 1].map(mean), f64::from(channels.pitch_mm()));
        let radius = |channel: &Channel| (place(channel)[0] - x).hypot(place(channel)[1] - y);
        let mut groups = BTreeMap::new();
        let sensors = Vec::from_iter(channels.sensors().map(|channel| {
            let (key, next) =
                (channel.group.ok_or((2.0 * radius(channel) / pitch_mm).round() as u64), groups.len());
            Sensor {
                id: channel.id,
                position: place(channel),
                group: *groups.entry(key).or_insert(next),
                efficiency: 1.0,
            }
        }));
        let farthest_mm = 2.0 * (channels.top().map(radius).fold(0.0, f64::max) + 2.0 * pitch_mm);
        let bin_mm = (pitch_mm / BINS_A_PITCH).max(farthest_mm / MAX_BINS);
        let common = Curve::of(&Response::rough(Vec::new(), pitch_mm as f32));
        Self {
            sensors,
            common,
            curves: vec![common; groups.len()],
            pitch_mm,
            bin_mm,
            bins: (farthest_mm / bin_mm) as usize + 1,
        }
    }

    /// Takes the flashes' energies as the model gives them, and fits the curves and then the efficiencies to those.
    pub fn improve(&mut self, flashes: &[Flash]) {
        let seen = self.sum_by_distance(flashes);
        let points_of = |group: Option<usize>| {
            let mut points = Vec::from_iter(
                (0..self.bins).map(|bin| Point { distance_mm: self.middle(bin), ..Point::default() }),
            );
            for (sensor, own) in
                self.sensors.iter().zip(&seen).filter(|(it, _)| group.is_none_or(|group| it.group == group))
            {
                for (point, [signal, energy]) in points.iter_mut().zip(own) {
                    point.signal += signal;
                    point.exposure += sensor.efficiency * energy;
                }
            }
            points
        };
        let common =
            self.common.refit(&points_of(None), WIDTHS.iter().map(|pitches| pitches * self.pitch_mm));
        let refit = |group| {
            common.refit(&points_of(Some(group)), [0.8, 1.0, 1.25].iter().map(|it| it * common.width_mm))
        };
        (self.common, self.curves) = (common, (0..self.curves.len()).map(refit).collect());

        let lights = self.tabulated();
        for (sensor, own) in self.sensors.iter_mut().zip(&seen) {
            let signal: f64 = own.iter().map(|[signal, _]| signal).sum();
            let expected: f64 =
                own.iter().zip(&lights[sensor.group]).map(|([_, energy], light)| energy * light).sum();
            sensor.efficiency =
                ((signal + EFFICIENCY_PRIOR_PHE) / (expected + EFFICIENCY_PRIOR_PHE)).clamp(0.01, 100.0);
        }
    }

    /// For each sensor and bin, the sum of the signals and that of the energies, whose mean is made 1.
    fn sum_by_distance(&self, flashes: &[Flash]) -> Vec<Vec<[f64; 2]>> {
        let (lights, mut seen) = (self.tabulated(), vec![vec![[0.0; 2]; self.bins]; self.sensors.len()]);
        let (mut bins, mut all_energy) = (Vec::new(), 0.0);
        for Flash { position, signals } in flashes {
            bins.clear();
            bins.extend(
                self.sensors
                    .iter()
                    .map(|it| ((it.distance(*position) / self.bin_mm) as usize).min(self.bins - 1)),
            );
            let light: f64 =
                self.sensors.iter().zip(&bins).map(|(it, &bin)| it.efficiency * lights[it.group][bin]).sum();
            let energy = signals.iter().map(|&signal| f64::from(signal)).sum::<f64>() / light;
            for ((own, &bin), &signal) in seen.iter_mut().zip(&bins).zip(*signals) {
                own[bin] = [own[bin][0] + f64::from(signal), own[bin][1] + energy];
            }
            all_energy += energy;
        }
        seen.iter_mut().flatten().for_each(|[_, energy]| *energy *= flashes.len() as f64 / all_energy);
        seen
    }

    fn middle(&self, bin: usize) -> f64 {
        (bin as f64 + 0.5) * self.bin_mm
    }

    /// For each group and bin.
    fn tabulated(&self) -> Vec<Vec<f64>> {
        self.curves
            .iter()
            .map(|curve| (0..self.bins).map(|bin| curve.light(self.middle(bin))).collect())
            .collect()
    }

    pub fn responses(&self) -> Vec<Response> {
        let response = |(group, curve): (usize, &Curve)| {
            let own = self.sensors.iter().filter(|sensor| sensor.group == group);
            Response {
                channels: own.clone().map(|sensor| sensor.id).collect(),
                efficiency: own.map(|sensor| (1e4 * sensor.efficiency).round() as f32 / 1e4).collect(),
                width_mm: curve.width_mm as f32,
                light_phe: curve.logs.map(|log| log.exp().clamp(1e-9, 1e9) as f32),
            }
        };
        self.curves.iter().enumerate().map(response).collect()
    }

    /// The Cramer-Rao bound on the mean of a flash's variances in x and y, with its energy unknown.
    pub fn least_variance(&self, Flash { position, signals }: &Flash, reach_mm: f64) -> f64 {
        // Each sensor adds L g g' to the information, where g is the gradient of ln L. Not knowing the energy takes
        // off the part along the mean gradient.
        let (mut total, mut light, mut first, mut second) = (0.0, 0.0, [0.0; 2], [0.0; 3]);
        for (sensor, &signal) in
            self.sensors.iter().zip(*signals).filter(|(it, _)| it.distance(*position) < reach_mm)
        {
            let (curve, distance, step) =
                (&self.curves[sensor.group], sensor.distance(*position), self.pitch_mm / 1e3);
            let own = sensor.efficiency * curve.light(distance);
            let slope = (curve.light(distance + step) / curve.light(distance - step)).ln() / (2.0 * step);
            let [x, y] =
                [0, 1].map(|axis| slope * (position[axis] - sensor.position[axis]) / distance.max(step));
            (total, light) = (total + f64::from(signal), light + own);
            first = [first[0] + own * x, first[1] + own * y];
            second = [second[0] + own * x * x, second[1] + own * x * y, second[2] + own * y * y];
        }
        let information =
            |sum: usize, a: usize, b: usize| total / light * (second[sum] - first[a] * first[b] / light);
        let (xx, xy, yy) = (information(0, 0, 0), information(1, 0, 1), information(2, 1, 1));
        (xx + yy) / (xx * yy - xy * xy) / 2.0
    }
}
