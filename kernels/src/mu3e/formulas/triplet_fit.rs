//! The multiple-scattering triplet fit over four layers (Berger et al., NIM A 844 (2017) 135).
//!
//! Hits are taken as exact. A track is three helical arcs of one 3D curvature, with kinks in azimuth
//! and dip at layers 1 and 2. Near the circles through the two triplets the kinks are linear in that
//! curvature, so the least chi2 has a closed form. Angles appear only as ratios of lengths.

use super::geometry::{Point, arc_over_chord};
use crate::compute::lane::Lane;
use crate::mu3e::settings::DetectorSettings;

pub struct Fit<L> {
    pub momentum: L,
    /// The variance of the momentum over its square.
    pub relative_variance: L,
    pub chi2: L,
    /// Has the sign of the curvature.
    pub turn: L,
    /// The dip between the first two hits.
    pub cos_dip: L,
    pub sin_dip: L,
}

/// The helix between two hits for one transverse radius, and how it changes with the 3D curvature.
struct Arc<L> {
    curvature: L,
    half_bend: L,
    cos_dip: L,
    sin_dip: L,
    half_bend_rate: L,
    dip_rate: L,
}

/// chi2 / p^2 = `square` x^2 + 2 `linear` x + `constant`, with x the change from the middle arc's curvature.
struct Parabola<L> {
    square: L,
    linear: L,
    constant: L,
}

#[inline(always)]
fn arc<L: Lane>(chord: L, rise: L, inverse_diameter: L) -> Arc<L> {
    let path = chord * arc_over_chord((chord * inverse_diameter).squared());
    let half_bend = path * inverse_diameter;
    let length2 = path.fma(path, rise.squared());
    let length = length2.sqrt();
    // (1 - h cot h) / h, for the half bend h.
    let bulge = half_bend * half_bend.squared().fma(1.0 / 42.0, 1.0 / 3.0);
    let stiff2 = path.squared().fma(-(bulge * half_bend), length2);
    // One division gives both 1 / length and 1 / stiff2.
    let inverse = (length * stiff2).inverse();
    let inverse_length = inverse * stiff2;
    let (cos_dip, sin_dip) = (path * inverse_length, rise * inverse_length);
    let half_bend_rate = length2.squared() * inverse * 0.5;
    Arc {
        curvature: (half_bend + half_bend) * inverse_length,
        half_bend,
        cos_dip,
        sin_dip,
        half_bend_rate,
        dip_rate: -(sin_dip * cos_dip) * (bulge * half_bend_rate),
    }
}

/// The kinks between the middle arc and a neighbour. `azimuth_kink` is what is left when each has its
/// own curvature. Their signs do not matter, so it serves on either side.
#[inline(always)]
fn kinks<L: Lane>(middle: &Arc<L>, side: &Arc<L>, azimuth_kink: L, scattering_mev: f32) -> Parabola<L> {
    let shift = middle.curvature - side.curvature;
    let cos_dip = (middle.cos_dip + side.cos_dip) * 0.5;
    let azimuth = side.half_bend_rate.fma(shift, -azimuth_kink) * cos_dip;
    let azimuth_rate = (middle.half_bend_rate + side.half_bend_rate) * cos_dip;
    let sin_dip_kink = side.sin_dip.fma(middle.cos_dip, -(side.cos_dip * middle.sin_dip));
    let dip = side.dip_rate.fma(shift, sin_dip_kink);
    let dip_rate = side.dip_rate - middle.dip_rate;
    let weight = cos_dip * scattering_mev.squared().inverse();
    Parabola {
        square: azimuth_rate.fma(azimuth_rate, dip_rate.squared()) * weight,
        linear: azimuth_rate.fma(azimuth, dip_rate * dip) * weight,
        constant: azimuth.fma(azimuth, dip.squared()) * weight,
    }
}

#[inline(always)]
pub fn fit_triplets<L: Lane>([a, b, c, d]: [Point<L>; 4], detector: &DetectorSettings) -> Fit<L> {
    let (first, second, third) = (b - a, c - b, d - c);
    let chords = [first.xy.norm2().sqrt(), second.xy.norm2().sqrt(), third.xy.norm2().sqrt()];

    // One over a triangle's circumdiameter is twice its area over the product of its sides.
    let turn = first.xy.cross(second.xy);
    let inner_sides = chords[0] * (c.xy - a.xy).norm2().sqrt();
    let outer_sides = chords[2] * (d.xy - b.xy).norm2().sqrt();
    let inverse = (inner_sides * outer_sides * chords[1]).inverse();
    let inner_circle = turn.abs() * outer_sides * inverse;
    let outer_circle = second.xy.cross(third.xy).times_sign_of(turn) * inner_sides * inverse;

    let inner = arc(chords[0], first.z, inner_circle);
    let middle = arc(chords[1], second.z, inner_circle);
    let outer = arc(chords[2], third.z, outer_circle);
    // The middle arc lies on the inner circle, so it meets the outer one at an angle.
    let sin_half_bend = chords[1] * outer_circle;
    let outer_kink = sin_half_bend.fma(arc_over_chord(sin_half_bend.squared()), -middle.half_bend);

    let at_1 = kinks(&middle, &inner, turn.constant(0.0), detector.scattering_mev[1]);
    let at_2 = kinks(&middle, &outer, outer_kink, detector.scattering_mev[2]);
    let sum = Parabola {
        square: at_1.square + at_2.square,
        linear: at_1.linear + at_2.linear,
        constant: at_1.constant + at_2.constant,
    };
    solve(&sum, [&inner, &middle], turn, detector)
}

/// Three hits in any layers, with one kink.
#[inline(always)]
pub fn fit_triplet<L: Lane>([a, b, c]: [Point<L>; 3], detector: &DetectorSettings) -> Fit<L> {
    let (first, second) = (b - a, c - b);
    let chords = [first.xy.norm2().sqrt(), second.xy.norm2().sqrt()];
    let turn = first.xy.cross(second.xy);
    let circle = turn.abs() / (chords[0] * chords[1] * (c.xy - a.xy).norm2().sqrt());
    let (inner, middle) = (arc(chords[0], first.z, circle), arc(chords[1], second.z, circle));
    // The middle hit is in layer 1 or 2, of which 2 scatters more.
    let parabola = kinks(&middle, &inner, turn.constant(0.0), detector.scattering_mev[2]);
    solve(&parabola, [&inner, &middle], turn, detector)
}

#[inline(always)]
fn solve<L: Lane>(
    chi2: &Parabola<L>,
    [inner, middle]: [&Arc<L>; 2],
    turn: L,
    detector: &DetectorSettings,
) -> Fit<L> {
    let (inverse_square, linear) = (chi2.square.inverse(), chi2.linear);
    let step = -(linear * inverse_square);
    let curvature = middle.curvature + step;
    let momentum = turn.constant(detector.mev_per_mm()) / curvature;

    let dip_change = inner.dip_rate * (curvature - inner.curvature);
    Fit {
        momentum,
        relative_variance: inverse_square * detector.mev_per_mm().squared().inverse(),
        chi2: (linear.fma(step, chi2.constant) * momentum.squared()).abs(),
        turn,
        cos_dip: inner.sin_dip.fma(-dip_change, inner.cos_dip),
        sin_dip: inner.cos_dip.fma(dip_change, inner.sin_dip),
    }
}
