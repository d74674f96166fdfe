//! Copies of the chunks of a producer that does not wait.

use std::collections::VecDeque;
use std::num::NonZero;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread::available_parallelism;

use rayon_core::{ThreadPool, ThreadPoolBuilder};

/// A few threads fill the memory bus.
const MAX_THREADS: usize = 6;
/// Waking a thread for less does not pay.
const MIN_PIECE_WORDS: usize = 32 << 10;

/// They start when they are first needed. `None` on one core, or if they cannot be started.
static HELPERS: LazyLock<Option<ThreadPool>> = LazyLock::new(|| {
    let helpers = available_parallelism().map_or(1, NonZero::get).min(MAX_THREADS) - 1;
    (helpers > 0).then(|| ThreadPoolBuilder::new().num_threads(helpers).build().ok())?
});

/// The places that copies go to. The one that came back last is used next, so that only as much memory is touched as is in flight.
pub(super) struct CopySlots {
    /// With the serial of the claim that has each, oldest first.
    lent: VecDeque<(u64, usize)>,
    free: Vec<usize>,
}

impl CopySlots {
    pub fn new(count: usize) -> Self {
        Self { lent: VecDeque::new(), free: (0..count).rev().collect() }
    }

    /// Lends one to the claim with this serial. Those below `returned` have been released.
    pub fn lend(&mut self, serial: u64, returned: u64) -> usize {
        // A torn copy may have ended in no claim at all.
        self.free.extend(self.lent.pop_back_if(|(holder, _)| *holder == serial).map(|(_, slot)| slot));
        while let Some((_, slot)) = self.lent.pop_front_if(|(holder, _)| *holder < returned) {
            self.free.push(slot);
        }
        let slot = self.free.pop().expect("fewer claims are out than there are copy slots");
        self.lent.push_back((serial, slot));
        slot
    }
}

/// The source may be written meanwhile, which only atomic loads allow for. The caller finds out afterwards if it was.
pub(super) fn copy_racing(from: &[AtomicU64], to: &mut [u64]) {
    from.iter().zip(to).for_each(|(from, to)| *to = from.load(Ordering::Relaxed));
}

/// One thread alone is slower than the whole detector.
pub(super) fn copy_side_by_side(from: &[AtomicU64], to: &mut [u64]) {
    let Some(helpers) = &*HELPERS else { return copy_racing(from, to) };
    let piece_words = from.len().div_ceil(helpers.current_num_threads() + 1).max(MIN_PIECE_WORDS);
    let mut pieces = from.chunks(piece_words).zip(to.chunks_mut(piece_words));
    helpers.in_place_scope(|scope| {
        let own = pieces.next();
        pieces.for_each(|(from, to)| scope.spawn(|_| copy_racing(from, to)));
        own.into_iter().for_each(|(from, to)| copy_racing(from, to));
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slot_is_lent_again_only_once_its_claim_is_gone_and_then_at_once() {
        let mut slots = CopySlots::new(4);
        let lent = [(0, 0), (1, 0), (1, 0), (2, 0), (3, 1), (4, 1), (5, 5)]
            .map(|(serial, returned)| slots.lend(serial, returned));
        assert_eq!(lent, [0, 1, 1, 2, 0, 3, 3]);
    }

    #[test]
    fn every_byte_arrives_however_the_pieces_fall() {
        for words in [0, 1, MIN_PIECE_WORDS, MIN_PIECE_WORDS + 1, (1 << 18) + 3] {
            let (from, mut to) = (1..=words as u64, vec![0; words]);
            copy_side_by_side(&Vec::from_iter(from.clone().map(AtomicU64::new)), &mut to);
            assert!(from.eq(to), "{words} words");
        }
    }
}
