//! The end of a ring that reads chunks.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use thresher_layout::Label;
use thresher_layout::ring::{Descriptor, RingSize, SlotContent, word};
use zerocopy::IntoBytes;

use super::claim::{Claim, Payload};
use super::copy::{CopySlots, copy_racing, copy_side_by_side};
use super::lazy::LazySlot;
use super::memory::{Pace, Ring, copy_slots, sleep_on, wake};
use super::producer::Producer;

/// Further threads help to copy once more than one slot in so many is unread.
const HURRY_AT_ONE_IN: u64 = 8;

impl Ring {
    /// The borrow keeps them the only ones. Claims start at the oldest chunk not yet released.
    pub fn ends(&mut self) -> (Producer<'_>, Claimer<'_>, Releaser<'_>) {
        let (ring, position, made) = (&*self, self.counters().released(), self.counters().returned());
        let [run, shift] =
            [word::RELEASED_RUN, word::RELEASED_SHIFT].map(|at| ring.word(at).load(Ordering::Relaxed));
        let expected = Label { run: run as u32, sequence: position.wrapping_add(shift), ..Label::default() };
        let copies = CopySlots::new(copy_slots(ring.size));
        let claimer =
            Claimer { ring, position, made, returned: made, expected, lead: 0, copies, is_lazy: false };
        (Producer::new(ring), claimer, Releaser { ring })
    }
}

pub struct Claimer<'r> {
    ring: &'r Ring,
    position: u64,
    /// How many claims have been made, and how many of them had been released at the last look.
    made: u64,
    returned: u64,
    /// The chunk that follows the latest, if its run goes on.
    expected: Label,
    /// How far ahead of a producer that has overtaken us to start again. It grows while copies are torn.
    lead: u64,
    copies: CopySlots,
    is_lazy: bool,
}

impl<'r> Claimer<'r> {
    /// Leaves a free-running producer's chunks in their slots unless the ring is nearly full, when they could
    /// be written over before a worker gets there.
    pub(crate) fn copy_lazily(&mut self, is_lazy: bool) {
        self.is_lazy = is_lazy;
    }

    /// The next chunk, if it has been published and there is room for another claim.
    pub fn claim(&mut self) -> Option<Claim<'r>> {
        let (counters, size) = (self.ring.counters(), self.ring.size);
        self.returned = counters.returned();
        let out = (self.made - self.returned) as usize;
        match counters.published().checked_sub(self.position) {
            Some(0) => None,
            Some(unread) if unread > size.slots as u64 || self.ring.pace() == Pace::FreeRunning => {
                if out < copy_slots(size) { self.claim_copy() } else { None }
            }
            Some(_) => (out < size.slots).then(|| self.claim_in_place()),
            None if out > 0 => None,
            None => {
                log::error!("the producer has moved its position backwards: reading on from there");
                self.position = counters.oldest_intact();
                self.ring.word(word::CLAIMED).store(self.position, Ordering::Relaxed);
                counters.release(self.position);
                None
            }
        }
    }

    /// After [`Self::claim`] has given nothing, sleeps until it may give something, or for `limit`.
    pub fn wait(&self, limit: Duration) {
        let counters = self.ring.counters();
        if counters.published() == self.position {
            sleep_on(counters.published, self.position, limit);
        } else if self.made > self.returned {
            sleep_on(counters.returned, self.returned, limit);
        }
    }

    pub(crate) fn has_news(&self) -> bool {
        self.ring.counters().published() != self.position
    }

    /// Whether the next claim will be the first of a run, as far as can be told before it is published. Chunks that an
    /// earlier node has claimed may be stored already, so no run begins among them.
    pub(crate) fn is_between_runs(&self) -> bool {
        if self.position < self.ring.word(word::CLAIMED).load(Ordering::Relaxed) {
            return false;
        }
        if !self.has_news() {
            return self.position.checked_sub(1).is_none_or(|latest| self.ring.descriptor(latest).label.last);
        }
        let intact = self.position.max(self.ring.counters().oldest_intact());
        let (next, lost) = (self.ring.descriptor(intact).label, intact - self.position);
        // Where more are lost than its run has had, the first of them end the run before.
        lost == next.sequence || (lost < next.sequence && next.run != self.expected.run)
    }

    pub(crate) fn ring(&self) -> &Ring {
        self.ring
    }

    fn claim_in_place(&mut self) -> Claim<'r> {
        let descriptor = self.ring.descriptor(self.position);
        let length = length_of(descriptor, self.ring.size);
        // SAFETY: it lies within a published slot, which the producer leaves alone until `Releaser` has
        // consumed the claim, and the bytes cannot outlive the claim.
        let bytes = unsafe { std::slice::from_raw_parts(self.ring.slot(self.position), length) };
        Claim {
            sparse: self.ring.is_sparse(self.position),
            ..self.advance(1, descriptor, Payload::Stable(bytes))
        }
    }

    fn claim_copy(&mut self) -> Option<Claim<'r>> {
        if self.is_overtaken() {
            // Whole copies may be slower than the producer, so it must get far enough ahead to do without them.
            if self.is_lazy {
                self.lead = (2 * self.lead + 1).min(self.ring.counters().slots * 3 / 4).min(self.max_lead());
            }
            return self.claim_loss();
        }
        let copy = self.copy_out();
        self.claim_unless_torn(copy)
    }

    fn is_overtaken(&self) -> bool {
        self.ring.counters().oldest_intact() > self.position
    }

    fn max_lead(&self) -> u64 {
        self.ring.counters().slots - 2
    }

    fn copy_out(&mut self) -> (Descriptor, Payload<'r>) {
        let (ring, position) = (self.ring, self.position);
        let (descriptor, counters) = (ring.descriptor(position), ring.counters());
        let length = length_of(descriptor, ring.size);
        let offset = self.copies.lend(self.made, self.returned) * ring.size.slot_stride();
        // SAFETY: both lie within a slot, which is whole pages. The source may change meanwhile, so it is only seen
        // as atomics.
        let (slot, copy) = unsafe {
            let slot = ring.slot(position).cast::<AtomicU64>();
            let slot = std::slice::from_raw_parts(slot, length.div_ceil(size_of::<u64>()));
            (slot, ring.copies.as_mut_ptr().add(offset).cast())
        };
        let has_time = counters.published().wrapping_sub(counters.released()) < counters.slots * 7 / 8 - 1;
        if self.is_lazy && has_time && length.is_multiple_of(size_of::<u32>()) {
            // SAFETY: the claim that last pointed to this copy slot is gone.
            let lazy = unsafe { LazySlot::new(slot, copy, length / size_of::<u32>(), counters, position) };
            return (descriptor, Payload::Lazy(lazy));
        }
        // SAFETY: as above.
        let copy = unsafe { std::slice::from_raw_parts_mut(copy, slot.len()) };
        if counters.published().wrapping_sub(position) > counters.slots / HURRY_AT_ONE_IN {
            copy_side_by_side(slot, copy);
        } else {
            copy_racing(slot, copy);
        }
        (descriptor, Payload::Stable(&(*copy).as_bytes()[..length]))
    }

    /// Only now can it be told whether the producer came round during the copy.
    fn claim_unless_torn(&mut self, (descriptor, payload): (Descriptor, Payload<'r>)) -> Option<Claim<'r>> {
        let sparse = self.ring.is_sparse(self.position);
        if self.is_overtaken() {
            self.lead = (2 * self.lead + 1).min(self.max_lead());
            return self.claim_loss();
        }
        if !self.is_lazy || matches!(payload, Payload::Lazy(_)) {
            self.lead = 0;
        }
        Some(Claim { sparse, ..self.advance(1, descriptor, payload) })
    }

    /// The overwritten chunks took their labels with them, so they are counted back from an intact one.
    fn claim_loss(&mut self) -> Option<Claim<'r>> {
        let counters = self.ring.counters();
        let intact = counters.oldest_intact() + self.lead;
        let next = self.ring.descriptor(intact).label;
        if intact <= self.position || counters.oldest_intact() > intact {
            return None;
        }
        let lost = intact - self.position;
        let (label, chunks) = match next.sequence.checked_sub(lost) {
            Some(sequence) => (Label { run: next.run, sequence, ..Label::default() }, lost),
            // The earlier of them belong to the run before.
            None => (self.expected, lost - next.sequence),
        };
        let loss = Descriptor { label, holds: SlotContent::Loss { chunks } };
        // The way through words brings whatever the producer claimed into range.
        Some(self.advance(chunks, Descriptor::from_words(loss.to_words()), Payload::Stable(&[])))
    }

    fn advance(&mut self, positions: u64, descriptor: Descriptor, payload: Payload<'r>) -> Claim<'r> {
        self.expected =
            Label { run: descriptor.label.run, sequence: descriptor.next_sequence(), ..Label::default() };
        self.position += positions;
        self.ring.word(word::CLAIMED).fetch_max(self.position, Ordering::Relaxed);
        self.made += 1;
        Claim {
            serial: self.made - 1,
            end: self.position,
            descriptor,
            sparse: false,
            stretches: Vec::new(),
            payload,
        }
    }
}

/// How much of a slot to read. For an impossible length that is all of it.
fn length_of(descriptor: Descriptor, size: RingSize) -> usize {
    match descriptor.holds {
        SlotContent::Chunk { bytes } => bytes.min(size.chunk_bytes as u64) as usize,
        SlotContent::Loss { .. } => 0,
    }
}

pub struct Releaser<'r> {
    ring: &'r Ring,
}

impl<'r> Releaser<'r> {
    /// Panics unless `claim` is the oldest.
    pub fn release(&mut self, Claim { serial, end, descriptor, .. }: Claim<'r>) {
        let ring = self.ring;
        assert_eq!(serial, ring.counters().returned(), "slots are released in order");
        ring.word(word::RELEASED_RUN).store(descriptor.label.run.into(), Ordering::Relaxed);
        ring.word(word::RELEASED_SHIFT)
            .store(descriptor.next_sequence().wrapping_sub(end), Ordering::Relaxed);
        ring.counters().return_claims(serial + 1);
        wake(ring.counters().returned);
        // Last, so that whatever is published into the slot can be claimed at once.
        ring.counters().release(end);
        wake(ring.counters().released);
    }

    pub fn size(&self) -> RingSize {
        self.ring.size
    }

    /// Chunks that have been published and not released.
    pub fn pending(&self) -> u64 {
        let counters = self.ring.counters();
        counters.published().saturating_sub(counters.released())
    }

    /// Those of them that are still in the ring. A free-running producer may have written over the rest.
    pub(crate) fn filled_slots(&self) -> u64 {
        self.pending().min(self.ring.size.slots as u64)
    }

    /// Lets the GPUs, if any are used, copy by DMA from all the memory that claims point into.
    pub fn pin(&self, devices: &thresher_kernels::selection::Devices) {
        let Ring { map, copies, file, pinned, .. } = self.ring;
        if devices.uses_gpus() {
            let maps = [map].into_iter().chain(file.is_some().then_some(copies));
            // SAFETY: each map is its own owner.
            let pins = maps.filter_map(|map| unsafe { devices.pin(map.clone(), map.as_ptr(), map.len()) });
            pinned.get_or_init(|| pins.collect());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Every byte of a chunk is its sequence number.
    fn write(producer: &mut Producer, sequence: u8) {
        producer.free_slots(1)[0].fill(sequence);
        let label = Label { run: 3, sequence: sequence.into(), ..Label::default() };
        producer.publish(Descriptor { label, holds: SlotContent::Chunk { bytes: 8 } });
    }

    #[test]
    fn a_chunk_that_is_overtaken_in_the_middle_of_its_copy_is_lost_and_a_finished_copy_is_not() {
        let mut ring = Ring::private(RingSize { slots: 4, chunk_bytes: 8 }).unwrap();
        let (mut producer, mut claimer, mut releaser) = ring.ends();
        assert!(producer.try_set_pace(Pace::FreeRunning));
        write(&mut producer, 0);
        let copy = claimer.copy_out();
        (1..4).for_each(|sequence| write(&mut producer, sequence));

        let loss = claimer.claim_unless_torn(copy).unwrap();
        // One more is given up, to get ahead of the producer.
        assert_eq!(
            (loss.descriptor.label.sequence, loss.descriptor.holds),
            (0, SlotContent::Loss { chunks: 2 })
        );
        releaser.release(loss);
        let chunk = claimer.claim().unwrap();
        (4..12).for_each(|sequence| write(&mut producer, sequence));
        assert_eq!((chunk.descriptor.label.sequence, chunk.payload.bytes()), (2, &[2; 8][..]));
    }

    #[test]
    fn a_lazy_claim_is_torn_once_its_slot_is_overtaken_and_a_full_ring_is_copied_at_once() {
        let mut ring = Ring::private(RingSize { slots: 4, chunk_bytes: 8 }).unwrap();
        let (mut producer, mut claimer, _) = ring.ends();
        assert!(producer.try_set_pace(Pace::FreeRunning));
        claimer.copy_lazily(true);
        write(&mut producer, 0);
        let lazy = claimer.claim().unwrap().payload;
        (1..3).for_each(|sequence| write(&mut producer, sequence));
        let copied = claimer.claim().unwrap().payload;
        assert!(!lazy.is_torn());
        write(&mut producer, 3);
        assert!(lazy.is_torn());
        (4..8).for_each(|sequence| write(&mut producer, sequence));
        assert_eq!((lazy.bytes(), copied.bytes(), copied.is_torn()), (&[4; 8][..], &[1; 8][..], false));
    }

    #[test]
    fn a_ring_that_is_lapped_is_no_more_than_full() {
        let mut ring = Ring::private(RingSize { slots: 4, chunk_bytes: 8 }).unwrap();
        let (mut producer, _, releaser) = ring.ends();
        assert!(producer.try_set_pace(Pace::FreeRunning));
        let fills = (0..6).map(|sequence| {
            write(&mut producer, sequence);
            releaser.filled_slots()
        });
        assert_eq!(Vec::from_iter(fills), [1, 2, 3, 4, 4, 4]);
    }
}
