use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;

use super::samples::SampleFlags;
use crate::config::{SelectionFlags, TuneFlags, thread_count};
use crate::selections;

/// Fit the selection's settings to samples with truth, and print them
///
/// The samples are held in memory. Measure the result on others.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  thresher tune signal beam > tuned.toml")]
pub struct Tune {
    #[command(flatten)]
    samples: SampleFlags,

    #[command(flatten)]
    own: TuneFlags,

    /// Worker threads [default: one a core]
    #[arg(long, value_name = "N", value_parser = thread_count())]
    threads: Option<usize>,

    #[command(flatten)]
    settings: SelectionFlags,
}

impl Tune {
    pub fn run(self) -> Result<ExitCode> {
        let configuration = self.settings.resolve()?;
        let selection = selections::of(&configuration);
        let tuned = selection.tune(
            self.samples.with(configuration),
            self.own.for_selection(selection)?,
            self.threads,
        )?;
        io::stdout().write_all(self.settings.to_file(&tuned, [])?.as_bytes())?;
        Ok(ExitCode::SUCCESS)
    }
}
