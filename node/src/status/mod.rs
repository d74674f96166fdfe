//! What the node is doing, for the summary and for monitoring.
//!
//! The data path takes its lock about twice a chunk. A snapshot holds the lock only while it copies.

mod health_reports;
mod latencies;
mod recent;
mod run_endings;
mod sampler;
mod snapshot;

use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

use thresher_kernels::selection::{Configuration, SelectionOutput};
use thresher_layout::{Histogram, KeptFrames, Outcome, histogram};
use thresher_replay::ledger::{ProcessTotals, hash_text};
use thresher_replay::store::Store;
use thresher_replay::totals::Totals;

pub(crate) use health_reports::{HealthReport, NODE_TIMEOUT, NotedRun};
pub(crate) use latencies::Timing;
pub(crate) use recent::KEPT_FRAMES_HELD;
pub(crate) use sampler::Sampler;
pub use snapshot::{Latency, LinkState, LinkStatus, Peer, Role, Snapshot, Stage};

use crate::filter::Filter;
use crate::inspection::inspector::Follower;
use crate::selections::{self, DEFAULT_PRESET};
use health_reports::HealthReports;
use latencies::Latencies;
use recent::RecentFrames;
use run_endings::RunEndings;

pub struct Status {
    started: Instant,
    pending: AtomicU64,
    passed_on: AtomicU64,
    state: Mutex<State>,
    pub(crate) sampler: Sampler,
    pub(crate) health_reports: HealthReports,
    pub(crate) run_endings: RunEndings,
}

struct State {
    /// The fields that need no working out. Its histograms are those of this process' outcomes, less repeats.
    plain: Snapshot,
    /// What the totals held before this process began.
    earlier: Totals,
    latencies: Latencies,
    recent: RecentFrames,
    follower: Option<Arc<dyn Follower>>,
}

impl Status {
    pub fn new(role: Role, output: Option<PathBuf>) -> Arc<Self> {
        let configuration = Arc::new(selections::preset(DEFAULT_PRESET).expect("it is built in"));
        let state = Mutex::new(State {
            plain: Snapshot::new(role, output, configuration),
            earlier: Default::default(),
            latencies: Latencies::default(),
            recent: RecentFrames::default(),
            follower: None,
        });
        let (pending, passed_on, sampler, health_reports, run_endings) = Default::default();
        Arc::new(Self {
            started: Instant::now(),
            pending,
            passed_on,
            state,
            sampler,
            health_reports,
            run_endings,
        })
    }

    pub fn snapshot(&self) -> Snapshot {
        let state = self.lock();
        let (plain, latencies) = (state.plain.clone(), state.latencies.clone());
        drop(state);
        Snapshot {
            seconds: self.started.elapsed().as_secs_f64(),
            pending_chunks: self.pending.load(Ordering::Relaxed),
            passed_on_chunks: self.passed_on.load(Ordering::Relaxed),
            latency_ms: latencies.in_milliseconds(),
            ..plain
        }
    }

    /// Since the start, in the order of [`Stage::ALL`].
    pub fn latencies_us(&self) -> [hdrhistogram::Histogram<u64>; Stage::ALL.len()] {
        self.lock().latencies.microseconds.clone()
    }

    pub(crate) fn configuration(&self) -> Arc<Configuration> {
        self.lock().plain.configuration.clone()
    }

    /// What the totals held before this process began.
    pub(crate) fn earlier_totals(&self) -> Totals {
        self.lock().earlier.clone()
    }

    /// The latest that the settings in force have kept, oldest first, and the hash of those settings.
    pub(crate) fn kept_frames(&self, most: usize) -> (KeptFrames, String) {
        let state = self.lock();
        let (recent, hash) = (state.recent.clone(), state.plain.settings_hash.clone());
        drop(state);
        (recent.latest(if hash_text(recent.settings_hash) == hash { most } else { 0 }), hash)
    }

    /// Carries on from stored totals. Were they first seen at zero, Prometheus would take every old loss for a new one.
    pub(crate) fn resume(self: &Arc<Self>, store: &mut Store) {
        let status = Arc::clone(self);
        store.on_run_end(move |ending| status.run_endings.push(ending));
        let ledger = store.ledger();
        self.lock().earlier = ledger.process_totals().totals.clone();
        self.set_totals(ledger.process_totals());
    }

    /// Histograms go on being summed for as long as their names and bins stay the same.
    pub(crate) fn configure(&self, configuration: &Configuration) {
        let (blank, hash) = (SelectionOutput::new(configuration).histograms, configuration.hash());
        let state = &mut *self.lock();
        let is_alike = |(a, b): (&Histogram, &Histogram)| (&a.name, &a.axes) == (&b.name, &b.axes);
        if blank.len() != state.plain.histograms.len()
            || !blank.iter().zip(&state.plain.histograms).all(is_alike)
        {
            (state.plain.histograms, state.recent) = (blank, RecentFrames::default());
        }
        (state.plain.settings, state.plain.settings_hash) = (configuration.settings_json(), hash_text(hash));
        state.plain.configuration = Arc::new(configuration.clone());
    }

    pub(crate) fn begin(&self, filter: &Filter, ring_slots: usize) {
        self.configure(&filter.configuration);
        let plain = &mut self.lock().plain;
        plain.backend = filter.devices.description();
        plain.gpu_fallbacks = filter.devices.gpu_fallbacks();
        plain.ring_slots = ring_slots;
    }

    pub(crate) fn set_pending(&self, chunks: u64) {
        self.pending.store(chunks, Ordering::Relaxed);
    }

    pub(crate) fn count_passed_on(&self) {
        self.passed_on.fetch_add(1, Ordering::Relaxed);
    }

    pub(crate) fn count_unlike_peer(&self) {
        self.lock().plain.unlike_peers += 1;
    }

    /// For the fields that change seldom.
    pub(crate) fn edit<T>(&self, change: impl FnOnce(&mut Snapshot) -> T) -> T {
        change(&mut self.lock().plain)
    }

    /// Takes in an outcome that is no repeat.
    pub(crate) fn record(&self, outcome: &Outcome, histograms: &[Histogram]) {
        let mut state = self.lock();
        state.plain.run = Some(outcome.counts.label.run);
        state.plain.is_mid_run = !outcome.counts.label.last;
        state.recent.extend(&outcome.content.kept, outcome.counts.settings_hash);
        // Other bins can only come from another build, and are left out of the display.
        let _ = histogram::accumulate_all(&mut state.plain.histograms, histograms);
        let follower = state.follower.clone();
        drop(state);
        follower.inspect(|follower| follower.take(histograms));
    }

    pub(crate) fn set_follower(&self, follower: Option<Arc<dyn Follower>>) {
        self.lock().follower = follower;
    }

    /// For chunks whose outcomes have just become safe.
    pub(crate) fn record_timings(&self, timings: impl Iterator<Item = Timing>) {
        let mut state = self.lock();
        timings.for_each(|timing| state.latencies.record(timing));
    }

    pub(crate) fn set_totals(&self, process_totals: &ProcessTotals) {
        self.lock().plain.process_totals.clone_from(process_totals);
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }
}
