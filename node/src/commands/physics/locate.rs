use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};

use crate::config::{BackendFlags, SelectionFlags};
use crate::filter::Filter;
use crate::selections;

/// Print the position of each light pattern of a table, in its order
///
/// The table has the signal of top channel N in the column sN. `tune` fits the light responses.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  thresher locate patterns.csv --preset xenon --channels channels.csv --config light.toml"
)]
pub struct Locate {
    /// A CSV file, or - for standard input
    patterns: PathBuf,

    #[command(flatten)]
    settings: SelectionFlags,

    #[command(flatten)]
    backend: BackendFlags,
}

impl Locate {
    pub fn run(self) -> Result<ExitCode> {
        let able = selections::all().find(|selection| selection.locator().is_some());
        let preset = selections::first_preset(able.context("no selection has light patterns")?);
        let filter = Filter::new(self.settings.resolve_from(preset)?, self.backend)?;
        let locate = selections::of(&filter.configuration).locator();
        locate.with_context(|| format!("only --preset {preset} has light patterns"))?(
            &filter,
            &self.patterns,
        )?;
        Ok(ExitCode::SUCCESS)
    }
}
