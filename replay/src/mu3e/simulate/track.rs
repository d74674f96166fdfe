//! Follows a particle from crossing to crossing, on a helix in between, until it stops or leaves.

use std::f64::consts::TAU;
use std::sync::LazyLock;

use fearless_simd::{Level, Simd, dispatch};
use rand::RngExt;
use rand_distr::Exp1;

use super::crossing::{Arc, Crossing, FIBRE_RADIUS_MM, Surface, Surfaces};
use super::decay::{ELECTRON_MEV, Particle, deflect};
use super::detector::{Detector, Pixel};
use crate::random::Random;

/// Transverse momentum over radius at 1 T. The field points along -z, so positrons turn anticlockwise.
const MEV_PER_MM: f64 = 0.299_79;
const HALF_LENGTH_MM: f64 = 230.0;
const FIBRE_HALF_LENGTH_MM: f64 = 150.0;
/// From here outwards, the steel beam pipes continue layer 1.
const BEAM_PIPE_Z_MM: f64 = 129.0;
const BEAM_PIPE_LAYER: usize = 1;
const LIGHT_MM_PER_NS: f64 = 299.79;
const STOPPED_MEV: f64 = 0.5;
/// A sheet knocks out an electron of over T MeV with a chance of this share of its mean loss, over T.
const KNOCK_ON_SHARE: f64 = 0.055;
/// Bounds the path through a sheet that is grazed, in thicknesses.
const MAX_PATH: f64 = 20.0;

static SURFACES: LazyLock<Surfaces> = LazyLock::new(|| Surfaces::of(&Detector::default().layers));

/// A thin sheet, crossed at right angles.
struct Material {
    radiation_lengths: f64,
    loss_mev: f64,
}

const TARGET: Material = Material { radiation_lengths: 0.000_3, loss_mev: 0.015 };
const LADDER: Material = Material { radiation_lengths: 0.001_15, loss_mev: 0.05 };
const FIBRES: Material = Material { radiation_lengths: 0.001_8, loss_mev: 0.14 };
const BEAM_PIPE: Material = Material { radiation_lengths: 0.114, loss_mev: 2.4 };

struct Track {
    position: [f64; 3],
    direction: [f64; 3],
    momentum: f64,
    charge: f64,
    /// From the muon's decay.
    flight_ns: f64,
}

/// Takes a particle and when it starts. Calls `hit` with each pixel that it crosses, the leg of its path and the
/// time. Returns the electrons that it knocks out of the ladders and the fibres.
pub fn follow(
    start: &(Particle, f64),
    detector: &Detector,
    random: &mut Random,
    hit: impl FnMut(Pixel, u32, f64),
) -> Vec<(Particle, f64)> {
    dispatch!(Level::new(), simd => follow_with(simd, start, detector, random, hit))
}

#[inline(always)]
fn follow_with(
    simd: impl Simd,
    &(particle, flight_ns): &(Particle, f64),
    detector: &Detector,
    random: &mut Random,
    mut hit: impl FnMut(Pixel, u32, f64),
) -> Vec<(Particle, f64)> {
    let momentum = particle.momentum.iter().map(|part| part * part).sum::<f64>().sqrt();
    let direction = particle.momentum.map(|part| part / momentum);
    let mut track =
        Track { position: particle.vertex, direction, momentum, charge: particle.charge.into(), flight_ns };
    track.cross(&TARGET, 1.0, random);

    let (mut leg, mut knocked_out) = (0, Vec::new());
    while track.momentum > STOPPED_MEV
        && let Some(surface) = track.advance(simd, &SURFACES)
        && let [x, y, z] = track.position
        && z.abs() < HALF_LENGTH_MM
    {
        let outward = |[nx, ny]: [f64; 2]| track.direction[0] * nx + track.direction[1] * ny;
        match surface {
            Surface::Ladder { layer, ladder } if z.abs() < detector.layers[layer].half_length => {
                let layer = &detector.layers[layer];
                let cos_incidence = outward(layer.normals[ladder]);
                if let Some(pixel) = layer.pixel(ladder, track.position) {
                    leg += u32::from((cos_incidence > 0.0) != (leg % 2 == 0));
                    hit(pixel, leg, track.flight_ns);
                }
                knocked_out.extend(track.cross(&LADDER, cos_incidence, random));
            }
            Surface::Ladder { layer: BEAM_PIPE_LAYER, ladder } if z.abs() > BEAM_PIPE_Z_MM => {
                track.cross(&BEAM_PIPE, outward(detector.layers[BEAM_PIPE_LAYER].normals[ladder]), random);
            }
            Surface::Fibres if z.abs() < FIBRE_HALF_LENGTH_MM => {
                knocked_out.extend(track.cross(&FIBRES, outward([x, y]) / FIBRE_RADIUS_MM, random));
            }
            _ => {}
        }
    }
    knocked_out
}

impl Track {
    /// Moves to the next surface, if the track ever meets one.
    #[inline(always)]
    fn advance(&mut self, simd: impl Simd, surfaces: &Surfaces) -> Option<Surface> {
        let ([x, y, z], [dx, dy, dz]) = (self.position, self.direction);
        let bend = self.charge * self.momentum / MEV_PER_MM;
        let spoke = [bend * dy, -bend * dx];
        let (centre, radius2) = ([x - spoke[0], y - spoke[1]], spoke[0] * spoke[0] + spoke[1] * spoke[1]);
        let Crossing { point: [to_x, to_y], surface, .. } =
            surfaces.next(simd, &Arc { start: [x, y], direction: [dx, dy], centre, radius2 })?;

        let to = [to_x - centre[0], to_y - centre[1]];
        let (sin, cos) = (spoke[0] * to[1] - spoke[1] * to[0], spoke[0] * to[0] + spoke[1] * to[1]);
        let angle = libm::atan2(self.charge * sin, cos);
        let angle = if angle < 0.0 { angle + TAU } else { angle };
        self.position = [to_x, to_y, z + angle * bend.abs() * dz];
        self.flight_ns += angle * bend.abs() / LIGHT_MM_PER_NS;
        self.direction = [-to[1] / bend, to[0] / bend, dz];
        Some(surface)
    }

    /// Scatters by Highland's formula, loses energy, and now and then knocks an electron out.
    #[inline(always)]
    fn cross(
        &mut self,
        material: &Material,
        cos_incidence: f64,
        random: &mut Random,
    ) -> Option<(Particle, f64)> {
        let path = cos_incidence.abs().recip().min(MAX_PATH);
        let thickness = material.radiation_lengths * path;
        let width = 13.6 / self.momentum * thickness.sqrt() * (1.0 + 0.038 * thickness.ln());
        let angle = width * (2.0 * random.sample::<f64, _>(Exp1)).sqrt();
        self.direction = deflect(self.direction, angle, TAU * random.random::<f64>());
        self.momentum -= material.loss_mev * path;

        let kinetic = KNOCK_ON_SHARE * material.loss_mev * path / random.random::<f64>();
        (STOPPED_MEV..self.momentum / 2.0).contains(&kinetic).then(|| {
            let momentum = (kinetic * (kinetic + 2.0 * ELECTRON_MEV)).sqrt();
            let direction =
                deflect(self.direction, (kinetic / momentum).acos(), TAU * random.random::<f64>());
            self.momentum -= kinetic;
            let momentum = direction.map(|part| part * momentum);
            (
                Particle { charge: -1, signal: false, findable: false, vertex: self.position, momentum },
                self.flight_ns,
            )
        })
    }
}
