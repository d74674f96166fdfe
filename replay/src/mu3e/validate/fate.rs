//! Follows a signal decay through the selection, to the cut that ends it.

use std::fmt;

use thresher_kernels::mu3e::cut::Cut;
use thresher_kernels::mu3e::reference::{Step, Track};
use thresher_kernels::mu3e::settings::DetectorSettings;

const ELECTRON: usize = 2;

/// How far a part of a decay got. Further is greater.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fate {
    Unknown,
    LacksHit,
    LacksHits,
    CrossesChunks,
    Unseen,
    Ended(Cut),
    WrongCharge,
    /// It lacks one hit, and this ended the search for the track that does.
    EndedShort(Cut),
    Passed,
    OutsideMargin,
}

impl fmt::Display for Fate {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Unknown => "unknown, as the truth lists no hits",
            Self::LacksHit => "a track has no hit in some layer",
            Self::LacksHits => "two hits or more are missing",
            Self::CrossesChunks => "it lies across the edge of a chunk",
            Self::Unseen => "a hit is missing, or no fit is made",
            Self::Ended(cut) => return cut.fmt(f),
            Self::EndedShort(cut) => return write!(f, "lacks a hit: {cut}"),
            Self::WrongCharge => "a track has the wrong charge",
            Self::Passed => "the backend disagrees with the reference",
            Self::OutsideMargin => "found, and not all its frames are stored",
        })
    }
}

/// Knows which hits are a decay's.
pub trait Parts {
    /// Which of its two positrons and its electron these hits, from layer 0 on, are the start of.
    fn part_of(&self, hits: &[u32]) -> Option<usize>;

    fn is_whole(&self, hits: [[u32; 4]; 3]) -> bool {
        let parts = hits.map(|hits| self.part_of(&hits));
        matches!(parts, [Some(0), Some(1), Some(ELECTRON)] | [Some(1), Some(0), Some(ELECTRON)])
    }
}

pub struct Follower<'a> {
    parts: &'a dyn Parts,
    detector: &'a DetectorSettings,
    tracks: [Fate; 3],
    track_pairs: [Fate; 2],
    whole: Fate,
    /// For each track: the road that the other two give it, and three of its hits on that.
    roads: [[Fate; 2]; 3],
}

impl<'a> Follower<'a> {
    pub fn new(parts: &'a dyn Parts, detector: &'a DetectorSettings) -> Self {
        Self {
            parts,
            detector,
            tracks: [Fate::Unseen; 3],
            track_pairs: [Fate::Unseen; 2],
            whole: Fate::Unseen,
            roads: [[Fate::Unseen; 2]; 3],
        }
    }

    pub fn observe(&mut self, step: Step, cut: Option<Cut>) {
        let fate = cut.map_or(Fate::Passed, Fate::Ended);
        let part = |hits: &[u32]| self.parts.part_of(hits);
        let is_whole = |tracks: &[Track; 3]| self.parts.is_whole(tracks.map(|track| track.hits));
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
            Step::TrackPair([positron, electron]) if part(&electron.hits) == Some(ELECTRON) => {
                (part(&positron.hits).and_then(|part| self.track_pairs.get_mut(part)), fate)
            }
            Step::Road([one, other]) => {
                let parts = part(&one.hits).zip(part(&other.hits)).filter(|(one, other)| one != other);
                (parts.map(|(one, other)| &mut self.roads[3 - one - other][0]), fate)
            }
            Step::ShortTrack(track) => (part(&track.hits).map(|part| &mut self.roads[part][1]), fate),
            Step::Triple(tracks) if cut.is_some() && is_whole(tracks) => (Some(&mut self.whole), fate),
            Step::Vertex(fitted) if is_whole(fitted.tracks) => (Some(&mut self.whole), fate),
            _ => return,
        };
        if let Some(progress) = progress {
            *progress = fate.max(*progress);
        }
    }

    pub fn fate(&self) -> Fate {
        first_to_fail(&[&self.tracks, &self.track_pairs, &[self.whole]])
    }

    pub fn fate_without_a_hit_of(&self, track: usize) -> Fate {
        let (others, [road, hits]) = ([1, 2].map(|step| self.tracks[(track + step) % 3]), self.roads[track]);
        // Tracks that are not clean make no pair, and hits that are off the road no track.
        let seen = |fate, unseen| if fate == Fate::Unseen { Fate::Ended(unseen) } else { fate };
        match first_to_fail(&[&others, &[seen(road, Cut::Clean)], &[seen(hits, Cut::Road)], &[self.whole]]) {
            Fate::Ended(cut) => Fate::EndedShort(cut),
            fate => fate,
        }
    }
}

/// Each part got as far as its best combination did, and the decay as far as its worst part.
fn first_to_fail(stages: &[&[Fate]]) -> Fate {
    let mut worst = stages.iter().filter_map(|parts| parts.iter().copied().min());
    worst.find(|&fate| fate != Fate::Passed).unwrap_or(Fate::Passed)
}
