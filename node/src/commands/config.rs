use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;

use crate::config::SelectionFlags;

/// Print every setting, with its meaning and unit, as a file for --config
#[derive(clap::Args)]
#[command(after_help = "Example:\n  thresher config --set detector.field_tesla=1 > mirrored.toml")]
pub struct Config {
    #[command(flatten)]
    settings: SelectionFlags,
}

impl Config {
    pub fn run(self) -> Result<ExitCode> {
        io::stdout().write_all(self.settings.to_file(&self.settings.resolve()?, [])?.as_bytes())?;
        Ok(ExitCode::SUCCESS)
    }
}
