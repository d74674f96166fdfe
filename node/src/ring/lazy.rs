//! A free-running producer's chunk, of which only the parts that the host reads are copied. A GPU takes the rest
//! straight from the slot.

use std::fmt;
use std::ops::Range;
use std::sync::Once;
use std::sync::atomic::AtomicU64;

use thresher_layout::LazyCopy;

use super::copy::copy_racing;
use super::protocol::Counters;

/// A page.
const BLOCK_WORDS: usize = 1024;

pub struct LazySlot<'r> {
    slot: &'r [AtomicU64],
    copy: *mut u64,
    words: usize,
    copied: Box<[Once]>,
    counters: Counters<'r>,
    position: u64,
}

// SAFETY: the copy is this value's alone. Each block of it is written once, under its `Once`, before it is read.
unsafe impl Send for LazySlot<'_> {}
// SAFETY: as above.
unsafe impl Sync for LazySlot<'_> {}

impl<'r> LazySlot<'r> {
    /// Stands for the first so many 32-bit words of the slot that holds `position`.
    ///
    /// # Safety
    /// `copy` must be as long as `slot`, and nothing else may use it while the result lives.
    pub(super) unsafe fn new(
        slot: &'r [AtomicU64],
        copy: *mut u64,
        words: usize,
        counters: Counters<'r>,
        position: u64,
    ) -> Self {
        assert!(words <= 2 * slot.len());
        let copied = (0..words.div_ceil(BLOCK_WORDS)).map(|_| Once::new()).collect();
        Self { slot, copy, words, copied, counters, position }
    }

    /// If not, all that was read before this call is as the producer published it.
    pub(super) fn is_overtaken(&self) -> bool {
        self.counters.oldest_intact() > self.position
    }
}

impl LazyCopy for LazySlot<'_> {
    fn source(&self) -> *const [u32] {
        std::ptr::slice_from_raw_parts(self.slot.as_ptr().cast(), self.words)
    }

    fn get(&self, range: Range<usize>) -> &[u32] {
        assert!(range.start <= range.end && range.end <= self.words);
        for block in range.start / BLOCK_WORDS..range.end.div_ceil(BLOCK_WORDS) {
            self.copied[block].call_once(|| {
                let start = block * BLOCK_WORDS / 2;
                let from = &self.slot[start..self.slot.len().min(start + BLOCK_WORDS / 2)];
                // SAFETY: it lies within the copy, and no reference to a block is given out before this has run.
                copy_racing(from, unsafe {
                    std::slice::from_raw_parts_mut(self.copy.add(start), from.len())
                });
            });
        }
        // SAFETY: these blocks have been written, and are never written again.
        unsafe { std::slice::from_raw_parts(self.copy.cast::<u32>().add(range.start), range.len()) }
    }
}

impl fmt::Debug for LazySlot<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "the slot of position {}", self.position)
    }
}
