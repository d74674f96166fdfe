//! Runs the selection as production does, and counts what becomes of signal and beam.

use std::collections::BTreeMap;

use anyhow::Result;
use thresher_kernels::mu3e::pixels::{FRAME_NS, Plan};
use thresher_kernels::selection::{Configuration, SelectionOutput, Selector};
use thresher_layout::{ChunkShape, Histogram, KeepReason, LAYERS, Reason, histogram};

use super::decays::Decay;
use super::efficiency::Efficiencies;
use super::fate::Fate;
use super::matcher::Matcher;
use super::points::PointMatcher;
use super::raw::RawMatcher;
use super::report::{Beam, Bin, Binned, RawFigures, Report, Resolution, Share, Signal, Tries};
use super::sample::{Sample, TrueChunk};

const TIME_BINS: usize = 8;
/// No decay of the truth begins more frames than this before its last.
const MAX_DECAY_FRAMES: u64 = 130;

/// Verdicts come from any backend. The reasons for them come from the reference, which agrees with it.
pub struct Validation {
    selector: Box<dyn Selector>,
    output: SelectionOutput,
    matcher: Box<dyn Matcher>,
    is_raw: bool,
    pub histograms: Vec<Histogram>,
    /// The latest stored frames, with their candidates' words.
    stored: BTreeMap<u64, (KeepReason, Vec<u32>)>,
    counts: Counts,
}

#[derive(Default)]
struct Counts {
    signal: Flow,
    beam: Flow,
    beam_bytes: Flow,
    /// The fitted vertex less the true one, for each decay that is its frame's best candidate.
    true_vertices: Vec<[f32; 3]>,
    lost_at: BTreeMap<Fate, u64>,
    efficiencies: Efficiencies,
    across_frames: Tries,
    with_every_hit: Tries,
    lacking_a_hit: [Tries; LAYERS],
    by_time: [Tries; TIME_BINS],
}

/// Decays, frames or bytes, and those that are kept.
#[derive(Default)]
struct Flow {
    all: u64,
    kept: u64,
    by_reason: BTreeMap<KeepReason, u64>,
}

impl Flow {
    fn add(&mut self, amount: usize, is_kept: bool, reason: Option<KeepReason>) {
        self.all += amount as u64;
        if is_kept {
            self.kept += amount as u64;
            reason.into_iter().for_each(|reason| *self.by_reason.entry(reason).or_default() += amount as u64);
        }
    }

    fn share(&self) -> Share {
        Share::of(self.kept, self.all)
    }

    fn by_reason(&self) -> BTreeMap<Reason, Share> {
        Reason::ALL
            .map(|reason| (reason, Share::of(*self.by_reason.get(&reason.into()).unwrap_or(&0), self.all)))
            .into()
    }
}

impl Validation {
    /// Panics if a configuration of raw hits lacks its sensors.
    pub fn new(configuration: &Configuration, selector: Box<dyn Selector>) -> Self {
        let (output, is_raw) =
            (SelectionOutput::new(configuration), configuration.description().shape != ChunkShape::POINTS);
        let matcher: Box<dyn Matcher> = if is_raw {
            Box::new(RawMatcher::new(Plan::of(configuration).expect("it has its sensors")))
        } else {
            Box::new(PointMatcher { settings: configuration.settings(), tracks: Default::default() })
        };
        let (histograms, (stored, counts)) = (output.histograms.clone(), Default::default());
        Self { selector, output, matcher, is_raw, histograms, stored, counts }
    }

    /// `progress` hears how many bytes of the sample are done.
    pub fn add(&mut self, sample: Sample, mut progress: impl FnMut(u64)) -> Result<()> {
        self.stored.clear();
        sample.each_chunk(|chunk, bytes| {
            self.add_chunk(chunk);
            progress(bytes);
        })
    }

    fn add_chunk(&mut self, it: &TrueChunk) {
        self.output.select(&mut *self.selector, it.chunk, it.first);
        histogram::accumulate_all(&mut self.histograms, &self.output.histograms).expect("they are alike");
        self.stored = self.stored.split_off(&it.first.frame.saturating_sub(MAX_DECAY_FRAMES));
        let kept = self.output.kept();
        self.stored.extend(
            kept.map(|kept| (it.first.frame + kept.frame as u64, (kept.reason, kept.candidate.into()))),
        );
        for (index, frame) in it.chunk.frames().enumerate().filter(|(index, _)| it.is_beam[*index]) {
            let reason = self.stored.get(&(it.first.frame + index as u64)).map(|&(reason, _)| reason);
            self.counts.beam.add(1, reason.is_some(), reason);
            self.counts.beam_bytes.add(frame.bytes(), reason.is_some(), reason);
        }
        let fates = self.matcher.follow(it, &|decay| is_kept(decay, &self.stored));
        it.decays.iter().zip(fates).for_each(|(decay, fate)| self.add_decay(it, decay, fate));
    }

    fn add_decay(&mut self, it: &TrueChunk, decay: &Decay, fate: Fate) {
        // A candidate is stored with the frame of its measured time, which may be next to those of its hits.
        let (is_kept, counts, slack) =
            (is_kept(decay, &self.stored), &mut self.counts, u64::from(self.is_raw));
        let mut near =
            self.stored.range(decay.frames.start().saturating_sub(slack)..=decay.frames.end() + slack);
        let reason = near.clone().filter_map(|(_, (reason, _))| reason.as_common()).min();
        counts.signal.add(1, is_kept, reason.map(Into::into));
        counts.across_frames.add(decay.frames.start() != decay.frames.end());
        if let Some(missing) = decay.missing_hits() {
            counts.with_every_hit.add(missing.is_empty());
            if let [(_, layer)] = missing[..] {
                counts.lacking_a_hit[layer].add(is_kept);
            }
        }
        if let Some(time_ns) = decay.time_ns {
            counts.by_time[((time_ns / FRAME_NS as f32 * TIME_BINS as f32) as usize).min(TIME_BINS - 1)]
                .add(is_kept);
        }
        if let Some(particles) = &decay.particles {
            counts.efficiencies.add(particles, is_kept);
            let found =
                near.find_map(|(&frame, (_, words))| self.matcher.true_candidate(it, decay, frame, words));
            let miss = |found: thresher_kernels::mu3e::candidate::Candidate| {
                [0, 1, 2].map(|axis| found.position_mm[axis] - particles[0].vertex[axis])
            };
            counts.true_vertices.extend(found.filter(|_| is_kept).map(miss));
        }
        if !is_kept {
            let fate = if decay.lacks_a_hit { Fate::LacksHit } else { fate };
            *counts.lost_at.entry(fate).or_default() += 1;
        }
    }

    pub fn report(&self) -> Report {
        let counts = &self.counts;
        let frames = counts.signal.all;
        let lost_at =
            counts.lost_at.iter().map(|(fate, &count)| (fate.to_string(), Share::of(count, frames)));
        let vertex =
            |axis: usize| Resolution::of(counts.true_vertices.iter().map(|miss| miss[axis]).collect());
        let decays_with_known_hits = if self.is_raw { counts.with_every_hit.share().of } else { frames };
        Report {
            signal: Signal {
                kept: counts.signal.share(),
                kept_by_reason: counts.signal.by_reason(),
                true_candidate: Share::of(counts.true_vertices.len() as u64, decays_with_known_hits),
                lost_at: lost_at.collect(),
                vertex_resolution_mm: [0, 1, 2].map(vertex),
                efficiency: self
                    .is_raw
                    .then(|| self.by_time())
                    .into_iter()
                    .chain(counts.efficiencies.binned())
                    .collect(),
            },
            beam: Beam {
                kept: counts.beam.share(),
                kept_by_reason: counts.beam.by_reason(),
                bytes_kept: counts.beam_bytes.share().with_entries(counts.beam.share()),
                bytes_kept_by_reason: (counts
                    .beam_bytes
                    .by_reason()
                    .into_iter()
                    .zip(counts.beam.by_reason().into_values()))
                .map(|((reason, bytes), frames)| (reason, bytes.with_entries(frames)))
                .collect(),
            },
            tracks: self.matcher.tracks(),
            raw: self.is_raw.then(|| RawFigures {
                beam_kept_otherwise: (counts.beam.by_reason.iter())
                    .filter(|(reason, _)| reason.as_common().is_none())
                    .map(|(&reason, &count)| (reason.into(), Share::of(count, counts.beam.all)))
                    .collect(),
                across_frames: counts.across_frames.share(),
                with_every_hit: counts.with_every_hit.share(),
                kept_without_a_hit: counts.lacking_a_hit.map(Tries::share),
                time_resolution_ns: self.matcher.time_resolution_ns(),
            }),
        }
    }

    fn by_time(&self) -> Binned {
        let edge = |bin: usize| vec![(bin * FRAME_NS as usize / TIME_BINS) as f32];
        let bins = self.counts.by_time.iter().enumerate().map(|(bin, tries)| Bin {
            low: edge(bin),
            high: edge(bin + 1),
            kept: tries.share(),
        });
        let bins = bins.filter(|bin| bin.kept.of > 0).collect();
        Binned { name: "decay_time", labels: vec!["time in the frame / ns"], bins }
    }
}

/// Only if every frame with one of its hits is stored.
fn is_kept<T>(decay: &Decay, stored: &BTreeMap<u64, T>) -> bool {
    decay.frames.clone().all(|frame| stored.contains_key(&frame))
}
