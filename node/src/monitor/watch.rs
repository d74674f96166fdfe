//! Looks at the status now and then, and remembers what a single look cannot tell.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;
use std::time::Duration;

use serde::Serialize;
use thresher_layout::{Chunk, Histogram};
use zerocopy::IntoBytes;

use super::occupancy::Occupancy;
use super::reference::Reference;
use super::view::settings_in;
use crate::status::{Snapshot, Status};

/// Sampling sleeps this long for each hit that it has binned, which bounds its share of a core.
const REST_PER_HIT: Duration = Duration::from_micros(10);
const SHORTEST_REST: Duration = Duration::from_millis(50);
const LONGEST_REST: Duration = Duration::from_secs(1);
/// "Recent" spans one to two generations. One of the maps has this many hits.
const GENERATION_HITS: u64 = 1_000_000;
/// One of the histograms has at least this many frames and seconds.
const GENERATION_FRAMES: u64 = 200_000;
const GENERATION_SECONDS: f64 = 10.0;
const HISTORY_POINTS: usize = 600;
const POINT_SECONDS: f64 = 0.8;
const STALL_SECONDS: f64 = 10.0;

pub struct Watch {
    pub status: Arc<Status>,
    pub reference: Option<Reference>,
    memory: Mutex<Memory>,
}

#[derive(Default)]
pub struct Memory {
    pub history: VecDeque<Point>,
    /// Since the start.
    pub sampled: Occupancy,
    /// The last generation and this one.
    occupancy: [Occupancy; 2],
    /// The totals as the last generation and this one began.
    marks: [Mark; 2],
}

#[derive(Default)]
struct Mark {
    at: Point,
    histograms: Vec<Histogram>,
}

/// The totals at one moment.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Point {
    seconds: f64,
    frames: u64,
    kept_frames: u64,
    bytes: u64,
    /// Stored, lost or passed on.
    settled_chunks: u64,
    pending_chunks: u64,
}

impl Watch {
    /// Its thread ends when the last handle is dropped.
    pub fn start(status: &Arc<Status>, reference: Option<Reference>) -> Arc<Self> {
        let watch = Arc::new(Self { status: Arc::clone(status), reference, memory: Mutex::default() });
        // Asks for the very first chunk, which may be the only one.
        status.take_sample();
        let weak = Arc::downgrade(&watch);
        let thread = thread::Builder::new().name("monitor-watch".into()).spawn(move || {
            let mut rest = SHORTEST_REST;
            while let () = thread::sleep(rest)
                && let Some(watch) = weak.upgrade()
            {
                rest = watch.look().unwrap_or((2 * rest).min(LONGEST_REST));
            }
        });
        thread.expect("a thread can be started");
        watch
    }

    /// Returns how long to rest, if there was a chunk to sample.
    pub fn look(&self) -> Option<Duration> {
        let mut memory = self.memory();
        let (sample, now) = (self.status.take_sample(), self.status.snapshot());
        let half_lengths = settings_in(&now.settings).unwrap_or_default().detector.layer_half_length_mm;
        memory.note(now);

        let mut more = Occupancy::default();
        more.fill(&Chunk::parse(sample?.as_bytes()).ok()?, half_lengths);
        memory.add(&more);
        // The first maps are made at once.
        let hits = if memory.sampled.all_hits() < GENERATION_HITS { 0 } else { more.all_hits() as u32 };
        Some(SHORTEST_REST.max(REST_PER_HIT * hits))
    }

    /// Whether chunks have long been waiting while none was settled.
    pub fn is_stalled(&self) -> bool {
        let history = &self.memory().history;
        let Some(now) = history.back() else { return false };
        let same = |point: &&Point| point.pending_chunks > 0 && point.settled_chunks == now.settled_chunks;
        history.iter().rev().take_while(same).any(|then| now.seconds - then.seconds >= STALL_SECONDS)
    }

    pub fn memory(&self) -> MutexGuard<'_, Memory> {
        self.memory.lock().unwrap()
    }
}

impl Memory {
    pub fn recent_occupancy(&self) -> Occupancy {
        let mut both = self.occupancy[0].clone();
        both.add(&self.occupancy[1]);
        both
    }

    pub fn recent_histograms(&self, totals: &[Histogram]) -> Vec<Histogram> {
        let mut recent = totals.to_vec();
        for (recent, earlier) in recent.iter_mut().zip(&self.marks[0].histograms) {
            recent
                .counts
                .iter_mut()
                .zip(&earlier.counts)
                .for_each(|(now, &then)| *now = now.saturating_sub(then));
        }
        recent
    }

    fn note(&mut self, now: Snapshot) {
        let books = &now.accounts.books;
        let point = Point {
            seconds: now.seconds,
            frames: books.frames,
            kept_frames: books.kept_frames(),
            bytes: books.bytes,
            settled_chunks: books
                .chunks
                .saturating_add(books.lost_chunks)
                .saturating_add(now.passed_on_chunks),
            pending_chunks: now.pending_chunks,
        };
        if self.history.back().is_none_or(|last| point.seconds - last.seconds >= POINT_SECONDS) {
            self.history.push_back(point);
            self.history.drain(..self.history.len().saturating_sub(HISTORY_POINTS));
        }
        let began = self.marks[1].at;
        if point.frames.saturating_sub(began.frames) >= GENERATION_FRAMES
            && point.seconds - began.seconds >= GENERATION_SECONDS
        {
            self.marks = [std::mem::take(&mut self.marks[1]), Mark { at: point, histograms: now.histograms }];
        }
    }

    fn add(&mut self, more: &Occupancy) {
        self.sampled.add(more);
        if self.occupancy[1].all_hits() >= GENERATION_HITS {
            self.occupancy = [std::mem::take(&mut self.occupancy[1]), Occupancy::default()];
        }
        self.occupancy[1].add(more);
    }
}
