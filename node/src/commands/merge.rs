use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use thresher_replay::recording::{Existing, Series};
use thresher_replay::{input, merge};

use crate::progress::Progress;
use crate::status::{Role, Status};
use crate::summary::{Summary, SummaryFlag};

/// Join the shards of a replay, or the folders of several nodes
///
/// Kept frames, counters and histograms are joined. A shard that is missing or doubled is refused.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  thresher merge shards/ --out kept.mid --summary summary.json")]
pub struct Merge {
    /// Recordings, or folders of them
    #[arg(required = true, value_name = "FILE_OR_DIR")]
    inputs: Vec<PathBuf>,

    /// The joined recording; compressed if the name ends in .lz4
    #[arg(long, value_name = "FILE.mid")]
    out: Option<PathBuf>,

    #[command(flatten)]
    summary: SummaryFlag,

    /// Replace output files that exist
    #[arg(long)]
    force: bool,
}

impl Merge {
    pub fn run(self) -> Result<ExitCode> {
        let status = Status::new(Role::Merge, self.out.clone());
        self.summary.check(self.force)?;
        let files = input::survey(&self.inputs)?;
        self.summary.check_apart_from(&files, self.out.as_deref())?;
        let mut output = Series::apart_from(&files, self.out.as_deref(), Existing::replace_if(self.force))?;
        let mut progress = Progress::of_bytes(files.iter().map(|file| file.bytes).sum());
        let merged = merge::merge(&merge::arrange(files)?, output.as_mut(), |done| progress.set(done))?;
        drop(progress);
        for path in output.map(Series::finish).transpose()?.iter().flatten().skip(1) {
            log::info!("there is also {}, of another run or configuration", path.display());
        }

        status.edit(|status| {
            status.accounts.clone_from(merged.ledger.accounts());
            status.histograms = merged.histograms;
        });
        let mut summary = Summary::of_books(&status, merged.ledger.runs());
        summary.expect_whole_runs();
        summary.report(&self.summary)
    }
}
