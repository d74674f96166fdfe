use std::num::NonZeroU64;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Result;
use clap::ArgGroup;
use thresher_replay::ledger::hash_text;
use thresher_replay::recording::Header;
use thresher_replay::store::Store;

use crate::chain::{Caller, Links, Listener, TimeoutFlag};
use crate::config::{BackendFlags, Changes, RingFlags, SelectionFlags, StoreFlags, parse_address};
use crate::filter::Filter;
use crate::live::{self, Node};
use crate::monitor::{HttpFlags, NodeFacts};
use crate::pipeline::{OutcomeSink, Pipeline};
use crate::ring::Ring;
use crate::secret::{Secret, SecretFlag};
use crate::sink::{CollectorSink, FolderSink};
use crate::status::{Peer, Role, Status};
use crate::stop::Stop;
use crate::summary::{Summary, SummaryFlag};

/// Run a live node, alone or in a chain, until SIGINT or SIGTERM
///
/// SIGHUP reads the --config file and the tables again. A node that stands alone applies them at once. The head of
/// a farm applies them between two runs, and all other members follow it.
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
    ring_flags: RingFlags,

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
    settings: SelectionFlags,

    #[command(flatten)]
    backend: BackendFlags,
}

impl Run {
    pub fn run(mut self) -> Result<ExitCode> {
        let stop = Stop::on_signals()?;
        let configuration = self.settings.resolve()?;
        self.ring_flags = self.ring_flags.for_selection(&configuration);
        let changes = Arc::new(Changes::new(configuration.clone(), self.backend));
        if self.ring.is_some() {
            live::reload_on_hangup(self.settings.clone(), changes.clone(), self.stands_alone())?;
        } else {
            live::ignore_hangups()?;
        }
        self.store.restrict_access();
        self.summary.check(false)?;
        let mut filter = Filter::new(configuration, self.backend)?;
        let server = self.monitor.prepare(&self.secret)?;
        let status = Status::new(Role::Node, self.out.clone());
        let links = Links {
            secret: if self.stands_alone() { Secret::default() } else { self.secret.read()? },
            timeout: self.chain.timeout,
            shape: filter.shape(),
            changes: Some(&changes),
            is_head: self.ring.is_some(),
            status: &status,
            stop: &stop,
        };

        let listener =
            self.listen.as_ref().map(|address| Listener::bind(address, &self.secret, &links)).transpose()?;
        let mut ring = match &self.ring {
            Some(path) => Ring::open_as_node(
                path,
                self.ring_flags.size_at(path, filter.devices.uses_gpus()),
                filter.shape(),
                self.store.group_access,
            ),
            None => Ring::private(self.ring_flags.size()),
        }?;
        live::resume(&mut ring, &changes, &mut filter);
        status.configure(&filter.configuration);
        let chunk_bytes = ring.size().chunk_bytes;
        filter.configuration.description().warn_of_small_chunks(chunk_bytes);
        let header = |filter: &Filter| Header::judged(&filter.configuration, 0, chunk_bytes);
        let caller = |to, address: &String| Caller::new(&links, to, address, chunk_bytes);
        let mut successors: Vec<_> = self.next.iter().map(|address| caller(Peer::Next, address)).collect();
        let mut node = Node {
            ring: &mut ring,
            listener: listener.as_ref(),
            successors: &mut successors,
            changes: &changes,
        };

        let facts = Some(NodeFacts::new(self.ring.as_deref(), self.listen.as_deref(), &changes));
        let Some(out) = &self.out else {
            let watch = server.watch(&status, facts)?;
            let caller = caller(Peer::Collector, self.collector.as_ref().expect("one output is required"));
            let mut sink = CollectorSink::new(caller, &header(&filter), &stop)?;
            while let Some(next) = self.serve(&mut node, &filter, &mut sink, &status, &stop)? {
                filter = next;
                sink.begin_anew(&header(&filter))?;
            }
            return Summary::of(&status, [].iter()).conclude(&watch, [], &self.summary);
        };
        let mut sink =
            FolderSink { store: Store::open(out, self.store.file_bytes)?, header: header(&filter) };
        changes.accept();
        status.resume(&mut sink.store);
        let watch = server.watch(&status, facts)?;
        while let Some(next) = self.serve(&mut node, &filter, &mut sink, &status, &stop)? {
            filter = next;
            sink.header = header(&filter);
        }
        let summary = Summary::of(&status, sink.store.close()?.runs());
        let incomplete = summary.incomplete_runs().filter(|_| self.stands_alone());
        summary.conclude(&watch, incomplete, &self.summary)
    }

    fn stands_alone(&self) -> bool {
        self.ring.is_some() && self.next.is_empty() && self.out.is_some()
    }

    /// Runs under one filter. Returns the next, unless the node is to stop.
    fn serve(
        &self,
        node: &mut Node,
        filter: &Filter,
        sink: &mut (impl OutcomeSink + Send),
        status: &Status,
        stop: &Stop,
    ) -> Result<Option<Filter>> {
        log::info!("running on {} with settings {}", filter.devices.description(), hash_text(filter.hash));
        let pipeline = Pipeline {
            record_every: self.record_every,
            skip_selection: self.no_selection,
            pass_only: self.pass_only,
            ..Pipeline::new(filter, status, stop)
        };
        node.serve(&pipeline, sink)?;
        if stop.is_requested() {
            return Ok(None);
        }
        if self.ring.is_none() {
            // It may hold chunks that have been given up.
            *node.ring = Ring::private(self.ring_flags.size())?;
        }
        Ok(node.changes.take())
    }
}
