use std::io::{self, BufWriter, IsTerminal};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use thresher_replay::dump::{Table, dump, dump_histograms};
use thresher_replay::input;

use crate::progress::Progress;
use crate::summary::exit_status;

/// Print the kept frames of recordings as CSV
#[derive(clap::Args)]
#[command(after_help = "Example:\n  thresher dump kept.mid --hits > hits.csv")]
pub struct Dump {
    /// Recordings, or folders of them
    #[arg(required = true, value_name = "FILE_OR_DIR")]
    inputs: Vec<PathBuf>,

    /// A row for each hit of the kept frames, and of imported ones
    #[arg(long, group = "rows")]
    hits: bool,

    /// A row for each track of the candidates
    #[arg(long, group = "rows")]
    tracks: bool,

    /// The histograms, summed over the files, as UHI JSON
    #[arg(long, group = "rows")]
    histograms: bool,
}

impl Dump {
    pub fn run(self) -> Result<ExitCode> {
        let table = match self {
            Self { hits: true, .. } => Table::Hits,
            Self { tracks: true, .. } => Table::Tracks,
            _ => Table::Frames,
        };
        let (files, out) = (input::survey(&self.inputs)?, BufWriter::new(io::stdout().lock()));
        // A bar would mix with rows on the same terminal.
        let mut bar = (!io::stdout().is_terminal()).then(|| Progress::of_bytes(input::total_bytes(&files)));
        let progress = |done| bar.iter_mut().for_each(|bar| bar.set(done));
        let blemishes = if self.histograms {
            dump_histograms(&files, out, progress)?
        } else {
            dump(&files, table, out, progress)?
        };
        Ok(exit_status(blemishes.faults > 0))
    }
}
