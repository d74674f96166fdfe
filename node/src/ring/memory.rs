//! The mapping of a ring, and where each thing lies in it.

use std::fs::File;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::{Context, Result};
use memmap2::{Advice, MmapMut, MmapRaw};
use rustix::thread::futex;
use thresher_kernels::Pinned;
use thresher_layout::ChunkShape;
use thresher_layout::ring::{DESCRIPTOR_WORDS, Descriptor, RingSize, SPARSE, word};

use super::protocol::Counters;

const HUGE_PAGE_BYTES: usize = 2 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pace {
    /// The producer writes only into slots that have been released.
    Waiting,
    /// It writes on regardless, as DMA hardware does.
    FreeRunning,
}

/// It holds this side's lock.
pub(super) struct RingFile {
    pub file: File,
    pub path: PathBuf,
}

pub struct Ring {
    pub(super) map: Arc<MmapRaw>,
    pub(super) size: RingSize,
    /// What a ring file says its chunks are.
    pub(super) chunk_shape: ChunkShape,
    /// `None` for a private ring.
    pub(super) file: Option<RingFile>,
    /// Slots of our own, for the chunks of a producer that does not wait. Untouched until one comes.
    pub(super) copies: Arc<MmapRaw>,
    /// Pinning is slow, so it outlasts a change of settings.
    pub(super) pinned: OnceLock<Vec<Pinned>>,
    returned: AtomicU64,
}

impl Ring {
    /// A ring that only this process sees.
    pub fn private(size: RingSize) -> Result<Self> {
        Self::around(huge_pages(size.bytes())?.into(), size, ChunkShape::default(), None)
    }

    pub(super) fn around(
        map: MmapRaw,
        size: RingSize,
        chunk_shape: ChunkShape,
        file: Option<RingFile>,
    ) -> Result<Self> {
        let (map, copies) =
            (Arc::new(map), Arc::new(huge_pages(copy_slots(size) * size.slot_stride())?.into()));
        Ok(Self {
            map,
            size,
            chunk_shape,
            file,
            copies,
            pinned: OnceLock::new(),
            returned: AtomicU64::new(0),
        })
    }

    pub fn size(&self) -> RingSize {
        self.size
    }

    pub(crate) fn chunk_shape(&self) -> ChunkShape {
        self.chunk_shape
    }

    pub(super) fn pace(&self) -> Pace {
        match self.word(word::FREE_RUNNING).load(Ordering::Relaxed) {
            0 => Pace::Waiting,
            _ => Pace::FreeRunning,
        }
    }

    pub(super) fn word(&self, offset: usize) -> &AtomicU64 {
        assert!(offset.is_multiple_of(size_of::<u64>()) && offset < self.size.slot_offset(0));
        // SAFETY: it is aligned and inside the mapping, and the header is only ever accessed atomically.
        unsafe { AtomicU64::from_ptr(self.map.as_mut_ptr().add(offset).cast()) }
    }

    pub(super) fn counters(&self) -> Counters<'_> {
        let [published, released] = [word::PUBLISHED, word::RELEASED].map(|at| self.word(at));
        Counters { published, released, returned: &self.returned, slots: self.size.slots as u64 }
    }

    fn index(&self, position: u64) -> usize {
        (position % self.size.slots as u64) as usize
    }

    /// Valid for `size.chunk_bytes`.
    pub(super) fn slot(&self, position: u64) -> *mut u8 {
        self.map.as_mut_ptr().wrapping_add(self.size.slot_offset(self.index(position)))
    }

    pub(super) fn descriptor_words(&self, position: u64) -> [&AtomicU64; DESCRIPTOR_WORDS] {
        let start = self.size.descriptor_offset(self.index(position));
        std::array::from_fn(|word| self.word(start + word * size_of::<u64>()))
    }

    pub(super) fn descriptor(&self, position: u64) -> Descriptor {
        Descriptor::from_words(self.descriptor_words(position).map(|word| word.load(Ordering::Relaxed)))
    }

    pub(super) fn is_sparse(&self, position: u64) -> bool {
        self.descriptor_words(position)[0].load(Ordering::Relaxed) & SPARSE != 0
    }
}

pub(super) fn copy_slots(size: RingSize) -> usize {
    size.slots.div_ceil(2)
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
pub(super) fn sleep_on(counter: &AtomicU64, seen: u64, limit: Duration) {
    let limit = limit.try_into().expect("the limit is short");
    let _ = futex::wait(low_half(counter), futex::Flags::empty(), seen as u32, Some(&limit));
}

pub(super) fn wake(counter: &AtomicU64) {
    let _ = futex::wake(low_half(counter), futex::Flags::empty(), i32::MAX as u32);
}

fn low_half(counter: &AtomicU64) -> &AtomicU32 {
    // SAFETY: it lies inside the counter and is aligned. Only the kernel reads it at this width.
    unsafe { AtomicU32::from_ptr(counter.as_ptr().cast()) }
}
