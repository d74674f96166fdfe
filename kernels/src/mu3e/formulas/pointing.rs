//! The default method: at every step, a combination must still be able to come from the target.
//!
//! Most hits are left by loopers, which circle through the layers dozens of times while they drift
//! along z. Asking early for a track from the target, and then for three at one z, removes their passes
//! before they multiply.

use super::combine::{TrackPair, VertexInput};
use super::geometry::{Point, Xy};
use super::helix::{Helix, fit_helix};
use super::method::Formulas;
use super::muon::{ENDPOINT_MEV, MUON_MASS_MEV};
use super::score::VertexTerms;
use super::seed::{Prediction, Seed, Window};
use super::vertex_fit::{Vertex, fit_vertex};
use crate::compute::lane::Lane;
use crate::mu3e::cut::{Cut, Cuts};
use crate::mu3e::settings::Settings;

pub struct Pointing;

/// Hits in layers 0 and 1, and the line through them.
struct Chord<L> {
    a: Point<L>,
    b: Point<L>,
    /// Of length 1.
    heading: Xy<L>,
    tan_dip: L,
    /// The line passes this far to the left of the axis.
    offset: L,
    /// `a.xy . b.xy`
    product: L,
}

impl<L: Lane> Chord<L> {
    #[inline(always)]
    fn between(a: Point<L>, b: Point<L>) -> Self {
        let step = b - a;
        let inverse = step.xy.norm2().sqrt().inverse();
        let heading = step.xy * inverse;
        Self {
            a,
            b,
            heading,
            tan_dip: step.z * inverse,
            offset: heading.cross(a.xy),
            product: a.xy.dot(b.xy),
        }
    }

    /// How far from the axis a track along this chord may pass and still touch the target,
    /// which narrows with |z|.
    #[inline(always)]
    fn greatest_perigee(&self, settings: &Settings) -> L {
        let detector = &settings.detector;
        let widest = detector.target_radius_mm + settings.seed.target_margin_mm;
        // A track that grazes the target's rim still has this far to go to layer 0.
        let shortest_lead =
            (detector.layer_radius_mm[0].squared() - detector.target_radius_mm.squared()).sqrt();
        let lead = self.heading.dot(self.a.xy).at_least(shortest_lead);
        let z =
            self.tan_dip.abs().fma(-settings.seed.path_margin_mm, self.tan_dip.fma(-lead, self.a.z).abs());
        // A steep track meets the cone well before or after its perigee, where the cone is wider.
        let widening = (self.tan_dip * detector.target_slope()).squared() + 1.0;
        (z.fma(-detector.target_slope(), widest) * widening).at_most(widest)
    }

    /// Half the curvatures, least and greatest, of the circles that touch the target and reach layer 3.
    /// The circle that is tangent to radius r has (+-r - offset) / (product - r^2).
    #[inline(always)]
    fn half_curvatures(&self, settings: &Settings) -> [L; 2] {
        let perigee = self.greatest_perigee(settings);
        let apex = settings.detector.layer_radius_mm[3] - settings.seed.reach_margin_mm;
        let inner = perigee.fma(-perigee, self.product).at_least(1.0);
        let outer = -self.product + apex.squared();
        let inverse = (inner * outer).inverse();
        let (per_inner, per_outer) = (inverse * outer, inverse * inner);
        [
            ((-perigee - self.offset) * per_inner).at_least((self.offset - apex) * per_outer),
            ((perigee - self.offset) * per_inner).at_most((self.offset + apex) * per_outer),
        ]
    }

    /// Where the circle of this half curvature meets layer 2 on its way out.
    #[inline(always)]
    fn cross_layer_2(&self, half_curvature: L, settings: &Settings) -> Xy<L> {
        let layer_radius2 = settings.detector.layer_radius_mm[2].squared();
        // Both crossings lie on the line `normal . xy = distance`.
        let normal = (self.a.xy + self.b.xy).fma(half_curvature, self.heading.left());
        let distance = half_curvature.fma(self.product + layer_radius2, self.offset);
        let normal2 = normal.norm2();
        let half_chord = normal2.fma(layer_radius2, -distance.squared()).at_least(0.0).sqrt();
        normal.left().fma(-half_chord, normal * distance) * normal2.inverse()
    }

    /// The path from layer 1 to a point on layer 2, to second order in the bend, and the sideways drift squared.
    #[inline(always)]
    fn path_to(&self, point: Xy<L>, gap: f32) -> (L, L) {
        let step = point - self.b.xy;
        let drift2 = self.heading.cross(step).squared();
        (drift2.fma(2.0 / (3.0 * gap), self.heading.dot(step)), drift2)
    }
}

impl Formulas for Pointing {
    const COMPARES_TRACKS: bool = true;

    #[inline(always)]
    fn pair<L: Lane>(a: Point<L>, b: Point<L>, settings: &Settings, cuts: &mut impl Cuts<L>) {
        let step = b - a;
        let chord2 = step.xy.norm2();
        cuts.below(Cut::Chord, chord2, settings.seed.max_chord_mm.squared());
        let axis_z = a.z.fma(chord2, -(step.z * a.xy.dot(step.xy)));
        cuts.below(Cut::AxisZ, axis_z.abs(), chord2 * settings.seed.max_axis_z_mm);
    }

    #[inline(always)]
    fn window<L: Lane>(a: Point<L>, b: Point<L>, settings: &Settings, cuts: &mut impl Cuts<L>) -> Window<L> {
        let [_, layer_1, layer_2, _] = settings.detector.layer_radius_mm;
        let gap = layer_2 - layer_1;
        let chord = Chord::between(a, b);
        cuts.below(Cut::Dip, chord.tan_dip.abs(), settings.seed.max_tan_dip);
        let [least, greatest] = chord.half_curvatures(settings);
        cuts.below(Cut::CurvatureRange, least, greatest);

        // Layer 1 scatters too. The margin also keeps the arc wide enough to lay a plane through.
        let margin = settings.detector.scattering_mev[1] / (ENDPOINT_MEV * gap);
        let right = chord.cross_layer_2(least - margin, settings);
        let left = chord.cross_layer_2(greatest + margin, settings);
        let inverse_span = (left - right).norm2().sqrt().inverse();
        let facing = (right - left).left() * inverse_span;
        let beyond = facing.dot(right);

        // The plane gives the right z at both ends of the arc and in its middle.
        let (right_path, right_drift2) = chord.path_to(right, gap);
        let (left_path, left_drift2) = chord.path_to(left, gap);
        let (middle_path, _) = chord.path_to(facing * layer_2, gap);
        let sideways = (left_path - right_path) * inverse_span;
        let forwards = (left_path + right_path).fma(-0.5, middle_path) / (-beyond + layer_2);
        let softness = (left_drift2 + right_drift2).fma(0.5 / gap.squared(), 1.0);
        let middle = forwards.fma(-layer_2, middle_path).fma(chord.tan_dip, b.z);
        let half_width = chord.tan_dip.fma(chord.tan_dip, 1.0) * softness * settings.seed.window_mm;
        Window {
            facing,
            beyond,
            tilt: facing.left().fma(sideways, facing * forwards) * -chord.tan_dip,
            lowest: middle - half_width,
            highest: middle + half_width,
        }
    }

    #[inline(always)]
    fn seed<L: Lane>(hits: [Point<L>; 3], settings: &Settings, cuts: &mut impl Cuts<L>) -> Prediction<L> {
        let ([a, b, c], detector) = (hits, &settings.detector);
        let seed = Seed::through(hits);
        let secant2 = seed.tan_dip.fma(seed.tan_dip, 1.0);
        let momentum2 = seed.radius2 * secant2 * detector.mev_per_mm().squared();
        cuts.below(Cut::SeedMomentum, momentum2, settings.track.max_momentum_mev.squared());

        // A change in tan(dip) is `secant2` times the angle, and a steep track crosses more material.
        let chord2 = (b.xy - a.xy).norm2();
        let kink = seed.tan_dip.fma(-chord2.sqrt(), b.z - a.z);
        let scale = chord2 * secant2.squared() * secant2.fma(0.5, 0.5);
        let kink2 = kink.squared() * momentum2.at_most(ENDPOINT_MEV.squared());
        cuts.below(Cut::Kink, kink2, scale * settings.seed.max_kink_mev.squared());

        // A track that grazes layer 3 meets it at a place that is much less certain.
        let crossing = seed.cross_layer_3(c, detector);
        let gap = detector.layer_radius_mm[3] - detector.layer_radius_mm[2];
        let lever2 = crossing.chord2.squared() * secant2 * (settings.track.max_miss_mev / gap).squared();
        let inverse_pt2 = seed.inverse_diameter2 * (4.0 / detector.mev_per_mm().squared());
        Prediction::around(crossing.point, lever2 * inverse_pt2.at_least(ENDPOINT_MEV.squared().inverse()))
    }

    #[inline(always)]
    fn track<L: Lane>(hits: [Point<L>; 4], settings: &Settings, cuts: &mut impl Cuts<L>) -> Helix<L> {
        let detector = &settings.detector;
        let (helix, perigee) = fit_helix(hits, settings, cuts);
        let inverse_momentum = helix.momentum.inverse();
        let widest = inverse_momentum.fma(settings.track.max_target_miss_mm_mev, detector.target_radius_mm);
        cuts.below(Cut::TargetMiss, perigee.distance2, widest.squared());
        // Along the track, r + slope |z| is least where the two grow and shrink equally fast.
        let steepness2 = (helix.tan_dip * detector.target_slope()).squared() * perigee.stretch;
        let room = helix.perigee_z.abs().fma(-detector.target_slope(), widest);
        cuts.below(Cut::TargetMiss, perigee.distance2 * (-steepness2 + 1.0).at_least(0.0), room * room.abs());

        let half_path = (widest.fma(widest, -perigee.distance2) * perigee.stretch).sqrt();
        let padding = helix.secant2() * inverse_momentum * settings.vertex.z_padding_mm_mev;
        Helix { z_spread: helix.tan_dip.abs().fma(half_path, padding), ..helix }
    }

    #[inline(always)]
    fn track_pair<L: Lane>(
        positron: &Helix<L>,
        electron: &Helix<L>,
        settings: &Settings,
        cuts: &mut impl Cuts<L>,
    ) {
        let (detector, limits) = (&settings.detector, &settings.vertex);
        let spent = (positron.penalty + electron.penalty) * settings.score.track_budget.inverse();
        cuts.below(Cut::Penalty, spent, 1.0);
        let z_gap = (positron.perigee_z - electron.perigee_z).abs();
        cuts.below(Cut::ZOverlap, z_gap, positron.z_spread + electron.z_spread);
        let centres2 = (positron.centre - electron.centre).norm2();
        cuts.above(Cut::CentreDistance, centres2, limits.min_centre_distance_mm.squared());
        let pz = positron.pz(detector) + electron.pz(detector);
        let recoil = centres2.fma(detector.mev_per_mm().squared(), pz.squared()).sqrt();
        let error = recoil + positron.momentum + (electron.momentum - MUON_MASS_MEV);
        let error = error * limits.max_recoil_error_mev.inverse();
        cuts.below(Cut::Recoil, error.fma(error, spent), 1.0);
    }

    #[inline(always)]
    fn triple<L: Lane>(
        one: &TrackPair<L>,
        other: &TrackPair<L>,
        settings: &Settings,
        cuts: &mut impl Cuts<L>,
    ) {
        let limits = &settings.vertex;
        cuts.below(
            Cut::PositronZOverlap,
            (one.perigee_z - other.perigee_z).abs(),
            one.z_spread + other.z_spread,
        );
        // The sums must lie in an ellipsoid, which shrinks as the tracks' penalties use up their budget.
        let energy = (one.energy + other.energy) * limits.max_energy_error_mev.inverse();
        let pz = (one.pz + other.pz) * limits.max_pz_mev.inverse();
        let balance = (one.balance + other.balance) * limits.max_balance_radius_mm.inverse();
        let spent = (one.penalty + other.penalty) * settings.score.track_budget.inverse();
        cuts.below(Cut::Sums, balance.dot_plus(balance, energy.fma(energy, pz.fma(pz, spent))), 1.0);
    }

    #[inline(always)]
    fn vertex<L: Lane>(
        input: &VertexInput<L>,
        settings: &Settings,
        cuts: &mut impl Cuts<L>,
    ) -> (Vertex<L>, L) {
        cuts.below(Cut::SharedHits, input.shared_hits, 2.0);
        let vertex = fit_vertex(&input.helices, &settings.detector);
        vertex.cut(&input.helices, settings, cuts);
        let terms = VertexTerms::of(input, &vertex, &settings.detector);
        (vertex, terms.score(&input.helices, &settings.score))
    }

    fn threshold(settings: &Settings) -> f32 {
        settings.score.threshold
    }
}
