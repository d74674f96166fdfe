//! Ranks candidates by a weighted sum of terms that are small for a real decay.
//!
//! Most terms are log(1 + chi2 / scale): scattering has long tails, so one large chi2 must not decide alone.
//! None reads a track's momentum other than through an error, so no way of sharing the energy is favoured.
//! Terms and weights are never negative, so the tracks' part can reject a triple before its fit.

use super::combine::VertexInput;
use super::helix::Helix;
use super::kinematics::kinematics;
use super::vertex_fit::Vertex;
use crate::compute::lane::Lane;
use crate::mu3e::settings::{DetectorSettings, ScoreSettings};

/// The natural logarithm, to 0.006, of a number from 1 to 1e30. NaN counts as the greatest.
#[inline(always)]
pub fn logarithm<L: Lane>(x: L) -> L {
    // A float's bits, read as a number, rise by 2^23 for each doubling and linearly in between.
    let rough = x.at_most(1e30).at_least(1.0).bits_as_number().fma(1.0 / 8_388_608.0, -127.0);
    let fraction = rough - rough.floor();
    fraction.fma(-fraction, fraction).fma(0.346_607, rough) * std::f32::consts::LN_2
}

/// log(1 + `value` / `scale`)
#[inline(always)]
pub(super) fn softened<L: Lane>(value: L, scale: f32) -> L {
    logarithm(value.fma(1.0 / scale, 1.0))
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct TrackTerms<L> {
    pub chi2: L,
    pub looper: L,
    pub flat_dip: L,
    pub crowding: L,
}

impl<L: Lane> TrackTerms<L> {
    /// Takes the least `continuation_chi2` with any track of the other charge, and the frame's track count.
    #[inline(always)]
    pub fn of(helix: &Helix<L>, continuation: L, tracks: L) -> Self {
        Self {
            chi2: softened(helix.chi2, 6.0),
            looper: softened((continuation + 5.0).inverse(), 0.01),
            flat_dip: softened(helix.tan_dip.fma(helix.tan_dip, 0.01).inverse(), 25.0),
            crowding: logarithm(tracks),
        }
    }

    /// The track's part of the score. A triple has one electron, so that carries the frame's part.
    #[inline(always)]
    pub fn penalty(&self, is_electron: L::Mask, weights: &ScoreSettings) -> L {
        let positron = self.chi2.fma(weights.positron_chi2, self.looper * weights.positron_looper);
        let electron = self.chi2.fma(weights.electron_chi2, self.looper * weights.electron_looper);
        let electron =
            self.flat_dip.fma(weights.electron_flat_dip, self.crowding.fma(weights.crowding, electron));
        L::select(is_electron, electron, positron)
    }
}

#[inline(always)]
pub(super) fn vertex_term<L: Lane>(chi2: L) -> L {
    softened(chi2, 6.0)
}

#[inline(always)]
pub(super) fn target_term<L: Lane>(vertex: &Vertex<L>, detector: &DetectorSettings) -> L {
    softened(detector.target_distance(vertex.point).squared() / (vertex.variance + 0.05), 2.0)
}

#[derive(Clone, Copy, Debug)]
pub struct VertexTerms<L> {
    pub chi2: L,
    pub momentum: L,
    pub energy: L,
    pub target: L,
    pub shared_hit: L,
}

impl<L: Lane> VertexTerms<L> {
    #[inline(always)]
    pub fn of(input: &VertexInput<L>, vertex: &Vertex<L>, detector: &DetectorSettings) -> Self {
        let kinematics = kinematics(input, vertex, detector);
        Self {
            chi2: vertex_term(vertex.chi2),
            momentum: softened(kinematics.momentum_chi2, 6.0),
            energy: softened(kinematics.energy_chi2, 3.0),
            target: target_term(vertex, detector),
            shared_hit: input.shared_hits,
        }
    }

    #[inline(always)]
    pub fn score(&self, [one, other, electron]: &[Helix<L>; 3], weights: &ScoreSettings) -> L {
        let sum = self.chi2.fma(weights.vertex_chi2, one.penalty + other.penalty + electron.penalty);
        let sum = self.momentum.fma(weights.momentum_sum, self.energy.fma(weights.energy_sum, sum));
        self.target.fma(weights.target_distance, self.shared_hit.fma(weights.shared_hit, sum))
    }
}

pub const TERMS: usize = 11;

impl VertexTerms<f32> {
    /// Every term of a candidate's score, in the order of [`ScoreSettings::weights`].
    pub fn with_tracks(&self, [one, other, electron]: [TrackTerms<f32>; 3]) -> [f32; TERMS] {
        [
            one.chi2 + other.chi2,
            one.looper + other.looper,
            electron.chi2,
            electron.looper,
            electron.flat_dip,
            electron.crowding,
            self.chi2,
            self.momentum,
            self.energy,
            self.target,
            self.shared_hit,
        ]
    }
}

impl ScoreSettings {
    pub fn weights(&mut self) -> [&mut f32; TERMS] {
        [
            &mut self.positron_chi2,
            &mut self.positron_looper,
            &mut self.electron_chi2,
            &mut self.electron_looper,
            &mut self.electron_flat_dip,
            &mut self.crowding,
            &mut self.vertex_chi2,
            &mut self.momentum_sum,
            &mut self.energy_sum,
            &mut self.target_distance,
            &mut self.shared_hit,
        ]
    }
}
