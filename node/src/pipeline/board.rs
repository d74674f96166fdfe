//! Knows where every claimed chunk is, sends it where there is room, and releases slots in order.
//!
//! It has no thread: whoever has news takes its lock, a few times a chunk.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use crossbeam_channel::{Receiver, Sender, bounded};

use super::Judged;
use crate::ring::{Claim, Releaser};
use crate::status::Status;
use crate::stop::{POLL, Stop};

/// A node has room while fewer chunks than this, for each worker, await judging.
const CHUNKS_A_WORKER: usize = 2;

/// Counts the chunks that have arrived.
pub type Ticket = u64;

pub struct Arrival<'r> {
    pub ticket: Ticket,
    pub claim: Claim<'r>,
    pub at: Instant,
}

pub struct Job<'r> {
    pub arrival: Arc<Arrival<'r>>,
    pub result: Sender<Judged>,
}

/// For each job in turn, where its result will appear. Reading them in turn keeps the order.
pub type Results = Receiver<Receiver<Judged>>;

pub struct Board<'a, 'r> {
    state: Mutex<State<'a, 'r>>,
    emptied: Condvar,
    status: &'a Status,
}

struct Held<'r> {
    arrival: Arc<Arrival<'r>>,
    stored: bool,
}

struct State<'a, 'r> {
    releaser: &'a mut Releaser<'r>,
    /// Every chunk not yet released, from the ticket `oldest` on.
    held: VecDeque<Held<'r>>,
    oldest: Ticket,
    /// Those that have found no room yet.
    waiting: VecDeque<Ticket>,
    /// How many more the workers may be given.
    room: usize,
    /// `None` once closed, which ends the threads that read them.
    queues: Option<(Sender<Job<'r>>, Sender<Receiver<Judged>>)>,
}

impl<'a, 'r> Board<'a, 'r> {
    pub(super) fn new(
        releaser: &'a mut Releaser<'r>,
        workers: usize,
        status: &'a Status,
    ) -> (Self, Receiver<Job<'r>>, Results) {
        let room = CHUNKS_A_WORKER * workers;
        // Both hold all that can ever be sent, so that nothing blocks under the lock.
        let (job_queue, jobs) = bounded(room);
        let (result_queue, results) = bounded(releaser.most_claims());
        let (held, waiting) = Default::default();
        let state =
            State { releaser, held, oldest: 0, waiting, room, queues: Some((job_queue, result_queue)) };
        (Self { state: Mutex::new(state), emptied: Condvar::new(), status }, jobs, results)
    }

    pub fn arrive(&self, claim: Claim<'r>) {
        self.update(|state| {
            let ticket = state.oldest + state.held.len() as u64;
            let arrival = Arc::new(Arrival { ticket, claim, at: Instant::now() });
            state.held.push_back(Held { arrival, stored: false });
            state.waiting.push_back(ticket);
        });
    }

    /// A worker has finished a job.
    pub(super) fn judged(&self) {
        self.update(|state| state.room += 1);
    }

    /// The outcomes of these chunks are safe.
    pub(super) fn stored(&self, tickets: impl IntoIterator<Item = Ticket>) {
        self.update(|state| tickets.into_iter().for_each(|ticket| state.held_mut(ticket).stored = true));
    }

    /// Waits until every chunk has been released or the stop is overdue, and closes.
    pub(super) fn drain(&self, stop: &Stop) {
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

    fn update(&self, change: impl FnOnce(&mut State<'a, 'r>)) {
        let mut state = self.lock();
        change(&mut state);
        state.dispatch();
        state.release();
        self.status.set_pending(state.releaser.pending());
        if state.held.is_empty() {
            self.emptied.notify_all();
        }
    }

    fn lock(&self) -> MutexGuard<'_, State<'a, 'r>> {
        // The threads must still be able to close it while a panic unwinds.
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<'r> State<'_, 'r> {
    fn held_mut(&mut self, ticket: Ticket) -> &mut Held<'r> {
        &mut self.held[(ticket - self.oldest) as usize]
    }

    fn dispatch(&mut self) {
        while self.room > 0
            && let Some((jobs, results)) = &self.queues
            && let Some(ticket) = self.waiting.pop_front()
        {
            let arrival = Arc::clone(&self.held[(ticket - self.oldest) as usize].arrival);
            let (result, awaited) = bounded(1);
            // These fail only after an error has ended the readers; the chunk then stays pending.
            let _ = jobs.send(Job { arrival, result });
            let _ = results.send(awaited);
            self.room -= 1;
        }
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
