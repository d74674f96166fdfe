//! The innermost loops and the search for a position, one number at a time.

use super::analyse::{Analyser, Analysis, Backend, Loops, Scan};
use super::finder::{TICK, Tick};
use super::formulas::light::{
    CENTROID_SHARE, MAX_OFF_ONE_IN, MIN_CHANNELS_LEFT, NO_COST, NODES, SIDE, Sensor, Sums, node, weigh_in,
};
use super::index::{PodIndex, Samples};
use super::light_model::{LightModel, Search};
use super::plan::{Input, Plan};
use super::pulse::Position;
use super::settings::Method;
use crate::compute::lane::Lane;

#[derive(Default)]
pub(super) struct Reference(Analyser);

impl Backend for Reference {
    fn analyse(&mut self, plan: &Plan, samples: Samples, index: &PodIndex, analysis: &mut Analysis) {
        self.0.analyse(&mut PlainLoops, plan, samples, index, analysis);
    }

    fn locate(&mut self, light_model: &LightModel, signals: &[f32]) -> Position {
        PlainLoops.locate(light_model, signals)
    }
}

pub(super) struct PlainLoops;

impl Loops for PlainLoops {
    fn scan(&self, samples: &[u16], length: usize) -> Scan {
        let own = samples[..length].iter().copied();
        Scan {
            total: own.clone().map(u64::from).sum(),
            lowest: own.clone().fold(u16::MAX, u16::min),
            highest: own.fold(0, u16::max),
        }
    }

    fn add(&self, samples: &[u16], length: usize, input: &Input, zero: i32, sum: &mut [i32]) {
        for (sum, &count) in sum.iter_mut().zip(&samples[..length]) {
            *sum += input.normalise(zero, count);
        }
    }

    fn tick(&self, sum: &[i32; TICK as usize], threshold: i32) -> Option<Tick> {
        let over = (0..).zip(sum).map(|(place, &sample)| u32::from(sample > threshold) << place).sum();
        (over != 0).then(|| Tick { over, height: sum.iter().map(|sample| sample >> TICK.ilog2()).sum() })
    }

    fn locate(&mut self, LightModel { sensors, search }: &LightModel, signals: &[f32]) -> Position {
        let lit = sensors.iter().zip(signals.iter().map(|signal| signal.abs()));
        let strongest = lit.clone().fold(0.0, |most, (_, signal)| signal.greater(most));
        let bright = lit.clone().filter(|&(_, signal)| signal > strongest * CENTROID_SHARE);
        let [x, y, weight] =
            bright.fold([0.0; 3], |sums, (sensor, signal)| weigh_in(sums, sensor.x, sensor.y, signal));
        let start = [x / weight, y / weight];

        // Were each node to have its own channels, it could do well by leaving a bright one out.
        let is_near = |(sensor, _): &(&Sensor<f32>, f32)| {
            sensor.distance_squared(start[0], start[1]) < search.reach_squared
        };
        let mut near = Vec::from_iter(sensors.iter().zip(signals.iter().copied()).filter(is_near));
        let within_reach = near.len();
        near.retain(|(_, signal)| signal.is_sign_positive());
        let Some((position, sums, total)) = fit(&near, within_reach, start, search) else {
            return Position::NONE;
        };
        let unsaturated = near.len();
        near.retain(|&(sensor, signal)| {
            !sums.is_off(total, sensor.log_light(position.x_mm, position.y_mm), signal)
        });
        let off = unsaturated - near.len();
        if off == 0 || off * MAX_OFF_ONE_IN > unsaturated {
            return position;
        }
        fit(&near, within_reach, start, search).map_or(position, |(position, ..)| position)
    }
}

/// The best position, with its sums and the total signal.
fn fit(
    near: &[(&Sensor<f32>, f32)],
    within_reach: usize,
    [mut x, mut y]: [f32; 2],
    search: &Search,
) -> Option<(Position, Sums<f32>, f32)> {
    let total = near.iter().fold(0.0, |total, (_, signal)| total + signal);
    if total == 0.0 || near.len() < within_reach.min(MIN_CHANNELS_LEFT) {
        return None;
    }
    let sums_at = |x, y, add: fn(Sums<f32>, f32, f32) -> Sums<f32>| {
        let none = Sums { light: 0.0, weighted: 0.0 };
        near.iter().fold(none, |sums, &(sensor, signal)| add(sums, sensor.log_light(x, y), signal))
    };

    let mut spacing = search.spacing_mm;
    for _ in 0..search.rounds {
        let (centre, mut least) = ([x, y], NO_COST);
        for place in 0..NODES {
            let [at_x, at_y] =
                [0, 1].map(|axis| node(centre[axis], spacing, [place % SIDE, place / SIDE][axis] as f32));
            let cost = match search.method {
                Method::Chi2 => sums_at(at_x, at_y, Sums::with_chi2).chi2(total),
                _ => sums_at(at_x, at_y, Sums::with_poisson).poisson(total),
            };
            let cost = search.bounds.cost_within(at_x, at_y, cost);
            if cost < least {
                (least, x, y) = (cost, at_x, at_y);
            }
        }
        spacing /= search.shrink;
    }
    let sums = sums_at(x, y, Sums::with_chi2);
    let [energy, chi2] = sums.quality(total, near.len() as f32, search.brightest);
    Some((Position { x_mm: x, y_mm: y, energy, chi2 }, sums, total))
}
