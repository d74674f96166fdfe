use std::io;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use thresher_replay::columns::CsvWriter;

use crate::summary::exit_status;
use crate::tables;

/// Print a row for each run: its time, frames, losses, counters, settings hash and build
///
/// An output folder's totals also hold the runs whose recordings have been moved away. A node may be running.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  thresher runs kept | column -s, -t")]
pub struct Runs {
    /// The --out folder of a node or a collector, any folder of recordings, or one recording
    folder: PathBuf,
}

impl Runs {
    pub fn run(self) -> Result<ExitCode> {
        let (table, input_faults) = tables::runs(&self.folder)?;
        CsvWriter::new(io::stdout().lock()).write(&table)?;
        Ok(exit_status(input_faults.faults > 0))
    }
}
