//! What a process says about itself. These names are the keys of the summary and of the JSON routes.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;
use thresher_kernels::selection::{Configuration, SelectionOutput};
use thresher_layout::Histogram;
use thresher_replay::ledger::ProcessTotals;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Replay,
    Demo,
    Node,
    Collector,
    Merge,
}

impl Role {
    /// Whether it works through files, and has an end.
    pub(crate) fn is_job(self) -> bool {
        matches!(self, Self::Replay | Self::Merge)
    }
}

/// A connection that this node makes.
#[derive(Clone, Debug, Serialize)]
pub struct LinkStatus {
    pub to: Peer,
    pub address: String,
    pub state: LinkState,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Peer {
    Next,
    Collector,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum LinkState {
    Up,
    /// Connected, but it has stored nothing in time, and is skipped.
    Stalled,
    Down,
    /// The handshake found other settings, another secret or another protocol.
    Refused,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    /// From a chunk's arrival until a worker takes it.
    Queue,
    /// The worker's time.
    Select,
    /// From arrival until the verdicts exist.
    Judged,
    /// From arrival until the outcome is safe.
    Stored,
}

impl Stage {
    pub const ALL: [Self; 4] = [Self::Queue, Self::Select, Self::Judged, Self::Stored];
}

#[derive(Clone, Debug, Serialize)]
pub struct Snapshot {
    pub role: Role,
    /// That of the latest chunk.
    pub run: Option<u32>,
    #[serde(flatten)]
    pub process_totals: ProcessTotals,
    pub passed_on_chunks: u64,
    /// Written into the ring and not yet released.
    pub pending_chunks: u64,
    pub ring_slots: usize,
    /// Every successor and the collector, from the start.
    pub links: Vec<LinkStatus>,
    /// Nodes that are connected to this process, and connections that it has turned away.
    pub connected_peers: u64,
    pub refused_peers: u64,
    pub seconds: f64,
    pub output: Option<PathBuf>,
    pub backend: String,
    pub gpu_fallbacks: u64,
    pub settings_hash: String,
    pub settings: serde_json::Value,
    pub latency_ms: BTreeMap<Stage, Latency>,
    pub histograms: Vec<Histogram>,
    /// The one in force: on a collector, that of its nodes. Until one is known, it is the default.
    #[serde(skip)]
    pub configuration: Arc<Configuration>,
    /// Links, made or taken, that were refused for their settings.
    #[serde(skip)]
    pub unlike_peers: u64,
    /// The latest chunk was not the last of its run.
    #[serde(skip)]
    pub is_mid_run: bool,
}

impl Snapshot {
    /// Of a process that has done nothing yet.
    pub(super) fn new(role: Role, output: Option<PathBuf>, configuration: Arc<Configuration>) -> Self {
        Self {
            role,
            run: None,
            process_totals: ProcessTotals::default(),
            passed_on_chunks: 0,
            pending_chunks: 0,
            ring_slots: 0,
            links: Vec::new(),
            connected_peers: 0,
            refused_peers: 0,
            seconds: 0.0,
            output,
            backend: String::new(),
            gpu_fallbacks: 0,
            settings_hash: String::new(),
            settings: serde_json::Value::Null,
            latency_ms: BTreeMap::new(),
            histograms: SelectionOutput::new(&configuration).histograms,
            configuration,
            unlike_peers: 0,
            is_mid_run: false,
        }
    }

    /// Every reason is present, even at zero.
    pub fn kept_by_reason(&self) -> BTreeMap<String, u64> {
        let common =
            self.process_totals.totals.kept.iter().map(|(reason, &frames)| (reason.name().into(), frames));
        let described = self.configuration.description().reasons.iter().map(|&reason| (reason.into(), 0));
        let own =
            self.process_totals.totals.own.kept.iter().map(|(&reason, &frames)| (reason.into(), frames));
        common.chain(described).chain(own).collect()
    }

    /// Every counter of the description is present, even at zero.
    pub fn counters(&self) -> BTreeMap<String, u64> {
        let described =
            self.configuration.description().counters.iter().map(|counter| (counter.name.into(), 0));
        described.chain(self.process_totals.totals.own.counters.clone()).collect()
    }
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Latency {
    pub median: f64,
    pub p99: f64,
    pub max: f64,
}
