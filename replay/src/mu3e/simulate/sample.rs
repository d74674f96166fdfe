//! Writes simulated frames as a raw dump, and their truth as a pair of CSV files.

use std::path::Path;

use anyhow::Result;
use thresher_layout::{ChunkShape, Hit};
use zerocopy::{FromBytes, IntoBytes};

use super::decay::Particle;
use super::simulation::Event;
use crate::columns::{CsvFile, Rounded, Schema};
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
    hits: CsvFile<HitRow>,
    particles: CsvFile<ParticleRow>,
    /// Particles are numbered through the whole sample, from 1. Noise is particle 0.
    next_particle: usize,
}

struct HitRow {
    frame: u64,
    layer: usize,
    position: [f32; 3],
    particle: usize,
    leg: u32,
}

struct ParticleRow {
    frame: u64,
    number: usize,
    particle: Particle,
}

impl Sample {
    pub fn create(prefix: &Path, chunk_bytes: usize, truth: bool, existing: Existing) -> Result<Self> {
        let [chunks, hits, particles] = files_of(prefix);
        let create = |path| Output::create(path, existing);
        let chunks = create(&chunks)?;
        let truth = truth.then(|| anyhow::Ok(Truth::new(create(&hits)?, create(&particles)?))).transpose()?;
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
    fn new(hits: Output, particles: Output) -> Self {
        let of_hits = Schema::<HitRow>::default()
            .column("frame", |row| row.frame)
            .column("layer", |row| row.layer)
            .columns(["x", "y", "z"], |row, axis| row.position[axis])
            .column("particle", |row| row.particle)
            .column("leg", |row| row.leg);
        let of_particles = Schema::<ParticleRow>::default()
            .column("frame", |row| row.frame)
            .column("particle", |row| row.number)
            .column("pdg", |row| POSITRON_PDG * row.particle.charge)
            .column("signal", |row| row.particle.signal)
            .column("findable", |row| row.particle.findable)
            .columns(["vx", "vy", "vz"], |row, axis| Rounded::<3>(row.particle.vertex[axis]))
            .columns(["px", "py", "pz"], |row, axis| Rounded::<3>(row.particle.momentum[axis]));
        Self {
            hits: CsvFile::new(hits, of_hits),
            particles: CsvFile::new(particles, of_particles),
            next_particle: 1,
        }
    }

    fn push(&mut self, frame: u64, event: &Event) -> Result<()> {
        let first = self.next_particle;
        self.next_particle += event.particles.len();
        for (layer, (hits, origins)) in event.layers.iter().zip(&event.origins).enumerate() {
            self.hits.extend(hits.iter().zip(origins).map(|(&Hit { x, y, z }, origin)| {
                let particle = origin.particle.map_or(0, |index| first + index);
                HitRow { frame, layer, position: [x, y, z], particle, leg: origin.leg }
            }))?;
        }
        let particles = (first..).zip(&event.particles);
        self.particles.extend(particles.map(|(number, &particle)| ParticleRow { frame, number, particle }))
    }
}
