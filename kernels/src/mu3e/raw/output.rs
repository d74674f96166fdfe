//! What a backend makes of a chunk.

use std::ops::Range;

use thresher_layout::Reason;
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use crate::mu3e::candidate::{Candidate, KeptFrame};
use crate::mu3e::formulas::helix::Helix;
use crate::mu3e::settings::lines::MAX_OF_A_KIND;

#[derive(Default)]
pub(crate) struct SearchOutput {
    /// The frames that could not be judged, and why.
    pub unjudged: Vec<(usize, Reason)>,
    /// For the frames that hold its electron's first hit, each one's best candidate if that scores well enough. Its
    /// hits count in the order of their keys from the first of that frame, and may be negative. The frame of a
    /// candidate whose electron lacks a hit is that of its first positron.
    pub candidates: Vec<(usize, Candidate)>,
    /// One for each frame. That of an unjudged one means nothing.
    pub summaries: Vec<FrameSummary>,
}

impl SearchOutput {
    /// Takes them in the order of their frames.
    pub fn keep(&mut self, KeptFrame { index, reason, candidate, .. }: KeptFrame) {
        match candidate {
            Some(candidate) => self.candidates.push((index, candidate)),
            None => self.unjudged.push((index, reason)),
        }
    }

    /// What was found in these frames, as if they were a chunk.
    pub fn part(&self, frames: Range<usize>) -> Self {
        fn among<T: Copy>(all: &[(usize, T)], frames: &Range<usize>) -> Vec<(usize, T)> {
            let [start, end] = [frames.start, frames.end].map(|edge| all.partition_point(|it| it.0 < edge));
            all[start..end].iter().map(|&(frame, found)| (frame - frames.start, found)).collect()
        }
        let (unjudged, candidates) = (among(&self.unjudged, &frames), among(&self.candidates, &frames));
        Self { unjudged, candidates, summaries: self.summaries[frames].to_vec() }
    }
}

/// A positron that counts, and the chi2 for its four times being one.
pub(crate) type MichelTrack = (Helix<f32>, f32);

/// A flag for each line that a frame's tracks and vertices fire, above those its count of Michel tracks, and
/// above that the work that it took.
#[derive(Clone, Copy, Default, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(transparent)]
pub(crate) struct FrameSummary(pub u32);

impl FrameSummary {
    pub const ONE_MICHEL_TRACK: u32 = 1 << (2 * MAX_OF_A_KIND);
    /// There are at most 1,024 tracks, and a budget is under 2^28 units.
    pub const ONE_STEP_OF_WORK: u32 = Self::ONE_MICHEL_TRACK << 11;
    pub const UNITS_A_STEP: u32 = 1 << 15;

    #[inline(always)]
    pub fn of_track_line(place: usize) -> Self {
        Self(1 << place)
    }

    #[inline(always)]
    pub fn of_vertex_line(place: usize) -> Self {
        Self(1 << (MAX_OF_A_KIND + place))
    }

    #[inline(always)]
    pub fn raise(&mut self, flag: Self, is_fired: bool) {
        self.0 |= flag.0 * u32::from(is_fired);
    }

    pub fn has(self, flag: Self) -> bool {
        self.0 & flag.0 != 0
    }

    #[inline(always)]
    pub fn count_michel_track(&mut self, counts: bool) {
        self.0 += Self::ONE_MICHEL_TRACK * u32::from(counts);
    }

    pub fn michel_tracks(self) -> u32 {
        self.0 % Self::ONE_STEP_OF_WORK / Self::ONE_MICHEL_TRACK
    }

    #[inline(always)]
    pub fn with_work(self, units: u32) -> Self {
        Self(self.0 + units.div_ceil(Self::UNITS_A_STEP) * Self::ONE_STEP_OF_WORK)
    }

    /// In units of the budget, rounded up.
    pub fn work(self) -> u32 {
        self.0 / Self::ONE_STEP_OF_WORK * Self::UNITS_A_STEP
    }
}
