//! What the dispatcher knows of the nodes before and after this one. The sockets are in `chain`.
//!
//! Room travels up the chain: each node offers its own and its successor's. So a chunk moves only
//! towards a worker that can start on it, and none piles up in front of a slow node.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam_channel::Sender;
use thresher_layout::wire::Message;

use super::arrival::{Arrival, Ticket};

#[derive(Default)]
pub struct Successor<'r> {
    /// To the thread that writes to it. `None` while the link is down.
    queue: Option<Sender<Arc<Arrival<'r>>>>,
    /// Chunks since the link came up: how many have gone, and how many it has room for.
    sent: u64,
    allowed: u64,
    /// Since when it has offered no room.
    full_since: Option<Instant>,
    awaited: BTreeMap<Ticket, Instant>,
    /// Those that have gone elsewhere since. It is skipped until it has stored them too.
    overdue: BTreeSet<Ticket>,
    stalled: bool,
    /// For the dispatcher to take.
    stored: Vec<Ticket>,
    returned: Vec<Ticket>,
}

impl<'r> Successor<'r> {
    pub fn connect(&mut self, queue: Sender<Arc<Arrival<'r>>>) {
        *self = Self { queue: Some(queue), ..Self::default() };
    }

    pub fn disconnect(&mut self) {
        *self = Self { returned: take(&mut self.awaited).into_keys().collect(), ..Self::default() };
    }

    pub fn allow(&mut self, allowed: u64) {
        self.allowed = allowed;
        self.full_since = if allowed > self.sent { None } else { self.full_since.or(Some(Instant::now())) };
    }

    pub fn acknowledge(&mut self, ticket: Ticket) {
        if self.awaited.remove(&ticket).is_some() || self.overdue.remove(&ticket) {
            self.stored.push(ticket);
        }
    }

    /// Takes back the chunks that it has had for too long. Returns whether it is stalled.
    pub fn check(&mut self, timeout: Duration) -> bool {
        let now = Instant::now();
        for (ticket, _) in self.awaited.extract_if(.., |_, sent| now - *sent > timeout) {
            self.overdue.insert(ticket);
            self.returned.push(ticket);
        }
        self.stalled = !self.overdue.is_empty() || self.full_since.is_some_and(|since| now - since > timeout);
        self.stalled
    }

    pub(super) fn is_usable(&self) -> bool {
        self.queue.is_some() && !self.stalled
    }

    pub(super) fn room(&self) -> usize {
        self.allowed.saturating_sub(self.sent).min(u32::MAX.into()) as usize
    }

    pub(super) fn try_pass_on(&mut self, arrival: Arc<Arrival<'r>>) -> bool {
        let ticket = arrival.ticket;
        let passed =
            self.room() > 0 && self.queue.as_ref().is_some_and(|queue| queue.try_send(arrival).is_ok());
        if passed {
            self.sent += 1;
            self.awaited.insert(ticket, Instant::now());
        }
        passed
    }

    /// The chunks that it has stored, and those that must go elsewhere.
    pub(super) fn take_news(&mut self) -> (Vec<Ticket>, Vec<Ticket>) {
        (take(&mut self.stored), take(&mut self.returned))
    }
}

/// Which link a chunk came by, and the ticket that it has at the other end.
#[derive(Clone, Copy)]
pub struct Receipt {
    pub link: u64,
    pub ticket: Ticket,
}

/// There is more than one while a node is being skipped.
#[derive(Default)]
pub struct Predecessors {
    links: BTreeMap<u64, Predecessor>,
    next_link: u64,
}

struct Predecessor {
    /// Signalled when there is something to tell it.
    wake: Sender<()>,
    received: u64,
    allowed: u64,
    stored: Vec<Ticket>,
}

impl Predecessors {
    /// Returns the number of the link.
    pub fn connect(&mut self, wake: Sender<()>) -> u64 {
        self.next_link += 1;
        self.links.insert(self.next_link, Predecessor { wake, received: 0, allowed: 0, stored: Vec::new() });
        self.next_link
    }

    pub fn disconnect(&mut self, link: u64) {
        self.links.remove(&link);
    }

    /// The acknowledgements that are due, and then the room. `None` if the link is gone.
    pub fn take_replies(&mut self, link: u64, stopping: bool) -> Option<Vec<Message>> {
        let link = self.links.get_mut(&link)?;
        let room = Message::Room { allowed: if stopping { 0 } else { link.allowed } };
        Some(link.stored.drain(..).map(|ticket| Message::Stored { ticket }).chain([room]).collect())
    }

    pub(super) fn received(&mut self, receipt: &Receipt) {
        self.links.entry(receipt.link).and_modify(|link| link.received += 1);
    }

    pub(super) fn acknowledge(&mut self, receipt: Receipt) {
        if let Some(link) = self.links.get_mut(&receipt.link) {
            link.stored.push(receipt.ticket);
            let _ = link.wake.try_send(());
        }
    }

    pub(super) fn offer(&mut self, spare: usize) {
        for link in self.links.values_mut() {
            let allowed = link.received + spare as u64;
            if std::mem::replace(&mut link.allowed, allowed) != allowed {
                let _ = link.wake.try_send(());
            }
        }
    }
}
