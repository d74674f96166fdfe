//! A ring of memory-mapped slots. A chunk is written into one once, and read there.
//!
//! Slots are claimed in order and released in order; what happens in between may finish in any order.
//! The other side may be another process, so nothing read from the ring is trusted.

mod consumer;
mod copy;
mod file;
mod journal;
mod producer;
mod protocol;

use std::sync::atomic::{self, AtomicU32, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::{Context, Result};
use memmap2::{Advice, MmapMut, MmapRaw};
use rustix::thread::futex;
use thresher_kernels::Pinned;
use thresher_layout::ChunkShape;
use thresher_layout::ring::{DESCRIPTOR_WORDS, Descriptor, RingSize, SPARSE, word};

pub use consumer::{Claim, Claimer, Releaser};
pub use file::{free_bytes, inspect};
pub use journal::Journal;
pub use producer::{Pace, Producer};
use protocol::Counters;

const HUGE_PAGE_BYTES: usize = 2 << 20;

pub struct Ring {
    map: Arc<MmapRaw>,
    shape: RingSize,
    /// What a ring file says its chunks are.
    chunk_shape: ChunkShape,
    /// `None` for a private ring.
    file: Option<file::Locked>,
    /// Slots of our own, for the chunks of a producer that does not wait. Untouched until one comes.
    copies: Arc<MmapRaw>,
    /// Pinning is slow, so it outlasts a change of settings.
    pinned: OnceLock<Vec<Pinned>>,
    /// How many claims have been released.
    returned: AtomicU64,
}

impl Ring {
    /// A ring that only this process sees.
    pub fn private(shape: RingSize) -> Result<Self> {
        Self::around(huge_pages(shape.bytes())?.into(), shape, ChunkShape::default(), None)
    }

    fn around(
        map: MmapRaw,
        shape: RingSize,
        chunk_shape: ChunkShape,
        file: Option<file::Locked>,
    ) -> Result<Self> {
        let (map, copies) =
            (Arc::new(map), Arc::new(huge_pages(copy_slots(shape) * shape.slot_stride())?.into()));
        Ok(Self {
            map,
            shape,
            chunk_shape,
            file,
            copies,
            pinned: OnceLock::new(),
            returned: AtomicU64::new(0),
        })
    }

    pub fn shape(&self) -> RingSize {
        self.shape
    }

    pub(crate) fn chunk_shape(&self) -> ChunkShape {
        self.chunk_shape
    }

    /// The borrow keeps them the only ones. Claims start at the oldest chunk not yet released.
    pub fn ends(&mut self) -> (Producer<'_>, Claimer<'_>, Releaser<'_>) {
        let (claimer, releaser) = consumer::ends(self);
        (Producer::new(self), claimer, releaser)
    }

    /// The end of a ring file that `feed` holds.
    pub fn producer(&mut self) -> (Producer<'_>, Journal<'_>) {
        (Producer::new(self), Journal::new(self))
    }

    fn pace(&self) -> Pace {
        match self.word(word::FREE_RUNNING).load(Ordering::Relaxed) {
            0 => Pace::Waiting,
            _ => Pace::FreeRunning,
        }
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

    fn is_sparse(&self, position: u64) -> bool {
        self.descriptor_words(position)[0].load(Ordering::Relaxed) & SPARSE != 0
    }
}

fn copy_slots(shape: RingSize) -> usize {
    shape.slots.div_ceil(2)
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
