use std::io;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use thresher_kernels::xenon::{Locator, Method, Plan, XENON};
use thresher_replay::xenon::locate;

use crate::config::{BackendFlags, Filter, SelectionFlags};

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
        let Filter { configuration, devices, .. } =
            Filter::new(self.settings.resolve_from(XENON.name)?, self.backend)?;
        let of_xenon = Some(&configuration).filter(|it| it.description().name == XENON.name);
        let plan = of_xenon.and_then(Plan::of).context("only --preset xenon has light patterns")?;
        if plan.settings.response.is_empty() && plan.settings.keys.position.method != Method::Centroid {
            log::warn!("the light response is a rough guess: `thresher tune` fits one, for --config");
        }
        let locators =
            (0..devices.workers()).map(|worker| Locator::new(&plan, devices.device(worker))).collect();
        locate(&self.patterns, &plan.channels, locators, io::stdout().lock())?;
        Ok(ExitCode::SUCCESS)
    }
}
