//! Signal and beam frames, held in memory to be judged many times over.

use std::thread;

use anyhow::Result;
use thresher_kernels::{Backend, Engine, EngineOptions, Settings, StageProfile, Tally};
use thresher_layout::{Chunk, ChunkWriter, Frame, FrameId};
use zerocopy::IntoBytes;

use crate::validate::Sample;

#[derive(Default)]
pub struct Frames {
    pub(super) signal: Set,
    pub(super) beam: Set,
}

impl Frames {
    pub fn add(&mut self, sample: Sample) -> Result<()> {
        sample.each_chunk(|chunk, _, truths, _| {
            let (mut signal, mut beam) = (ChunkWriter::default(), ChunkWriter::default());
            for (index, frame) in chunk.frames().enumerate() {
                let has_signal = truths.get(index).is_some_and(|truth| truth.decay().is_some());
                if has_signal { signal.push(frame) } else { beam.push(frame) }
            }
            for (set, chunk) in [(&mut self.signal, signal), (&mut self.beam, beam)] {
                set.chunks.extend((chunk.frame_count() > 0).then(|| chunk.packed()));
            }
        })
    }
}

fn engine(settings: &Settings) -> Result<Engine> {
    Ok(Engine::new(settings, EngineOptions { backend: Backend::Cpu, ..EngineOptions::default() })?)
}

/// A chunk's place in its set, and a frame's in that.
pub type Place = (usize, usize);

#[derive(Default)]
pub struct Set {
    chunks: Vec<Vec<u32>>,
}

impl Set {
    fn chunk(&self, place: usize) -> Chunk<'_> {
        Chunk::parse(self.chunks[place].as_bytes()).expect("it was written here")
    }

    pub fn len(&self) -> usize {
        (0..self.chunks.len()).map(|place| self.chunk(place).frame_count()).sum()
    }

    pub fn frame(&self, (chunk, frame): Place) -> Frame<'_> {
        self.chunk(chunk).frame(frame)
    }

    /// Of the first so many chunks, with the number of their frames.
    pub fn profile(&self, settings: &Settings, chunks: usize) -> Result<(Vec<StageProfile>, usize)> {
        let (mut selector, mut frames) = (engine(settings)?.selector(0), 0);
        selector.take_profile();
        for chunk in (0..self.chunks.len().min(chunks)).map(|place| self.chunk(place)) {
            selector.select(&chunk, FrameId::default(), &mut Tally::default());
            frames += chunk.frame_count();
        }
        Ok((selector.take_profile(), frames))
    }

    /// The frames kept other than by the prescale, in order, and the score of those with a vertex.
    pub fn kept(&self, settings: &Settings) -> Result<Vec<(Place, Option<f32>)>> {
        let mut settings = *settings;
        settings.selection.prescale = 0;
        let engine = engine(&settings)?;
        let mut shares = vec![Vec::new(); engine.workers()];
        thread::scope(|scope| {
            for (first, (mut selector, share)) in engine.selectors().into_iter().zip(&mut shares).enumerate()
            {
                let places = (first..self.chunks.len()).step_by(engine.workers());
                scope.spawn(move || {
                    for place in places {
                        let kept =
                            selector.select(&self.chunk(place), FrameId::default(), &mut Tally::default());
                        share.extend(
                            kept.iter()
                                .map(|kept| ((place, kept.index), kept.candidate.map(|best| best.score))),
                        );
                    }
                });
            }
        });
        let mut kept = shares.concat();
        kept.sort_unstable_by_key(|&(place, _)| place);
        Ok(kept)
    }
}
