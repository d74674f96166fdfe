use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use thresher_replay::paths::Existing;

use crate::config::{ChunkSizeFlag, SimulationFlags};
use crate::selection::SampleFiles;
use crate::selections::{self, DEFAULT_PRESET};

/// Write frames of the built-in fast simulation
///
/// It is meant for tests and load. It is kinder than a real detector, so take physics figures from Geant4.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  thresher simulate signal --frames 20000 --signal --truth")]
pub struct Simulate {
    /// Writes PREFIX.chunks
    prefix: PathBuf,

    /// How many frames [default: 100000, and fewer where they are large]
    #[arg(long, value_name = "N")]
    frames: Option<u64>,

    /// The selection that they are for. Any table that it needs is written beside them
    #[arg(long, value_name = "NAME", default_value = DEFAULT_PRESET, value_parser = selections::presets())]
    preset: String,

    /// Also write the truth that `validate` and `tune` take
    #[arg(long)]
    truth: bool,

    /// Replace output files that exist
    #[arg(long)]
    force: bool,

    #[command(flatten)]
    raw: ChunkSizeFlag,

    #[command(flatten)]
    simulation: SimulationFlags,
}

impl Simulate {
    pub fn run(self) -> Result<ExitCode> {
        let configuration = selections::preset(&self.preset)?;
        let selection = selections::of(&configuration);
        let frames = self.frames.unwrap_or(selection.default_frames());
        let options = self.simulation.options(selection, frames, self.raw.bytes_for(&configuration))?;
        let files = SampleFiles {
            prefix: &self.prefix,
            truth: self.truth,
            existing: Existing::replace_if(self.force),
        };
        selection.simulate(&configuration, &options, &files)?;
        Ok(ExitCode::SUCCESS)
    }
}
