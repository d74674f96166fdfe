//! The multiple-scattering triplet fit over four layers (Berger et al., NIM A 844 (2017) 135).
//!
//! A track is three helical arcs of one 3D curvature, with kinks in azimuth and dip at layers 1 and 2. Near the
//! circles through the two triplets the kinks are linear in that curvature, so the least chi2 has a closed form.
//! Angles appear only as ratios of lengths.
//!
//! Misalignment adds to each kink's variance, most of all through the short first arc. The fit then moves the first
//! two hits by their share of that kink, so that the track takes its direction from the longer arc.

use super::geometry::{Point, arc_over_chord};
use super::muon::ENDPOINT_MEV;
use crate::compute::lane::Lane;
use crate::mu3e::settings::DetectorSettings;

pub struct Fit<L> {
    pub momentum: L,
    /// The variance of the momentum over its square.
    pub relative_variance: L,
    pub chi2: L,
    /// Has the sign of the curvature.
    pub turn: L,
    /// The first two hits, where the fit puts them, and the dip between them.
    pub hits: [Point<L>; 2],
    pub cos_dip: L,
    pub sin_dip: L,
}

/// The helix between two hits for one transverse radius, and how it changes with the 3D curvature.
struct Arc<L> {
    curvature: L,
    inverse_length: L,
    half_bend: L,
    cos_dip: L,
    sin_dip: L,
    half_bend_rate: L,
    dip_rate: L,
}

/// Two arcs meet with these angles between them. Each changes at its rate with the middle arc's curvature.
#[derive(Clone, Copy)]
struct Kink<L> {
    azimuth: L,
    azimuth_rate: L,
    dip: L,
    dip_rate: L,
    /// One over p^2 times the variance of either.
    weight: L,
    /// The share of them that is due to the errors of the side arc's direction.
    share_of_side: L,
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
        inverse_length,
        half_bend,
        cos_dip,
        sin_dip,
        half_bend_rate,
        dip_rate: -(sin_dip * cos_dip) * (bulge * half_bend_rate),
    }
}

impl<L: Lane> Kink<L> {
    /// Between the middle arc and a neighbour. `azimuth` is what is left when each has its own curvature. The signs do
    /// not matter, so it serves on either side.
    #[inline(always)]
    fn between(middle: &Arc<L>, side: &Arc<L>, azimuth: L, scattering_mev: f32) -> Self {
        let shift = middle.curvature - side.curvature;
        let cos_dip = (middle.cos_dip + side.cos_dip) * 0.5;
        let sin_dip_kink = side.sin_dip.fma(middle.cos_dip, -(side.cos_dip * middle.sin_dip));
        Self {
            azimuth: side.half_bend_rate.fma(shift, -azimuth) * cos_dip,
            azimuth_rate: (middle.half_bend_rate + side.half_bend_rate) * cos_dip,
            dip: side.dip_rate.fma(shift, sin_dip_kink),
            dip_rate: side.dip_rate - middle.dip_rate,
            weight: cos_dip * scattering_mev.squared().inverse(),
            share_of_side: cos_dip.constant(0.0),
        }
    }

    /// `blur` is p^2 times the variance of a hit's place.
    #[inline(always)]
    fn allow_for(&mut self, blur: L, middle: &Arc<L>, side: &Arc<L>) {
        let (own, other) = (side.inverse_length, middle.inverse_length);
        let (of_side, of_middle) = (own.fma(2.0, other) * own * blur, other.fma(2.0, own) * other * blur);
        self.weight = self.weight / (of_side + of_middle).fma(self.weight, 1.0);
        self.share_of_side = of_side * self.weight;
    }

    #[inline(always)]
    fn chi2(&self) -> Parabola<L> {
        let Self { azimuth, azimuth_rate, dip, dip_rate, weight, .. } = *self;
        Parabola {
            square: azimuth_rate.fma(azimuth_rate, dip_rate.squared()) * weight,
            linear: azimuth_rate.fma(azimuth, dip_rate * dip) * weight,
            constant: azimuth.fma(azimuth, dip.squared()) * weight,
        }
    }
}

/// For [`Kink::allow_for`], from a first guess of the curvature.
#[inline(always)]
fn blur<L: Lane>(curvature: L, detector: &DetectorSettings) -> L {
    let momentum = (curvature.constant(detector.mev_per_mm()) / curvature.abs()).at_most(ENDPOINT_MEV);
    (momentum * detector.misalignment_mm).squared()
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

    let mut first_kink = Kink::between(&middle, &inner, turn.constant(0.0), detector.scattering_mev[1]);
    let mut second_kink = Kink::between(&middle, &outer, outer_kink, detector.scattering_mev[2]);
    if L::heeds(detector.misalignment_mm) {
        let blur = blur(outer.curvature, detector);
        first_kink.allow_for(blur, &middle, &inner);
        second_kink.allow_for(blur, &middle, &outer);
    }
    let (at_1, at_2) = (first_kink.chi2(), second_kink.chi2());
    let sum = Parabola {
        square: at_1.square + at_2.square,
        linear: at_1.linear + at_2.linear,
        constant: at_1.constant + at_2.constant,
    };
    solve((&sum, &first_kink), [&inner, &middle], ([a, b], turn), detector)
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
    let mut kink = Kink::between(&middle, &inner, turn.constant(0.0), detector.scattering_mev[2]);
    if L::heeds(detector.misalignment_mm) {
        kink.allow_for(blur(middle.curvature, detector), &middle, &inner);
    }
    solve((&kink.chi2(), &kink), [&inner, &middle], ([a, b], turn), detector)
}

#[inline(always)]
fn solve<L: Lane>(
    (chi2, first_kink): (&Parabola<L>, &Kink<L>),
    [inner, middle]: [&Arc<L>; 2],
    (mut hits, turn): ([Point<L>; 2], L),
    detector: &DetectorSettings,
) -> Fit<L> {
    let (inverse_square, linear) = (chi2.square.inverse(), chi2.linear);
    let step = -(linear * inverse_square);
    let curvature = middle.curvature + step;
    let momentum = turn.constant(detector.mev_per_mm()) / curvature;

    let mut dip_change = inner.dip_rate * (curvature - inner.curvature);
    if L::heeds(detector.misalignment_mm) {
        let ([a, b], Kink { azimuth, azimuth_rate, dip, dip_rate, share_of_side, .. }) = (hits, *first_kink);
        let (azimuth, dip) =
            (azimuth_rate.fma(step, azimuth) * share_of_side, dip_rate.fma(step, dip) * share_of_side);
        let half = step.constant(0.5) / (inner.cos_dip * inner.inverse_length);
        let sideways = (b.xy - a.xy).left() * (azimuth * half * inner.inverse_length).times_sign_of(turn);
        let shift = Point { xy: sideways, z: dip * half };
        (hits, dip_change) = ([a + shift, b - shift], dip_change - dip);
    }
    Fit {
        momentum,
        relative_variance: inverse_square * detector.mev_per_mm().squared().inverse(),
        chi2: (linear.fma(step, chi2.constant) * momentum.squared()).abs(),
        turn,
        hits,
        cos_dip: inner.sin_dip.fma(-dip_change, inner.cos_dip),
        sin_dip: inner.cos_dip.fma(dip_change, inner.sin_dip),
    }
}
