use std::io;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use thresher_replay::runs::write_csv;

use crate::summary::exit_status;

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
        Ok(exit_status(
            write_csv(
                &self.folder,
                |counters| {
                    crate::selections::all().flat_map(|selection| selection.run_columns(counters)).collect()
                },
                io::stdout().lock(),
            )?
            .faults
                > 0,
        ))
    }
}
