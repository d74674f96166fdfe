use std::num::NonZeroU64;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Result;
use clap::ArgGroup;
use thresher_replay::ledger::hash_text;
use thresher_replay::store::Store;

use crate::chain::{Caller, Links, Listener, SecretFlag, TimeoutFlag};
use crate::config::{self, EngineFlags, RingFlags, Selection, SettingsFlags, StoreFlags, parse_address};
use crate::live::{self, Node};
use crate::monitor::{HttpFlags, Server};
use crate::pipeline::Pipeline;
use crate::ring::Ring;
use crate::sink::{Folder, Remote};
use crate::status::{Peer, Role, Status};
use crate::stop::Stop;
use crate::summary::{Summary, SummaryFlag};

/// Run a live node, alone or in a chain, until SIGINT or SIGTERM
///
/// On a node that stands alone, SIGHUP applies a changed --config file.
#[derive(clap::Args)]
#[command(
    group(ArgGroup::new("input").required(true)),
    group(ArgGroup::new("output").required(true)),
    after_help = "Examples:\n  thresher run --ring /dev/shm/thresher.ring --out kept\n  \
        thresher run --listen 7302 --next 7303,7304 --collector 7300"
)]
pub struct Run {
    /// Take chunks from this ring file, which is created if need be
    #[arg(long, group = "input", value_name = "PATH")]
    ring: Option<PathBuf>,

    /// Take chunks from the node before this one, at HOST:PORT or a PORT on loopback
    #[arg(long, group = "input", value_name = "ADDR", value_parser = parse_address)]
    listen: Option<String>,

    /// Pass chunks for which there is no room to the first of these nodes that works
    #[arg(long, value_name = "ADDR,...", value_delimiter = ',', value_parser = parse_address)]
    next: Vec<String>,

    /// Store the kept frames in this folder
    #[arg(long, group = "output", value_name = "DIR")]
    out: Option<PathBuf>,

    /// Send the kept frames to this collector
    #[arg(long, group = "output", value_name = "ADDR", value_parser = parse_address)]
    collector: Option<String>,

    /// Also store one chunk in N whole, for `replay --compare`; 1 stores all
    #[arg(long, value_name = "N")]
    record_every: Option<NonZeroU64>,

    /// Judge nothing, and pass every chunk on
    #[arg(long, requires = "next")]
    pass_only: bool,

    /// Drop every frame unseen, to time the links alone
    #[arg(long, hide = true)]
    no_selection: bool,

    #[command(flatten)]
    shape: RingFlags,

    #[command(flatten)]
    store: StoreFlags,

    #[command(flatten)]
    secret: SecretFlag,

    #[command(flatten)]
    chain: TimeoutFlag,

    #[command(flatten)]
    summary: SummaryFlag,

    #[command(flatten)]
    monitor: HttpFlags,

    #[command(flatten)]
    settings: SettingsFlags,

    #[command(flatten)]
    engine: EngineFlags,
}

impl Run {
    pub fn run(self) -> Result<ExitCode> {
        let stop = Stop::on_signals()?;
        let reloads = if self.stands_alone() {
            live::reloads(self.settings.clone(), self.engine)
        } else {
            live::no_reloads()
        }?;
        self.store.restrict_access();
        self.summary.check(false)?;
        let selection = Selection::new(self.settings.resolve()?, self.engine)?;
        let server = self.monitor.prepare()?;
        let status = Status::new(Role::Node, self.out.clone());
        let links = Links::new(&self.secret, self.chain.timeout, &status, &stop)?;

        let listener = self.listen.as_ref().map(|address| Listener::bind(address, &links)).transpose()?;
        let ring = match &self.ring {
            Some(path) => Ring::open_as_node(path, self.shape.shape()),
            None => Ring::private(self.shape.shape()),
        }?;
        let chunk_bytes = ring.shape().chunk_bytes;
        let caller = |to, address: &String| Caller::new(&links, to, address, selection.hash, chunk_bytes);
        let successors = self.next.iter().map(|address| caller(Peer::Next, address)).collect();
        let mut node = Node { ring, listener, successors, reloads };

        let summary = match (&self.out, &self.collector) {
            (Some(out), _) => self.store_here(out, &mut node, selection, server, &status, &stop)?,
            (None, address) => {
                server.start(&status)?;
                let caller = caller(Peer::Collector, address.as_ref().expect("one output is required"));
                let mut sink =
                    Remote::new(caller, &config::header(&selection.settings, 0, chunk_bytes), &stop)?;
                node.serve(&self.pipeline(&selection, &status, &stop), &mut sink)?;
                Summary::new(&status, &selection.settings, [].iter())
            }
        };
        summary.report(&self.summary)
    }

    fn stands_alone(&self) -> bool {
        self.ring.is_some() && self.next.is_empty() && self.out.is_some()
    }

    fn store_here(
        &self,
        out: &Path,
        node: &mut Node,
        mut selection: Selection,
        server: Server,
        status: &Arc<Status>,
        stop: &Stop,
    ) -> Result<Summary> {
        let store = Store::open(out, self.store.file_bytes)?;
        server.resume(status, store.ledger().accounts())?;
        let earlier = store.ledger().accounts().books.clone();
        let chunk_bytes = node.ring.shape().chunk_bytes;
        let mut sink = Folder::new(store, config::header(&selection.settings, 0, chunk_bytes));
        loop {
            node.serve(&self.pipeline(&selection, status, stop), &mut sink)?;
            match node.reloads.try_recv() {
                Ok(reloaded) if !stop.is_requested() => selection = reloaded,
                _ => break,
            }
            sink.header = config::header(&selection.settings, 0, chunk_bytes);
        }
        let mut summary = Summary::new(status, &selection.settings, sink.close()?.runs());
        summary.earlier = earlier;
        if self.stands_alone() {
            summary.expect_whole_runs();
        }
        Ok(summary)
    }

    fn pipeline<'a>(&self, selection: &'a Selection, status: &'a Status, stop: &'a Stop) -> Pipeline<'a> {
        log::info!(
            "running on {} with settings {}",
            selection.engine.description(),
            hash_text(selection.hash)
        );
        Pipeline {
            record_every: self.record_every,
            skip_selection: self.no_selection,
            pass_only: self.pass_only,
            ..Pipeline::new(selection, status, stop)
        }
    }
}
