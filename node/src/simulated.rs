//! An endless source of simulated chunks.
//!
//! Simulating a frame takes far longer than judging it, so chunks are made once and repeated.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use clap::{ArgMatches, FromArgMatches};
use thresher_layout::ring::{Descriptor, SlotContent};
use thresher_layout::{Chunk, ChunkShape, ChunkWriter, Label};
use thresher_replay::input::{Filled, Source};

#[derive(clap::Args)]
pub struct OccupancyFlag {
    /// How busy a frame is, over the usual one
    #[arg(long, value_name = "FACTOR", default_value_t = 1.0)]
    occupancy: f64,
}

impl OccupancyFlag {
    pub fn value_in(flags: &ArgMatches) -> Result<f64> {
        let Self { occupancy } = Self::from_arg_matches(flags)?;
        ensure!((0.0..=100.0).contains(&occupancy), "--occupancy must be from 0 to 100");
        Ok(occupancy)
    }
}

#[derive(clap::Args)]
pub struct DeadFlag {
    /// A part that gives nothing, counted from 0; may be repeated. Of Mu3e LAYER[:LADDER[:SENSOR]], or a share of
    /// all sensors such as 0.02. Otherwise a module, sensor, plane or channel
    #[arg(long, value_name = "PART")]
    pub dead: Vec<String>,
}

/// For a detector whose parts have plain numbers.
#[derive(clap::Args)]
pub struct FaultFlags {
    #[command(flatten)]
    dead: DeadFlag,

    /// A module, sensor, plane or channel that fires far too often; may be repeated
    #[arg(long, value_name = "PART")]
    noisy: Vec<String>,
}

impl FaultFlags {
    /// The dead and the noisy ones.
    pub fn parts_in(
        flags: &ArgMatches,
        exists: impl Fn(usize) -> bool,
        which: &str,
    ) -> Result<[Vec<usize>; 2]> {
        let Self { dead, noisy } = Self::from_arg_matches(flags)?;
        let [dead, noisy] = [("dead", dead.dead), ("noisy", noisy)].map(|(flag, parts)| {
            let number = |part: &String| {
                let number = part.trim().parse().ok().filter(|&number| exists(number));
                number.with_context(|| format!("--{flag} {part}: give {which}"))
            };
            parts.iter().map(number).collect::<Result<_>>()
        });
        Ok([dead?, noisy?])
    }
}

pub struct SimulatedChunks {
    chunks: Vec<ChunkWriter>,
    pub frames: u64,
    /// The frames that hold a signal decay.
    pub signal: BTreeSet<u64>,
}

impl SimulatedChunks {
    pub fn empty(shape: ChunkShape) -> Self {
        Self { chunks: vec![ChunkWriter::new(shape)], frames: 0, signal: BTreeSet::new() }
    }

    pub fn push(&mut self, groups: &[impl AsRef<[u32]>], has_signal: bool, chunk_bytes: usize) -> Result<()> {
        let (number, words) = (self.frames, groups.iter().map(|words| words.as_ref().len()).sum());
        let latest = self.chunks.last().expect("there is a chunk");
        if !latest.has_room_for(words, chunk_bytes) {
            self.chunks.push(ChunkWriter::new(latest.shape()));
        }
        let chunk = self.chunks.last_mut().expect("there is a chunk");
        ensure!(
            chunk.has_room_for(words, chunk_bytes),
            "simulated frame {number} does not fit in a chunk of {chunk_bytes} bytes: raise --chunk-bytes"
        );
        chunk.push(groups.iter().map(AsRef::as_ref));
        self.signal.extend(has_signal.then_some(number));
        self.frames += 1;
        Ok(())
    }

    pub fn chunks(&self) -> impl Iterator<Item = Chunk<'_>> {
        self.chunks.iter().map(ChunkWriter::as_chunk)
    }

    /// Frame `n` of the run is simulated frame `n % frames`.
    pub fn repeat(&self, run: u32) -> Simulated<'_> {
        Simulated { simulated: self, next: Label { run, ..Label::default() }, end: None }
    }

    /// A run of these frames alone.
    pub fn once(&self, run: u32) -> Simulated<'_> {
        Simulated { end: Some(self.chunks.len() as u64), ..self.repeat(run) }
    }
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
            Filled { descriptor, frames, stretches: Vec::new() }
        };
        Ok(slots.iter_mut().take(left).map(fill).collect())
    }
}
