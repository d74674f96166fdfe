//! A candidate whose hits may lie in several frames.

use serde::{Deserialize, Serialize};
use thresher_layout::LAYERS;
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use crate::mu3e::candidate::Candidate;

/// It is stored with the frame that holds its mean time. Recordings hold these bytes, so the layout is fixed.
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
pub struct TimedCandidate {
    /// Each hit is given by its place in its layer of its own frame.
    #[serde(flatten)]
    pub vertex: Candidate,
    /// The mean of its tracks' times, from the start of the frame that it is stored with.
    pub time_ns: f32,
    /// For the three tracks' times being one: two degrees of freedom.
    pub time_chi2: f32,
    /// For each track and layer, the hit's frame less the frame that the candidate is stored with. It is 0
    /// for a missing hit.
    pub frames: [[i32; LAYERS]; 3],
    /// That of a missing hit is [`crate::mu3e::candidate::NO_HIT`].
    pub pixel_ids: [[u32; LAYERS]; 3],
}

/// What is stored with a frame beside its hits: a candidate if it has one, and then a word if a line kept it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Annotation {
    pub candidate: Option<TimedCandidate>,
    /// A bit for each line, in the order of [`super::line_names`].
    pub lines: u32,
}

impl Annotation {
    pub fn of(words: &[u32]) -> Self {
        let (candidate, rest) = match TimedCandidate::read_from_prefix(words.as_bytes()) {
            Ok((candidate, rest)) => (Some(candidate), rest),
            Err(_) => (None, words.as_bytes()),
        };
        Self { candidate, lines: u32::read_from_prefix(rest).map_or(0, |(lines, _)| lines) }
    }

    pub(super) fn words(&self) -> Vec<u32> {
        let bytes = self.candidate.as_ref().map_or(&[][..], IntoBytes::as_bytes);
        let candidate = bytes.as_chunks().0.iter().map(|&word| u32::from_ne_bytes(word));
        candidate.chain(Some(self.lines).filter(|&lines| lines != 0)).collect()
    }
}
