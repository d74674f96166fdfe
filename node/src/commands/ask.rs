use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result};
use thresher_kernels::Backend;
use thresher_replay::input::{self, Options, Stream};
use thresher_replay::paths::ensure_apart;
use thresher_replay::recording::Header;

use super::import::import_tables_for;
use super::output::{OutputFlags, name_further_files};
use crate::config::{BackendFlags, TableFlags, parse_chunk_bytes, parse_seconds, thread_count};
use crate::filter::Filter;
use crate::offload::Clients;
use crate::pipeline::Pipeline;
use crate::progress::Progress;
use crate::selections;
use crate::sink::OfflineSink;
use crate::status::{Role, Status};
use crate::stop::Stop;
use crate::summary::Summary;

/// Send events to `thresher serve`, and record its answers as a replay would
///
/// The settings and the tables are the server's.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  thresher ask hits.csv --socket thresher.socket --clients 16 --out tracks.mid"
)]
pub struct Ask {
    /// What `replay` takes
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,

    /// The server's socket
    #[arg(long, value_name = "PATH")]
    socket: PathBuf,

    /// Which of the server's presets [default: its only one]
    #[arg(long, value_name = "NAME")]
    preset: Option<String>,

    /// How many clients ask at once, each over a connection of its own
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = thread_count())]
    clients: usize,

    /// Give up on a server that is silent for so long
    #[arg(long, value_name = "SECONDS", default_value = "30", value_parser = parse_seconds)]
    timeout: Duration,

    #[command(flatten)]
    output: OutputFlags,

    /// The run number [default: a recording's own, and 0 for raw dumps]
    #[arg(long, value_name = "N")]
    run: Option<u32>,

    /// The size of a raw chunk [default: the server's]
    #[arg(long, value_name = "N", value_parser = parse_chunk_bytes)]
    chunk_bytes: Option<usize>,

    #[command(flatten, next_help_heading = "Tables for importing an input")]
    tables: TableFlags,
}

impl Ask {
    pub fn run(self) -> Result<ExitCode> {
        let mut inputs = input::list(&self.inputs)?;
        ensure_apart(self.output.paths(), inputs.iter().chain(self.tables.paths.values()))?;
        let (output, stop) = (self.output.open(&inputs)?, Stop::default());
        let preset = self.preset.as_deref().unwrap_or_default();
        let clients = Clients::connect(&self.socket, preset, self.clients, self.timeout, &stop)?;
        let (configuration, chunk_bytes) =
            (clients.configuration(), self.chunk_bytes.unwrap_or(clients.chunk_bytes()));
        let tables = self.tables.read_for(selections::of(configuration))?;
        let _imported = import_tables_for(configuration, &tables, &mut inputs, chunk_bytes, None)?;
        let options = Options { run: self.run, ..Options::new(chunk_bytes) };
        let mut stream = Stream::new(input::survey(&inputs)?, options, configuration.description().shape)?;

        // A worker only deals a chunk's events out, but enough chunks must be in hand for every client to have one.
        let backend =
            BackendFlags { backend: Backend::Cpu, threads: Some(self.clients.clamp(2, 16)), simd: None };
        let (filter, status) =
            (Filter::new(configuration.clone(), backend)?, Status::new(Role::Replay, None));
        let chunk_bytes = stream.largest_chunk();
        let header = Header::judged(configuration, self.run.unwrap_or(0), chunk_bytes);
        let mut sink = OfflineSink::new(output, header, |_: &_| Ok(()));
        let mut progress = Progress::of_bytes(stream.progress().1);
        let pipeline = Pipeline {
            remote_selector: Some(&|| Box::new(clients.clone())),
            ..Pipeline::new(&filter, &status, &stop)
        };
        while stream.next_segment()?.is_some() && !stop.is_requested() {
            pipeline.run_source(&mut stream, chunk_bytes, &mut sink, |stream, _| {
                progress.set(stream.progress().0)
            })?;
        }
        drop(progress);

        let wait = clients.mean_wait().with_context(|| format!("cannot ask {}", self.socket.display()))?;
        let (ledger, written) = sink.finish()?;
        name_further_files(&written);
        let (socket, wait_ms) = (self.socket.display(), 1e3 * wait.as_secs_f64());
        status.edit(|status| {
            status.backend = format!("{socket} (a client waits {wait_ms:.3} ms for an answer)")
        });
        let mut summary = Summary::of(&status, ledger.runs());
        summary.add(stream.input_faults());
        summary.conclude_unwatched(&self.output.summary)
    }
}
