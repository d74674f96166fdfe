//! Tracks taken two and three at a time.

use thresher_layout::LAYERS;

use super::geometry::{Point, Xy};
use super::helix::Helix;
use super::muon::MUON_MASS_MEV;
use crate::compute::lane::Lane;
use crate::mu3e::settings::DetectorSettings;

/// A positron with half of an electron. Two pairs with one electron add up to the whole decay, so testing a
/// triple takes one addition for each sum.
#[derive(Clone, Copy)]
pub struct TrackPair<L> {
    /// Less half of the muon mass.
    pub energy: L,
    pub pz: L,
    /// Transverse momenta balance at the positrons' centres less the electron's.
    pub balance: Xy<L>,
    pub penalty: L,
    /// The positron's.
    pub perigee_z: L,
    pub z_spread: L,
}

impl<L: Lane> TrackPair<L> {
    #[inline(always)]
    pub fn of(positron: &Helix<L>, electron: &Helix<L>, detector: &DetectorSettings) -> Self {
        Self {
            energy: positron.momentum + (electron.momentum - MUON_MASS_MEV) * 0.5,
            pz: positron.pz(detector) + electron.pz(detector) * 0.5,
            balance: positron.centre - electron.centre * 0.5,
            penalty: electron.penalty.fma(0.5, positron.penalty),
            perigee_z: positron.perigee_z,
            z_spread: positron.z_spread,
        }
    }
}

/// What the vertex fit is given: two positrons, in the order of their hits, and then an electron.
pub struct VertexInput<L> {
    pub helices: [Helix<L>; 3],
    /// From each track's hit in layer 0 to its hit in layer 1.
    pub chords: [Point<L>; 3],
    /// From [`most_shared_hits`].
    pub shared_hits: L,
}

/// The layers of a track's first two hits. One of its four may be `missing`.
#[inline(always)]
pub fn first_two_layers<T: PartialEq>([a, b, ..]: [T; LAYERS], missing: T) -> [usize; 2] {
    [usize::from(a == missing), 1 + usize::from(a == missing || b == missing)]
}

/// The most hits that any two of three tracks share.
#[inline(always)]
pub fn most_shared_hits<T: PartialEq>([one, other, third]: &[[T; LAYERS]; 3]) -> f32 {
    let shared = |left: &[T; LAYERS], right| left.iter().zip(right).filter(|(a, b)| a == b).count();
    shared(one, other).max(shared(one, third)).max(shared(other, third)) as f32
}
