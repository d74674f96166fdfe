//! The end of a ring that reads chunks.

use std::ops::Range;

use thresher_layout::ring::{Descriptor, Holds, Shape};

use super::{Ring, wake};

pub(super) fn ends(ring: &Ring) -> (Claimer<'_>, Releaser<'_>) {
    let position = ring.counters().released();
    (Claimer { ring, position }, Releaser { ring, position })
}

/// A chunk that stays as it is until it is released.
pub struct Claim<'r> {
    positions: Range<u64>,
    pub descriptor: Descriptor,
    bytes: &'r [u8],
}

impl Claim<'_> {
    /// Empty for a loss.
    pub fn bytes(&self) -> &[u8] {
        self.bytes
    }
}

pub struct Claimer<'r> {
    ring: &'r Ring,
    position: u64,
}

impl<'r> Claimer<'r> {
    /// The next chunk, if it has been published.
    pub fn claim(&mut self) -> Option<Claim<'r>> {
        if self.ring.counters().published() == self.position {
            return None;
        }
        let descriptor = self.ring.descriptor(self.position);
        let length = length_of(descriptor, self.ring.shape);
        // SAFETY: it lies within a published slot, which the producer leaves alone until `Releaser` has
        // consumed the claim, and the bytes cannot outlive the claim.
        let bytes = unsafe { std::slice::from_raw_parts(self.ring.slot(self.position), length) };
        self.position += 1;
        Some(Claim { positions: self.position - 1..self.position, descriptor, bytes })
    }
}

/// How much of a slot to read. For an impossible length that is all of it.
fn length_of(descriptor: Descriptor, shape: Shape) -> usize {
    match descriptor.holds {
        Holds::Chunk { bytes } => bytes.min(shape.chunk_bytes as u64) as usize,
        Holds::Loss { .. } => 0,
    }
}

pub struct Releaser<'r> {
    ring: &'r Ring,
    position: u64,
}

impl<'r> Releaser<'r> {
    /// Panics unless `claim` is the oldest.
    pub fn release(&mut self, claim: Claim<'r>) {
        assert_eq!(claim.positions.start, self.position, "slots are released in order");
        self.position = claim.positions.end;
        self.ring.counters().release(self.position);
        wake(self.ring.counters().released);
    }

    pub fn shape(&self) -> Shape {
        self.ring.shape
    }

    /// How many claims can be out at once.
    pub fn most_claims(&self) -> usize {
        self.ring.shape.slots
    }

    /// Chunks that have been published and not released.
    pub fn pending(&self) -> u64 {
        self.ring.counters().published().saturating_sub(self.position)
    }

    /// All the memory that claims point into.
    pub fn regions(&self) -> Vec<(*const u8, usize)> {
        vec![(self.ring.map.as_ptr(), self.ring.map.len())]
    }
}
