use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use thresher_replay::paths::Existing;
use thresher_replay::simulate::{Conditions, Dead, Sample, Simulation};

use crate::config::ChunkBytesFlag;
use crate::progress::Progress;
use crate::simulated;

/// Write frames of the built-in fast simulation
///
/// It is meant for tests and load. It is kinder than a real detector, so take physics figures from Geant4.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  thresher simulate signal --frames 20000 --signal --truth")]
pub struct Simulate {
    /// Writes PREFIX.chunks
    prefix: PathBuf,

    /// Frames of 64 ns
    #[arg(long, value_name = "N", default_value_t = 100_000)]
    frames: u64,

    /// Add one findable signal decay to every frame
    #[arg(long)]
    signal: bool,

    /// Add one to this share of the frames
    #[arg(long, value_name = "SHARE", default_value_t = 0.0, conflicts_with = "signal")]
    signal_share: f64,

    /// Also write PREFIX.hits.csv and PREFIX.particles.csv
    #[arg(long)]
    truth: bool,

    /// Replace output files that exist
    #[arg(long)]
    force: bool,

    #[command(flatten)]
    raw: ChunkBytesFlag,

    #[command(flatten)]
    beam: BeamFlags,
}

#[derive(clap::Args, Debug)]
#[command(next_help_heading = "Simulated beam and detector")]
pub struct BeamFlags {
    /// Muon decays a second
    #[arg(long, default_value_t = Conditions::default().rate)]
    rate: f64,

    /// Noise, in Hz a pixel
    #[arg(long, value_name = "HZ", default_value_t = Conditions::default().noise)]
    noise: f64,

    /// The share of hits that fire a neighbouring pixel too
    #[arg(long, value_name = "SHARE", default_value_t = 0.0)]
    clusters: f64,

    /// The r.m.s. shift of each sensor, in mm
    #[arg(long, value_name = "MM", default_value_t = 0.0)]
    misalign: f64,

    /// Flip y: the same detector with the field along +z
    #[arg(long)]
    mirror: bool,

    /// A layer, ladder or sensor that gives no hits, each counted from 0; may be repeated
    #[arg(long, value_name = "LAYER[:LADDER[:SENSOR]]")]
    dead: Vec<Dead>,

    /// The same seed gives the same frames
    #[arg(long, value_name = "N", default_value_t = Conditions::default().seed)]
    seed: u64,
}

impl BeamFlags {
    pub fn simulation(self, signal_share: f64) -> Result<Simulation> {
        let Self { rate, noise, clusters, misalign, mirror, dead, seed } = self;
        Simulation::new(Conditions { rate, signal_share, noise, clusters, misalign, mirror, dead, seed })
    }
}

impl Simulate {
    pub fn run(self) -> Result<ExitCode> {
        let simulation = self.beam.simulation(if self.signal { 1.0 } else { self.signal_share })?;
        let existing = Existing::replace_if(self.force);
        let mut sample = Sample::create(&self.prefix, self.raw.chunk_bytes, self.truth, existing)?;
        let mut progress = Progress::of_steps(self.frames);
        for (done, event) in (1..).zip(simulated::events(&simulation, self.frames)) {
            sample.push(&event)?;
            progress.set(done);
        }
        sample.finish()?;
        Ok(ExitCode::SUCCESS)
    }
}
