use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use thresher_replay::columns::CsvWriter;
use thresher_replay::dump::{DumpJob, Records, histograms};
use thresher_replay::input;

use crate::config::DumpFlags;
use crate::progress::Progress;
use crate::selection::FRAMES;
use crate::summary::exit_status;
use crate::{selections, tables};

/// Print the kept frames of recordings as CSV
#[derive(clap::Args)]
#[command(after_help = "Example:\n  thresher dump kept.mid --hits > hits.csv")]
pub struct Dump {
    /// Recordings, or folders of them
    #[arg(required = true, value_name = "FILE_OR_DIR")]
    inputs: Vec<PathBuf>,

    #[command(flatten)]
    listing: DumpFlags,

    /// The histograms, summed over the files, as UHI JSON
    #[arg(long, conflicts_with = "own_flags")]
    histograms: bool,
}

impl Dump {
    pub fn run(self) -> Result<ExitCode> {
        let files = input::survey(&self.inputs)?;
        // A bar would mix with rows on the same terminal.
        let mut bar = (!io::stdout().is_terminal()).then(|| Progress::of_bytes(input::total_bytes(&files)));
        let progress = &mut |done| bar.iter_mut().for_each(|bar| bar.set(done));
        let input_faults = if self.histograms {
            let (json, input_faults) = histograms(&files, progress)?;
            writeln!(io::stdout(), "{json}")?;
            input_faults
        } else {
            let (mut csv, listing) = (CsvWriter::new(io::stdout().lock()), self.listing.given().next());
            if listing.is_some() {
                self.listing.for_selection(selections::of_files(&files)?)?;
            }
            let job =
                DumpJob { records: Records::Files(&files), sink: &mut |batch| csv.write(&batch), progress };
            tables::dump(job, listing.as_ref().map_or(FRAMES, |flag| flag.get_id().as_str()))?
        };
        Ok(exit_status(input_faults.faults > 0))
    }
}
