//! An endless source of simulated chunks.
//!
//! Simulating a frame takes far longer than judging it, so a stock of chunks is made once and repeated.

use std::collections::BTreeSet;
use std::num::NonZero;
use std::thread;

use anyhow::{Result, ensure};
use thresher_layout::ring::{Descriptor, Holds};
use thresher_layout::{ChunkWriter, Label};
use thresher_replay::input::{Filled, Source};
use thresher_replay::simulate::{Event, Simulation};

/// Frames are simulated on all cores, this many at a time on each.
const BATCH_FRAMES: u64 = 256;

pub struct Stock {
    chunks: Vec<ChunkWriter>,
    pub frames: u64,
    /// The frames that hold a signal decay.
    pub signal: BTreeSet<u64>,
}

impl Stock {
    pub fn simulate(simulation: &Simulation, frames: u64, chunk_bytes: usize) -> Result<Self> {
        let mut stock = Self { chunks: Vec::new(), frames, signal: BTreeSet::new() };
        for (number, event) in (0..).zip(events(simulation, frames)) {
            if stock.chunks.last().is_none_or(|chunk| !chunk.has_room_for(event.frame(), chunk_bytes)) {
                stock.chunks.push(ChunkWriter::default());
            }
            let chunk = stock.chunks.last_mut().expect("there is a chunk");
            chunk.push(event.frame());
            ensure!(
                chunk.packed_bytes() <= chunk_bytes,
                "simulated frame {number} does not fit in a chunk of {chunk_bytes} bytes: raise --chunk-bytes"
            );
            if event.has_signal() {
                stock.signal.insert(number);
            }
        }
        Ok(stock)
    }

    /// Frame `n` of the run is frame `n % frames` of the stock.
    pub fn repeat(&self, run: u32) -> Simulated<'_> {
        Simulated { stock: self, next: Label { run, ..Label::default() }, end: None }
    }

    /// A run of the stock's frames alone.
    pub fn once(&self, run: u32) -> Simulated<'_> {
        Simulated { end: Some(self.chunks.len() as u64), ..self.repeat(run) }
    }
}

/// The first frames of a simulation, in order.
pub fn events(simulation: &Simulation, frames: u64) -> impl Iterator<Item = Event> {
    let cores = thread::available_parallelism().map_or(1, NonZero::get) as u64;
    (0..frames).step_by((cores * BATCH_FRAMES) as usize).flat_map(move |first| {
        let batch = |core| {
            let numbers = (first + core * BATCH_FRAMES..frames).take(BATCH_FRAMES as usize);
            numbers.map(|number| simulation.event(number)).collect::<Vec<_>>()
        };
        thread::scope(|scope| {
            let threads: Vec<_> = (0..cores).map(|core| scope.spawn(move || batch(core))).collect();
            threads
                .into_iter()
                .flat_map(|thread| thread.join().expect("it does not panic"))
                .collect::<Vec<_>>()
        })
    })
}

pub struct Simulated<'a> {
    stock: &'a Stock,
    next: Label,
    /// How many chunks the run has.
    end: Option<u64>,
}

impl Source for Simulated<'_> {
    fn fill(&mut self, slots: &mut [&mut [u8]]) -> Result<Vec<Filled>> {
        let left = self.end.map_or(usize::MAX, |end| (end - self.next.sequence) as usize);
        let fill = |slot: &mut &mut [u8]| {
            let (label, chunks) = (self.next, &self.stock.chunks);
            let chunk = &chunks[label.sequence as usize % chunks.len()];
            let (bytes, frames) = (chunk.packed_bytes(), chunk.frame_count() as u64);
            chunk.write_to(&mut slot[..bytes]);
            self.next =
                Label { sequence: label.sequence + 1, first_frame: label.first_frame + frames, ..label };
            let label = Label { last: self.end == Some(self.next.sequence), ..label };
            let descriptor = Descriptor { label, holds: Holds::Chunk { bytes: bytes as u64 } };
            Filled { descriptor, frames, recorded: None }
        };
        Ok(slots.iter_mut().take(left).map(fill).collect())
    }
}
