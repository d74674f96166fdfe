//! What the search tells its observer.

use thresher_layout::LAYERS;

use crate::mu3e::cut::Cut;
use crate::mu3e::formulas::combine::VertexInput;
use crate::mu3e::formulas::helix::Helix;
use crate::mu3e::formulas::score::TrackTerms;
use crate::mu3e::formulas::vertex_fit::Vertex;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Track {
    /// The place of each hit among the frame's hits in that layer. One may be [`crate::mu3e::candidate::NO_HIT`].
    pub hits: [u32; LAYERS],
    pub helix: Helix<f32>,
    /// What its penalty is made of.
    pub terms: TrackTerms<f32>,
}

/// A triple after its fit.
pub struct FittedTriple<'a> {
    pub tracks: &'a [Track; 3],
    pub input: VertexInput<f32>,
    pub vertex: Vertex<f32>,
    pub score: f32,
}

/// A combination that the selection looked at. Hits are given by their place in their layer.
#[derive(Clone, Copy)]
pub enum Step<'a> {
    Pair([u32; 2]),
    Seed([u32; 3]),
    Track(&'a Track),
    /// A positron and an electron.
    TrackPair([&'a Track; 2]),
    /// A positron and another track, which may predict a third that lacks a hit.
    Road([&'a Track; 2]),
    /// Three hits on a road.
    ShortTrack(&'a Track),
    /// Two positrons and an electron, before the vertex fit.
    Triple(&'a [Track; 3]),
    Vertex(&'a FittedTriple<'a>),
}

/// Hears of each step, with the cut that ended it or `None` if it went on.
pub trait Observer: FnMut(Step, Option<Cut>) {}
impl<T: FnMut(Step, Option<Cut>)> Observer for T {}
