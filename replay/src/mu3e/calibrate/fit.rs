//! The kinks of a track, and how they change when its hits move.
//!
//! Four hits leave three residuals: across the beam, the angle by which the circle of the outer three hits departs
//! from that of the inner three; and along it, the change of the slope at layers 1 and 2. Scattering makes them, as
//! in the selection's triplet fit, and here the hits' errors do too.

use std::array;

use nalgebra::{Matrix3, RowSVector, SMatrix, Vector2, Vector3};
use thresher_kernels::mu3e::settings::DetectorSettings;
use thresher_layout::LAYERS;

use super::detector::Point;

/// With three degrees of freedom.
pub(super) const MEDIAN_CHI2: f32 = 2.366;
const MEV_PER_TESLA_MM: f32 = 0.299_792;
/// A muon's decay gives no more, so a stiffer fit has been bent by scattering or by misalignment.
const MAX_MOMENTUM_MEV: f32 = 55.0;

/// Signed: positive if it turns anticlockwise.
pub(super) fn curvature([a, b, c]: [Point; 3]) -> f32 {
    let (inner, outer) = ((b - a).xy(), (c - b).xy());
    2.0 * inner.perp(&outer)
        / (inner.norm_squared() * outer.norm_squared() * (inner + outer).norm_squared()).sqrt()
}

/// The path across the beam over a chord. It is good to 0.1 % up to a quarter of a turn.
pub(super) fn arc(chord: f32, curvature: f32) -> f32 {
    let sin2 = (0.5 * chord * curvature).powi(2);
    chord * (1.0 + sin2 * (1.0 / 6.0 + sin2 * (0.075 + sin2 * (0.0446 + sin2 * 0.045))))
}

/// The variance of a scattering angle at layers 1 and 2.
pub(super) fn scattering(curvature: f32, slope: f32, detector: &DetectorSettings) -> [f32; 2] {
    let secant = (1.0 + slope * slope).sqrt();
    let momentum = (MEV_PER_TESLA_MM * detector.field_tesla / curvature).abs() * secant;
    [1, 2].map(|layer| (detector.scattering_mev[layer] / momentum.min(MAX_MOMENTUM_MEV)).powi(2) * secant)
}

pub(super) struct Kinks {
    pub curvature: f32,
    residuals: Vector3<f32>,
    /// By x, y and z of each hit in turn.
    derivatives: SMatrix<f32, 3, { 3 * LAYERS }>,
    /// The residuals' variances from scattering, and their covariance for hit errors of 1 mm.
    scattered: Vector3<f32>,
    displaced: Matrix3<f32>,
}

/// Residuals that are independent and have a variance of one, and their derivatives by each hit's position.
pub(super) struct Pulls {
    pub pulls: Vector3<f32>,
    pub derivatives: [Matrix3<f32>; LAYERS],
}

impl Kinks {
    pub fn of(hits: [Point; LAYERS], detector: &DetectorSettings) -> Self {
        let steps: [Point; 3] = array::from_fn(|arc| hits[arc + 1] - hits[arc]);
        let chords = steps.map(|step| step.xy().norm());
        let circles = [0, 1].map(|first| curvature([hits[first], hits[first + 1], hits[first + 2]]));
        let cos_half_bends =
            chords.map(|chord| (1.0 - (0.25 * chord * (circles[0] + circles[1])).powi(2)).sqrt());
        // How the angle between two chords grows with the curvature.
        let levers = [0, 1]
            .map(|arc| 0.5 * (chords[arc] / cos_half_bends[arc] + chords[arc + 1] / cos_half_bends[arc + 1]));
        let weights = [0, 1].map(|arc| (levers[arc] / detector.scattering_mev[arc + 1]).powi(2));
        let outer_share = weights[1] / (weights[0] + weights[1]);
        let curvature = circles[0] + outer_share * (circles[1] - circles[0]);
        let paths = chords.map(|chord| arc(chord, curvature));
        // With the arcs' own slopes the derivatives would follow the kinks, and so favour a larger detector.
        let slope = (hits[3].z - hits[0].z) / paths.iter().sum::<f32>();

        let of_step = |arc: usize, by: Vector2<f32>, by_z: f32| {
            let mut row = RowSVector::<f32, { 3 * LAYERS }>::zeros();
            row.as_mut_slice()[3 * arc..][..6].copy_from_slice(&[-by.x, -by.y, -by_z, by.x, by.y, by_z]);
            row
        };
        let along: [Vector2<f32>; 3] = array::from_fn(|arc| steps[arc].xy() / chords[arc]);
        // The track's heading at the start (-1) or the end (+1) of an arc of fixed curvature.
        let heading = |arc: usize, end: f32| {
            let left = Vector2::new(-along[arc].y, along[arc].x);
            of_step(arc, left / chords[arc] + along[arc] * (0.5 * end * curvature / cos_half_bends[arc]), 0.0)
        };
        let of_circles = [0, 1].map(|arc| (heading(arc + 1, -1.0) - heading(arc, 1.0)) / levers[arc]);
        let of_curvature = of_circles[0] * (1.0 - outer_share) + of_circles[1] * outer_share;
        let of_slopes: [_; 3] = array::from_fn(|arc| {
            let bulge = of_curvature * (slope * curvature * chords[arc].powi(3) / 12.0);
            (of_step(arc, along[arc] * (-slope / cos_half_bends[arc]), 1.0) - bulge) / paths[arc]
        });
        let rows = [
            (of_circles[1] - of_circles[0]) * levers[1],
            of_slopes[1] - of_slopes[0],
            of_slopes[2] - of_slopes[1],
        ];

        let slopes: [f32; 3] = array::from_fn(|arc| steps[arc].z / paths[arc]);
        let ([inner, outer], secant2) = (scattering(curvature, slope, detector), 1.0 + slope * slope);
        let across = outer + inner * (levers[1] / levers[0]).powi(2);
        Self {
            curvature,
            residuals: Vector3::new(
                (circles[1] - circles[0]) * levers[1],
                slopes[1] - slopes[0],
                slopes[2] - slopes[1],
            ),
            derivatives: SMatrix::from_fn(|row, column| rows[row][column]),
            scattered: Vector3::new(across, inner * secant2, outer * secant2) * secant2,
            displaced: Matrix3::from_fn(|one, other| rows[one].dot(&rows[other])),
        }
    }

    fn covariance(&self, hit_error_mm: f32) -> Matrix3<f32> {
        Matrix3::from_diagonal(&self.scattered) + self.displaced * hit_error_mm.powi(2)
    }

    /// It has three degrees of freedom, and is infinite for hits that make no track at all.
    pub fn chi2(&self, hit_error_mm: f32) -> f32 {
        let inverse = self.covariance(hit_error_mm).try_inverse();
        let chi2 = inverse.map(|inverse| self.residuals.dot(&(inverse * self.residuals)));
        chi2.filter(|&chi2| chi2 >= 0.0).unwrap_or(f32::INFINITY)
    }

    pub fn pulls(&self, hit_error_mm: f32) -> Option<Pulls> {
        let whiten = self.covariance(hit_error_mm).cholesky()?.unpack().try_inverse()?;
        let derivatives = array::from_fn(|layer| whiten * self.derivatives.fixed_columns::<3>(3 * layer));
        Some(Pulls { pulls: whiten * self.residuals, derivatives })
    }
}

/// A track inside layer 0.
pub(super) struct Helix {
    centre: Vector2<f32>,
    /// Signed.
    radius: f32,
    pub slope: f32,
    /// Where it is closest to the axis.
    perigee_z: f32,
}

impl Helix {
    /// Takes its two innermost hits.
    pub fn through(first: Point, second: Point, curvature: f32) -> Self {
        let (chord, radius) = ((second - first).xy(), curvature.abs().recip());
        let rise = (radius * radius / chord.norm_squared() - 0.25).sqrt().copysign(curvature);
        let centre = first.xy() + chord * 0.5 + Vector2::new(-chord.y, chord.x) * rise;
        let perigee = centre * (1.0 - radius / centre.norm());
        let slope = (second.z - first.z) / arc(chord.norm(), curvature);
        Self {
            centre,
            radius: curvature.recip(),
            slope,
            perigee_z: first.z - slope * arc((first.xy() - perigee).norm(), curvature),
        }
    }

    pub fn fitted(hits: [Point; LAYERS], detector: &DetectorSettings) -> Self {
        Self::through(hits[0], hits[1], Kinks::of(hits, detector).curvature)
    }

    /// How far to the left of the axis it passes.
    pub fn aside(&self) -> f32 {
        self.centre.norm().copysign(self.radius) - self.radius
    }

    pub fn moved_left(&self, mm: f32) -> Self {
        Self { radius: self.radius - mm, ..*self }
    }

    /// By how much the target's radius would have to grow for it to touch the track, were its centre at `target`.
    /// It is negative for a track that passes through, and zero for one that grazes the surface.
    pub fn miss(&self, target: Point, detector: &DetectorSettings) -> f32 {
        let (to_centre, taper) =
            (self.centre - target.xy(), detector.target_radius_mm / detector.target_half_length_mm);
        // Around the perigee, the distance from the target's axis is sqrt(least^2 + spread path^2).
        let (least, spread) =
            ((to_centre.norm() - self.radius.abs()).abs(), to_centre.norm() / self.radius.abs());
        let turned = self.centre.perp(&to_centre) / (self.centre.norm() * to_centre.norm());
        let z = self.perigee_z - target.z + self.slope * turned * self.radius;
        let climb = taper * self.slope.abs();
        let to_tangent = least * climb / (spread * (spread - climb * climb)).max(f32::MIN_POSITIVE).sqrt();
        let path = (-z / self.slope).max(-to_tangent).min(to_tangent);
        (least * least + spread * path * path).sqrt() + taper * (z + self.slope * path).abs()
            - detector.target_radius_mm
    }
}
