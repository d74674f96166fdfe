//! Finds a decay of which one track lacks one hit.
//!
//! Searching for every track of three hits would cost several times the whole search. Instead, two whole tracks
//! predict the third:
//!
//! 1. They must leave the energy and the momentum of one massless particle ([`Recoil`]).
//! 2. They must meet on the target. The third track starts there, along a [`Road`].
//! 3. Any three hits on the road, in three layers, are fitted, and must point back at that vertex.
//!
//! The three tracks then go to the usual vertex fit, with a penalty for the missing hit.

use thresher_layout::LAYERS;

use super::geometry::{Point, Xy};
use super::helix::{Helix, helix_from};
use super::muon::MUON_MASS_MEV;
use super::score::{softened, target_term, vertex_term};
use super::triplet_fit::fit_triplet;
use super::vertex_fit::fit_pair_vertex;
use crate::compute::lane::Lane;
use crate::mu3e::cut::{Cut, Cuts};
use crate::mu3e::settings::{MissingHitSettings, Settings};

const MIN_PAIR_MASS_MEV: f32 = 7.0;
/// The mass that two tracks leave is not quite linear in their momenta, and their directions have errors too.
const MIN_SLOPE_MEV: f32 = 6.0;
const MIN_MASS2_ERROR: f32 = 100.0;
/// Of the stretch of z in which a track may have started. Clean tracks need less of it.
const Z_SPREAD_SHARE: f32 = 0.8;

/// A track's part of the squared mass that two tracks leave. That mass is linear in each part, so it is quick to test.
#[derive(Clone, Copy)]
pub struct Recoil<L> {
    /// The muon mass less the momentum.
    pub energy: L,
    pub pz: L,
    /// The centre, in MeV.
    pub centre: Xy<L>,
    /// Half of `centre` squared less the transverse momentum squared.
    pub power: L,
    /// What the other track's error in momentum may add to the result.
    pub tolerance: L,
    pub perigee_z: L,
    pub z_spread: L,
}

/// Whether a track may predict another. Most tracks in a busy frame are ghosts or loopers, and fit badly or have a high penalty.
#[inline(always)]
pub fn is_clean<L: Lane>(helix: &Helix<L>, settings: &Settings, limits: &MissingHitSettings) -> L::Mask {
    let [positron, electron] = limits.max_track_penalty.map(|limit| helix.chi2.constant(limit));
    let max_penalty = L::select(helix.is_electron(&settings.detector), electron, positron);
    helix.chi2.less(helix.chi2.constant(limits.max_chi2)) & helix.penalty.less(max_penalty)
}

impl<L: Lane> Recoil<L> {
    #[inline(always)]
    pub fn of(helix: &Helix<L>, settings: &Settings, limits: &MissingHitSettings) -> Self {
        let detector = &settings.detector;
        let centre = helix.centre * detector.mev_per_mm();
        let pt = helix.pt(detector);
        // How fast the result grows with the logarithm of the other's momentum, in muon masses.
        let slope = (helix.momentum - MUON_MASS_MEV / 2.0).abs() + MIN_SLOPE_MEV;
        Self {
            energy: -helix.momentum + MUON_MASS_MEV,
            pz: helix.pz(detector),
            centre,
            power: centre.dot_plus(centre, -pt.squared()) * 0.5,
            tolerance: slope * (MUON_MASS_MEV * limits.max_momentum_error),
            perigee_z: helix.perigee_z,
            z_spread: helix.z_spread * Z_SPREAD_SHARE,
        }
    }

    /// The cuts on a track of this `charge` and a positron. For two positrons, it does not matter which is which.
    #[inline(always)]
    pub fn pair(&self, charge: L, positron: &Self, cuts: &mut impl Cuts<L>) {
        let z_gap = (self.perigee_z - positron.perigee_z).abs();
        cuts.below(Cut::ZOverlap, z_gap, self.z_spread + positron.z_spread);
        // The angle at which two circles cross gives the product of the momenta, wherever the vertex is.
        let transverse = self.centre.dot_plus(positron.centre, -(self.power + positron.power));
        let rest =
            self.pz.fma(-positron.pz, self.energy.fma(positron.energy, -MUON_MASS_MEV.squared() / 2.0));
        let half_mass2 = transverse.fma(-charge, rest);
        cuts.below(Cut::RecoilMass, half_mass2.abs(), self.tolerance + positron.tolerance);
        // Two tracks of one particle, through twin hits or on two turns, have next to no mass of their own.
        let own = (self.energy + positron.energy).fma(-MUON_MASS_MEV, half_mass2);
        cuts.above(Cut::PairMass, own, (MIN_PAIR_MASS_MEV.squared() - 3.0 * MUON_MASS_MEV.squared()) / 2.0);
    }
}

/// The helix that two tracks predict for the third, from their vertex on.
#[derive(Clone, Copy)]
pub struct Road<L> {
    pub vertex: Point<L>,
    /// The transverse direction, of length 1.
    pub heading: Xy<L>,
    /// Signed, as a radius is.
    pub half_curvature: L,
    pub tan_dip: L,
    /// The half width squared: at the vertex, and its growth with the chord squared.
    pub width2: L,
    pub opening2: L,
    /// The sum of the variances of the vertex's coordinates.
    pub variance: L,
}

impl<L: Lane> Road<L> {
    /// Takes a positron and a track of either charge.
    #[inline(always)]
    pub fn of(
        pair: &[Helix<L>; 2],
        settings: &Settings,
        limits: &MissingHitSettings,
        cuts: &mut impl Cuts<L>,
    ) -> Self {
        let ([one, other], detector, weights) = (pair, &settings.detector, &settings.score);
        let vertex = fit_pair_vertex(pair, detector);
        let momenta =
            [one.momentum_at(vertex.point.xy, detector), other.momentum_at(vertex.point.xy, detector)];
        let (sum, energy) = (momenta[0] + momenta[1], one.momentum + other.momentum);
        let pair_mass2 = energy.fma(energy, -sum.norm2());

        // The two momenta are scaled, within their errors, until they leave no mass.
        let mass2 = energy.fma(-2.0 * MUON_MASS_MEV, pair_mass2 + MUON_MASS_MEV.squared());
        let slope = |helix: &Helix<L>| helix.momentum.fma(-2.0 * MUON_MASS_MEV, pair_mass2);
        let slopes = [slope(one), slope(other)];
        let levers = [slopes[0] * one.relative_variance, slopes[1] * other.relative_variance];
        let pull = mass2 / levers[0].fma(slopes[0], levers[1].fma(slopes[1], MIN_MASS2_ERROR.squared()));
        let momentum = momenta[0] * levers[0].fma(pull, -1.0) + momenta[1] * levers[1].fma(pull, -1.0);

        let score = vertex_term(vertex.chi2) * weights.vertex_chi2;
        let score = target_term(&vertex, detector).fma(weights.target_distance, score);
        let score = softened(mass2 * pull, 6.0).fma(weights.momentum_sum, score);
        cuts.below(Cut::PairScore, score, limits.max_pair_score);

        let pt2 = momentum.xy.norm2();
        let inverse_pt = pt2.sqrt().inverse();
        // With a margin for its error, it must be stiff enough to get to layer 2.
        let reach = detector.layer_radius_mm[2] / 2.0 * detector.mev_per_mm();
        cuts.above(Cut::RoadMomentum, pt2, (reach * 0.8).squared());
        cuts.below(Cut::RoadMomentum, energy, MUON_MASS_MEV);
        let tan_dip = momentum.z * inverse_pt;
        // The charges add up to that of a positron.
        let turn = inverse_pt.times_sign_of(-other.radius);
        Self {
            vertex: vertex.point,
            heading: momentum.xy * inverse_pt,
            half_curvature: turn * (detector.mev_per_mm() / 2.0),
            tan_dip,
            // Two errors of the vertex more. A greater error than 2 mm lies along the tracks, and moves no hit.
            width2: vertex.variance.at_most(4.0).fma(4.0, limits.road_mm.squared()),
            opening2: (inverse_pt * limits.road_mev).squared(),
            variance: vertex.variance,
        }
    }

    #[inline(always)]
    pub fn holds(&self, hit: Point<L>) -> L::Mask {
        let step = hit - self.vertex;
        let chord2 = step.xy.norm2();
        let across = self.half_curvature.fma(-chord2, self.heading.cross(step.xy));
        let bend2 = chord2 * self.half_curvature.squared();
        let along = self.tan_dip.fma(-(chord2.sqrt() * bend2.fma(0.25, 1.0)), step.z);
        let secant2 = self.tan_dip.fma(self.tan_dip, 1.0);
        let is_near = across
            .squared()
            .fma(secant2, along.squared())
            .less(chord2.fma(self.opening2, self.width2) * secant2);
        is_near & chord2.constant(0.0).less(self.heading.dot(step.xy))
    }

    /// Fits three hits, from the inside outwards.
    #[inline(always)]
    pub fn track(
        &self,
        hits: [Point<L>; 3],
        settings: &Settings,
        limits: &MissingHitSettings,
        cuts: &mut impl Cuts<L>,
    ) -> Helix<L> {
        let ([a, b, _], detector) = (hits, &settings.detector);
        let fit = fit_triplet(hits, detector);
        cuts.above(Cut::TrackCharge, fit.turn * self.half_curvature, 0.0);
        cuts.above(Cut::TrackMomentum, fit.momentum, 0.0);
        cuts.below(Cut::TrackMomentum, fit.momentum, settings.track.max_momentum_mev);
        cuts.below(Cut::ShortTrackChi2, fit.chi2, limits.max_chi2);
        let (helix, _) = helix_from(&fit, detector);
        // With no short first arc to pin its direction, it is known only as well as if it had come further.
        let helix = Helix { lead: (b.xy - a.xy).norm2().sqrt().fma(0.6, helix.lead), ..helix };
        let approach = helix.approach(self.vertex.xy, detector);
        let miss2 = (approach.point - self.vertex).norm2();
        let variance = approach.variance.fma(helix.secant2(), self.variance);
        cuts.below(Cut::VertexMiss, miss2, variance * limits.max_vertex_chi2);
        helix
    }
}

/// A road with more hits than this in a layer is not followed.
pub const MAX_ROAD_HITS: usize = 16;
/// A frame with more triples that lack a hit is kept as `too_many_candidates`.
pub const MAX_SHORT_TRACKS: u32 = 256;

/// Takes the number of hits on a road in each layer. Gives the ways to choose three, unless there are none, or so many
/// that one would fit by chance.
#[inline(always)]
pub fn is_searchable(counts @ [a, b, c, d]: [usize; LAYERS], limits: &MissingHitSettings) -> Option<usize> {
    let choices = a * b * (c + d) + (a + b) * c * d;
    let is_sparse = counts.iter().all(|&count| count <= MAX_ROAD_HITS);
    (is_sparse && (1..=limits.max_choices as usize).contains(&choices)).then_some(choices)
}

/// Calls `take` with the layer that is left out, and the place of the hit in each of the others.
#[inline(always)]
pub fn for_each_choice(counts: [usize; LAYERS], mut take: impl FnMut(usize, [usize; 3])) {
    for gap in 0..LAYERS {
        let [first, second, third] =
            std::array::from_fn(|number| counts[number + usize::from(number >= gap)]);
        for choice in 0..first * second * third {
            take(gap, [choice % first, choice / first % second, choice / first / second]);
        }
    }
}
