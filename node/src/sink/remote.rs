//! The sink of a node whose outcomes go to a collector. While that is away, the node waits.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use thresher_kernels::Tally;
use thresher_layout::Counts;
use thresher_layout::wire::Message;
use thresher_replay::ledger::Accounts;
use thresher_replay::recording::{self, Header};

use super::Sink;
use crate::chain::{COLLECTOR_PATIENCE, Caller, Link};
use crate::pipeline::Judged;
use crate::stop::{POLL, Stop};

/// An idle node asks for a sync this often, by which each end knows that the other is there.
const HEARTBEAT: Duration = Duration::from_millis(500);

pub struct Remote<'a> {
    caller: Caller<'a>,
    link: Option<Link>,
    stop: &'a Stop,
    header: Vec<u8>,
    /// Sent again on each new link, until the collector confirms them.
    unconfirmed: Vec<(Counts, Vec<u8>)>,
    /// Of the latest outcomes, which are all of one run.
    tally: Option<Tally>,
    confirmed: Instant,
    /// Of all that this node has delivered. Only the collector can tell a repeat.
    accounts: Accounts,
}

impl<'a> Remote<'a> {
    pub fn new(caller: Caller<'a>, header: &Header, stop: &'a Stop) -> Result<Self> {
        Ok(Self {
            caller,
            link: None,
            stop,
            header: serde_json::to_vec(header)?,
            unconfirmed: Vec::new(),
            tally: None,
            confirmed: Instant::now(),
            accounts: Accounts::default(),
        })
    }

    /// Histograms travel with the last outcome that they cover, so they are there when a run closes.
    fn attach_tally(&mut self) {
        if let (Some(tally), Some((_, events))) = (self.tally.take(), self.unconfirmed.last_mut()) {
            tally.histograms().iter().for_each(|histogram| recording::encoder(events).histogram(histogram));
        }
    }

    /// Returns whether the collector has confirmed everything.
    fn try_to_deliver(&mut self) -> bool {
        let header = self.link.is_none().then_some(&self.header[..]);
        let Some(link) = self.link.take().or_else(|| self.caller.call()) else { return false };
        let header = header.map(|header| (Message::Header, header));
        let outcomes = self.unconfirmed.iter().map(|(_, events)| (Message::Outcome, &events[..]));
        match exchange(&link, header.into_iter().chain(outcomes)) {
            Ok(()) => self.link = Some(link),
            Err(error) => self.caller.failed(&error),
        }
        self.link.is_some()
    }
}

fn exchange<'a>(link: &Link, messages: impl Iterator<Item = (Message, &'a [u8])>) -> Result<()> {
    for (message, body) in messages.chain([(Message::Sync, &[][..])]) {
        link.send(message, [body, &[]], COLLECTOR_PATIENCE)?;
    }
    let (reply, _) = link.receive(COLLECTOR_PATIENCE)?;
    ensure!(reply == Message::Synced, "the peer has sent {reply:?} out of turn");
    Ok(())
}

impl Sink for Remote<'_> {
    const GATHER: Duration = Duration::from_millis(10);

    fn accept(&mut self, judged: &Judged) -> Result<()> {
        if self.unconfirmed.last().is_some_and(|(earlier, _)| earlier.label.run != judged.counts.label.run) {
            self.attach_tally();
        }
        self.unconfirmed.push((judged.counts, judged.events.clone()));
        self.tally.get_or_insert_default().add(&judged.tally);
        Ok(())
    }

    fn sync(&mut self) -> Result<bool> {
        if self.unconfirmed.is_empty() {
            let due = self.link.is_none() || self.confirmed.elapsed() > HEARTBEAT;
            if due && !self.stop.is_requested() && self.try_to_deliver() {
                self.confirmed = Instant::now();
            }
            return Ok(true);
        }
        self.attach_tally();
        while !self.try_to_deliver() {
            if self.stop.is_overdue() {
                return Ok(false);
            }
            std::thread::sleep(POLL / 2);
        }
        self.confirmed = Instant::now();
        self.unconfirmed.drain(..).for_each(|(counts, _)| self.accounts.books.enter(&counts));
        Ok(true)
    }

    fn accounts(&self) -> &Accounts {
        &self.accounts
    }
}
