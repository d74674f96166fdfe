//! What a method of search must provide.

use super::combine::{TrackPair, VertexInput};
use super::geometry::Point;
use super::helix::Helix;
use super::seed::{Prediction, Window};
use super::vertex_fit::Vertex;
use crate::compute::lane::Lane;
use crate::mu3e::cut::Cuts;
use crate::mu3e::settings::Settings;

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
    fn track_pair<L: Lane>(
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
        input: &VertexInput<L>,
        settings: &Settings,
        cuts: &mut impl Cuts<L>,
    ) -> (Vertex<L>, L);

    /// A frame is kept if its best score is under this.
    fn threshold(settings: &Settings) -> f32;
}
