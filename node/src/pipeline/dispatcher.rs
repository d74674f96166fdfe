//! Knows where every claimed chunk is, sends it where there is room, and releases slots in order.
//!
//! It has no thread: whoever has news takes its lock, a few times a chunk.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use crossbeam_channel::{Receiver, Sender, bounded};

use super::arrival::{Arrival, Ticket};
use super::neighbours::{Predecessors, Receipt, Successor};
use super::outlet::JudgedChunk;
use crate::ring::{Claim, Releaser};
use crate::status::Status;
use crate::stop::{POLL, Stop};

/// A node has room while fewer chunks than this, for each worker, await judging.
const CHUNKS_A_WORKER: usize = 2;
/// Judging pauses while outcomes of this size await storing, which bounds memory if all is kept.
pub(super) const UNSAVED_BYTES: usize = 16 << 20;

pub(super) struct Job<'r> {
    pub arrival: Arc<Arrival<'r>>,
    pub result: Sender<Vec<JudgedChunk>>,
}

/// Where a job's outcomes will appear.
pub(super) type Awaited = Receiver<Vec<JudgedChunk>>;
/// Reading them in turn keeps the order.
pub(super) type Results = Receiver<Awaited>;

pub struct Dispatcher<'a, 'r> {
    state: Mutex<State<'a, 'r>>,
    emptied: Condvar,
}

struct Held<'r> {
    arrival: Arc<Arrival<'r>>,
    receipt: Option<Receipt>,
    stored: bool,
}

struct State<'a, 'r> {
    releaser: &'a mut Releaser<'r>,
    status: &'a Status,
    /// Every chunk not yet released, from the ticket `oldest` on.
    held: VecDeque<Held<'r>>,
    oldest: Ticket,
    /// Those that have found no room yet.
    waiting: VecDeque<Ticket>,
    /// How many more the workers may be given.
    room: usize,
    unsaved_bytes: usize,
    /// `None` once closed, which ends the threads that read them.
    queues: Option<(Sender<Job<'r>>, Sender<Awaited>)>,
    /// In order of preference.
    successors: Vec<Successor<'r>>,
    predecessors: Predecessors,
}

impl<'a, 'r> Dispatcher<'a, 'r> {
    pub(super) fn new(
        releaser: &'a mut Releaser<'r>,
        workers: usize,
        status: &'a Status,
    ) -> (Self, Receiver<Job<'r>>, Results) {
        let room = CHUNKS_A_WORKER * workers;
        let (job_queue, jobs) = bounded(room);
        let (result_queue, results) = bounded(releaser.size().slots);
        let state = State {
            releaser,
            status,
            held: VecDeque::new(),
            oldest: 0,
            waiting: VecDeque::new(),
            room,
            unsaved_bytes: 0,
            queues: Some((job_queue, result_queue)),
            successors: Vec::new(),
            predecessors: Predecessors::default(),
        };
        (Self { state: Mutex::new(state), emptied: Condvar::new() }, jobs, results)
    }

    /// A chunk from another node comes with a receipt, which goes back once the chunk is stored.
    pub fn arrive(&self, claim: Claim<'r>, receipt: Option<Receipt>) {
        self.update(|state| {
            let ticket = state.oldest + state.held.len() as u64;
            let arrival = Arc::new(Arrival { ticket, claim, at: Instant::now() });
            receipt.inspect(|receipt| state.predecessors.received(receipt));
            state.held.push_back(Held { arrival, receipt, stored: false });
            state.waiting.push_back(ticket);
        });
    }

    /// A worker has finished a job, with an outcome of this size.
    pub(super) fn judged(&self, bytes: usize) {
        self.update(|state| {
            state.room += 1;
            state.unsaved_bytes += bytes;
        });
    }

    /// The outcomes of these chunks, of this size together, are safe.
    pub(super) fn stored(&self, tickets: impl IntoIterator<Item = Ticket>, bytes: usize) {
        self.update(|state| {
            tickets.into_iter().for_each(|ticket| state.mark_stored(ticket));
            state.unsaved_bytes -= bytes;
        });
    }

    /// Gives news of the successor that has this place in the list.
    pub fn with_successor<T>(&self, place: usize, change: impl FnOnce(&mut Successor<'r>) -> T) -> T {
        self.update(|state| {
            state.successors.resize_with(state.successors.len().max(place + 1), Successor::default);
            let result = change(&mut state.successors[place]);
            let (stored, returned) = state.successors[place].take_news();
            stored.into_iter().for_each(|ticket| state.mark_stored(ticket));
            // They are the oldest, and hold up the ring.
            returned.into_iter().rev().for_each(|ticket| state.waiting.push_front(ticket));
            result
        })
    }

    pub fn with_predecessors<T>(&self, change: impl FnOnce(&mut Predecessors) -> T) -> T {
        self.update(|state| change(&mut state.predecessors))
    }

    /// To be called after dropping a chunk that was lent to another thread.
    pub fn refresh(&self) {
        self.update(|_| ());
    }

    /// Waits until every chunk has been released or the stop is overdue, and closes.
    pub fn drain(&self, stop: &Stop) {
        let mut state = self.lock();
        while !state.held.is_empty() && !stop.is_overdue() {
            state = self.emptied.wait_timeout(state, POLL).unwrap_or_else(PoisonError::into_inner).0;
        }
        state.queues = None;
    }

    /// Returns whether it was open.
    pub(super) fn close(&self) -> bool {
        self.lock().queues.take().is_some()
    }

    fn update<T>(&self, change: impl FnOnce(&mut State<'a, 'r>) -> T) -> T {
        let mut state = self.lock();
        let result = change(&mut state);
        state.dispatch();
        state.release();
        let spare = state.spare();
        state.predecessors.offer(spare);
        state.status.set_pending(state.releaser.filled_slots());
        if state.held.is_empty() {
            self.emptied.notify_all();
        }
        result
    }

    fn lock(&self) -> MutexGuard<'_, State<'a, 'r>> {
        // The threads must still be able to close it while a panic unwinds.
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<'r> State<'_, 'r> {
    /// `None` if it is stored already: a chunk that was sent twice can be reported twice.
    fn unstored(&mut self, ticket: Ticket) -> Option<&mut Held<'r>> {
        self.held.get_mut(ticket.checked_sub(self.oldest)? as usize).filter(|held| !held.stored)
    }

    fn mark_stored(&mut self, ticket: Ticket) {
        let Some(held) = self.unstored(ticket) else { return };
        held.stored = true;
        if let Some(receipt) = held.receipt {
            self.predecessors.acknowledge(receipt);
        }
    }

    /// Counts the places in the queues too, so that nothing blocks under the lock.
    fn own_room(&self) -> usize {
        match &self.queues {
            Some((_, results)) if self.unsaved_bytes < UNSAVED_BYTES && !results.is_full() => self.room,
            _ => 0,
        }
    }

    fn successor(&mut self) -> Option<&mut Successor<'r>> {
        self.successors.iter_mut().find(|successor| successor.is_usable())
    }

    fn dispatch(&mut self) {
        while let Some(&ticket) = self.waiting.front() {
            if let Some(arrival) = self.unstored(ticket).map(|held| Arc::clone(&held.arrival)) {
                if let Some((jobs, results)) = self.queues.as_ref().filter(|_| self.own_room() > 0) {
                    let (result, awaited) = bounded(1);
                    // These fail only after an error has ended the readers; the chunk then stays pending.
                    let _ = jobs.send(Job { arrival, result });
                    let _ = results.send(awaited);
                    self.room -= 1;
                } else if self.successor().is_some_and(|successor| successor.try_pass_on(arrival)) {
                    self.status.count_passed_on();
                } else {
                    return;
                }
            }
            self.waiting.pop_front();
        }
    }

    /// How many more chunks this node and those after it could start on now.
    fn spare(&mut self) -> usize {
        let room = self.own_room() + self.successor().map_or(0, |successor| successor.room());
        room.saturating_sub(self.waiting.len()).min(self.releaser.size().slots - self.held.len())
    }

    /// A slot goes back only when its outcome is safe and no thread is reading it.
    fn release(&mut self) {
        while let Some(held) =
            self.held.pop_front_if(|held| held.stored && Arc::strong_count(&held.arrival) == 1)
        {
            self.releaser.release(Arc::into_inner(held.arrival).expect("it is not shared").claim);
            self.oldest += 1;
        }
    }
}
