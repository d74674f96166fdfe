//! The end of a ring that writes chunks.

use std::sync::atomic::Ordering;

use anyhow::Result;
use thresher_layout::ChunkShape;
use thresher_layout::ring::{Descriptor, SPARSE, word};

use super::memory::{Pace, Ring, sleep_on, wake};
use crate::stop::POLL;

pub struct Producer<'r> {
    ring: &'r Ring,
    position: u64,
}

impl<'r> Producer<'r> {
    pub(super) fn new(ring: &'r Ring) -> Self {
        Self { ring, position: ring.counters().published() }
    }

    /// Returns false, and changes nothing, while the node may be reading chunks of the other pace.
    /// A free-running producer must be another process than the node: no thread may read what it has borrowed.
    pub(crate) fn try_set_pace(&mut self, pace: Pace) -> bool {
        if self.ring.pace() != pace && self.await_release() == 0 {
            self.ring.word(word::FREE_RUNNING).store((pace == Pace::FreeRunning).into(), Ordering::Relaxed);
        }
        self.ring.pace() == pace
    }

    /// Waits briefly if chunks are still unreleased, and returns how many are.
    pub fn await_release(&self) -> u64 {
        let counters = self.ring.counters();
        let released = counters.released();
        if released != self.position {
            sleep_on(counters.released, released, POLL);
        }
        self.position.saturating_sub(counters.released())
    }

    pub(crate) fn chunk_shape(&self) -> ChunkShape {
        self.ring.chunk_shape
    }

    /// Fails if the ring's file has been removed, so that no node can come to it.
    pub fn check_file(&self) -> Result<()> {
        self.ring.check_file()
    }

    /// Up to `most` slots to fill, in order. If there is none it waits briefly, and may return none.
    pub fn free_slots(&mut self, most: usize) -> Vec<&mut [u8]> {
        let counters = self.ring.counters();
        let free = if self.ring.pace() == Pace::FreeRunning {
            // The node takes only the slot after the published ones to be unsafe.
            1
        } else {
            let released = counters.released();
            if counters.free_from(self.position) == 0 {
                sleep_on(counters.released, released, POLL);
            }
            counters.free_from(self.position).min(most as u64)
        };
        let slot = |ahead| {
            let start = self.ring.slot(self.position.wrapping_add(ahead));
            // SAFETY: the node reads in place only what is published and unreleased. These slots are
            // distinct, and stay borrowed from the one producer until it publishes.
            unsafe { std::slice::from_raw_parts_mut(start, self.ring.size.chunk_bytes) }
        };
        (0..free).map(slot).collect()
    }

    /// Hands over the first of the free slots.
    pub fn publish(&mut self, descriptor: Descriptor) {
        self.publish_as(descriptor, false);
    }

    /// `sparse` says that a gap before this chunk is no loss.
    pub(crate) fn publish_as(&mut self, descriptor: Descriptor, sparse: bool) {
        let mut values = descriptor.to_words();
        values[0] |= if sparse { SPARSE } else { 0 };
        for (word, value) in self.ring.descriptor_words(self.position).iter().zip(values) {
            word.store(value, Ordering::Relaxed);
        }
        self.position = self.position.wrapping_add(1);
        self.ring.counters().publish(self.position);
        wake(self.ring.counters().published);
    }
}
