//! Validates the selection on points.

use anyhow::Result;
use thresher_kernels::cut::Cut;
use thresher_kernels::reference::{self, Step, Track};
use thresher_kernels::selection::{Configuration, SelectionOutput, Selector};
use thresher_kernels::{Candidate, KeptFrame, Settings, Tally};
use thresher_layout::PointFrame;
use zerocopy::{FromBytes, IntoBytes};

use super::counts::Counts;
use super::fate::{Fate, Follower, Parts};
use super::report::Report;
use super::sample::Sample;
use super::tracks::TrackCounts;
use super::truth::Truth;

/// Verdicts come from any backend. The reasons for them come from the reference, which agrees with it.
pub struct Validation {
    settings: Settings,
    selector: Box<dyn Selector>,
    output: SelectionOutput,
    tally: Tally,
    counts: Counts,
    tracks: TrackCounts,
}

impl Validation {
    pub fn new(configuration: &Configuration, selector: Box<dyn Selector>) -> Self {
        Self {
            settings: configuration.settings(),
            output: SelectionOutput::new(configuration),
            selector,
            tally: Tally::default(),
            counts: Counts::default(),
            tracks: TrackCounts::default(),
        }
    }

    /// `progress` hears how many bytes of the sample are done.
    pub fn add(&mut self, sample: Sample, mut progress: impl FnMut(u64)) -> Result<()> {
        sample.each_chunk(|chunk, first, truths, bytes| {
            self.output.select(&mut *self.selector, chunk, first);
            self.tally.add(&Tally::of(&self.output.histograms));
            let kept = Vec::from_iter(self.output.kept().map(|kept| KeptFrame {
                index: kept.frame,
                reason: kept.reason.as_common().expect("points have no reason of their own"),
                candidate: Candidate::read_from_bytes(kept.candidate.as_bytes()).ok(),
            }));
            let mut kept = kept.iter().peekable();
            for (index, frame) in chunk.frames().enumerate() {
                self.add_frame(frame.points(), truths.get(index), kept.next_if(|kept| kept.index == index));
            }
            progress(bytes);
        })
    }

    fn add_frame(&mut self, frame: PointFrame, truth: Option<&Truth>, kept: Option<&KeptFrame>) {
        let (decay, reason) = (truth.and_then(Truth::decay), kept.map(|kept| kept.reason));
        if decay.is_none() {
            self.counts.beam.add(1, kept.is_some(), reason);
            self.counts.beam_bytes.add(frame.bytes(), kept.is_some(), reason);
        }
        let Some(truth) = truth else { return };

        let mut tracks: Vec<Track> = Vec::new();
        let mut follower = decay.as_ref().map(|decay| Follower::new(decay, &self.settings.detector));
        reference::judge(frame, &self.settings, &mut Tally::default(), |step: Step, cut: Option<Cut>| {
            if let (Step::Track(track), None) = (step, cut) {
                tracks.push(*track);
            }
            if let (Some(follower), None) = (&mut follower, kept) {
                follower.observe(step, cut);
            }
        });
        self.tracks.add(&tracks, truth, &self.settings.detector);

        let (Some(decay), Some(follower)) = (&decay, follower) else { return };
        self.counts.signal.add(1, kept.is_some(), reason);
        self.counts.efficiencies.add(&decay.particles, kept.is_some());
        match kept {
            None => self.counts.lose(if decay.has_every_hit() { follower.fate() } else { Fate::LacksHit }),
            Some(KeptFrame { candidate: Some(best), .. })
                if decay.is_whole(best.tracks.map(|track| track.hits)) =>
            {
                self.counts.add_true_candidate(best, &decay.particles);
            }
            Some(_) => {}
        }
    }

    pub fn tally(&self) -> &Tally {
        &self.tally
    }

    pub fn report(&self) -> Report {
        self.counts.report(self.tracks.report())
    }
}
