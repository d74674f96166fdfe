//! Fits the places of layers, ladders and sensors, so that tracks have no kinks beyond those of scattering.
//!
//! A layer may shift and turn. A ladder may shift on its layer, and a sensor on its ladder.

use std::array;

use nalgebra::{DVector, Rotation3, Vector3};
use rayon::prelude::*;
use thresher_kernels::mu3e::pixels::Sensor;
use thresher_layout::LAYERS;
use xxhash_rust::xxh3::xxh3_64;
use zerocopy::IntoBytes;

use super::detector::{Detector, Point, ladder_of};
use super::finder::Track;
use super::fit::{Kinks, Pulls};
use super::least_squares::{Class, Equations, Fit, Term, errors};
use super::weak_modes;
use crate::calibration::Constant;

/// A part with fewer tracks gets no constants of its own.
const MIN_TRACKS: u32 = 20;
const MIN_TRACKS_A_LAYER: u32 = 200;
/// So many tracks are fitted at once, on all cores.
const BATCH: usize = 8192;

/// A layer's shifts in mm; its tilts and its turn about the beam, in mrad; a ladder's shifts, across the beam and along
/// it; the same for a sensor; and a turn's own parameters, which it does not need.
const CLASSES: [Class; 8] = [
    Class::new(1.0, 0.01),
    Class::new(3.0, 0.1),
    Class::new(5.0, 0.3),
    Class::new(0.3, 0.003),
    Class::new(0.3, 0.003),
    Class::new(0.05, 0.002),
    Class::new(0.05, 0.002),
    Class::new(1e-6, 1e-6),
];
const LAYER_CONSTANTS: [&str; 6] =
    ["shift_x_mm", "shift_y_mm", "shift_z_mm", "turn_x_mrad", "turn_y_mrad", "turn_z_mrad"];
const FIRST_OF_LADDERS: usize = LAYERS * LAYER_CONSTANTS.len();

/// Its nodes are the sensors' shifts, and then the layers' turns.
pub(super) struct Alignment {
    believed: Vec<Sensor>,
    /// Layers turn about it.
    pivot: Point,
    /// Those that have sensors, in order.
    ladders: Vec<usize>,
    fit: Fit<3>,
    equations: Equations<3>,
}

impl Alignment {
    pub fn new(believed: &Detector) -> Self {
        let mut ladders = Vec::from_iter(believed.sensors.iter().map(|sensor| ladder_of(sensor.id)));
        ladders.dedup();
        let three = |first: usize| (0..3).map(move |axis| (first + axis, Vector3::ith(axis, 1.0)));
        let of_sensor = |sensor: &Sensor| {
            let of_ladder =
                FIRST_OF_LADDERS + 3 * ladders.partition_point(|&ladder| ladder < ladder_of(sensor.id));
            three(LAYER_CONSTANTS.len() * sensor.layer()).chain(three(of_ladder)).collect()
        };
        let of_turns = (0..LAYERS).map(|layer| three(LAYER_CONSTANTS.len() * layer + 3).collect());
        let shares = Vec::from_iter(believed.sensors.iter().map(of_sensor).chain(of_turns));
        let class_of = [
            [0, 0, 0, 1, 1, 2].repeat(LAYERS),
            [3, 3, 4].repeat(ladders.len()),
            [5, 5, 6].repeat(believed.sensors.len()),
            [7, 7, 7].repeat(LAYERS),
        ];
        let (equations, fit) =
            (Equations::new(shares.len()), Fit::new(shares, CLASSES.into(), class_of.concat()));
        Self { believed: believed.sensors.clone(), pivot: believed.centre, ladders, fit, equations }
    }

    pub fn improve(&mut self, tracks: &[Track], detector: &mut Detector, hit_error_mm: f32) {
        self.equations = Equations::new(self.equations.tracks.len());
        for tracks in tracks.chunks(BATCH) {
            let all: Vec<_> =
                tracks.par_iter().map(|track| self.terms(track, detector, hit_error_mm)).collect();
            for (track, terms) in tracks.iter().zip(&all) {
                let Some((pulls, terms)) = terms else { continue };
                self.equations.add(*pulls, terms, xxh3_64(track.map(|stamp| stamp.pixel).as_bytes()));
            }
        }
        let [turns, radii] = weak_modes::of(&self.believed, self.pivot, &self.equations.tracks);
        if let Some((pull, by_turns)) = weak_modes::skew(tracks, detector) {
            self.equations.measure(pull, &turns.amounts * by_turns);
        }
        weak_modes::hide([turns, radii], &mut self.equations);
        self.fit.improve(&self.equations, 3);
        detector.move_to(self.placed(&self.fit.parameters));
    }

    fn terms(
        &self,
        track: &Track,
        detector: &Detector,
        hit_error_mm: f32,
    ) -> Option<(Vector3<f32>, [Term<3>; 2 * LAYERS])> {
        let hits = track.map(|stamp| detector.point(stamp));
        let Pulls { pulls, derivatives } = Kinks::of(hits, &detector.settings).pulls(hit_error_mm)?;
        let term = |place: usize| match place.checked_sub(LAYERS) {
            None => (track[place].sensor.into(), derivatives[place]),
            Some(layer) => {
                let arm = hits[layer] + detector.centre - self.pivot;
                (self.believed.len() + layer, derivatives[layer] * (arm * -1e-3).cross_matrix())
            }
        };
        pulls.sum().is_finite().then(|| (pulls, array::from_fn(term)))
    }

    fn placed(&self, parameters: &DVector<f64>) -> Vec<Sensor> {
        let constants = self.fit.constants(parameters).cast::<f32>();
        let of_node = |node: usize| constants.fixed_rows::<3>(3 * node).into_owned();
        let turns: [_; LAYERS] =
            array::from_fn(|layer| Rotation3::new(of_node(self.believed.len() + layer) * 1e-3));
        let place = |(node, believed): (usize, &Sensor)| {
            let (mut sensor, turn, corner) =
                (*believed, turns[believed.layer()], Point::from(believed.corner));
            let arm = corner - self.pivot;
            sensor.corner = (corner + (turn * arm - arm) + of_node(node)).into();
            [sensor.row, sensor.column] =
                [believed.row, believed.column].map(|step| (turn * Point::from(step)).into());
            sensor
        };
        self.believed.iter().enumerate().map(place).collect()
    }

    fn ladder_place(&self, sensor: &Sensor) -> usize {
        self.ladders.partition_point(|&ladder| ladder < ladder_of(sensor.id))
    }

    /// Gives the detector its last constants, and lists those of the layers, the ladders and the sensors.
    pub fn conclude(self, detector: &mut Detector) -> Vec<Constant> {
        let mut of_ladders = vec![0; self.ladders.len()];
        for (sensor, tracks) in self.believed.iter().zip(&self.equations.tracks) {
            of_ladders[self.ladder_place(sensor)] += tracks;
        }
        let has_layers = of_ladders.iter().sum::<u32>() >= LAYERS as u32 * MIN_TRACKS_A_LAYER;
        let parts = of_ladders.iter().chain(&self.equations.tracks);
        let parts = parts.flat_map(|&tracks| [has_layers && tracks >= MIN_TRACKS; 3]);
        let is_known = Vec::from_iter([has_layers; FIRST_OF_LADDERS].into_iter().chain(parts));
        let parameters = self
            .fit
            .parameters
            .map_with_location(|place, _, value| if is_known[place] { value } else { 0.0 });
        detector.move_to(self.placed(&parameters));

        // A layer's or a ladder's parameter is given as it is, and a sensor's corner with all that moves it.
        let (draws, shared) = (self.fit.deviations(&self.equations), self.fit.shared());
        let errors = errors(draws.into_iter().map(|mut draw| {
            for (node, (moved, believed)) in self.placed(&draw).iter().zip(&self.believed).enumerate() {
                let shift = Point::from(moved.corner) - Point::from(believed.corner);
                draw.fixed_rows_mut::<3>(shared + 3 * node).copy_from(&shift.cast());
            }
            draw
        }));
        let constant = |place: usize| {
            let (error, change) = (
                errors.as_ref().map(|errors| errors[place]).filter(|_| is_known[place]),
                parameters[place] as f32,
            );
            let (part, id, name, before, after) = if place < FIRST_OF_LADDERS {
                (
                    "layer",
                    (place / LAYER_CONSTANTS.len()).to_string(),
                    LAYER_CONSTANTS[place % LAYER_CONSTANTS.len()],
                    0.0,
                    change,
                )
            } else if place < shared {
                let ladder = self.ladders[(place - FIRST_OF_LADDERS) / 3];
                (
                    "ladder",
                    format!("{}:{}", ladder >> 5, ladder & 31),
                    LAYER_CONSTANTS[place % 3],
                    0.0,
                    change,
                )
            } else {
                let (node, axis) = ((place - shared) / 3, place % 3);
                let (before, after) = (self.believed.get(node)?, detector.sensors[node]);
                (
                    "sensor",
                    before.id.to_string(),
                    ["vx", "vy", "vz"][axis],
                    before.corner[axis],
                    after.corner[axis],
                )
            };
            Some(Constant { part, id, name, before, after, error })
        };
        (0..parameters.len()).filter_map(constant).collect()
    }
}
