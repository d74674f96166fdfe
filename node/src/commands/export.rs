use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::ArgGroup;
use thresher_replay::input;
use thresher_replay::paths::{Existing, ensure_apart};

use crate::selection::ExportJob;
use crate::selections;
use crate::summary::exit_status;

/// Write the tables of recordings to a ROOT file, or list the kept entries of the one that they came from
///
/// It needs python3 with uproot.
#[derive(clap::Args)]
#[command(
    group(ArgGroup::new("output").required(true)),
    after_help = "Examples:\n  thresher export kept.mid --from run42.root --out kept.root\n  \
        thresher export kept.mid --from run42.root --entries > entries.txt"
)]
pub struct Export {
    /// Recordings, or folders of them
    #[arg(required = true, value_name = "FILE_OR_DIR")]
    inputs: Vec<PathBuf>,

    /// Copy the frames' entries from this file, with all branches [default: write the recorded hits]
    #[arg(long, value_name = "FILE.root")]
    from: Option<PathBuf>,

    /// The ROOT file to write
    #[arg(long, group = "output", value_name = "FILE.root")]
    out: Option<PathBuf>,

    /// Print the number of each entry to keep, one a line
    #[arg(long, group = "output", requires = "from")]
    entries: bool,

    /// Replace an output file that exists
    #[arg(long)]
    force: bool,
}

impl Export {
    pub fn run(self) -> Result<ExitCode> {
        let files = input::survey(&self.inputs)?;
        ensure_apart(&self.out, files.iter().map(|file| &file.path).chain(&self.from))?;
        let (from, out, existing) =
            (self.from.as_deref(), self.out.as_deref(), Existing::replace_if(self.force));
        let input_faults =
            selections::of_files(&files)?.export(&ExportJob { files: &files, from, out, existing })?;
        Ok(exit_status(input_faults.faults > 0))
    }
}
