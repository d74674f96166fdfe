use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::config::{BackendFlags, ChunkSizeFlag, SeveralSelections, parse_address, restrict_access};
use crate::filter::Filter;
use crate::monitor::http;
use crate::offload::{ServedPreset, Server, Socket};
use crate::stop::Stop;

/// Judge single events for other programs, so that many can share one GPU
///
/// Give --preset or --config several times to serve several presets. --set holds for all, and a table for those that take it.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  thresher serve --socket thresher.socket --preset velo")]
pub struct Serve {
    /// The Unix socket to listen on
    #[arg(long, value_name = "PATH")]
    socket: PathBuf,

    /// Open the socket and the recordings to the owner's group [default: to the owner alone]
    #[arg(long)]
    group_access: bool,

    /// How long an event may wait for others to share its batch [default: 100 on a GPU, else 0]
    #[arg(long, value_name = "MICROSECONDS", value_parser = clap::value_parser!(u64).range(..=1_000_000))]
    deadline_us: Option<u64>,

    /// Record every event with its answer in this new or empty folder, for `replay --compare`
    #[arg(long, value_name = "FOLDER")]
    record: Option<PathBuf>,

    /// Serve /metrics and /healthz at HOST:PORT, or a PORT on loopback
    #[arg(long, value_name = "ADDR", value_parser = parse_address)]
    http: Option<String>,

    #[command(flatten)]
    raw: ChunkSizeFlag,

    #[command(flatten)]
    settings: SeveralSelections,

    #[command(flatten)]
    backend: BackendFlags,
}

impl Serve {
    pub fn run(self) -> Result<ExitCode> {
        let stop = Stop::on_signals()?;
        let offer = |(preset, configuration)| {
            let (filter, deadline) =
                (Filter::new(configuration, self.backend)?, self.deadline_us.map(Duration::from_micros));
            let chunk_bytes = self.raw.bytes_for(&filter.configuration);
            anyhow::Ok(ServedPreset { preset, filter, chunk_bytes, deadline })
        };
        let offers = self.settings.resolve()?.into_iter().map(offer).collect::<Result<_>>()?;
        restrict_access(self.group_access);
        if let Some(folder) = &self.record {
            make_empty(folder).with_context(|| format!("cannot record in {}", folder.display()))?;
        }
        let server = Server::new(offers, self.record.as_deref())?;
        if let Some(address) = &self.http {
            server.serve_metrics(http::Listener::bind(address)?)?;
        }
        server.run(Socket::bind(&self.socket, self.group_access)?, &stop)?;
        Ok(ExitCode::SUCCESS)
    }
}

/// Each server numbers its events from 0, so two would seem to contradict each other.
fn make_empty(folder: &Path) -> Result<()> {
    fs::create_dir_all(folder)?;
    ensure!(fs::read_dir(folder)?.next().is_none(), "it is not empty: name a new folder");
    Ok(())
}
