use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Result;
use thresher_replay::store::Store;

use crate::chain::{COLLECTOR_TIMEOUT, Collector, Links, Listener};
use crate::config::{SelectionFlags, StoreFlags, parse_address};
use crate::filter::ensure_tables;
use crate::monitor::HttpFlags;
use crate::secret::SecretFlag;
use crate::status::{Role, Status};
use crate::stop::{Stop, on_hangup};
use crate::summary::{Summary, SummaryFlag};

/// Store the kept frames of a whole farm, once each, until SIGINT or SIGTERM
///
/// Given settings, it takes only nodes that have them. Otherwise all must agree with the first.
/// It follows a change that the head of the farm makes. SIGHUP has it forget the nodes that are down.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  thresher collect --listen 7300 --out kept")]
pub struct Collect {
    /// Where the nodes call: HOST:PORT, or a PORT on loopback
    #[arg(long, value_name = "ADDR", value_parser = parse_address)]
    listen: String,

    /// The folder for the recordings
    #[arg(long, value_name = "DIR")]
    out: PathBuf,

    #[command(flatten)]
    store: StoreFlags,

    #[command(flatten)]
    secret: SecretFlag,

    #[command(flatten)]
    summary: SummaryFlag,

    #[command(flatten)]
    monitor: HttpFlags,

    #[command(flatten)]
    settings: SelectionFlags,
}

impl Collect {
    pub fn run(self) -> Result<ExitCode> {
        let stop = Stop::on_signals()?;
        let status = Status::new(Role::Collector, Some(self.out.clone()));
        forget_nodes_on_hangup(Arc::clone(&status))?;
        self.store.restrict_access();
        self.summary.check(false)?;
        let given = self.settings.name_a_base() || !self.settings.set.is_empty();
        let configuration = self.settings.resolve()?;
        ensure_tables(&configuration)?;
        let (required, shape) = (given.then(|| configuration.hash()), configuration.description().shape);
        let server = self.monitor.prepare(&self.secret)?;
        let links = Links {
            secret: self.secret.read()?,
            timeout: COLLECTOR_TIMEOUT,
            shape,
            changes: None,
            is_head: false,
            status: &status,
            stop: &stop,
        };
        let listener = Listener::bind(&self.listen, &self.secret, &links)?;
        let mut store = Store::open(&self.out, self.store.file_bytes)?;
        if given {
            status.configure(&configuration);
        }
        status.resume(&mut store);
        let watch = server.watch(&status, None)?;

        let ledger = Collector::new(listener, store).run(required)?;
        let summary = Summary::of(&status, ledger.runs());
        let incomplete = summary.incomplete_runs();
        summary.conclude(&watch, incomplete, &self.summary)
    }
}

fn forget_nodes_on_hangup(status: Arc<Status>) -> Result<()> {
    on_hangup(move || match &status.health_reports.forget_silent()[..] {
        [] => log::warn!("no node is down. For new settings, send SIGHUP to the head of the chain"),
        nodes => log::info!("no longer waiting for {}", nodes.join(", ")),
    })
}
