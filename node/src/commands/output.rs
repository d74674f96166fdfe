use std::path::PathBuf;

use anyhow::Result;
use thresher_replay::paths::Existing;
use thresher_replay::recording::Series;

use crate::summary::SummaryFlag;

/// What an offline command writes.
#[derive(clap::Args)]
pub struct OutputFlags {
    /// Record the kept frames and the histograms; compressed if the name ends in .lz4
    #[arg(long, value_name = "FILE.mid")]
    pub out: Option<PathBuf>,

    #[command(flatten)]
    pub summary: SummaryFlag,

    /// Replace output files that exist
    #[arg(long)]
    pub force: bool,
}

impl OutputFlags {
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.out.iter().chain(&self.summary.path)
    }

    /// Refuses a file that is in the way.
    pub fn open(&self, inputs: &[PathBuf]) -> Result<Option<Series>> {
        self.summary.check(self.force)?;
        let Some(out) = &self.out else { return Ok(None) };
        Ok(Some(Series::new(out, Existing::replace_if(self.force))?.sparing(inputs)))
    }
}

pub fn name_further_files(written: &[PathBuf]) {
    for path in written.iter().skip(1) {
        log::info!("a file holds one run under one configuration, so there is also {}", path.display());
    }
}
