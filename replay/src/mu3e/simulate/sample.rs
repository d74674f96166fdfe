//! Writes simulated frames as a raw dump, and their truth as a pair of CSV files.

use std::io::Write;
use std::path::Path;

use anyhow::Result;
use thresher_layout::{ChunkShape, Hit};
use zerocopy::{FromBytes, IntoBytes};

use super::decay::Particle;
use super::simulation::Event;
use crate::mu3e::sample::{POSITRON_PDG, files_of};
use crate::output::Output;
use crate::paths::Existing;
use crate::raw_dump::Dump;

/// `PREFIX.chunks` and, with truth, `PREFIX.hits.csv` and `PREFIX.particles.csv`.
pub struct Sample {
    dump: Dump,
    truth: Option<Truth>,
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
        Ok(Self { dump: Dump::new(chunks, ChunkShape::POINTS, chunk_bytes), truth })
    }

    pub fn push(&mut self, event: &Event) -> Result<()> {
        let words = |hits| <[u32]>::ref_from_bytes(<[Hit]>::as_bytes(hits)).expect("hits are words");
        let frame = self.dump.push(&event.frame().layers.map(words))?;
        self.truth.as_mut().map_or(Ok(()), |truth| truth.push(frame, event))
    }

    pub fn finish(self) -> Result<()> {
        if let Some(truth) = self.truth {
            truth.hits.finish()?;
            truth.particles.finish()?;
        }
        self.dump.finish()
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
