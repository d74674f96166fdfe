//! The three counters that share a ring between one producer and one consumer, without locks.
//!
//! A position counts chunks since the ring was made; it lives in slot `position % slots`.
//! This file takes its atomics from `atomic`, so that `tests/loom.rs` can check it as it stands.

use super::atomic::{AtomicU64, Ordering, fence};

#[derive(Clone, Copy)]
pub struct Counters<'a> {
    /// Positions below this have been written. Only the producer stores it.
    pub published: &'a AtomicU64,
    /// Positions below this may be written over. Only the consumer stores it.
    pub released: &'a AtomicU64,
    /// So many claims have been released, and the copies that they pointed to are free. It is private to the consumer.
    pub returned: &'a AtomicU64,
    pub slots: u64,
}

impl Counters<'_> {
    pub fn publish(self, end: u64) {
        // Pair "written": the slot's bytes come before the counter.
        self.published.store(end, Ordering::Release);
        // Pair "overtaken": the counter comes before the bytes of the next slot.
        fence(Ordering::Release);
    }

    pub fn published(self) -> u64 {
        // Pair "written".
        self.published.load(Ordering::Acquire)
    }

    pub fn release(self, end: u64) {
        // Pair "read": the consumer's last look at the slot comes before the counter.
        self.released.store(end, Ordering::Release);
    }

    pub fn released(self) -> u64 {
        // Pair "read".
        self.released.load(Ordering::Acquire)
    }

    pub fn return_claims(self, count: u64) {
        // Pair "returned": the last look at a copy comes before the next copy into its place.
        self.returned.store(count, Ordering::Release);
    }

    pub fn returned(self) -> u64 {
        // Pair "returned".
        self.returned.load(Ordering::Acquire)
    }

    /// How many slots a waiting producer may fill, from `position` on.
    pub fn free_from(self, position: u64) -> u64 {
        self.slots.saturating_sub(position.wrapping_sub(self.released()))
    }

    /// The oldest position that a free-running producer has not begun to write over. What was copied
    /// from there or later, before this call, is not torn.
    pub fn oldest_intact(self) -> u64 {
        // Pair "overtaken": a copy that saw any new byte is followed by a load that sees its counter.
        fence(Ordering::Acquire);
        self.published().saturating_sub(self.slots - 1)
    }
}
