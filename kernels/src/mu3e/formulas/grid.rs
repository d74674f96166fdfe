//! The cuts that raw hits make on every combination, in 16-bit integers.
//!
//! Each layer has a grid of its own, on which it just fits. A step is 2 to 8 um in layers 0 and 1, and 17 um in
//! layer 3. In layer 2 it is 5 um across the beam, and 75 um along it. The fits take the hits as floats.

use super::geometry::{Point, Xy};
use super::seed::{Prediction, Window};
use super::timing::Span;
use crate::compute::fixed::{Fixed, MAX_FIXED, ONE};
use crate::compute::lane::Lane;
use crate::mu3e::settings::{DetectorSettings, Settings};

/// What a direction and a tilt of 1 are on the grid.
const FACING_ONE: f32 = ONE / 2.0;
const TILT_ONE: f32 = ONE / 16.0;

/// Steps in a millimetre, across the beam and along it.
#[inline(always)]
fn steps(layer: usize, detector: &DetectorSettings) -> [f32; 2] {
    let (radii, lengths) = (detector.layer_radius_mm, detector.layer_half_length_mm);
    let across = MAX_FIXED / (radii[layer.max(1)] + detector.hit_tolerance_mm);
    match layer {
        0 | 1 => [across, MAX_FIXED / (radii[1] + (lengths[0] + lengths[1]) / 2.0)],
        2 => [across, across * (TILT_ONE / ONE)],
        _ => [MAX_FIXED / (radii[3] + lengths[3]); 2],
    }
}

/// x, y and z, in steps of the layer's grid.
#[inline(always)]
pub fn on_grid<L: Lane>(hit: Point<L>, layer: usize, detector: &DetectorSettings) -> [L; 3] {
    let [across, along] = steps(layer, detector);
    [hit.xy.x * across, hit.xy.y * across, hit.z * along]
}

/// Whether hits in layers 0 and 1 are close, and whether their line passes the axis near the target.
#[inline(always)]
pub fn pair<F: Fixed>([x, y, z]: [F; 3], b: [F; 3], settings: &Settings) -> [F::Mask; 2] {
    let ([across, along], limits) = (steps(0, &settings.detector), &settings.seed);
    let [dx, dy, dz] = [b[0].minus(x), b[1].minus(y), b[2].minus(z)];
    let (chord2, lead) = (dx.times(dx).plus(dy.times(dy)), x.times(dx).plus(y.times(dy)));
    let axis_z = z.times(chord2).minus(dz.times(lead));
    [
        chord2.below(x.fixed((limits.max_chord_mm * across).squared() / ONE)),
        axis_z.size().below(chord2.times(x.fixed(limits.max_axis_z_mm * along))),
    ]
}

impl<L: Lane> Window<L> {
    /// As [`admits`] takes it: the direction and the distance of its arc, its tilt, and the ends of its band.
    #[inline(always)]
    pub fn on_grid(&self, detector: &DetectorSettings) -> [L; 7] {
        let [across, along] = steps(2, detector);
        let (Xy { x, y }, tilt) = (self.facing * FACING_ONE, self.tilt * TILT_ONE);
        // Hits and direction lose their fractions, which moves a hit inwards by about a step.
        let beyond = self.beyond.fma(across * (FACING_ONE / ONE), -1.0);
        [x, y, beyond, tilt.x, tilt.y, self.lowest * along, self.highest * along]
    }
}

/// Whether a hit in layer 2 lies on a window's arc, and whether in its band.
#[inline(always)]
pub fn admits<F: Fixed>(window: [F; 7], [x, y, z]: [F; 3]) -> [F::Mask; 2] {
    let [facing_x, facing_y, beyond, tilt_x, tilt_y, lowest, highest] = window;
    let height = tilt_x.times(x).plus(tilt_y.times(y)).plus(z);
    [beyond.below(facing_x.times(x).plus(facing_y.times(y))), lowest.below(height) & height.below(highest)]
}

impl<L: Lane> Prediction<L> {
    /// The point, and the [`distance`] that its hit must stay under.
    #[inline(always)]
    pub fn on_grid(&self, detector: &DetectorSettings) -> ([L; 3], L) {
        let point = self.pull * self.max_remoteness.constant(-0.5);
        let radius = (self.max_remoteness + point.norm2()).at_least(0.0).sqrt();
        (on_grid(point, 3, detector), radius * (steps(3, detector)[0] * std::f32::consts::SQRT_2))
    }
}

/// The sum over the three axes. On a layer, that is about 1.4 times the straight way.
#[inline(always)]
pub fn distance<F: Fixed>([x, y, z]: [F; 3], d: [F; 3]) -> F {
    d[0].minus(x).size().saturating_plus(d[1].minus(y).size()).saturating_plus(d[2].minus(z).size())
}

impl<L: Lane> Span<L> {
    /// Its ends in whole ns. A hit's time is whole, so [`is_in_span`] gives just what [`Self::holds`] gives.
    #[inline(always)]
    pub fn on_grid(&self) -> [L; 2] {
        [self.earliest.floor(), -(-self.latest).floor()]
    }
}

#[inline(always)]
pub fn is_in_span<F: Fixed>([after, before]: [F; 2], time: F) -> F::Mask {
    after.below(time) & time.below(before)
}
