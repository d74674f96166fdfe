//! The commands that calibrate, measure, explain and tune the selection.

mod calibrate;
mod explain;
mod gpu_rates;
mod locate;
mod profile;
mod samples;
mod tune;
mod validate;

use std::process::ExitCode;

use anyhow::Result;

#[derive(clap::Subcommand)]
pub enum Command {
    Calibrate(calibrate::Calibrate),
    Validate(validate::Validate),
    Explain(explain::Explain),
    Tune(tune::Tune),
    Locate(locate::Locate),
    Profile(profile::Profile),
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Calibrate(command) => command.run(),
            Self::Validate(command) => command.run(),
            Self::Explain(command) => command.run(),
            Self::Tune(command) => command.run(),
            Self::Locate(command) => command.run(),
            Self::Profile(command) => command.run(),
        }
    }
}
