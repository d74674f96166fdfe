//! Contracting grids, with a lane for each node. Every node sums its channels in the reference's order.

use crate::compute::simd::{Proof, Register, SimdWork};
use crate::xenon::formulas::light::{
    Bounds, CENTROID_SHARE, MAX_OFF_ONE_IN, MIN_CHANNELS_LEFT, NO_COST, NODES, SIDE, Sensor, Sums, node,
    weigh_in,
};
use crate::xenon::light_model::{LightModel, Search};
use crate::xenon::pulse::Position;
use crate::xenon::settings::Method;

/// So many vectors of nodes share the loading of a sensor, and hide each other's latency.
const VECTORS: usize = 4;

pub(super) struct Grids {
    proof: Proof,
    /// The sensors within reach, each with its signal.
    near: Vec<(u32, f32)>,
}

struct Locate<'a> {
    grids: &'a mut Grids,
    light_model: &'a LightModel,
    signals: &'a [f32],
}

impl SimdWork for Locate<'_> {
    type Output = Position;

    fn run<R: Register>(self, simd: R::Simd) -> Position {
        R::compiled(
            simd,
            #[inline(always)]
            || self.grids.search::<R>(simd, self.light_model, self.signals),
        )
    }
}

impl Grids {
    pub fn new(proof: Proof) -> Self {
        Self { proof, near: Vec::new() }
    }

    #[inline(never)]
    pub fn locate(&mut self, light_model: &LightModel, signals: &[f32]) -> Position {
        self.proof.run(Locate { grids: self, light_model, signals })
    }

    #[inline(always)]
    fn search<R: Register>(&mut self, simd: R::Simd, light_model: &LightModel, signals: &[f32]) -> Position {
        let LightModel { sensors, search } = light_model;
        let start = centroid(sensors, signals);
        self.near.resize(sensors.len() + 1, (0, 0.0));
        let (mut count, mut within_reach) = (0, 0);
        for (place, (sensor, &signal)) in sensors.iter().zip(signals).enumerate() {
            let is_near = sensor.distance_squared(start[0], start[1]) < search.reach_squared;
            self.near[count] = (place as u32, signal);
            count += usize::from(is_near & signal.is_sign_positive());
            within_reach += usize::from(is_near);
        }
        self.near.truncate(count);
        // The second time, without the channels that the first has shown to be off.
        let mut first = None;
        loop {
            let total = self.near.iter().fold(0.0, |total, it| total + it.1);
            if total == 0.0 || self.near.len() < within_reach.min(MIN_CHANNELS_LEFT) {
                return first.unwrap_or(Position::NONE);
            }
            let (position, sums) = Near { sensors, signals: &self.near, total }.fit::<R>(simd, search, start);
            let mut kept = 0;
            for place in 0..self.near.len() {
                let (sensor, signal) = self.near[place];
                let log = sensors[sensor as usize].log_light(position.x_mm, position.y_mm);
                self.near[kept] = (sensor, signal);
                kept += usize::from(!sums.is_off(total, log, signal));
            }
            let off = self.near.len() - kept;
            if off == 0 || off * MAX_OFF_ONE_IN > self.near.len() || first.replace(position).is_some() {
                return position;
            }
            self.near.truncate(kept);
        }
    }
}

#[inline(always)]
fn centroid(sensors: &[Sensor<f32>], signals: &[f32]) -> [f32; 2] {
    // Positive floats are in the order of their bits, and the greatest of integers is found with vectors.
    let strongest = f32::from_bits(signals.iter().fold(0, |most, signal| most.max(signal.abs().to_bits())));
    let mut sums = [0.0; 3];
    for (sensor, signal) in sensors.iter().zip(signals.iter().map(|signal| signal.abs())) {
        if signal > strongest * CENTROID_SHARE {
            sums = weigh_in(sums, sensor.x, sensor.y, signal);
        }
    }
    [sums[0] / sums[2], sums[1] / sums[2]]
}

struct Near<'a> {
    sensors: &'a [Sensor<f32>],
    signals: &'a [(u32, f32)],
    total: f32,
}

impl Near<'_> {
    #[inline(always)]
    fn fit<R: Register>(
        &self,
        simd: R::Simd,
        search: &Search,
        [mut x, mut y]: [f32; 2],
    ) -> (Position, Sums<f32>) {
        let mut spacing = search.spacing_mm;
        for _ in 0..search.rounds {
            let best = match search.method {
                Method::Chi2 => self.best_node::<R, true>(simd, &search.bounds, [x, y], spacing),
                _ => self.best_node::<R, false>(simd, &search.bounds, [x, y], spacing),
            };
            if let Some(place) = best {
                (x, y) = (node(x, spacing, (place % SIDE) as f32), node(y, spacing, (place / SIDE) as f32));
            }
            spacing /= search.shrink;
        }
        let mut sums = Sums { light: 0.0, weighted: 0.0 };
        for &(place, signal) in self.signals {
            sums = sums.with_chi2(self.sensors[place as usize].log_light(x, y), signal);
        }
        let [energy, chi2] = sums.quality(self.total, self.signals.len() as f32, search.brightest);
        (Position { x_mm: x, y_mm: y, energy, chi2 }, sums)
    }

    /// The first of those with the least cost, if any is inside the bounds.
    #[inline(always)]
    fn best_node<R: Register, const CHI2: bool>(
        &self,
        simd: R::Simd,
        bounds: &Bounds<f32>,
        centre: [f32; 2],
        spacing: f32,
    ) -> Option<usize> {
        let zero = R::splat(simd, 0.0);
        let (total, spacing) = (zero.constant(self.total), zero.constant(spacing));
        let bounds = Bounds {
            centre: splat(zero, bounds.centre),
            half_sides: splat(zero, bounds.half_sides),
            radius_squared: zero.constant(bounds.radius_squared),
        };
        let (mut best, mut least) = (None, NO_COST);
        for first in (0..NODES).step_by(VECTORS * R::LANES) {
            let (mut xs, mut ys) = ([zero; VECTORS], [zero; VECTORS]);
            for vector in 0..VECTORS {
                // `first` is a whole number of rows, so the compiler sees which vectors have the same x.
                let (column, row) =
                    (&COLUMNS[vector * R::LANES % SIDE..], &ROWS[first + vector * R::LANES..]);
                xs[vector] = node(zero.constant(centre[0]), spacing, R::load(simd, column));
                ys[vector] = node(zero.constant(centre[1]), spacing, R::load(simd, row));
            }
            let mut sums = [Sums { light: zero, weighted: zero }; VECTORS];
            for &(place, signal) in self.signals {
                let Sensor { x, y, width_squared, powers } = self.sensors[place as usize];
                let [x, y, width_squared, signal] = splat(zero, [x, y, width_squared, signal]);
                let sensor = Sensor { x, y, width_squared, powers: splat(zero, powers) };
                for vector in 0..VECTORS {
                    let (log, sums) = (sensor.log_light(xs[vector], ys[vector]), &mut sums[vector]);
                    *sums = if CHI2 { sums.with_chi2(log, signal) } else { sums.with_poisson(log, signal) };
                }
            }
            for vector in 0..VECTORS {
                let cost = if CHI2 { sums[vector].chi2(total) } else { sums[vector].poisson(total) };
                let cost = bounds.cost_within(xs[vector], ys[vector], cost);
                let lowest = cost.least();
                if lowest < least {
                    let lane = R::bits(!zero.constant(lowest).less(cost)).trailing_zeros() as usize;
                    (best, least) = (Some(first + vector * R::LANES + lane), lowest);
                }
            }
        }
        best
    }
}

#[inline(always)]
fn splat<R: Register, const N: usize>(any: R, values: [f32; N]) -> [R; N] {
    let mut vectors = [any; N];
    for place in 0..N {
        vectors[place] = any.constant(values[place]);
    }
    vectors
}

/// For each node, as the bits of floats.
const COLUMNS: [u32; NODES] = places(1);
const ROWS: [u32; NODES] = places(SIDE);

const fn places(step: usize) -> [u32; NODES] {
    let (mut all, mut node) = ([0; NODES], 0);
    while node < NODES {
        all[node] = ((node / step % SIDE) as f32).to_bits();
        node += 1;
    }
    all
}
