//! Follows a signal decay through the selection, to the cut that ends it.

use std::fmt;

use thresher_kernels::Candidate;
use thresher_kernels::cut::Cut;
use thresher_kernels::reference::{Step, Track};
use thresher_kernels::settings::DetectorSettings;

use super::truth::{Particle, Truth};

const ELECTRON: usize = 2;

/// Two positrons and then the electron.
#[derive(Clone, Copy)]
pub struct Decay {
    /// Among their frame's particles.
    pub places: [usize; 3],
    pub particles: [Particle; 3],
}

/// How far a part of a decay got. Further is greater.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fate {
    Unseen,
    Ended(Cut),
    WrongCharge,
    Passed,
}

impl fmt::Display for Fate {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Unseen => f.write_str("a hit is missing, or no fit is made"),
            Self::Ended(cut) => cut.fmt(f),
            Self::WrongCharge => f.write_str("a track has the wrong charge"),
            Self::Passed => f.write_str("the backend disagrees with the reference"),
        }
    }
}

pub struct Follower<'a> {
    decay: Decay,
    truth: &'a Truth,
    detector: &'a DetectorSettings,
    tracks: [Fate; 3],
    couples: [Fate; 2],
    whole: Fate,
}

impl Decay {
    pub fn follow<'a>(self, truth: &'a Truth, detector: &'a DetectorSettings) -> Follower<'a> {
        Follower {
            decay: self,
            truth,
            detector,
            tracks: [Fate::Unseen; 3],
            couples: [Fate::Unseen; 2],
            whole: Fate::Unseen,
        }
    }

    /// Which of the three particles these hits are the start of.
    fn part_of(&self, hits: &[u32], truth: &Truth) -> Option<usize> {
        let particle = truth.first_pass_of(hits)?;
        self.places.iter().position(|&place| place == particle)
    }

    fn is(&self, hits: [[u32; 4]; 3], truth: &Truth) -> bool {
        let parts = hits.map(|hits| self.part_of(&hits, truth));
        matches!(parts, [Some(0), Some(1), Some(ELECTRON)] | [Some(1), Some(0), Some(ELECTRON)])
    }

    /// The fitted vertex less the true one, if the candidate is this decay.
    pub fn miss(&self, candidate: &Candidate, truth: &Truth) -> Option<[f32; 3]> {
        let miss = |axis: usize| candidate.position_mm[axis] - self.particles[ELECTRON].vertex[axis];
        self.is(candidate.tracks.map(|track| track.hits), truth).then(|| [0, 1, 2].map(miss))
    }
}

impl Follower<'_> {
    pub fn observe(&mut self, step: Step, cut: Option<Cut>) {
        let (decay, truth) = (self.decay, self.truth);
        let fate = cut.map_or(Fate::Passed, Fate::Ended);
        let part = |hits: &[u32]| decay.part_of(hits, truth);
        let is_whole = |tracks: &[Track; 3]| decay.is(tracks.map(|track| track.hits), truth);
        // Only the last step of each part counts as passing it.
        let (progress, fate) = match step {
            Step::Pair(hits) if cut.is_some() => (part(&hits).map(|part| &mut self.tracks[part]), fate),
            Step::Seed(hits) if cut.is_some() => (part(&hits).map(|part| &mut self.tracks[part]), fate),
            Step::Track(track) => {
                let part = part(&track.hits);
                let is_wrong =
                    cut.is_none() && track.helix.is_electron(self.detector) != (part == Some(ELECTRON));
                (part.map(|part| &mut self.tracks[part]), if is_wrong { Fate::WrongCharge } else { fate })
            }
            Step::Couple([positron, electron]) if part(&electron.hits) == Some(ELECTRON) => {
                (part(&positron.hits).and_then(|part| self.couples.get_mut(part)), fate)
            }
            Step::Triple(tracks) if cut.is_some() && is_whole(tracks) => (Some(&mut self.whole), fate),
            Step::Vertex(fitted) if is_whole(fitted.tracks) => (Some(&mut self.whole), fate),
            _ => return,
        };
        if let Some(progress) = progress {
            *progress = fate.max(*progress);
        }
    }

    /// Each part got as far as its best combination did, and the decay as far as its worst part.
    pub fn fate(&self) -> Fate {
        let stages: [&[Fate]; 3] = [&self.tracks, &self.couples, &[self.whole]];
        let mut worst = stages.into_iter().filter_map(|parts| parts.iter().copied().min());
        worst.find(|&fate| fate != Fate::Passed).unwrap_or(Fate::Passed)
    }
}
