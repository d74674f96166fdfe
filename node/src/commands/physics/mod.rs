//! The commands that measure, explain and tune the selection.

mod explain;
mod profile;
mod tune;
mod validate;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use thresher_replay::validate::Sample;

use crate::config::ChunkBytesFlag;

#[derive(clap::Subcommand)]
pub enum Command {
    Validate(validate::Validate),
    Explain(explain::Explain),
    Tune(tune::Tune),
    Profile(profile::Profile),
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Validate(command) => command.run(),
            Self::Explain(command) => command.run(),
            Self::Tune(command) => command.run(),
            Self::Profile(command) => command.run(),
        }
    }
}

#[derive(clap::Args)]
struct Samples {
    /// SAMPLE.chunks, with SAMPLE.hits.csv and SAMPLE.particles.csv. A sample without those counts as beam
    #[arg(required = true, value_name = "SAMPLE")]
    samples: Vec<PathBuf>,

    #[command(flatten)]
    raw: ChunkBytesFlag,
}

impl Samples {
    fn open(&self) -> Result<Vec<Sample>> {
        let samples = self.samples.iter().map(|name| Sample::open(name, self.raw.chunk_bytes));
        let samples = samples.collect::<Result<Vec<_>>>()?;
        ensure!(samples.iter().any(Sample::has_truth), "no sample has truth: make one with --truth");
        Ok(samples)
    }
}
