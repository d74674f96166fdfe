use std::path::PathBuf;

use anyhow::Result;
use thresher_replay::input::{InputFile, ensure_not_among};
use thresher_replay::recording::{Existing, Series};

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
    /// Refuses a file that is in the way, or that is among the inputs.
    pub fn open(&self, inputs: &[InputFile]) -> Result<Option<Series>> {
        self.summary.check_apart_from(inputs, self.out.as_deref())?;
        let Some(out) = &self.out else { return Ok(None) };
        ensure_not_among(out, inputs)?;
        Series::new(out, Existing::replace_if(self.force)).map(Some)
    }
}

pub fn name_further_files(written: &[PathBuf]) {
    for path in written.iter().skip(1) {
        log::info!("a file holds one run under one configuration, so there is also {}", path.display());
    }
}
