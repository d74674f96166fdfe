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
use crate::parallel::on_all_cores;

pub struct PointMatcher {
    pub settings: Settings,
    pub tracks: TrackCounts,
}

impl Matcher for PointMatcher {
    fn follow(&mut self, it: &TrueChunk, _: &dyn Fn(&Decay) -> bool) -> Vec<Fate> {
        let (detector, mut fates) = (&self.settings.detector, Vec::new());
        let followed = on_all_cores(it.truths.len() as u64, |frame| {
            let (signal, mut tracks) = (it.truths[frame as usize].signal(), Vec::new());
            let mut follower = signal.as_ref().map(|signal| Follower::new(signal, detector));
            reference::judge(
                it.chunk.frame(frame as usize).points(),
                &self.settings,
                &mut Tally::default(),
                |step: Step, cut: Option<Cut>| {
                    if let (Step::Track(track), None) = (step, cut) {
                        tracks.push(*track);
                    }
                    follower.iter_mut().for_each(|follower| follower.observe(step, cut));
                },
            );
            (tracks, follower.map(|follower| follower.fate()))
        });
        for ((tracks, fate), truth) in followed.zip(&it.truths) {
            self.tracks.add(&tracks, truth, detector);
            fates.extend(fate);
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
