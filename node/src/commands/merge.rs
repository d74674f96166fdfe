use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use thresher_replay::paths::ensure_apart;
use thresher_replay::recording::Series;
use thresher_replay::{input, merge};

use super::output::{OutputFlags, name_further_files};
use crate::monitor::Monitor;
use crate::progress::Progress;
use crate::selections;
use crate::status::{Role, Status};
use crate::summary::Summary;

/// Join the shards of a replay, or the folders of several nodes
///
/// Kept frames, counters and histograms are joined. A shard that is missing or doubled is refused.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  thresher merge shards/ --out kept.mid --summary summary.json")]
pub struct Merge {
    /// Recordings, or folders of them
    #[arg(required = true, value_name = "FILE_OR_DIR")]
    inputs: Vec<PathBuf>,

    #[command(flatten)]
    output: OutputFlags,
}

impl Merge {
    pub fn run(self) -> Result<ExitCode> {
        let status = Status::new(Role::Merge, self.output.out.clone());
        let inputs = input::list(&self.inputs)?;
        ensure_apart(self.output.paths(), &inputs)?;
        let mut output = self.output.open(&inputs)?;
        let files = input::survey(&inputs)?;
        let header = files.first().and_then(|file| file.header.as_ref());
        // The outcomes of a selection that this build lacks are merged all the same.
        let recorded = header.and_then(|header| selections::recorded(header).ok()?);
        let mut progress = Progress::of_bytes(input::total_bytes(&files));
        let merged = merge::merge(&merge::arrange(files)?, output.as_mut(), |done| progress.set(done))?;
        drop(progress);
        name_further_files(&output.map(Series::finish).transpose()?.unwrap_or_default());

        recorded.inspect(|configuration| status.configure(configuration));
        let watch = Monitor::unattended(&status);
        status.set_totals(merged.ledger.process_totals());
        if !merged.histograms.is_empty() {
            status.edit(|status| status.histograms = merged.histograms);
        }
        let summary = Summary::of(&status, merged.ledger.runs());
        let incomplete = summary.incomplete_runs();
        summary.conclude(&watch, incomplete, &self.output.summary)
    }
}
