//! What the selection finds.

use serde::{Deserialize, Serialize};
use thresher_layout::{LAYERS, Reason};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use crate::mu3e::formulas::geometry::Point;
use crate::mu3e::formulas::helix::Helix;
use crate::mu3e::formulas::vertex_fit::VertexSums;
use crate::mu3e::settings::DetectorSettings;

/// Stands for the hit that a track lacks. Only raw hits have such tracks, and at most one in a candidate.
pub const NO_HIT: u32 = 1 << 31;

/// A frame that is kept.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct KeptFrame {
    /// Its place in the chunk.
    pub index: usize,
    pub reason: Reason,
    /// The best one, for [`Reason::Vertex`].
    pub candidate: Option<Candidate>,
}

/// Two positrons and an electron from one point. Recordings hold these bytes, so the layout is fixed.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Serialize,
    Deserialize,
    FromBytes,
    IntoBytes,
    Immutable,
    KnownLayout,
)]
#[repr(C)]
pub struct Candidate {
    pub position_mm: [f32; 3],
    pub chi2: f32,
    /// Radial, and positive outside the target.
    pub target_distance_mm: f32,
    pub energy_mev: f32,
    /// The sum over the three tracks, each as if it passed right through the vertex.
    pub momentum_mev: [f32; 3],
    /// Lower is better. The thesis method has no score, and puts the chi2 here.
    pub score: f32,
    /// The positrons, in the order of their hits, and then the electron.
    pub tracks: [CandidateTrack; 3],
}

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Serialize,
    Deserialize,
    FromBytes,
    IntoBytes,
    Immutable,
    KnownLayout,
)]
#[repr(C)]
pub struct CandidateTrack {
    /// The place of each hit among the frame's hits in that layer, or [`NO_HIT`].
    pub hits: [u32; LAYERS],
    pub charge: i32,
    /// At the vertex.
    pub momentum_mev: [f32; 3],
    pub chi2: f32,
}

impl CandidateTrack {
    /// The layer in which it has no hit.
    pub fn missing_layer(&self) -> Option<usize> {
        self.hits.iter().position(|&hit| hit == NO_HIT)
    }
}

impl KeptFrame {
    pub(crate) fn new(index: usize, reason: Reason, best: Option<Candidate>) -> Self {
        Self { index, reason, candidate: best.filter(|_| reason == Reason::Vertex) }
    }
}

impl Candidate {
    /// The track that lacks a hit, and the layer.
    pub fn missing_hit(&self) -> Option<(usize, usize)> {
        self.tracks.iter().enumerate().find_map(|(place, track)| Some((place, track.missing_layer()?)))
    }

    #[inline(always)]
    pub(crate) fn new(
        hits: [[u32; LAYERS]; 3],
        helices: &[Helix<f32>; 3],
        (vertex, chi2): (Point<f32>, f32),
        score: f32,
        detector: &DetectorSettings,
    ) -> Self {
        let mut tracks = [CandidateTrack::default(); 3];
        for ((track, hits), helix) in tracks.iter_mut().zip(hits).zip(helices) {
            *track = CandidateTrack {
                hits,
                charge: if helix.is_electron(detector) { -1 } else { 1 },
                momentum_mev: helix.momentum_near(vertex.xy, detector).to_array(),
                chi2: helix.chi2,
            };
        }
        let sums = VertexSums::of(helices, vertex, detector);
        Self {
            position_mm: vertex.to_array(),
            chi2,
            target_distance_mm: sums.target_distance,
            energy_mev: sums.energy,
            momentum_mev: sums.momentum.to_array(),
            score,
            tracks,
        }
    }

    /// `place` takes a layer and a hit.
    #[inline(always)]
    pub(crate) fn with_hits_renumbered(mut self, place: impl Fn(usize, u32) -> u32) -> Self {
        for track in &mut self.tracks {
            for (layer, hit) in track.hits.iter_mut().enumerate().filter(|(_, hit)| **hit != NO_HIT) {
                *hit = place(layer, *hit);
            }
        }
        self
    }

    /// Takes the place of `best` if it is better. Ties go by hit index, so the order of finding does not matter.
    pub(crate) fn replace_if_better(self, best: &mut Option<Self>) {
        let rank = |candidate: &Self| (candidate.score, candidate.tracks.map(|track| track.hits));
        if best.is_none_or(|best| rank(&self) < rank(&best)) {
            *best = Some(self);
        }
    }
}
