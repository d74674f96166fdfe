//! Reads which particle made each hit, and checks that it is the truth of these very frames.

use std::path::Path;

use anyhow::{Result, bail, ensure};
use thresher_layout::{LAYERS, PointFrame};

use super::fate::Parts;
use super::rows::Rows;
use crate::mu3e::sample::POSITRON_PDG;

/// Under a pixel, and enough for a file that was saved with two decimals.
const TOLERANCE_MM: f32 = 0.01;
const NOISE: u64 = 0;

#[derive(Clone, Copy)]
pub struct Particle {
    id: u64,
    pub is_positron: bool,
    pub signal: bool,
    pub findable: bool,
    pub vertex: [f32; 3],
    pub momentum: [f32; 3],
}

impl Particle {
    pub fn of_signal(is_positron: bool, vertex: [f32; 3], momentum: [f32; 3]) -> Self {
        Self { id: NOISE, is_positron, signal: true, findable: true, vertex, momentum }
    }

    pub fn momentum_mev(&self) -> f32 {
        self.momentum.iter().map(|part| part * part).sum::<f32>().sqrt()
    }
}

/// Two positrons and then the electron.
#[derive(Clone, Copy)]
pub struct Signal<'a> {
    /// Among their frame's particles.
    places: [usize; 3],
    pub particles: [Particle; 3],
    truth: &'a Truth,
}

impl Parts for Signal<'_> {
    fn part_of(&self, hits: &[u32]) -> Option<usize> {
        let particle = self.truth.first_pass_of(hits)?;
        self.places.iter().position(|&place| place == particle)
    }
}

impl Signal<'_> {
    pub fn has_every_hit(&self) -> bool {
        let has_each = |layer: &Vec<_>| {
            self.places.iter().all(|&particle| layer.contains(&Some(Pass { particle, leg: 0 })))
        };
        self.truth.passes.iter().all(has_each)
    }
}

/// A particle's place in its frame, and which crossing of the layers: 0 is its first way out.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Pass {
    pub particle: usize,
    pub leg: u32,
}

/// The truth of one frame.
#[derive(Default)]
pub struct Truth {
    pub particles: Vec<Particle>,
    /// For each hit. Noise has none.
    passes: [Vec<Option<Pass>>; LAYERS],
}

impl Truth {
    /// Of hits in layers 0, 1 and so on.
    pub fn passes_of(&self, hits: &[u32]) -> impl Iterator<Item = Option<Pass>> + Clone {
        hits.iter().zip(&self.passes).map(|(&hit, layer)| layer[hit as usize])
    }

    /// The particle whose first way out made at least 70 % of the hits.
    pub fn first_pass_of(&self, hits: &[u32]) -> Option<usize> {
        majority(self.passes_of(hits)).filter(|(pass, _)| pass.leg == 0).map(|(pass, _)| pass.particle)
    }

    pub fn signal(&self) -> Option<Signal<'_>> {
        let mut places: Vec<_> =
            (0..self.particles.len()).filter(|&place| self.particles[place].signal).collect();
        places.sort_by_key(|&place| !self.particles[place].is_positron);
        let places: [usize; 3] = places.try_into().ok()?;
        let particles = places.map(|place| self.particles[place]);
        (particles.map(|particle| particle.is_positron) == [true, true, false]).then_some(Signal {
            places,
            particles,
            truth: self,
        })
    }
}

/// What at least 70 % of the hits have in common, and how many do.
pub fn majority<T: PartialEq + Copy>(hits: impl Iterator<Item = Option<T>> + Clone) -> Option<(T, usize)> {
    let all = hits.clone().count();
    let counted = |one: T| (one, hits.clone().filter(|&other| other == Some(one)).count());
    hits.clone().flatten().map(counted).find(|&(_, count)| 10 * count >= 7 * all)
}

pub struct TruthReader {
    hits: Rows<7>,
    particles: Rows<11>,
}

impl TruthReader {
    pub fn open(hits: &Path, particles: &Path) -> Result<Self> {
        let names = ["frame", "particle", "pdg", "signal", "findable", "vx", "vy", "vz", "px", "py", "pz"];
        Ok(Self {
            hits: Rows::open(hits, ["frame", "layer", "x", "y", "z", "particle", "leg"])?,
            particles: Rows::open(particles, names)?,
        })
    }

    /// Frames must be asked for in order, with none left out.
    pub fn read(&mut self, number: u64, frame: PointFrame) -> Result<Truth> {
        let mut truth = Truth::default();
        while self.particles.frame == Some(number) {
            truth.particles.push(self.read_particle()?);
            self.particles.advance()?;
        }
        if truth.particles.iter().any(|particle| particle.signal) && truth.signal().is_none() {
            let what =
                format_args!("above here, the signal of frame {number} is not two positrons and an electron");
            bail!(self.particles.table.error(what));
        }
        for (layer, hits) in frame.layers.iter().enumerate() {
            for hit in *hits {
                self.check_hit(number, layer, [hit.x, hit.y, hit.z])?;
                truth.passes[layer].push(self.read_pass(number, &truth.particles)?);
                self.hits.advance()?;
            }
        }
        let extra = format!("frame {number} has more hits here than in the chunks");
        ensure!(self.hits.frame != Some(number), self.hits.table.error(extra));
        Ok(truth)
    }

    pub fn finish(self) -> Result<()> {
        self.hits.finish().and(self.particles.finish())
    }

    fn read_particle(&self) -> Result<Particle> {
        let Rows { table, columns: [_, id, pdg, signal, findable, vectors @ ..], .. } = &self.particles;
        let (vertex, momentum) =
            (self.particles.vector(&vectors[..3])?, self.particles.vector(&vectors[3..])?);
        ensure!(
            vertex.iter().chain(&momentum).all(|part| part.is_finite()),
            table.error("a number is not finite")
        );
        Ok(Particle {
            id: table.row().whole(*id, u64::MAX)?,
            is_positron: table.row().number::<f64>(*pdg, "a PDG code")? == f64::from(POSITRON_PDG),
            signal: table.row().flag(*signal)?,
            findable: table.row().flag(*findable)?,
            vertex,
            momentum,
        })
    }

    fn check_hit(&self, number: u64, layer: usize, position: [f32; 3]) -> Result<()> {
        let Rows { table, columns, frame } = &self.hits;
        let near = |(stated, real): (&f32, f32)| (stated - real).abs() <= TOLERANCE_MM;
        let matches = *frame == Some(number)
            && table.row().whole(columns[1], u64::MAX)? == layer as u64
            && self.hits.vector(&columns[2..5])?.iter().zip(position).all(near);
        if !matches {
            let found = if frame.is_some() { "this row is another hit" } else { "the truth ends here" };
            bail!(table.error(format_args!(
                "{found}, where the chunks have one of frame {number}, layer {layer}, at {position:.3?}. \
                 Is it this sample's truth, and in the chunks' order?"
            )));
        }
        Ok(())
    }

    fn read_pass(&self, number: u64, particles: &[Particle]) -> Result<Option<Pass>> {
        let Rows { table, columns: [.., id, leg], .. } = &self.hits;
        let (id, leg) = (table.row().whole(*id, u64::MAX)?, table.row().whole(*leg, u32::MAX.into())? as u32);
        match particles.iter().position(|particle| particle.id == id) {
            _ if id == NOISE => Ok(None),
            Some(particle) => Ok(Some(Pass { particle, leg })),
            None => Err(table.error(format_args!(
                "the table of particles, read in frame order, has no particle {id} in frame {number}"
            ))),
        }
    }
}
