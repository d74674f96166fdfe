//! An endless source of simulated chunks.
//!
//! Simulating a frame takes far longer than judging it, so a stock of chunks is made once and repeated.

use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};
use thresher_kernels::mu3e::pixels;
use thresher_layout::ring::{Descriptor, SlotContent};
use thresher_layout::{ChunkShape, ChunkWriter, Hit, Label};
use thresher_replay::input::{Filled, Source};
use thresher_replay::simulate::{Event, Simulation};
use zerocopy::{FromBytes, IntoBytes};

use crate::selections::name_shape;

pub struct SimulatedChunks {
    chunks: Vec<ChunkWriter>,
    pub frames: u64,
    /// The frames that hold a signal decay.
    pub signal: BTreeSet<u64>,
}

impl SimulatedChunks {
    /// Of points.
    pub fn simulate(simulation: &Simulation, frames: u64, chunk_bytes: usize) -> Result<Self> {
        Self::of_shape(ChunkShape::POINTS, simulation, frames, chunk_bytes)
    }

    pub(crate) fn of_shape(
        shape: ChunkShape,
        simulation: &Simulation,
        frames: u64,
        chunk_bytes: usize,
    ) -> Result<Self> {
        let mut simulated = Self::empty(shape);
        match shape {
            ChunkShape::POINTS => events(simulation, frames).try_for_each(|event| {
                let words = |hits| <[u32]>::ref_from_bytes(<[Hit]>::as_bytes(hits)).expect("hits are words");
                simulated.push(&event.frame().layers.map(words), event.has_signal(), chunk_bytes)
            }),
            pixels::SHAPE => simulation
                .stream(frames)
                .try_for_each(|frame| simulated.push(&frame.words(), frame.signal.is_some(), chunk_bytes)),
            _ => bail!("chunks of {} cannot be simulated", name_shape(shape)),
        }?;
        Ok(simulated)
    }

    pub(crate) fn empty(shape: ChunkShape) -> Self {
        Self { chunks: vec![ChunkWriter::new(shape)], frames: 0, signal: BTreeSet::new() }
    }

    pub(crate) fn push(&mut self, groups: &[&[u32]], has_signal: bool, chunk_bytes: usize) -> Result<()> {
        let (number, words) = (self.frames, groups.iter().map(|words| words.len()).sum());
        let latest = self.chunks.last().expect("there is a chunk");
        if !latest.has_room_for(words, chunk_bytes) {
            self.chunks.push(ChunkWriter::new(latest.shape()));
        }
        let chunk = self.chunks.last_mut().expect("there is a chunk");
        ensure!(
            chunk.has_room_for(words, chunk_bytes),
            "simulated frame {number} does not fit in a chunk of {chunk_bytes} bytes: raise --chunk-bytes"
        );
        chunk.push(groups.iter().copied());
        self.signal.extend(has_signal.then_some(number));
        self.frames += 1;
        Ok(())
    }

    /// Frame `n` of the run is frame `n % frames` of the stock.
    pub fn repeat(&self, run: u32) -> Simulated<'_> {
        Simulated { simulated: self, next: Label { run, ..Label::default() }, end: None }
    }

    /// A run of the stock's frames alone.
    pub fn once(&self, run: u32) -> Simulated<'_> {
        Simulated { end: Some(self.chunks.len() as u64), ..self.repeat(run) }
    }
}

/// The first frames of a simulation, in order.
pub fn events(simulation: &Simulation, frames: u64) -> impl Iterator<Item = Event> {
    simulation.events(frames)
}

pub struct Simulated<'a> {
    simulated: &'a SimulatedChunks,
    next: Label,
    /// How many chunks the run has.
    end: Option<u64>,
}

impl Source for Simulated<'_> {
    fn fill(&mut self, slots: &mut [&mut [u8]]) -> Result<Vec<Filled>> {
        let left = self.end.map_or(usize::MAX, |end| (end - self.next.sequence) as usize);
        let fill = |slot: &mut &mut [u8]| {
            let (label, chunks) = (self.next, &self.simulated.chunks);
            let chunk = &chunks[label.sequence as usize % chunks.len()];
            let (bytes, frames) = (chunk.packed_bytes(), chunk.frame_count() as u64);
            chunk.write_to(&mut slot[..bytes]);
            self.next =
                Label { sequence: label.sequence + 1, first_frame: label.first_frame + frames, ..label };
            let label = Label { last: self.end == Some(self.next.sequence), ..label };
            let descriptor = Descriptor { label, holds: SlotContent::Chunk { bytes: bytes as u64 } };
            Filled { descriptor, frames }
        };
        Ok(slots.iter_mut().take(left).map(fill).collect())
    }
}
