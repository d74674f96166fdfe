use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};

use crate::farm;

/// Start a member of the farm that a file describes, or print what follows from the file
#[derive(clap::Args)]
#[command(after_help = "Example:\n  thresher farm /etc/thresher/farm.toml show")]
pub struct Farm {
    #[arg(value_name = "FARM.toml")]
    description: PathBuf,

    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Print the command of every member
    Show,
    /// Print the Prometheus targets, as JSON for file_sd_configs
    Targets,
    /// Become a node of the chain
    Node {
        /// Its entry in `nodes` [default: this machine's name]
        host: Option<String>,
    },
    /// Become the collector
    Collector,
}

impl Farm {
    pub fn run(self) -> Result<ExitCode> {
        let farm = farm::Farm::read(&self.description)?;
        let mut out = io::stdout();
        match self.action {
            Action::Show => {
                for (place, host) in farm.nodes.iter().enumerate() {
                    writeln!(out, "{host}: thresher {}", for_a_shell(farm.node_arguments(place, host)))?;
                }
                writeln!(
                    out,
                    "{}: thresher {}",
                    farm.collector,
                    for_a_shell(farm.collector_arguments(&farm.collector))
                )?;
            }
            Action::Targets => writeln!(out, "{:#}", farm.targets())?,
            Action::Node { host } => {
                let host =
                    host.unwrap_or_else(|| rustix::system::uname().nodename().to_string_lossy().into());
                let place = farm.place_of(&host)?;
                become_member(farm.node_arguments(place, &farm.own_address(&farm.nodes[place])))?;
            }
            Action::Collector => become_member(farm.collector_arguments(&farm.own_address(&farm.collector)))?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn for_a_shell(arguments: Vec<String>) -> String {
    let quote = |word: String| {
        let is_plain =
            !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "-_./:,=+@[]".contains(c));
        if is_plain { word } else { format!("'{}'", word.replace('\'', r"'\''")) }
    };
    Vec::from_iter(arguments.into_iter().map(quote)).join(" ")
}

/// The process keeps its id, so signals reach the member, and `ps` shows its whole command.
fn become_member(arguments: Vec<String>) -> Result<()> {
    Err(Command::new(std::env::current_exe()?).args(arguments).exec()).context("cannot start thresher")
}
