use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use thresher_replay::dump::DumpJob;
use thresher_replay::input;

use crate::config::DumpFlags;
use crate::progress::Progress;
use crate::selection::dump_kept_frames;
use crate::selections;
use crate::summary::exit_status;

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
        let job = DumpJob { files: &files, out: &mut io::stdout().lock(), progress };
        let input_faults = match (selections::of_files(&files), self.listing.given().next()) {
            _ if self.histograms => job.histograms(),
            // Even of a selection that this build lacks.
            (Err(_), None) => dump_kept_frames(job),
            (selection, listing) => {
                let selection = selection?;
                self.listing.for_selection(selection)?;
                selection.dump(job, listing.as_ref().map(|flag| flag.get_id().as_str()))
            }
        }?;
        Ok(exit_status(input_faults.faults > 0))
    }
}
