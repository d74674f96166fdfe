//! Validates the selection on raw hits. A decay is kept only if every frame with one of its hits is stored.

use std::collections::BTreeMap;

use anyhow::Result;
use thresher_kernels::mu3e::pixels::{Annotation, FRAME_NS, Plan, SHAPE, TimedCandidate};
use thresher_kernels::mu3e::reference::PlacedChunk;
use thresher_kernels::reference::{Step, Track};
use thresher_kernels::selection::{Configuration, SelectionOutput, Selector};
use thresher_layout::{Chunk, Histogram, KeepReason};
use zerocopy::IntoBytes;

use super::counts::Counts;
use super::fate::{Fate, Follower, Parts};
use super::raw_sample::{RawDecay, RawSample, TrueChunk};
use super::report::{Bin, Binned, RawReport, Resolution, Share, Tracks};
use super::truth::majority;

const TIME_BINS: usize = 8;
/// No decay of the truth begins more frames than this before its last.
const MAX_DECAY: u64 = 130;

/// Verdicts come from any backend. The reasons for them come from the reference, which agrees with it.
pub struct RawValidation {
    plan: Plan,
    selector: Box<dyn Selector>,
    output: SelectionOutput,
    histograms: Vec<Histogram>,
    /// The latest stored frames.
    stored: BTreeMap<u64, (KeepReason, Option<TimedCandidate>)>,
    counts: Counts,
    beam_kept_otherwise: BTreeMap<KeepReason, u64>,
    across_frames: Tries,
    with_every_hit: Tries,
    by_time: [Tries; TIME_BINS],
    signal_tracks: Tries,
    momentum_residuals: Vec<f32>,
    /// The sum of the squares of the hits' times about their tracks' means, and its degrees of freedom.
    time_scatter: [f64; 2],
}

/// The successes, and all.
#[derive(Clone, Copy, Default)]
struct Tries([u64; 2]);

impl Tries {
    fn add(&mut self, is_success: bool) {
        self.0 = [self.0[0] + u64::from(is_success), self.0[1] + 1];
    }

    fn share(self) -> Share {
        Share::of(self.0[0], self.0[1])
    }
}

/// A decay among the hits of some frames.
struct PlacedDecay<'a> {
    decay: &'a RawDecay,
    hits: PlacedChunk<'a>,
    first_frame: u64,
}

impl Parts for PlacedDecay<'_> {
    fn part_of(&self, hits: &[u32]) -> Option<usize> {
        let track_of = |(layer, &hit): (usize, &u32)| {
            let frame = self.first_frame + self.hits.frame_of(layer, hit) as u64;
            self.decay.track_of(frame, self.hits.raw[layer][hit as usize].pixel_id)
        };
        majority(hits.iter().enumerate().map(track_of)).map(|(track, _)| track)
    }
}

impl RawValidation {
    /// Panics if the configuration is not one of raw hits, with its sensors.
    pub fn new(configuration: &Configuration, selector: Box<dyn Selector>) -> Self {
        let output = SelectionOutput::new(configuration);
        Self {
            plan: Plan::of(configuration).expect("it has its sensors"),
            selector,
            histograms: output.histograms.clone(),
            output,
            stored: BTreeMap::new(),
            counts: Counts::default(),
            beam_kept_otherwise: BTreeMap::new(),
            across_frames: Tries::default(),
            with_every_hit: Tries::default(),
            by_time: Default::default(),
            signal_tracks: Tries::default(),
            momentum_residuals: Vec::new(),
            time_scatter: [0.0; 2],
        }
    }

    /// `progress` hears how many bytes of the sample are done.
    pub fn add(&mut self, sample: RawSample, mut progress: impl FnMut(u64)) -> Result<()> {
        self.stored.clear();
        sample.each_chunk(|chunk, bytes| {
            self.add_chunk(chunk);
            progress(bytes);
        })
    }

    fn add_chunk(&mut self, TrueChunk { chunk, first, decays, is_beam }: TrueChunk) {
        self.output.select(&mut *self.selector, chunk, first);
        for (sum, more) in self.histograms.iter_mut().zip(&self.output.histograms) {
            sum.counts.iter_mut().zip(&more.counts).for_each(|(sum, count)| *sum += count);
        }
        self.stored = self.stored.split_off(&first.frame.saturating_sub(MAX_DECAY));
        for kept in self.output.kept() {
            self.stored.insert(
                first.frame + kept.frame as u64,
                (kept.reason, Annotation::of(kept.candidate).candidate),
            );
        }
        for (index, frame) in chunk.frames().enumerate().filter(|(index, _)| is_beam[*index]) {
            let reason = self.stored.get(&(first.frame + index as u64)).map(|&(reason, _)| reason);
            let common = reason.and_then(KeepReason::as_common);
            self.counts.beam.add(1, reason.is_some(), common);
            self.counts.beam_bytes.add(frame.bytes(), reason.is_some(), common);
            if let (Some(reason), None) = (reason, common) {
                *self.beam_kept_otherwise.entry(reason).or_default() += 1;
            }
        }
        let words = self.plan.unmasked(chunk);
        let unmasked =
            words.as_ref().map(|words| Chunk::parse(words.as_bytes(), SHAPE).expect("it is a chunk"));
        decays
            .iter()
            .for_each(|decay| self.add_decay(decay, unmasked.as_ref().unwrap_or(chunk), first.frame));
    }

    fn add_decay(&mut self, decay: &RawDecay, chunk: &Chunk, first_frame: u64) {
        let is_kept = decay.frames.clone().all(|frame| self.stored.contains_key(&frame));
        let near = self.stored.range(decay.frames.start().saturating_sub(1)..=decay.frames.end() + 1);
        self.counts.signal.add(
            1,
            is_kept,
            near.clone().filter_map(|(_, (reason, _))| reason.as_common()).min(),
        );
        self.across_frames.add(decay.frames.start() != decay.frames.end());
        decay.has_every_hit().into_iter().for_each(|has_them| self.with_every_hit.add(has_them));
        if let Some((time_ns, particles)) = &decay.kinematics {
            self.counts.efficiencies.add(particles, is_kept);
            self.by_time[((time_ns / FRAME_NS as f32 * TIME_BINS as f32) as usize).min(TIME_BINS - 1)]
                .add(is_kept);
            let mut candidates =
                near.filter_map(|(&frame, (_, candidate))| Some((frame, candidate.as_ref()?)));
            if let Some((_, best)) =
                candidates.find(|&(frame, candidate)| is_kept && is_the_decay(frame, candidate, decay))
            {
                self.counts.add_true_candidate(&best.vertex, particles);
            }
        }
        self.add_times(decay);
        let fate = decay.hits.is_some().then(|| self.follow(decay, chunk, first_frame, is_kept));
        if !is_kept {
            self.counts.lose(match fate {
                _ if decay.has_every_hit() == Some(false) => Fate::LacksHit,
                _ if *decay.frames.start() < first_frame => Fate::CrossesChunks,
                Some(Fate::Passed) => Fate::OutsideMargin,
                fate => fate.unwrap_or(Fate::Unknown),
            });
        }
    }

    fn add_times(&mut self, decay: &RawDecay) {
        for track in 0..3 {
            let hits = decay.hits.iter().flatten().filter(|it| it.track == track);
            let times = hits.map(|it| {
                (it.frame as f64 - decay.frame as f64) * f64::from(FRAME_NS) + f64::from(it.hit.time_ns())
            });
            let count = times.clone().count() as f64;
            let mean = times.clone().sum::<f64>() / count;
            self.time_scatter[0] += times.map(|time| (time - mean).powi(2)).sum::<f64>();
            self.time_scatter[1] += (count - 1.0).max(0.0);
        }
    }

    /// Counts the decay's tracks that are found. Its fate needs the frames around it too, so is only for a lost one.
    fn follow(&mut self, decay: &RawDecay, chunk: &Chunk, first_frame: u64, is_kept: bool) -> Fate {
        let around = if is_kept { 0 } else { self.plan.horizon() as u64 };
        let start = decay.frames.start().saturating_sub(first_frame + around) as usize;
        let end =
            ((decay.frames.end() + 1 + around).saturating_sub(first_frame) as usize).min(chunk.frame_count());
        let hits = PlacedChunk::new(&chunk.stretch(start..end), &self.plan);
        let (placed, detector) =
            (PlacedDecay { decay, hits, first_frame: first_frame + start as u64 }, &self.plan.space.detector);
        let (mut follower, mut best) = (Follower::new(&placed, detector), [None::<Track>; 3]);
        placed.hits.observe(|_, step, ending| {
            if !is_kept {
                follower.observe(step, ending);
            }
            if let (Step::Track(track), None) = (step, ending)
                && let Some(part) = placed.part_of(&track.hits)
                && track.helix.is_electron(detector) == (part == 2)
                && best[part].is_none_or(|best| track.helix.chi2 < best.helix.chi2)
            {
                best[part] = Some(*track);
            }
        });
        best.iter().for_each(|track| self.signal_tracks.add(track.is_some()));
        for (track, particle) in best.iter().zip(decay.kinematics.iter().flat_map(|(_, particles)| particles))
        {
            self.momentum_residuals.extend(track.map(|track| track.helix.momentum - particle.momentum_mev()));
        }
        follower.fate()
    }

    pub fn histograms(&self) -> Vec<Histogram> {
        self.histograms.clone()
    }

    pub fn report(&self) -> RawReport {
        let none = Share::of(0, 0);
        let mut common = self.counts.report(Tracks {
            signal_efficiency: self.signal_tracks.share(),
            efficiency: none,
            ghosts: none,
            clones: none,
            looper_passes: none,
            purity: none,
            momentum_resolution_mev: Resolution::of(self.momentum_residuals.clone()),
        });
        let edge = |bin: usize| vec![(bin * FRAME_NS as usize / TIME_BINS) as f32];
        let bins = self.by_time.iter().enumerate().map(|(bin, tries)| Bin {
            low: edge(bin),
            high: edge(bin + 1),
            kept: tries.share(),
        });
        let bins = bins.filter(|bin| bin.kept.of > 0).collect();
        common
            .signal
            .efficiency
            .insert(0, Binned { name: "decay_time", labels: vec!["time in the frame / ns"], bins });

        let beam = common.beam.kept.of;
        let ([squares, freedom], step) = (self.time_scatter, f64::from(self.plan.settings.time.step_ns));
        RawReport {
            common,
            beam_kept_otherwise: self
                .beam_kept_otherwise
                .iter()
                .map(|(reason, &count)| (reason.name().into(), Share::of(count, beam)))
                .collect(),
            across_frames: self.across_frames.share(),
            with_every_hit: self.with_every_hit.share(),
            time_resolution_ns: (freedom > 0.0)
                .then(|| (squares / freedom - step * step / 12.0).max(0.0).sqrt() as f32),
        }
    }
}

/// `frame` is the one that the candidate is stored with.
fn is_the_decay(frame: u64, candidate: &TimedCandidate, decay: &RawDecay) -> bool {
    let part = |track: usize| {
        let hits = candidate.frames[track].into_iter().zip(candidate.pixel_ids[track]);
        majority(hits.map(|(offset, id)| decay.track_of(frame.wrapping_add_signed(offset.into()), id)))
            .map(|(part, _)| part)
    };
    matches!([0, 1, 2].map(part), [Some(0), Some(1), Some(2)] | [Some(1), Some(0), Some(2)])
}
