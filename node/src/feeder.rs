//! Plays a source into a ring file, as the FPGA would.

use std::path::Path;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use thresher_layout::ring::{Descriptor, SlotContent};
use thresher_layout::{ChunkShape, ChunkWriter, Label};
use thresher_replay::input::{Filled, Source};
use zerocopy::IntoBytes;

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
    /// Tells this job from others, so that only the same one is resumed.
    pub identity: u64,
    pub runs: Vec<u32>,
    pub pace: Pace,
    pub frames_per_second: Option<f64>,
    /// Ends the run after so long.
    pub duration: Option<Duration>,
    pub stop: &'a Stop,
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
    fn note(&mut self, Filled { descriptor, frames, .. }: &Filled) {
        let Label { run, first_frame, last, .. } = descriptor.label;
        let (sequence, first_frame) = (descriptor.next_sequence(), first_frame + frames);
        self.next = (!last).then_some(Label { run, sequence, first_frame, last: true });
    }
}

impl Feeder<'_> {
    pub fn feed(&self, ring: &mut Ring, source: &mut impl Source) -> Result<Fed> {
        let mut scratch = vec![0_u32; ring.size().chunk_bytes / size_of::<u32>()];
        let (mut producer, journal) = ring.producer();
        let mut fed = Fed::default();

        let published = journal.begin(self.identity, &self.runs)?;
        if published > 0 {
            log::info!("resuming after the {published} chunks that an earlier feed of this input wrote");
            let mut latest = None;
            for _ in 0..published {
                let Some(filled) = source.skip(scratch.as_mut_bytes())? else { break };
                fed.note(&filled);
                latest = Some(filled.descriptor);
            }
            ensure!(
                latest == Some(journal.latest()),
                "the ring does not end where this input was interrupted: give another number with --run"
            );
        }

        self.wait_until(&mut producer, |producer| Ok(producer.try_set_pace(self.pace)))?;
        let started = Instant::now();
        while !fed.whole && !self.stop.is_requested() {
            self.wait_until(&mut producer, |producer| self.step(producer, source, &mut fed, started))?;
        }
        let mut waited = Instant::now();
        loop {
            fed.pending = producer.await_release();
            if fed.pending == 0 || self.stop.is_overdue() {
                break;
            }
            remind(&producer, &mut waited)?;
        }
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
    ) -> Result<bool> {
        let shape = producer.chunk_shape();
        let mut slots = producer.free_slots(1);
        if slots.is_empty() {
            return Ok(false);
        }
        if self.duration.is_some_and(|duration| started.elapsed() >= duration) {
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
        // Like the detector, it has a chunk only when the time of its last frame has come.
        let due = self.frames_per_second.map_or(0.0, |rate| (fed.frames + filled.frames) as f64 / rate);
        while let Ok(left) = Duration::try_from_secs_f64(due - started.elapsed().as_secs_f64()) {
            if self.stop.is_requested() {
                return Ok(true);
            }
            sleep(left.min(POLL));
        }
        producer.publish_as(filled.descriptor, source.is_sparse());
        fed.note(&filled);
        fed.chunks += 1;
        fed.frames += filled.frames;
        fed.bytes += if let SlotContent::Chunk { bytes } = filled.descriptor.holds { bytes } else { 0 };
        Ok(true)
    }

    /// `attempt` sleeps a little when it fails.
    fn wait_until<'r>(
        &self,
        producer: &mut Producer<'r>,
        mut attempt: impl FnMut(&mut Producer<'r>) -> Result<bool>,
    ) -> Result<()> {
        let mut waited = Instant::now();
        while !self.stop.is_requested() && !attempt(producer)? {
            remind(producer, &mut waited)?;
        }
        Ok(())
    }
}

/// Ends a run with an empty chunk that has this label. Returns false if no slot is free.
pub(crate) fn end_run(ring: &mut Ring, label: Label) -> bool {
    let (mut producer, _) = ring.producer();
    let (shape, label) = (producer.chunk_shape(), Label { last: true, ..label });
    let Some(end) = producer.free_slots(1).pop().map(|slot| write_empty_chunk(slot, label, shape)) else {
        return false;
    };
    producer.publish(end);
    // A node that is stopped right after the feed should have seen it.
    (0..10).any(|_| producer.await_release() == 0);
    true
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
