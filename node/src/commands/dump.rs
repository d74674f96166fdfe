use std::io::{self, BufWriter};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use thresher_replay::dump::{Table, dump};
use thresher_replay::input;

use crate::summary::BLEMISHED;

/// Print the kept frames of recordings as CSV
#[derive(clap::Args)]
#[command(after_help = "Example:\n  thresher dump kept.mid --hits > hits.csv")]
pub struct Dump {
    /// Recordings, or folders of them
    #[arg(required = true, value_name = "FILE_OR_DIR")]
    inputs: Vec<PathBuf>,

    /// A row for each hit of the kept frames, and of imported ones
    #[arg(long, conflicts_with = "tracks")]
    hits: bool,

    /// A row for each track of the candidates
    #[arg(long)]
    tracks: bool,
}

impl Dump {
    pub fn run(self) -> Result<ExitCode> {
        let table = match self {
            Self { hits: true, .. } => Table::Hits,
            Self { tracks: true, .. } => Table::Tracks,
            _ => Table::Frames,
        };
        let blemishes = dump(&input::survey(&self.inputs)?, table, BufWriter::new(io::stdout().lock()))?;
        Ok(if blemishes.faults > 0 { BLEMISHED.into() } else { ExitCode::SUCCESS })
    }
}
