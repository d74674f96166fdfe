//! Which frame, and why it was kept.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct FrameId {
    pub run: u32,
    pub frame: u64,
}

/// A frame is kept for the first of these that applies. The numbers are stored; 0 means dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[repr(u8)]
pub enum Reason {
    Damaged = 1,
    TooManyHits = 2,
    TooManyTriplets = 3,
    TooManyTracks = 4,
    TooManyCandidates = 5,
    Vertex = 6,
    Prescale = 7,
}

impl Reason {
    pub const ALL: [Self; 7] = [
        Self::Damaged,
        Self::TooManyHits,
        Self::TooManyTriplets,
        Self::TooManyTracks,
        Self::TooManyCandidates,
        Self::Vertex,
        Self::Prescale,
    ];

    pub fn from_code(code: u32) -> Option<Self> {
        Self::ALL.into_iter().find(|&reason| reason as u32 == code)
    }

    pub const fn name(self) -> &'static str {
        match self {
            Self::Damaged => "damaged",
            Self::TooManyHits => "too_many_hits",
            Self::TooManyTriplets => "too_many_triplets",
            Self::TooManyTracks => "too_many_tracks",
            Self::TooManyCandidates => "too_many_candidates",
            Self::Vertex => "vertex",
            Self::Prescale => "prescale",
        }
    }
}

impl std::fmt::Display for Reason {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.pad(self.name())
    }
}
