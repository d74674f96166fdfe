//! A ring of memory-mapped slots. A chunk is written into one once, and read there.
//!
//! Slots are claimed in order and released in order; what happens in between may finish in any order.
//! The other side may be another process, so nothing read from the ring is trusted.

mod consumer;
mod producer;
mod protocol;

use std::sync::atomic::{self, AtomicU32, AtomicU64, Ordering};
use std::time::Duration;

use anyhow::{Context, Result};
use memmap2::{Advice, MmapMut, MmapRaw};
use rustix::thread::futex;
use thresher_layout::ring::{DESCRIPTOR_WORDS, Descriptor, Shape, word};

pub use consumer::{Claim, Claimer, Releaser};
pub use producer::Producer;
use protocol::Counters;

const HUGE_PAGE_BYTES: usize = 2 << 20;

pub struct Ring {
    map: MmapRaw,
    shape: Shape,
}

impl Ring {
    /// A ring that only this process sees.
    pub fn private(shape: Shape) -> Result<Self> {
        Ok(Self { map: huge_pages(shape.bytes())?.into(), shape })
    }

    /// Both ends of a private ring. The borrow keeps them the only ones.
    pub fn ends(&mut self) -> (Producer<'_>, Claimer<'_>, Releaser<'_>) {
        let (claimer, releaser) = consumer::ends(self);
        (Producer::new(self), claimer, releaser)
    }

    fn word(&self, offset: usize) -> &AtomicU64 {
        assert!(offset.is_multiple_of(size_of::<u64>()) && offset < self.shape.slot_offset(0));
        // SAFETY: it is aligned and inside the mapping, and the header is only ever accessed atomically.
        unsafe { AtomicU64::from_ptr(self.map.as_mut_ptr().add(offset).cast()) }
    }

    fn counters(&self) -> Counters<'_> {
        let slots = self.shape.slots as u64;
        Counters { published: self.word(word::PUBLISHED), released: self.word(word::RELEASED), slots }
    }

    fn index(&self, position: u64) -> usize {
        (position % self.shape.slots as u64) as usize
    }

    /// Valid for `shape.chunk_bytes`.
    fn slot(&self, position: u64) -> *mut u8 {
        self.map.as_mut_ptr().wrapping_add(self.shape.slot_offset(self.index(position)))
    }

    fn descriptor_words(&self, position: u64) -> [&AtomicU64; DESCRIPTOR_WORDS] {
        let start = self.shape.descriptor_offset(self.index(position));
        std::array::from_fn(|word| self.word(start + word * size_of::<u64>()))
    }

    fn descriptor(&self, position: u64) -> Descriptor {
        Descriptor::from_words(self.descriptor_words(position).map(|word| word.load(Ordering::Relaxed)))
    }
}

/// Huge pages spare the selection most of its TLB misses, and start-up most of its page faults.
fn huge_pages(bytes: usize) -> Result<MmapMut> {
    let map = MmapMut::map_anon(bytes.next_multiple_of(HUGE_PAGE_BYTES))
        .with_context(|| format!("cannot get {bytes} bytes of memory for the ring"))?;
    // A kernel without them still works.
    let _ = map.advise(Advice::HugePage);
    Ok(map)
}

/// Sleeps while `counter` is `seen`, for at most `limit`. It may wake early.
fn sleep_on(counter: &AtomicU64, seen: u64, limit: Duration) {
    let limit = limit.try_into().expect("the limit is short");
    let _ = futex::wait(low_half(counter), futex::Flags::empty(), seen as u32, Some(&limit));
}

fn wake(counter: &AtomicU64) {
    let _ = futex::wake(low_half(counter), futex::Flags::empty(), i32::MAX as u32);
}

fn low_half(counter: &AtomicU64) -> &AtomicU32 {
    // SAFETY: it lies inside the counter and is aligned. Only the kernel reads it at this width.
    unsafe { AtomicU32::from_ptr(counter.as_ptr().cast()) }
}
