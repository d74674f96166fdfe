//! The end of a ring that writes chunks.

use std::sync::atomic::Ordering;

use thresher_layout::ring::Descriptor;

use super::{Ring, sleep_on, wake};
use crate::stop::POLL;

pub struct Producer<'r> {
    ring: &'r Ring,
    position: u64,
}

impl<'r> Producer<'r> {
    pub(super) fn new(ring: &'r Ring) -> Self {
        Self { ring, position: ring.counters().published() }
    }

    /// Up to `most` slots to fill, in order. If there is none it waits briefly, and may return none.
    pub fn free_slots(&mut self, most: usize) -> Vec<&mut [u8]> {
        let counters = self.ring.counters();
        let released = counters.released();
        if counters.free_from(self.position) == 0 {
            sleep_on(counters.released, released, POLL);
        }
        let free = counters.free_from(self.position).min(most as u64);
        let slot = |ahead| {
            let start = self.ring.slot(self.position.wrapping_add(ahead));
            // SAFETY: released slots are the producer's alone, these are distinct, and they stay
            // borrowed from the one producer until it publishes.
            unsafe { std::slice::from_raw_parts_mut(start, self.ring.shape.chunk_bytes) }
        };
        (0..free).map(slot).collect()
    }

    /// Hands over the first of the free slots.
    pub fn publish(&mut self, descriptor: Descriptor) {
        for (word, value) in self.ring.descriptor_words(self.position).iter().zip(descriptor.to_words()) {
            word.store(value, Ordering::Relaxed);
        }
        self.position = self.position.wrapping_add(1);
        self.ring.counters().publish(self.position);
        wake(self.ring.counters().published);
    }
}
