//! The cuts of the trigger lines that look at tracks and vertices, and of the count of positrons.
//!
//! Their limits are values of their own, and no settings: a configuration may have several lines of a kind.

use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::combine::VertexInput;
use super::helix::Helix;
use super::muon::MUON_MASS_MEV;
use super::score::VertexTerms;
use super::timing::TimeCuts;
use super::vertex_fit::Vertex;
use crate::compute::lane::{Lane, With};
use crate::mu3e::settings::Settings;

/// Each pair is the least and the greatest, which are left out.
#[derive(Clone, Copy, Default, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct TrackWindow<T> {
    pub momentum: [T; 2],
    /// Of either sign.
    pub tan_dip: [T; 2],
    pub max_chi2: T,
    /// The sign that the radius must have, or 0.
    pub turn: T,
}

#[derive(Clone, Copy, Default, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct VertexWindow<T> {
    pub missing_energy: [T; 2],
    pub max_score: T,
}

/// Three tracks from a vertex, taken as a decay with unseen particles.
#[derive(Clone, Copy)]
pub struct PartialDecay<L> {
    pub missing_energy: L,
    /// As that of the signal, without the terms for the sums of energy and momentum.
    pub score: L,
}

#[inline(always)]
fn is_between<T: Copy, L: Lane + With<T>>(value: L, [least, greatest]: [T; 2]) -> L::Mask {
    value.lift(least).less(value) & value.less(value.lift(greatest))
}

impl<T: Copy> TrackWindow<T> {
    #[inline(always)]
    pub fn holds<L: Lane + With<T>>(&self, helix: &Helix<L>) -> L::Mask {
        let Helix { momentum, tan_dip, chi2, radius, .. } = *helix;
        is_between(momentum, self.momentum)
            & is_between(tan_dip.abs(), self.tan_dip)
            & chi2.less(chi2.lift(self.max_chi2))
            & !(radius * self.turn).less(radius.constant(0.0))
    }
}

impl<T: Copy> VertexWindow<T> {
    #[inline(always)]
    pub fn holds<L: Lane + With<T>>(&self, decay: &PartialDecay<L>) -> L::Mask {
        is_between(decay.missing_energy, self.missing_energy)
            & decay.score.less(decay.score.lift(self.max_score))
    }
}

impl<L: Lane> PartialDecay<L> {
    #[inline(always)]
    pub fn of(
        input: &VertexInput<L>,
        vertex: &Vertex<L>,
        times: [L; 3],
        settings: &Settings,
        timing: &TimeCuts,
    ) -> Self {
        let ([one, other, electron], zero) = (&input.helices, vertex.chi2.constant(0.0));
        let terms = VertexTerms {
            momentum: zero,
            energy: zero,
            ..VertexTerms::of(input, vertex, &settings.detector)
        };
        Self {
            missing_energy: -(one.momentum + other.momentum + electron.momentum) + MUON_MASS_MEV,
            score: timing.penalise_vertex(terms.score(&input.helices, &settings.score), times),
        }
    }
}
