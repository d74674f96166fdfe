use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

use crate::chain::TimeoutFlag;
use crate::config::{BackendFlags, RingFlags, SelectionFlags, parse_positive};
use crate::doctor::{self, CheckResult};
use crate::selections::{DEFAULT_PRESET, preset};

/// Check this machine and the settings, and say how to mend what is wrong
///
/// It changes nothing. The exit status is 1 if a node could not run.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  thresher doctor --ring /dev/shm/thresher.ring --out kept --config beam.toml"
)]
pub struct Doctor {
    /// The ring, which need not exist yet
    #[arg(long, value_name = "PATH", default_value = "/dev/shm/thresher.ring")]
    ring: PathBuf,

    /// The folder for the recordings, which need not exist yet
    #[arg(long, value_name = "DIR", default_value = ".")]
    out: PathBuf,

    /// The rate that the ring must take; the whole detector makes 5600
    #[arg(long, value_name = "R", default_value = "100", value_parser = parse_positive)]
    chunks_per_second: f64,

    #[command(flatten)]
    chain: TimeoutFlag,

    #[command(flatten)]
    ring_flags: RingFlags,

    #[command(flatten)]
    settings: SelectionFlags,

    #[command(flatten)]
    backend: BackendFlags,
}

impl Doctor {
    pub fn run(self) -> Result<ExitCode> {
        let selection = self.settings.resolve().or_else(|_| preset(DEFAULT_PRESET))?.description();
        let (gpu, has_gpu) = doctor::gpu(selection, self.backend.backend);
        let flags = self
            .settings
            .resolve()
            .map_or(self.ring_flags, |selection| self.ring_flags.for_selection(&selection));
        let (ring, size) = doctor::ring(&self.ring, flags.size_at(&self.ring, has_gpu));
        let output = [
            ("settings", doctor::selection(&self.settings)),
            ("GPU", gpu),
            ("SIMD", doctor::simd(self.backend.simd)),
            ("io_uring", doctor::io_uring()),
            ("memlock", doctor::memlock(size, has_gpu)),
            ("ring", ring),
            ("ring size", doctor::ring_size(size, self.chunks_per_second, self.chain.timeout)),
            ("disk", doctor::disk(&self.out)),
        ];
        for (subject, finding) in &output {
            let (level, found, mend) = match finding {
                CheckResult::Fine(found) => ("ok", found, None),
                CheckResult::Warning { found, mend } => ("warning", found, Some(mend)),
                CheckResult::Failure { found, mend } => ("FAILED", found, Some(mend)),
            };
            writeln!(io::stdout(), "{level:<8} {subject:<10} {found}")?;
            mend.map_or(Ok(()), |mend| writeln!(io::stdout(), "{:19} to mend: {mend}", ""))?;
        }
        let failed = output.iter().any(|(_, finding)| matches!(finding, CheckResult::Failure { .. }));
        Ok(if failed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
    }
}
