//! The published method: F. V. Henkys, "Online Event Selection using GPUs for the Mu3e Experiment"
//! (Mainz, 2022), chapters 3 and 4. Four cuts make the seeds, and the vertex is where circles cross.

use super::combine::{TrackPair, VertexInput};
use super::geometry::{Point, Xy};
use super::helix::{Helix, fit_helix};
use super::method::Formulas;
use super::seed::{Prediction, Seed, Window};
use super::vertex_fit::Vertex;
use crate::compute::lane::Lane;
use crate::mu3e::cut::{Cut, Cuts};
use crate::mu3e::settings::{DetectorSettings, Settings};

pub struct Thesis;

/// One of the two places where two tracks' circles cross.
#[derive(Clone, Copy)]
struct CircleCrossing<L: Lane> {
    xy: Xy<L>,
    weight: L,
    /// It exists, and lies near the axis.
    usable: L::Mask,
}

#[inline(always)]
fn circle_crossing<L: Lane>(
    one: &Helix<L>,
    other: &Helix<L>,
    side: f32,
    settings: &Settings,
) -> CircleCrossing<L> {
    let (middle, between, across2) = one.crossings(other);
    // NaN if the circles miss each other, which then fails the comparison below.
    let xy = between.left().fma(across2.sqrt() * side, middle);
    let variance =
        one.approach(xy, &settings.detector).variance + other.approach(xy, &settings.detector).variance;
    let usable = xy.norm2().less(across2.constant(settings.thesis.max_crossing_radius_mm.squared()));
    CircleCrossing { xy, weight: variance.inverse(), usable }
}

/// The vertex at a transverse position: z is the weighted mean of the tracks'.
#[inline(always)]
fn vertex_at<L: Lane>(xy: Xy<L>, tracks: &[Helix<L>; 3], detector: &DetectorSettings) -> Vertex<L> {
    let [one, other, electron] = tracks;
    let approaches =
        [one.approach(xy, detector), other.approach(xy, detector), electron.approach(xy, detector)];
    let zero = xy.x.constant(0.0);
    let (mut weight, mut weighted_z, mut chi2) = (zero, zero, zero);
    for approach in &approaches {
        weight = weight + approach.variance.inverse();
        weighted_z = weighted_z + approach.point.z / approach.variance;
    }
    let point = Point { xy, z: weighted_z / weight };
    for approach in &approaches {
        chi2 = chi2 + (approach.point - point).norm2() / approach.variance;
    }
    Vertex { point, chi2, variance: weight.inverse() * 3.0 }
}

impl Formulas for Thesis {
    const COMPARES_TRACKS: bool = false;

    #[inline(always)]
    fn pair<L: Lane>(a: Point<L>, b: Point<L>, settings: &Settings, cuts: &mut impl Cuts<L>) {
        let [layer_0, layer_1, ..] = settings.detector.layer_radius_mm;
        cuts.above(Cut::InnerAzimuth, a.xy.dot(b.xy), settings.thesis.min_cos_phi_01 * layer_0 * layer_1);
    }

    #[inline(always)]
    fn window<L: Lane>(a: Point<L>, b: Point<L>, settings: &Settings, _: &mut impl Cuts<L>) -> Window<L> {
        let [layer_0, layer_1, layer_2, _] = settings.detector.layer_radius_mm;
        let zero = b.z.constant(0.0);
        let middle = (b.z - a.z).fma((layer_2 - layer_1) / (layer_1 - layer_0), b.z);
        Window {
            facing: b.xy,
            beyond: zero.constant(settings.thesis.min_cos_phi_12 * layer_1 * layer_2),
            tilt: Xy { x: zero, y: zero },
            lowest: middle - settings.thesis.max_z_residual_mm,
            highest: middle + settings.thesis.max_z_residual_mm,
        }
    }

    #[inline(always)]
    fn seed<L: Lane>(hits: [Point<L>; 3], settings: &Settings, cuts: &mut impl Cuts<L>) -> Prediction<L> {
        let seed = Seed::through(hits);
        cuts.above(Cut::LeastRadius, seed.radius2, settings.thesis.min_radius_mm.squared());
        cuts.below(Cut::GreatestRadius, seed.radius2, settings.thesis.max_radius_mm.squared());
        // The nearest hit is taken however far away it is, provided that the seed gets to layer 3.
        let crossing = seed.cross_layer_3(hits[2], &settings.detector);
        let max_distance2 = seed.turn.constant(f32::MAX).times_sign_of(crossing.reach);
        Prediction::around(crossing.point, max_distance2)
    }

    #[inline(always)]
    fn track<L: Lane>(hits: [Point<L>; 4], settings: &Settings, cuts: &mut impl Cuts<L>) -> Helix<L> {
        fit_helix(hits, settings, cuts).0
    }

    #[inline(always)]
    fn track_pair<L: Lane>(_: &Helix<L>, _: &Helix<L>, _: &Settings, _: &mut impl Cuts<L>) {}

    #[inline(always)]
    fn triple<L: Lane>(
        one: &TrackPair<L>,
        other: &TrackPair<L>,
        settings: &Settings,
        cuts: &mut impl Cuts<L>,
    ) {
        cuts.below(Cut::Energy, (one.energy + other.energy).abs(), settings.vertex.max_energy_error_mev);
    }

    #[inline(always)]
    fn vertex<L: Lane>(
        input: &VertexInput<L>,
        settings: &Settings,
        cuts: &mut impl Cuts<L>,
    ) -> (Vertex<L>, L) {
        let tracks = &input.helices;
        let mut crossings = [[None; 2]; 3];
        for (first, both) in crossings.iter_mut().enumerate() {
            for (crossing, side) in both.iter_mut().zip([1.0, -1.0]) {
                *crossing = Some(circle_crossing(&tracks[first], &tracks[(first + 1) % 3], side, settings));
            }
        }

        // Of the eight ways to take one crossing from each two tracks, the least chi2 wins.
        let none = tracks[0].chi2.constant(f32::MAX);
        let mut best = Vertex { point: Point::new(none, none, none), chi2: none, variance: none };
        for u in crossings[0].iter().flatten() {
            for v in crossings[1].iter().flatten() {
                for w in crossings[2].iter().flatten() {
                    let sum = u.xy * u.weight + v.xy * v.weight + w.xy * w.weight;
                    let vertex = vertex_at(
                        sum * (u.weight + v.weight + w.weight).inverse(),
                        tracks,
                        &settings.detector,
                    );
                    let better = u.usable & v.usable & w.usable & vertex.chi2.less(best.chi2);
                    best = Vertex {
                        point: Point::new(
                            L::select(better, vertex.point.xy.x, best.point.xy.x),
                            L::select(better, vertex.point.xy.y, best.point.xy.y),
                            L::select(better, vertex.point.z, best.point.z),
                        ),
                        chi2: L::select(better, vertex.chi2, best.chi2),
                        variance: L::select(better, vertex.variance, best.variance),
                    };
                }
            }
        }
        cuts.below(Cut::Crossing, best.chi2, none);
        best.cut(tracks, settings, cuts);
        (best, best.chi2)
    }

    fn threshold(_: &Settings) -> f32 {
        f32::MAX
    }
}
