//! The mathematics of the selection, written once over [`Lane`]. The CUDA formulas are generated from
//! it. docs/selection.md derives it.
//!
//! Lengths are in mm and momenta in MeV. A curvature or radius is positive for a track that turns
//! anticlockwise seen from +z. `a`, `b`, `c` and `d` are a track's hits in layers 0 to 3.

pub mod combine;
pub mod geometry;
pub mod helix;
pub mod kinematics;
pub mod lines;
pub mod looper;
pub mod pointing;
pub mod score;
pub mod screen;
pub mod seed;
pub mod thesis;
pub mod timing;
pub mod triplet_fit;
pub mod vertex_fit;

use thresher_layout::LAYERS;

use crate::compute::lane::Lane;
use crate::mu3e::cut::Cuts;
use crate::mu3e::settings::Settings;
use combine::TrackPair;
use geometry::Point;
use helix::Helix;
use seed::{Prediction, Window};
use vertex_fit::Vertex;

pub const MUON_MASS_MEV: f32 = 105.658;

/// What the vertex fit is given: two positrons, in the order of their hits, and then an electron.
pub struct Contender<L> {
    pub helices: [Helix<L>; 3],
    /// From each track's hit in layer 0 to its hit in layer 1.
    pub chords: [Point<L>; 3],
    /// From [`most_shared_hits`].
    pub shared_hits: L,
}

/// The most hits that any two of three tracks share.
#[inline(always)]
pub fn most_shared_hits<T: PartialEq>([one, other, third]: &[[T; LAYERS]; 3]) -> f32 {
    let shared = |left: &[T; LAYERS], right| left.iter().zip(right).filter(|(a, b)| a == b).count();
    shared(one, other).max(shared(one, third)).max(shared(other, third)) as f32
}

/// The formulas in which the methods differ. The loops that call them are shared.
pub trait Formulas {
    /// Whether a frame's tracks are compared with each other, to drop rivals and to set penalties.
    const COMPARES_TRACKS: bool;

    /// The quickest cuts on hits in layers 0 and 1.
    fn pair<L: Lane>(a: Point<L>, b: Point<L>, settings: &Settings, cuts: &mut impl Cuts<L>);

    /// Where a pair's hit in layer 2 may be.
    fn window<L: Lane>(a: Point<L>, b: Point<L>, settings: &Settings, cuts: &mut impl Cuts<L>) -> Window<L>;

    /// The cuts on a triplet, and where its hit in layer 3 should be.
    fn seed<L: Lane>(hits: [Point<L>; 3], settings: &Settings, cuts: &mut impl Cuts<L>) -> Prediction<L>;

    fn track<L: Lane>(hits: [Point<L>; 4], settings: &Settings, cuts: &mut impl Cuts<L>) -> Helix<L>;

    /// The cuts on a positron and an electron.
    fn couple<L: Lane>(
        positron: &Helix<L>,
        electron: &Helix<L>,
        settings: &Settings,
        cuts: &mut impl Cuts<L>,
    );

    /// The cuts on two pairs with one electron. They do not depend on which comes first.
    fn triple<L: Lane>(
        one: &TrackPair<L>,
        other: &TrackPair<L>,
        settings: &Settings,
        cuts: &mut impl Cuts<L>,
    );

    /// The vertex and its score. Lower is better.
    fn vertex<L: Lane>(
        contender: &Contender<L>,
        settings: &Settings,
        cuts: &mut impl Cuts<L>,
    ) -> (Vertex<L>, L);

    /// A frame is kept if its best score is under this.
    fn threshold(settings: &Settings) -> f32;
}
