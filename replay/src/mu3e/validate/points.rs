//! Holds the search on points against truth that names the particle of every hit.

use thresher_kernels::mu3e::candidate::Candidate;
use thresher_kernels::mu3e::cut::Cut;
use thresher_kernels::mu3e::reference::{self, Step};
use thresher_kernels::mu3e::settings::Settings;
use thresher_kernels::mu3e::tally::Tally;
use zerocopy::{FromBytes, IntoBytes};

use super::decays::Decay;
use super::fate::{Fate, Follower, Parts};
use super::matcher::Matcher;
use super::report::Tracks;
use super::sample::TrueChunk;
use super::tracks::TrackCounts;

pub struct PointMatcher {
    pub settings: Settings,
    pub tracks: TrackCounts,
}

impl Matcher for PointMatcher {
    fn follow(&mut self, it: &TrueChunk, _: &dyn Fn(&Decay) -> bool) -> Vec<Fate> {
        let (detector, mut fates) = (&self.settings.detector, Vec::new());
        for (frame, truth) in it.chunk.frames().zip(&it.truths) {
            let (signal, mut tracks) = (truth.signal(), Vec::new());
            let mut follower = signal.as_ref().map(|signal| Follower::new(signal, detector));
            reference::judge(
                frame.points(),
                &self.settings,
                &mut Tally::default(),
                |step: Step, cut: Option<Cut>| {
                    if let (Step::Track(track), None) = (step, cut) {
                        tracks.push(*track);
                    }
                    follower.iter_mut().for_each(|follower| follower.observe(step, cut));
                },
            );
            self.tracks.add(&tracks, truth, detector);
            fates.extend(follower.map(|follower| follower.fate()));
        }
        fates
    }

    fn true_candidate(&self, it: &TrueChunk, _: &Decay, frame: u64, words: &[u32]) -> Option<Candidate> {
        let signal = it.truths[(frame - it.first.frame) as usize].signal()?;
        let candidate = Candidate::read_from_bytes(words.as_bytes()).ok()?;
        signal.is_whole(candidate.tracks.map(|track| track.hits)).then_some(candidate)
    }

    fn tracks(&self) -> Tracks {
        self.tracks.report()
    }
}
