//! Writes simulated frames as a raw dump, and their truth as a pair of CSV files.

use std::io::Write;
use std::path::Path;

use anyhow::{Result, ensure};
use thresher_layout::{ChunkWriter, Hit};

use super::{Event, Particle};
use crate::output::Output;
use crate::paths::Existing;
use crate::sample::{POSITRON_PDG, files_of};

/// `PREFIX.chunks` and, with truth, `PREFIX.hits.csv` and `PREFIX.particles.csv`.
pub struct Sample {
    chunks: Output,
    chunk: ChunkWriter,
    chunk_bytes: usize,
    truth: Option<Truth>,
    frames: u64,
}

struct Truth {
    hits: Output,
    particles: Output,
    /// Particles are numbered through the whole sample, from 1. Noise is particle 0.
    next_particle: usize,
}

impl Sample {
    pub fn create(prefix: &Path, chunk_bytes: usize, truth: bool, existing: Existing) -> Result<Self> {
        let [chunks, hits, particles] = files_of(prefix);
        let create = |path| Output::create(path, existing);
        let chunks = create(&chunks)?;
        let truth = truth.then(|| Truth::new(create(&hits)?, create(&particles)?)).transpose()?;
        Ok(Self { chunks, chunk: ChunkWriter::default(), chunk_bytes, truth, frames: 0 })
    }

    pub fn push(&mut self, event: &Event) -> Result<()> {
        if !self.chunk.has_room_for(event.frame(), self.chunk_bytes) {
            self.write_chunk()?;
        }
        ensure!(
            self.chunk.has_room_for(event.frame(), self.chunk_bytes),
            "frame {} does not fit in a chunk of {} bytes: raise --chunk-bytes",
            self.frames,
            self.chunk_bytes
        );
        self.chunk.push(event.frame());
        if let Some(truth) = &mut self.truth {
            truth.push(self.frames, event)?;
        }
        self.frames += 1;
        Ok(())
    }

    pub fn finish(mut self) -> Result<()> {
        self.write_chunk()?;
        if let Some(truth) = self.truth {
            truth.hits.finish()?;
            truth.particles.finish()?;
        }
        self.chunks.finish()
    }

    fn write_chunk(&mut self) -> Result<()> {
        let mut bytes = vec![0; self.chunk_bytes];
        self.chunk.write_to(&mut bytes);
        self.chunk.clear();
        Ok(self.chunks.write_all(&bytes)?)
    }
}

impl Truth {
    fn new(mut hits: Output, mut particles: Output) -> Result<Self> {
        writeln!(hits, "frame,layer,x,y,z,particle,leg")?;
        writeln!(particles, "frame,particle,pdg,signal,findable,vx,vy,vz,px,py,pz")?;
        Ok(Self { hits, particles, next_particle: 1 })
    }

    fn push(&mut self, frame: u64, event: &Event) -> Result<()> {
        for (layer, (hits, origins)) in event.layers.iter().zip(&event.origins).enumerate() {
            for (Hit { x, y, z }, origin) in hits.iter().zip(origins) {
                let particle = origin.particle.map_or(0, |index| self.next_particle + index);
                writeln!(self.hits, "{frame},{layer},{x},{y},{z},{particle},{}", origin.leg)?;
            }
        }
        for &Particle { charge, signal, findable, vertex: [x, y, z], momentum: [px, py, pz] } in
            &event.particles
        {
            let (particle, pdg) = (self.next_particle, POSITRON_PDG * charge);
            let [signal, findable] = [signal, findable].map(u8::from);
            write!(self.particles, "{frame},{particle},{pdg},{signal},{findable},")?;
            writeln!(self.particles, "{x:.3},{y:.3},{z:.3},{px:.3},{py:.3},{pz:.3}")?;
            self.next_particle += 1;
        }
        Ok(())
    }
}
