//! A test stand: plays samples in a loop to the model, in simulated time.

use std::collections::BTreeSet;
use std::sync::Arc;

use thresher_kernels::SimdLevel;
use thresher_kernels::selection::{Configuration, Device, SelectionOutput};
use thresher_layout::histogram::accumulate_all;
use thresher_layout::{Chunk, ChunkWriter, FrameId, Label, chunk};
use zerocopy::IntoBytes;

use super::{Health, Reading};
use crate::inspection::recent::Sums;
use crate::inspection::reference::Reference;
use crate::monitor::sample::LIVE_BYTES_A_SECOND;
use crate::status::Sampler;

/// The words of each of its groups.
pub type Frame = Vec<Vec<u32>>;

/// Chunks, each with what the selection has found in it.
pub struct Sample(Vec<(Vec<u32>, Sums)>);

impl Sample {
    pub fn judge(frames: &[Frame], configuration: &Configuration) -> Self {
        let description = configuration.description();
        let mut writers = vec![ChunkWriter::new(description.shape)];
        for frame in frames {
            if !writers.last().unwrap().has_room_for(frame.iter().map(Vec::len).sum(), chunk::DEFAULT_BYTES) {
                writers.push(ChunkWriter::new(description.shape));
            }
            writers.last_mut().unwrap().push(frame.iter().map(Vec::as_slice));
        }
        let mut selector = (description.selector)(configuration, Device::Cpu(SimdLevel::best()));
        let mut output = SelectionOutput::new(configuration);
        let judged = |writer: &ChunkWriter| {
            let words = writer.packed();
            let chunk = Chunk::parse(words.as_bytes(), description.shape).unwrap();
            output.select(&mut *selector, &chunk, FrameId::default());
            let mut sums = Sums {
                frames: chunk.frame_count() as u64,
                bytes: chunk.frame_bytes() as u64,
                counters: output.counters.clone(),
                histograms: output.histograms.clone(),
                ..Sums::default()
            };
            for kept in output.kept() {
                *sums.kept.entry(kept.reason.into()).or_default() += 1;
                sums.kept_bytes += chunk.frame(kept.frame).bytes() as u64;
            }
            (words, sums)
        };
        Self(writers.iter().map(judged).collect())
    }

    pub fn as_reference(&self, configuration: &Configuration) -> Reference {
        let mut histograms = Vec::new();
        self.0.iter().for_each(|(_, sums)| accumulate_all(&mut histograms, &sums.histograms).unwrap());
        Reference { selection: configuration.description().name, histograms, ..Reference::default() }
    }
}

pub struct TestRig {
    pub health: Health,
    /// The next one. A test may change it.
    pub reading: Reading,
    pub frames_a_second: u64,
    configuration: Configuration,
    sampler: Sampler,
    owed_frames: i64,
}

impl TestRig {
    pub fn new(configuration: &Configuration, is_job: bool, reference: Option<Reference>) -> Self {
        let (mut reading, sampler) = (Reading::default(), Sampler::default());
        reading.around.producer_slots = Some(8);
        let health = Health::new(reading.clone(), Arc::new(configuration.clone()), is_job, reference);
        sampler.set_share(1.0);
        Self {
            health,
            reading,
            frames_a_second: 30_000,
            configuration: configuration.clone(),
            sampler,
            owed_frames: 0,
        }
    }

    /// Returns the kinds that were raised at any time.
    pub fn play(&mut self, sample: Option<&Sample>, seconds: u32) -> BTreeSet<String> {
        (0..seconds).flat_map(|_| self.second(sample)).collect()
    }

    /// Returns the kinds that last after it.
    pub fn second(&mut self, sample: Option<&Sample>) -> BTreeSet<String> {
        self.sampler.make_room(usize::MAX);
        if let Some(Sample(chunks)) = sample {
            self.owed_frames += self.frames_a_second as i64;
            loop {
                let (words, sums) = &chunks[self.reading.moment.stored_chunks as usize % chunks.len()];
                if self.owed_frames < sums.frames as i64 {
                    break;
                }
                self.take(words, sums);
            }
        }
        self.reading.moment.seconds += 1.0;
        self.reading.when.unix_seconds += 1.0;
        self.health.look(Reading { samples: self.sampler.take(), ..self.reading.clone() });
        self.sampler.aim_at(LIVE_BYTES_A_SECOND);
        self.lasting()
    }

    /// A new process, which has what this one has saved.
    pub fn restarted(&self) -> Self {
        let (mut next, json) =
            (Self::new(&self.configuration, false, None), serde_json::json!(self.health.saved()));
        next.reading.around = self.reading.around.clone();
        next.health.resume(serde_json::from_value(json).unwrap(), self.reading.when);
        next
    }

    pub fn lasting(&self) -> BTreeSet<String> {
        let lasting = self.health.problems().into_iter().filter(|problem| problem.ended.is_none());
        lasting.map(|problem| problem.symptom.kind).collect()
    }

    fn take(&mut self, words: &[u32], more: &Sums) {
        let Reading { moment, sums, when, .. } = &mut self.reading;
        let chunk = Chunk::parse(words.as_bytes(), self.configuration.description().shape).unwrap();
        self.sampler.offer(
            &chunk,
            Label { run: when.run.unwrap_or(0), sequence: moment.stored_chunks, ..Label::default() },
            || false,
        );
        self.owed_frames -= more.frames as i64;
        sums.frames += more.frames;
        sums.bytes += more.bytes;
        sums.kept_bytes += more.kept_bytes;
        for (sums, more) in [(&mut sums.kept, &more.kept), (&mut sums.counters, &more.counters)] {
            more.iter().for_each(|(name, count)| *sums.entry(name.clone()).or_default() += count);
        }
        accumulate_all(&mut sums.histograms, &more.histograms).unwrap();
        self.health.inspector.follower().inspect(|follower| follower.take(&more.histograms));
        moment.frames = sums.frames;
        moment.damaged_frames = sums.kept.get("damaged").copied().unwrap_or(0);
        moment.stored_chunks += 1;
        moment.settled_chunks += 1;
    }
}
