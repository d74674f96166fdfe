//! Looks at the status now and then, and remembers what a single look cannot tell.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;
use std::time::{Duration, Instant};

use serde::Serialize;
use thresher_layout::{Chunk, Histogram, Hit};
use zerocopy::IntoBytes;

use super::occupancy::Occupancy;
use super::reference::Reference;
use super::view::settings_in;
use crate::status::{Role, Snapshot, Status};

/// Sampling pauses this long for each hit that it has binned, which bounds its share of a core.
const REST_PER_HIT: Duration = Duration::from_micros(10);
/// The alert rules need a sample in every 30 s, however large the chunks are.
const LONGEST_REST: Duration = Duration::from_secs(10);
const SAMPLE_BYTES: usize = 1 << 20;
const TICK: Duration = Duration::from_millis(500);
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
        // The first maps are made at once, so that even a short job has them.
        status.ask_for_samples(GENERATION_HITS as usize * size_of::<Hit>());
        let weak = Arc::downgrade(&watch);
        let thread = thread::Builder::new().name("monitor-watch".into()).spawn(move || {
            let mut next_sample = Instant::now();
            loop {
                thread::sleep(TICK);
                let Some(watch) = weak.upgrade() else { break };
                let now = Instant::now();
                let hits = watch.look();
                next_sample = next_sample.max(now) + LONGEST_REST.min(REST_PER_HIT * hits as u32);
                if next_sample < now + TICK {
                    watch.status.ask_for_samples(SAMPLE_BYTES);
                }
            }
        });
        thread.expect("a thread can be started");
        watch
    }

    /// Takes in the chunks that have been sampled, and returns how many hits they had.
    pub fn look(&self) -> u64 {
        let mut memory = self.memory();
        let (samples, now) = (self.status.take_samples(), self.status.snapshot());
        let half_lengths = settings_in(&now.settings).unwrap_or_default().detector.layer_half_length_mm;
        let mut more = Occupancy::default();
        for chunk in samples.iter().flat_map(|words| Chunk::parse(words.as_bytes())) {
            more.fill(&chunk, half_lengths);
        }
        memory.note(now, &more);
        more.all_hits()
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

    fn note(&mut self, now: Snapshot, more: &Occupancy) {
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
        self.sampled.add(more);
        self.occupancy[1].add(more);

        // A report is about the whole job.
        if now.role == Role::Replay {
            return;
        }
        if self.occupancy[1].all_hits() >= GENERATION_HITS {
            self.occupancy = [std::mem::take(&mut self.occupancy[1]), Occupancy::default()];
        }
        let began = self.marks[1].at;
        if point.frames.saturating_sub(began.frames) >= GENERATION_FRAMES
            && point.seconds - began.seconds >= GENERATION_SECONDS
        {
            self.marks = [std::mem::take(&mut self.marks[1]), Mark { at: point, histograms: now.histograms }];
        }
    }
}
