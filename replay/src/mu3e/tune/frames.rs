//! Signal and beam frames, held in memory to be judged many times over.

use std::num::NonZero;
use std::ops::Range;
use std::thread;

use anyhow::Result;
use thresher_kernels::mu3e::candidate::Candidate;
use thresher_kernels::mu3e::pixels::Plan;
use thresher_kernels::selection::{Configuration, Device, SelectionOutput, Selector};
use thresher_kernels::{SimdLevel, StageProfile};
use thresher_layout::{Chunk, ChunkShape, ChunkWriter, FrameId};
use zerocopy::{FromBytes, IntoBytes};

use crate::mu3e::validate::Sample;

#[derive(Default)]
pub struct Frames {
    pub(super) signal: Set,
    pub(super) beam: Set,
}

impl Frames {
    /// To be judged on so many threads, and by default on one a core.
    pub fn on_threads(threads: Option<usize>) -> Self {
        let [signal, beam] = [(); 2].map(|()| Set { chunks: Vec::new(), threads });
        Self { signal, beam }
    }

    /// Of raw hits, a decay is taken with one frame on either side, and an empty frame parts it from the next. So
    /// are stretches of beam.
    pub fn add(&mut self, sample: Sample) -> Result<()> {
        sample.each_chunk(|it, _| {
            let shape = it.chunk.shape();
            let margin = usize::from(shape != ChunkShape::POINTS);
            let append = |writer: &mut ChunkWriter, frames: Range<usize>| {
                frames.for_each(|frame| writer.push(it.chunk.frame(frame).groups()));
                (0..margin).for_each(|_| writer.push(std::iter::repeat_n(&[][..], shape.groups())));
            };
            let (mut signal, mut beam, mut decays) =
                (ChunkWriter::new(shape), ChunkWriter::new(shape), Vec::new());
            for decay in
                it.decays.iter().filter(|decay| *decay.frames.start() >= it.first.frame + margin as u64)
            {
                let [first, last] =
                    [decay.frames.start(), decay.frames.end()].map(|frame| (frame - it.first.frame) as usize);
                let start = signal.frame_count() + margin;
                decays.push(start..start + 1 + last - first);
                append(&mut signal, first - margin..it.chunk.frame_count().min(last + 1 + margin));
            }
            let mut start = 0;
            for stretch in it.is_beam.chunk_by(bool::eq) {
                if stretch[0] {
                    append(&mut beam, start..start + stretch.len());
                }
                start += stretch.len();
            }
            self.signal.push(&signal, decays);
            self.beam.push(&beam, Vec::new());
        })
    }
}

#[derive(Default)]
pub struct Set {
    chunks: Vec<HeldChunk>,
    threads: Option<usize>,
}

pub struct HeldChunk {
    words: Vec<u32>,
    shape: ChunkShape,
    frames: usize,
    /// The frames of each signal decay.
    pub decays: Vec<Range<usize>>,
}

impl HeldChunk {
    pub fn chunk(&self) -> Chunk<'_> {
        Chunk::parse(self.words.as_bytes(), self.shape).expect("it was written here")
    }
}

/// The frames of a chunk that are stored, in order, and the score of those with a candidate.
pub type Stored = Vec<(usize, Option<f32>)>;

fn cpu_judge(configuration: &Configuration) -> Box<dyn Selector> {
    (configuration.description().selector)(configuration, Device::Cpu(SimdLevel::best()))
}

impl Set {
    fn push(&mut self, writer: &ChunkWriter, decays: Vec<Range<usize>>) {
        let (shape, frames) = (writer.shape(), writer.frame_count());
        self.chunks.extend((frames > 0).then(|| HeldChunk { words: writer.packed(), shape, frames, decays }));
    }

    pub fn frames(&self) -> usize {
        self.chunks.iter().map(|chunk| chunk.frames).sum()
    }

    pub fn decays(&self) -> usize {
        self.chunks.iter().map(|chunk| chunk.decays.len()).sum()
    }

    /// As it is widened for the longest chunk.
    pub fn surveyed(&self, plan: &Plan) -> Option<Plan> {
        Some(plan.for_chunk(&self.chunks.iter().max_by_key(|held| held.frames)?.chunk()))
    }

    /// Of the first so many chunks, with the number of their frames.
    pub fn profile(&self, configuration: &Configuration, chunks: usize) -> (Vec<StageProfile>, usize) {
        let (mut selector, mut output) = (cpu_judge(configuration), SelectionOutput::new(configuration));
        let chunks = self.chunks.iter().take(chunks);
        selector.take_profile();
        chunks.clone().for_each(|held| output.select(&mut *selector, &held.chunk(), FrameId::default()));
        (selector.take_profile(), chunks.map(|held| held.frames).sum())
    }

    /// Judges every chunk, and gives what `then` makes of each, in order.
    pub fn judge<T: Send>(
        &self,
        configuration: &Configuration,
        then: impl Fn(&HeldChunk, Stored) -> Vec<T> + Sync,
    ) -> Vec<T> {
        let threads = self.threads.unwrap_or_else(|| thread::available_parallelism().map_or(1, NonZero::get));
        let judge_all = |chunks: &[HeldChunk]| {
            let (mut selector, mut output) = (cpu_judge(configuration), SelectionOutput::new(configuration));
            let judge_one = |held: &HeldChunk| {
                output.select(&mut *selector, &held.chunk(), FrameId::default());
                let score = |words: &[u32]| {
                    Candidate::read_from_prefix(words.as_bytes()).ok().map(|(best, _)| best.score)
                };
                then(held, output.kept().map(|kept| (kept.frame, score(kept.candidate))).collect())
            };
            chunks.iter().flat_map(judge_one).collect::<Vec<_>>()
        };
        thread::scope(|scope| {
            let shares = self.chunks.chunks(self.chunks.len().div_ceil(threads).max(1));
            let threads: Vec<_> = shares.map(|chunks| scope.spawn(|| judge_all(chunks))).collect();
            threads.into_iter().flat_map(|thread| thread.join().expect("it does not panic")).collect()
        })
    }

    /// For each stored frame, the score of its candidate.
    pub fn stored(&self, configuration: &Configuration) -> Vec<Option<f32>> {
        self.judge(configuration, |_, stored| stored.into_iter().map(|(_, score)| score).collect())
    }

    /// Those of its decays that are not kept, each with the frames around it.
    pub fn lost_decays(&self, kept: &[bool]) -> Self {
        let (mut lost, mut kept) = (Self { chunks: Vec::new(), threads: self.threads }, kept.iter());
        for held in &self.chunks {
            let (chunk, mut writer, mut decays) = (held.chunk(), ChunkWriter::new(held.shape), Vec::new());
            let margin = held.decays[0].start;
            for ((index, frames), _) in held.decays.iter().enumerate().zip(&mut kept).filter(|it| !it.1) {
                let start = writer.frame_count() + margin;
                decays.push(start..start + frames.len());
                let end = held.decays.get(index + 1).map_or(held.frames, |next| next.start - margin);
                (frames.start - margin..end).for_each(|frame| writer.push(chunk.frame(frame).groups()));
            }
            lost.push(&writer, decays);
        }
        lost
    }

    /// For each decay, whether all its frames are stored.
    pub fn kept_decays(&self, configuration: &Configuration) -> Vec<bool> {
        self.judge(configuration, |held, stored| {
            let is_stored = |frame| stored.binary_search_by_key(&frame, |&(frame, _)| frame).is_ok();
            held.decays.iter().map(|frames| frames.clone().all(is_stored)).collect()
        })
    }
}
