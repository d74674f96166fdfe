//! What the node is doing, for the summary and for monitoring.
//!
//! The data path takes its lock about twice a chunk. A snapshot holds the lock only while it copies.

mod snapshot;

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use hdrhistogram::Histogram as Latencies;
use thresher_kernels::Tally;
use thresher_layout::{Histogram, KeptFrame, histogram};
use thresher_replay::dump::candidate_of;
use thresher_replay::ledger::{Accounts, hash_text};

pub use snapshot::{Latency, LinkState, LinkStatus, Peer, RecentFrame, Role, Snapshot, Stage};

use crate::config::Selection;
use crate::pipeline::Judged;

const RECENT_FRAMES: usize = 16;
const LONGEST_LATENCY_US: u64 = 3_600_000_000;

pub struct Status {
    started: Instant,
    pending: AtomicU64,
    passed_on: AtomicU64,
    state: Mutex<State>,
    sample: Mutex<Sample>,
}

struct State {
    /// The fields that need no working out.
    plain: Snapshot,
    latencies: [Latencies<u64>; Stage::ALL.len()],
    tally: Tally,
    recent: VecDeque<Arc<KeptFrame>>,
}

#[derive(Default)]
struct Sample {
    wanted_bytes: usize,
    chunks: Vec<Vec<u32>>,
}

impl Status {
    pub fn new(role: Role, output: Option<PathBuf>) -> Arc<Self> {
        let plain = Snapshot::new(role, output);
        let latencies =
            Stage::ALL.map(|_| Latencies::new_with_max(LONGEST_LATENCY_US, 2).expect("valid bounds"));
        let state = Mutex::new(State { plain, latencies, tally: Tally::default(), recent: VecDeque::new() });
        Arc::new(Self {
            started: Instant::now(),
            pending: AtomicU64::new(0),
            passed_on: AtomicU64::new(0),
            state,
            sample: Mutex::default(),
        })
    }

    pub fn snapshot(&self) -> Snapshot {
        let mut snapshot = self.lock().plain.clone();
        snapshot.seconds = self.started.elapsed().as_secs_f64();
        snapshot.pending_chunks = self.pending.load(Ordering::Relaxed);
        snapshot.passed_on_chunks = self.passed_on.load(Ordering::Relaxed);
        if snapshot.histograms.is_empty() {
            snapshot.histograms = self.tally().histograms();
        }
        for (stage, latencies) in Stage::ALL.into_iter().zip(self.latencies_us()) {
            let [median, p99, max] =
                [0.5, 0.99, 1.0].map(|share| latencies.value_at_quantile(share) as f64 / 1e3);
            snapshot.latency_ms.insert(stage, Latency { median, p99, max });
        }
        snapshot
    }

    /// Since the start, in the order of [`Stage::ALL`].
    pub fn latencies_us(&self) -> [Latencies<u64>; Stage::ALL.len()] {
        self.lock().latencies.clone()
    }

    /// The sum over all chunks that this process has judged.
    pub fn tally(&self) -> Tally {
        self.lock().tally.clone()
    }

    /// The latest kept frames, oldest first.
    pub fn recent_frames(&self) -> Vec<RecentFrame> {
        let recent = self.lock().recent.clone();
        let unpack = |kept: &KeptFrame| {
            let layers = kept.chunk().ok()?.frames().next()?.layers;
            let hits = layers.map(|hits| hits.iter().map(|hit| [hit.x, hit.y, hit.z]).collect());
            let (run, frame) = (kept.id.run, kept.id.frame);
            Some(RecentFrame { run, frame, reason: kept.reason, hits, candidate: candidate_of(kept) })
        };
        recent.iter().filter_map(|kept| unpack(kept)).collect()
    }

    /// Has the workers copy the next chunks, until they make up so many bytes.
    pub fn ask_for_samples(&self, bytes: usize) {
        let wanted = &mut self.sample.lock().unwrap().wanted_bytes;
        *wanted = bytes.max(*wanted);
    }

    /// The packed copies made since the last call.
    pub fn take_samples(&self) -> Vec<Vec<u32>> {
        std::mem::take(&mut self.sample.lock().unwrap().chunks)
    }

    pub(crate) fn offer_sample(&self, copy: impl FnOnce() -> Vec<u32>) {
        // A worker never waits for this.
        if let Ok(mut sample) = self.sample.try_lock()
            && sample.wanted_bytes > 0
        {
            let words = copy();
            sample.wanted_bytes = sample.wanted_bytes.saturating_sub(size_of_val(&words[..]));
            sample.chunks.push(words);
        }
    }

    pub(crate) fn begin(&self, selection: &Selection, ring_slots: usize) {
        let plain = &mut self.lock().plain;
        plain.backend = selection.engine.description();
        plain.settings = serde_json::json!(selection.settings);
        plain.settings_hash = hash_text(selection.hash);
        plain.ring_slots = ring_slots;
    }

    pub(crate) fn set_pending(&self, chunks: u64) {
        self.pending.store(chunks, Ordering::Relaxed);
    }

    pub(crate) fn count_passed_on(&self) {
        self.passed_on.fetch_add(1, Ordering::Relaxed);
    }

    /// For the fields that change seldom.
    pub(crate) fn edit<T>(&self, change: impl FnOnce(&mut Snapshot) -> T) -> T {
        change(&mut self.lock().plain)
    }

    /// Takes in what another process has judged.
    pub(crate) fn record_foreign(&self, run: u32, kept: Vec<KeptFrame>, histograms: &[Histogram]) {
        let mut state = self.lock();
        state.remember(run, kept);
        for more in histograms {
            // Other bins can only come from another build, and are left out of the display.
            let _ = histogram::accumulate(&mut state.plain.histograms, more.clone());
        }
    }

    pub(crate) fn record(&self, Judged { counts, kept, tally, arrived, started, finished, .. }: Judged) {
        let mut state = self.lock();
        state.time(Stage::Queue, started - arrived);
        state.time(Stage::Select, finished - started);
        state.time(Stage::Judged, finished - arrived);
        state.tally.add(&tally);
        state.remember(counts.label.run, kept);
    }

    pub(crate) fn record_stored(
        &self,
        accounts: &Accounts,
        fallbacks: u64,
        arrivals: impl Iterator<Item = Instant>,
    ) {
        let mut state = self.lock();
        state.plain.accounts.clone_from(accounts);
        state.plain.gpu_fallbacks = fallbacks;
        arrivals.for_each(|arrived| state.time(Stage::Stored, arrived.elapsed()));
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }
}

impl State {
    fn time(&mut self, stage: Stage, time: Duration) {
        self.latencies[stage as usize].saturating_record(time.as_micros() as u64);
    }

    fn remember(&mut self, run: u32, kept: Vec<KeptFrame>) {
        self.plain.run = Some(run);
        let older = kept.len().saturating_sub(RECENT_FRAMES);
        self.recent.extend(kept.into_iter().skip(older).map(Arc::new));
        self.recent.drain(..self.recent.len().saturating_sub(RECENT_FRAMES));
    }
}
