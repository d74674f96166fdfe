use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Command;
use clap_complete::Shell;

/// Print the completions for a shell
#[derive(clap::Args)]
#[command(after_help = "Example:\n  source <(thresher completions bash)")]
pub struct Completions {
    shell: Shell,
}

/// Write the man pages: thresher.1, and one for each command
#[derive(clap::Args)]
#[command(after_help = "Example:\n  thresher man ~/.local/share/man/man1")]
pub struct Man {
    folder: PathBuf,
}

impl Completions {
    pub fn run(self, mut command: Command) -> Result<ExitCode> {
        // The generator panics if its output is closed.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut command, "thresher", &mut script);
        io::stdout().write_all(&script)?;
        Ok(ExitCode::SUCCESS)
    }
}

impl Man {
    pub fn run(self, command: Command) -> Result<ExitCode> {
        std::fs::create_dir_all(&self.folder)
            .and_then(|()| clap_mangen::generate_to(command, &self.folder))
            .with_context(|| format!("cannot write in {}", self.folder.display()))?;
        Ok(ExitCode::SUCCESS)
    }
}
