//! Measures the selection on samples with truth: what it keeps, what it loses, where and why.

mod decay;
mod efficiency;
mod print;
mod report;
mod sample;
mod tracks;
mod truth;

use std::collections::BTreeMap;

use anyhow::Result;
use thresher_kernels::reference::{self, Step, Track};
use thresher_kernels::{Kept, Selector, Settings, Tally};
use thresher_layout::{Frame, Reason};

use decay::Fate;
use efficiency::Efficiencies;
pub use report::{Beam, Bin, Binned, Report, Resolution, Share, Signal, Tracks};
pub use sample::Sample;
use tracks::TrackCounts;
use truth::Truth;

/// Frames or bytes, and those kept for each reason.
#[derive(Default)]
struct Flow {
    all: u64,
    kept: BTreeMap<Reason, u64>,
}

impl Flow {
    fn add(&mut self, amount: usize, kept: Option<&Kept>) {
        self.all += amount as u64;
        if let Some(kept) = kept {
            *self.kept.entry(kept.reason).or_default() += amount as u64;
        }
    }

    fn share(&self) -> Share {
        Share::of(self.kept.values().sum(), self.all)
    }

    fn by_reason(&self) -> BTreeMap<Reason, Share> {
        Reason::ALL.map(|reason| (reason, Share::of(*self.kept.get(&reason).unwrap_or(&0), self.all))).into()
    }
}

/// Verdicts come from any backend. The reasons for them come from the reference, which agrees with it.
pub struct Validation {
    settings: Settings,
    selector: Selector,
    tally: Tally,
    signal: Flow,
    beam: Flow,
    beam_bytes: Flow,
    tracks: TrackCounts,
    true_vertices: Vec<[f32; 3]>,
    lost_at: BTreeMap<Fate, u64>,
    efficiencies: Efficiencies,
}

impl Validation {
    pub fn new(settings: Settings, selector: Selector) -> Self {
        Self {
            settings,
            selector,
            tally: Tally::default(),
            signal: Flow::default(),
            beam: Flow::default(),
            beam_bytes: Flow::default(),
            tracks: TrackCounts::default(),
            true_vertices: Vec::new(),
            lost_at: BTreeMap::new(),
            efficiencies: Efficiencies::default(),
        }
    }

    /// `progress` hears how many bytes of the sample are done.
    pub fn add(&mut self, sample: Sample, mut progress: impl FnMut(u64)) -> Result<()> {
        sample.each_chunk(|chunk, first, truths, bytes| {
            let kept = self.selector.select(chunk, first, &mut self.tally);
            let mut kept = kept.iter().peekable();
            for (index, frame) in chunk.frames().enumerate() {
                self.add_frame(frame, truths.get(index), kept.next_if(|kept| kept.index == index));
            }
            progress(bytes);
        })
    }

    fn add_frame(&mut self, frame: Frame, truth: Option<&Truth>, kept: Option<&Kept>) {
        let decay = truth.and_then(Truth::decay);
        if decay.is_none() {
            self.beam.add(1, kept);
            self.beam_bytes.add(frame.bytes(), kept);
        }
        let Some(truth) = truth else { return };

        let mut tracks: Vec<Track> = Vec::new();
        let mut follower = decay.map(|decay| decay.follow(truth, &self.settings.detector));
        reference::judge(frame, &self.settings, &mut Tally::default(), |step: Step, cut| {
            if let (Step::Track(track), None) = (step, cut) {
                tracks.push(*track);
            }
            if let (Some(follower), None) = (&mut follower, kept) {
                follower.observe(step, cut);
            }
        });
        self.tracks.add(&tracks, truth, &self.settings.detector);

        let (Some(decay), Some(follower)) = (decay, follower) else { return };
        self.signal.add(1, kept);
        self.efficiencies.add(&decay, kept.is_some());
        match kept {
            None => *self.lost_at.entry(follower.fate()).or_default() += 1,
            Some(kept) => self.true_vertices.extend(kept.candidate.and_then(|best| decay.miss(&best, truth))),
        }
    }

    pub fn tally(&self) -> &Tally {
        &self.tally
    }

    pub fn report(&self) -> Report {
        let frames = self.signal.all;
        let lost_at = self.lost_at.iter().map(|(fate, &count)| (fate.to_string(), Share::of(count, frames)));
        let vertex = |axis: usize| Resolution::of(self.true_vertices.iter().map(|miss| miss[axis]).collect());
        Report {
            signal: Signal {
                kept: self.signal.share(),
                kept_by_reason: self.signal.by_reason(),
                true_candidate: Share::of(self.true_vertices.len() as u64, frames),
                lost_at: lost_at.collect(),
                vertex_resolution_mm: [0, 1, 2].map(vertex),
                efficiency: self.efficiencies.binned(),
            },
            beam: Beam {
                kept: self.beam.share(),
                kept_by_reason: self.beam.by_reason(),
                bytes_kept: self.beam_bytes.share().with_entries(self.beam.share()),
                bytes_kept_by_reason: (self
                    .beam_bytes
                    .by_reason()
                    .into_iter()
                    .zip(self.beam.by_reason().into_values()))
                .map(|((reason, bytes), frames)| (reason, bytes.with_entries(frames)))
                .collect(),
            },
            tracks: self.tracks.report(),
        }
    }
}
