//! Copies of the chunks of a producer that does not wait.

use std::collections::VecDeque;
use std::num::NonZero;
use std::sync::LazyLock;
use std::thread::available_parallelism;

use rayon_core::{ThreadPool, ThreadPoolBuilder};

/// A few threads fill the memory bus.
const MAX_THREADS: usize = 6;
/// Waking a thread for less does not pay.
const MIN_PIECE_BYTES: usize = 256 << 10;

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

/// One thread alone is slower than the whole detector. Panics unless both have one length.
pub(super) fn copy_side_by_side(from: &[u8], to: &mut [u8]) {
    let Some(helpers) = &*HELPERS else { return to.copy_from_slice(from) };
    let piece_bytes = from.len().div_ceil(helpers.current_num_threads() + 1).max(MIN_PIECE_BYTES);
    let mut pieces = from.chunks(piece_bytes).zip(to.chunks_mut(piece_bytes));
    helpers.in_place_scope(|scope| {
        let own = pieces.next();
        pieces.for_each(|(from, to)| scope.spawn(|_| to.copy_from_slice(from)));
        own.into_iter().for_each(|(from, to)| to.copy_from_slice(from));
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
        for bytes in [0, 8, MIN_PIECE_BYTES, MIN_PIECE_BYTES + 4, (2 << 20) + 12] {
            let (from, mut to) =
                (Vec::from_iter((0..bytes).map(|place| (place % 251) as u8 + 1)), vec![0; bytes]);
            copy_side_by_side(&from, &mut to);
            assert!(from == to, "{bytes} bytes");
        }
    }
}
