//! Gives the chunks of a watched folder their runs and numbers, and writes them into the ring.

use std::collections::HashMap;
use std::time::Instant;

use anyhow::{Result, ensure};
use thresher_layout::ring::{Descriptor, SlotContent};
use thresher_layout::{ChunkWriter, Label};
use zerocopy::IntoBytes;

use super::history::{ChunkId, Entry, History, Run, Sent};
use crate::feeder::{Fed, Feeder};
use crate::ring::{Journal, Producer, Ring};

#[derive(Clone, Copy)]
pub(super) enum Body<'b> {
    Chunk(&'b [u8]),
    Loss { chunks: u64 },
}

/// Data that have not been played.
pub(super) struct NewData<'b> {
    pub body: Body<'b>,
    pub keys: &'b [u64],
    pub frames: u64,
    /// What their file says, if anything.
    pub run: Option<u32>,
    pub first_frame: Option<u64>,
}

pub(super) struct Sender<'a> {
    pub feeder: Feeder<'a>,
    pub history: History,
    pub fed: Fed,
    producer: Producer<'a>,
    journal: Journal<'a>,
    /// That of `--run`.
    run: Option<u32>,
    /// The pending chunks that have been published in this ring.
    in_ring: Vec<ChunkId>,
    /// The keys of the others, with their places. They may or may not be stored, so they go again under their labels.
    in_doubt: HashMap<u64, (ChunkId, usize)>,
    /// Of the file being played: what is added to its frame numbers, and when and after how many frames it began.
    pub shift: u64,
    began: (Instant, u64),
}

impl<'a> Sender<'a> {
    pub fn new(ring: &'a mut Ring, feeder: Feeder<'a>, history: History, run: Option<u32>) -> Result<Self> {
        let ((producer, journal), pending) = (ring.producer(), &history.played.pending);
        let latest = journal.latest().map(|latest| latest.label);
        let latest = pending.values().find(|sent| Some(label_of(sent)) == latest).map(|sent| sent.id);
        let (in_ring, others): (Vec<_>, Vec<_>) = pending
            .values()
            .partition(|sent| latest.is_some_and(|latest| sent.id.0 == latest.0 && sent.id <= latest));
        let places = |sent: &&Sent| {
            Vec::from_iter(sent.keys.iter().zip(0..).map(|(&key, place)| (key, (sent.id, place))))
        };
        let (in_ring, in_doubt) =
            (in_ring.iter().map(|sent| sent.id).collect(), others.iter().flat_map(places).collect());
        let ends = Vec::from_iter(others.into_iter().filter(|sent| sent.last).cloned());
        let (fed, began) = (Fed::default(), (Instant::now(), 0));
        let mut sender =
            Self { feeder, history, fed, producer, journal, run, in_ring, in_doubt, shift: 0, began };
        sender.ensure_free(run)?;
        sender.feeder.set_pace(&mut sender.producer)?;
        for end in ends {
            sender.publish(end, None)?;
        }
        Ok(sender)
    }

    /// A run may go on from this folder, but not from another feed.
    pub fn ensure_free(&self, runs: impl IntoIterator<Item = u32>) -> Result<()> {
        for run in runs.into_iter().map(|own| self.run.unwrap_or(own)) {
            let is_free = self.history.played.runs.contains_key(&run) || !self.journal.is_used(run);
            ensure!(is_free, "run {run} has been fed into this ring already: give another number with --run");
        }
        Ok(())
    }

    pub fn begin_file(&mut self) {
        (self.shift, self.began) = (0, (Instant::now(), self.fed.frames));
    }

    /// This and the others that give a `bool` give false if the feed had to stop first.
    pub fn send(&mut self, file: &str, data: NewData) -> Result<bool> {
        let played = &self.history.played;
        let is_unused = |run: &u32| !played.runs.contains_key(run) && !self.journal.is_used(*run);
        let unused = || (played.next_run..=u32::MAX).chain(0..played.next_run).find(is_unused);
        let run = self.run.or(data.run).or(played.open_run).or_else(unused).expect("a number is left");
        if played.open_run != Some(run) {
            self.shift = 0;
            if !self.end_run()? {
                return Ok(false);
            }
        }
        if self.history.played.reading.as_deref() != Some(file) {
            self.history.note(Entry::Reading(file.into()))?;
        }
        let blank = Run::default();
        let so_far = self.history.played.runs.get(&run).unwrap_or(&blank);
        let from = |first: u64| first..first.saturating_add(data.frames);
        let own = data.first_frame.map(|first| from(first.saturating_add(self.shift)));
        let frames = own
            .filter(|own| own.is_empty() || !so_far.frames.overlaps(own))
            .unwrap_or(from(so_far.next_frame()));
        self.shift = data.first_frame.map_or(self.shift, |first| frames.start - first);
        let chunks = if let Body::Loss { chunks } = data.body { chunks } else { 1 };
        let sent =
            Sent { id: (run, so_far.next_sequence), chunks, frames, last: false, keys: data.keys.into() };
        self.publish(sent, Some(data.body))
    }

    /// The place of a key in its chunk, and how many that has, if the chunk is to be sent again.
    pub fn place_in_doubt(&self, key: u64) -> Option<(usize, usize)> {
        self.in_doubt.get(&key).map(|(id, place)| (*place, self.history.played.pending[id].keys.len()))
    }

    /// For the chunk in doubt that has this key.
    pub fn send_again(&mut self, key: u64, body: Body) -> Result<bool> {
        let sent = self.history.played.pending[&self.in_doubt[&key].0].clone();
        sent.keys.iter().for_each(|key| _ = self.in_doubt.remove(key));
        self.publish(sent, Some(body))
    }

    /// Ends the run that is open, if any, with an empty chunk.
    pub fn end_run(&mut self) -> Result<bool> {
        let Some(run) = self.history.played.open_run else { return self.await_release() };
        let so_far = &self.history.played.runs[&run];
        let (id, end) = ((run, so_far.next_sequence), so_far.next_frame());
        let sent = Sent { id, chunks: 1, frames: end..end, last: true, keys: Vec::new() };
        Ok(self.publish(sent, None)? && self.await_release()?)
    }

    pub fn await_release(&mut self) -> Result<bool> {
        if !self.in_ring.is_empty() {
            self.fed.pending = self.feeder.drain(&self.producer)?;
            if self.fed.pending == 0 {
                self.history.note(Entry::Released(std::mem::take(&mut self.in_ring)))?;
            }
        }
        Ok(self.in_ring.is_empty())
    }

    fn publish(&mut self, sent: Sent, body: Option<Body>) -> Result<bool> {
        let (label, frames) = (label_of(&sent), sent.frames.end - sent.frames.start);
        let is_due = self.feeder.await_due(self.began.0, self.fed.frames - self.began.1 + frames);
        if !is_due
            || !self
                .feeder
                .wait_until(&mut self.producer, |producer| Ok(!producer.free_slots(1).is_empty()))?
        {
            return Ok(false);
        }
        let empty = ChunkWriter::new(self.producer.chunk_shape()).packed();
        let holds = match body.unwrap_or(Body::Chunk(empty.as_bytes())) {
            Body::Chunk(bytes) => {
                self.producer.free_slots(1)[0][..bytes.len()].copy_from_slice(bytes);
                SlotContent::Chunk { bytes: bytes.len() as u64 }
            }
            Body::Loss { chunks } => SlotContent::Loss { chunks },
        };
        self.in_ring.push(sent.id);
        if !self.history.played.pending.contains_key(&sent.id) {
            self.history.note(Entry::Sent(sent))?;
        }
        // Files may come in any order, so a jump in the frame numbers is no loss.
        self.producer.publish_as(Descriptor { label, holds }, true);
        self.journal.note_run(label.run);
        self.fed.count(holds, frames);
        Ok(true)
    }
}

fn label_of(Sent { id: (run, sequence), frames, last, .. }: &Sent) -> Label {
    Label { run: *run, sequence: *sequence, first_frame: frames.start, last: *last }
}
