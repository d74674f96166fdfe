//! The ring's protocol under every interleaving, and every reordering that loom can model.

#[path = "../src/ring/protocol.rs"]
mod protocol;

use loom::cell::UnsafeCell;
use loom::sync::atomic::{AtomicU64, Ordering};
use loom::sync::{Arc, atomic, mpsc};
use loom::thread;
use protocol::Counters;

const SLOTS: u64 = 2;

#[derive(Default)]
struct Ring<Slot> {
    published: AtomicU64,
    released: AtomicU64,
    returned: AtomicU64,
    slots: [Slot; SLOTS as usize],
}

impl<Slot> Ring<Slot> {
    fn counters(&self) -> Counters<'_> {
        Counters {
            published: &self.published,
            released: &self.released,
            returned: &self.returned,
            slots: SLOTS,
        }
    }

    fn slot(&self, position: u64) -> &Slot {
        &self.slots[(position % SLOTS) as usize]
    }
}

#[test]
fn a_waiting_producer_and_the_consumer_never_touch_one_slot_at_once() {
    const CHUNKS: u64 = SLOTS + 1;
    loom::model(|| {
        let ring = Arc::new(Ring::<UnsafeCell<u64>>::default());
        let producer = thread::spawn({
            let ring = Arc::clone(&ring);
            move || {
                for position in 0..CHUNKS {
                    while ring.counters().free_from(position) == 0 {
                        thread::yield_now();
                    }
                    // SAFETY: loom fails the test if this races with the read below.
                    ring.slot(position).with_mut(|slot| unsafe { *slot = 100 + position });
                    ring.counters().publish(position + 1);
                }
            }
        });
        for position in 0..CHUNKS {
            while ring.counters().published() == position {
                thread::yield_now();
            }
            // SAFETY: as above.
            assert_eq!(ring.slot(position).with(|slot| unsafe { *slot }), 100 + position);
            ring.counters().release(position + 1);
        }
        producer.join().unwrap();
    });
}

#[test]
fn a_copy_that_a_free_running_producer_has_torn_is_never_taken_for_intact() {
    static SEEN: [std::sync::OnceLock<()>; 2] = [const { std::sync::OnceLock::new() }; 2];
    loom::model(|| {
        let ring = Arc::new(Ring::<[AtomicU64; 2]>::default());
        let producer = thread::spawn({
            let ring = Arc::clone(&ring);
            move || {
                for position in 0..=SLOTS {
                    ring.slot(position).iter().for_each(|half| half.store(100 + position, Ordering::Relaxed));
                    ring.counters().publish(position + 1);
                }
            }
        });
        while ring.counters().published() == 0 {
            thread::yield_now();
        }
        let copy = ring.slot(0).each_ref().map(|half| half.load(Ordering::Relaxed));
        let intact = ring.counters().oldest_intact() == 0;
        assert!(!intact || copy == [100, 100], "{copy:?} passed for chunk 0");
        SEEN[usize::from(intact)].get_or_init(|| ());
        producer.join().unwrap();
    });
    assert!(SEEN.iter().all(|seen| seen.get().is_some()), "the model must reach both answers");
}

#[test]
fn the_place_of_a_copy_is_used_again_only_after_the_last_look_at_it() {
    const CLAIMS: u64 = SLOTS + 1;
    loom::model(|| {
        let (ring, (claims, claimed)) = (Arc::new(Ring::<UnsafeCell<u64>>::default()), mpsc::channel());
        let releaser = thread::spawn({
            let ring = Arc::clone(&ring);
            move || {
                for _ in 0..CLAIMS {
                    let serial = claimed.recv().unwrap();
                    // SAFETY: loom fails the test if this races with the write below.
                    assert_eq!(ring.slot(serial).with(|copy| unsafe { *copy }), 100 + serial);
                    ring.counters().return_claims(serial + 1);
                }
            }
        });
        for serial in 0..CLAIMS {
            while serial - ring.counters().returned() == SLOTS {
                thread::yield_now();
            }
            // SAFETY: as above.
            ring.slot(serial).with_mut(|copy| unsafe { *copy = 100 + serial });
            claims.send(serial).unwrap();
        }
        releaser.join().unwrap();
    });
}
