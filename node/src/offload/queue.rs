//! The events that wait for one preset, and the rule by which they form batches.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender};
use memmap2::MmapMut;
use thresher_layout::FrameId;
use thresher_layout::offload::Answer;

use crate::stop::POLL;

pub(super) struct Event {
    pub first: FrameId,
    /// Its first `bytes` are a packed chunk, whose table has been checked.
    pub buffer: Arc<MmapMut>,
    pub bytes: usize,
    pub arrived: Instant,
    pub reply: Sender<Result<Answer, String>>,
}

pub(super) struct BatchRule {
    /// How many batches are to be under way or waiting. Each takes this share of the clients.
    pub batches: usize,
    /// A batch closes once it has so many bytes.
    pub bytes: usize,
    /// How long the first event may wait for others.
    pub deadline: Duration,
}

pub(super) struct Queue {
    rule: BatchRule,
    clients: AtomicUsize,
    entrance: Sender<Event>,
    /// One worker gathers at a time, or each idle one would take a single event.
    exit: Mutex<Receiver<Event>>,
}

/// A client's right to send events. It has at most one in the queue, which is so bounded.
pub(super) struct ClientSlot<'a>(&'a Queue);

impl Queue {
    pub fn new(rule: BatchRule) -> Self {
        let (entrance, exit) = crossbeam_channel::unbounded();
        Self { rule, clients: AtomicUsize::new(0), entrance, exit: Mutex::new(exit) }
    }

    pub fn slot(&self) -> ClientSlot<'_> {
        self.clients.fetch_add(1, Ordering::Relaxed);
        ClientSlot(self)
    }

    pub fn clients(&self) -> usize {
        self.clients.load(Ordering::Relaxed)
    }

    /// `None` once `is_over` holds. A lone client's event is a full batch, and so never waits.
    pub fn next_batch(&self, is_over: impl Fn() -> bool) -> Option<Vec<Event>> {
        let exit = self.exit.lock().unwrap();
        let first = loop {
            if is_over() {
                return None;
            }
            if let Ok(event) = exit.recv_timeout(POLL) {
                break event;
            }
        };
        let (deadline, full) =
            (first.arrived + self.rule.deadline, self.clients().div_ceil(self.rule.batches));
        let (mut bytes, mut batch) = (first.bytes, vec![first]);
        while batch.len() < full
            && bytes < self.rule.bytes
            && let Ok(event) = if Instant::now() < deadline {
                exit.recv_deadline(deadline).map_err(drop)
            } else {
                exit.try_recv().map_err(drop)
            }
        {
            bytes += event.bytes;
            batch.push(event);
        }
        Some(batch)
    }
}

impl ClientSlot<'_> {
    pub fn ask(&self, first: FrameId, buffer: &Arc<MmapMut>, bytes: usize) -> Result<Answer, String> {
        let (reply, replied) = crossbeam_channel::bounded(1);
        let event = Event { first, buffer: Arc::clone(buffer), bytes, arrived: Instant::now(), reply };
        self.0.entrance.send(event).expect("the queue holds its exit");
        replied.recv().unwrap_or_else(|_| Err("the server is stopping".into()))
    }
}

impl Drop for ClientSlot<'_> {
    fn drop(&mut self) {
        self.0.clients.fetch_sub(1, Ordering::Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOUR: Duration = Duration::from_secs(3600);

    /// The size of the first batch, with so many clients and so many events of 40 bytes waiting.
    fn first_batch(rule: BatchRule, clients: usize, events: usize) -> usize {
        let queue = Queue::new(rule);
        let _seats = Vec::from_iter((0..clients).map(|_| queue.slot()));
        for _ in 0..events {
            let (first, buffer, arrived) =
                (FrameId::default(), Arc::new(MmapMut::map_anon(40).unwrap()), Instant::now());
            let reply = crossbeam_channel::bounded(1).0;
            queue.entrance.send(Event { first, buffer, bytes: 40, arrived, reply }).unwrap();
        }
        queue.next_batch(|| false).unwrap().len()
    }

    #[test]
    fn a_batch_closes_at_its_share_of_the_clients_at_its_size_or_at_its_deadline() {
        let rule = |bytes, deadline| BatchRule { batches: 4, bytes, deadline };
        assert_eq!(first_batch(rule(1000, HOUR), 1, 1), 1);
        assert_eq!(first_batch(rule(1000, HOUR), 16, 16), 4);
        assert_eq!(first_batch(rule(80, HOUR), 16, 16), 2);
        assert_eq!(first_batch(rule(1000, Duration::from_millis(1)), 16, 3), 3);
        assert_eq!(first_batch(rule(1000, Duration::ZERO), 16, 3), 3);
    }
}
