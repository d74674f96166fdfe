//! Plays a source into a ring file, as the FPGA would.

use std::path::Path;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use thresher_layout::ring::{Descriptor, SlotContent};
use thresher_layout::{ChunkShape, ChunkWriter, Label};
use thresher_replay::input::{Filled, Source};
use zerocopy::IntoBytes;

use crate::problem::counted;
use crate::ring::{Pace, Producer, Ring};
use crate::stop::{POLL, Stop};

/// After waiting this long for the node, the feed says so.
const FIRST_REMINDER: Duration = Duration::from_secs(5);
const REMINDER_PAUSE: Duration = Duration::from_secs(60);

/// Waits for the ring to exist. `None` if a stop comes first.
pub fn await_ring(path: &Path, stop: &Stop) -> Result<Option<Ring>> {
    if !path.exists() {
        log::info!("waiting for a node to create the ring {}", path.display());
    }
    while !path.exists() {
        if stop.is_requested() {
            return Ok(None);
        }
        sleep(POLL / 10);
    }
    Ring::open_as_producer(path).map(Some)
}

pub struct Feeder<'a> {
    pub pace: Pace,
    pub frames_per_second: Option<f64>,
    pub stop: &'a Stop,
    /// It is writing what ends a feed, and so goes on until the stop is overdue.
    pub is_closing: bool,
}

pub struct Job {
    /// Tells it from others, so that only the same one is resumed.
    pub identity: u64,
    pub runs: Vec<u32>,
    /// Ends the run after so long.
    pub duration: Option<Duration>,
}

/// What this process has written.
#[derive(Default)]
pub struct Fed {
    pub chunks: u64,
    pub frames: u64,
    pub bytes: u64,
    pub seconds: f64,
    /// Chunks that the node has not released.
    pub pending: u64,
    /// The input has been played to its end.
    pub whole: bool,
    /// What would follow the latest chunk. `None` if that ended its run.
    pub(crate) next: Option<Label>,
}

impl Fed {
    pub(crate) fn count(&mut self, holds: SlotContent, frames: u64) {
        self.chunks += 1;
        self.frames += frames;
        self.bytes += if let SlotContent::Chunk { bytes } = holds { bytes } else { 0 };
    }

    fn note(&mut self, Filled { descriptor, frames, .. }: &Filled) {
        let Label { run, first_frame, last, .. } = descriptor.label;
        let (sequence, first_frame) = (descriptor.next_sequence(), first_frame + frames);
        self.next = (!last).then_some(Label { run, sequence, first_frame, last: true });
    }
}

impl Feeder<'_> {
    pub fn feed(&self, ring: &mut Ring, source: &mut impl Source, job: &Job) -> Result<Fed> {
        let mut scratch = vec![0_u32; ring.size().chunk_bytes / size_of::<u32>()];
        let (mut producer, journal) = ring.producer();
        let mut fed = Fed::default();

        let published = journal.begin(job.identity, &job.runs)?;
        if published > 0 {
            log::info!(
                "resuming after the {} that an earlier feed of this input wrote",
                counted(published, "chunk")
            );
            let mut latest = None;
            for _ in 0..published {
                let Some(filled) = source.skip(scratch.as_mut_bytes())? else { break };
                fed.note(&filled);
                latest = Some(filled.descriptor.label);
            }
            ensure!(
                latest == journal.latest().map(|descriptor| descriptor.label),
                "the ring does not end where this input was interrupted: give another number with --run"
            );
        }

        self.set_pace(&mut producer)?;
        let started = Instant::now();
        while !fed.whole && !self.stop.is_requested() {
            self.wait_until(&mut producer, |producer| self.step(producer, source, &mut fed, started, job))?;
        }
        fed.pending = self.drain(&producer)?;
        fed.seconds = started.elapsed().as_secs_f64();
        if fed.whole && fed.pending == 0 {
            journal.finish();
        }
        Ok(fed)
    }

    /// Writes one chunk, or finds that there is none left. Returns false if no slot is free.
    fn step(
        &self,
        producer: &mut Producer,
        source: &mut impl Source,
        fed: &mut Fed,
        started: Instant,
        job: &Job,
    ) -> Result<bool> {
        let shape = producer.chunk_shape();
        let mut slots = producer.free_slots(1);
        if slots.is_empty() {
            return Ok(false);
        }
        if job.duration.is_some_and(|duration| started.elapsed() >= duration) {
            if let Some(label) = fed.next {
                let end = write_empty_chunk(slots[0], label, shape);
                producer.publish(end);
                fed.chunks += 1;
            }
            fed.whole = true;
            return Ok(true);
        }
        let Some(filled) = source.fill(&mut slots)?.pop() else {
            fed.whole = true;
            return Ok(true);
        };
        if self.await_due(started, fed.frames + filled.frames) {
            producer.publish_as(filled.descriptor, source.is_sparse());
            fed.note(&filled);
            fed.count(filled.descriptor.holds, filled.frames);
        }
        Ok(true)
    }

    fn must_stop(&self) -> bool {
        if self.is_closing { self.stop.is_overdue() } else { self.stop.is_requested() }
    }

    /// Like the detector, it has a chunk only when the time of its last frame has come. False if it must stop first.
    pub(crate) fn await_due(&self, started: Instant, frames: u64) -> bool {
        let due = self.frames_per_second.map_or(0.0, |rate| frames as f64 / rate);
        while let Ok(left) = Duration::try_from_secs_f64(due - started.elapsed().as_secs_f64()) {
            if self.must_stop() {
                return false;
            }
            sleep(left.min(POLL));
        }
        true
    }

    pub(crate) fn set_pace(&self, producer: &mut Producer) -> Result<()> {
        self.wait_until(producer, |producer| Ok(producer.try_set_pace(self.pace))).map(drop)
    }

    /// `attempt` sleeps a little when it fails. False if it must stop first.
    pub(crate) fn wait_until<'r>(
        &self,
        producer: &mut Producer<'r>,
        mut attempt: impl FnMut(&mut Producer<'r>) -> Result<bool>,
    ) -> Result<bool> {
        let mut waited = Instant::now();
        while !self.must_stop() {
            if attempt(producer)? {
                return Ok(true);
            }
            remind(producer, &mut waited)?;
        }
        Ok(false)
    }

    /// Waits until all is released or the stop is overdue, and returns how many chunks are pending.
    pub(crate) fn drain(&self, producer: &Producer) -> Result<u64> {
        let mut waited = Instant::now();
        loop {
            let pending = producer.await_release();
            if pending == 0 || self.stop.is_overdue() {
                return Ok(pending);
            }
            remind(producer, &mut waited)?;
        }
    }
}

/// It announces the end of a run that is cut off.
fn write_empty_chunk(slot: &mut [u8], label: Label, shape: ChunkShape) -> Descriptor {
    let words = ChunkWriter::new(shape).packed();
    let empty = words.as_bytes();
    slot[..empty.len()].copy_from_slice(empty);
    Descriptor { label, holds: SlotContent::Chunk { bytes: empty.len() as u64 } }
}

fn remind(producer: &Producer, since: &mut Instant) -> Result<()> {
    if since.elapsed() > FIRST_REMINDER {
        log::warn!("waiting for the node to release slots: is it running, and can it store?");
        *since = Instant::now() + REMINDER_PAUSE;
    }
    producer.check_file()
}
