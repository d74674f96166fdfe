//! The sink of a node whose outcomes go to a collector. While that is away, the node waits.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use thresher_layout::wire::Message;
use thresher_replay::ledger::ProcessTotals;
use thresher_replay::recording::Header;

use crate::chain::{COLLECTOR_TIMEOUT, Caller, Link};
use crate::pipeline::{JudgedChunk, OutcomeSink};
use crate::stop::{POLL, Stop};

/// An idle node asks for a sync this often, by which each end knows that the other is there.
const HEARTBEAT: Duration = Duration::from_millis(500);

pub(crate) struct CollectorSink<'a> {
    caller: Caller<'a>,
    link: Option<Link>,
    stop: &'a Stop,
    header: Vec<u8>,
    /// Sent again on each new link, until the collector confirms them. Each goes with its own
    /// histograms, so that the collector can leave out those of a repeat.
    unconfirmed: Vec<JudgedChunk>,
    confirmed: Instant,
    /// Of all that this node has delivered. Only the collector can tell a repeat or a gap.
    process_totals: ProcessTotals,
}

impl<'a> CollectorSink<'a> {
    pub fn new(caller: Caller<'a>, header: &Header, stop: &'a Stop) -> Result<Self> {
        let (header, (unconfirmed, process_totals)) = (serde_json::to_vec(header)?, Default::default());
        Ok(Self { caller, link: None, stop, header, unconfirmed, confirmed: Instant::now(), process_totals })
    }

    /// What is unconfirmed has not been acknowledged either, so whoever sent it has it still.
    pub fn begin_anew(&mut self, header: &Header) -> Result<()> {
        (self.header, self.link, self.unconfirmed) = (serde_json::to_vec(header)?, None, Vec::new());
        Ok(())
    }

    /// Returns whether the collector has confirmed everything.
    fn try_to_deliver(&mut self) -> bool {
        let is_new = self.link.is_none();
        let Some(link) = self.link.take().or_else(|| self.caller.call()) else { return false };
        match self.exchange(&link, is_new) {
            Ok(()) => (self.link, self.confirmed) = (Some(link), Instant::now()),
            Err(error) => self.caller.failed(&error),
        }
        self.link.is_some()
    }

    fn exchange(&self, link: &Link, is_new: bool) -> Result<()> {
        if is_new {
            link.send(Message::Header, [&self.header, &[]], COLLECTOR_TIMEOUT)?;
        }
        for JudgedChunk { outcome, histograms, .. } in &self.unconfirmed {
            link.send_outcome(outcome, histograms, COLLECTOR_TIMEOUT)?;
        }
        let health_report = self.caller.status().health_reports.take_own();
        link.send(Message::Sync, [&health_report, &[]], COLLECTOR_TIMEOUT)?;
        let (reply, _) = link.receive(COLLECTOR_TIMEOUT)?;
        ensure!(reply == Message::Synced, "the peer has sent {reply:?} out of turn");
        Ok(())
    }
}

impl OutcomeSink for CollectorSink<'_> {
    const GATHER: Duration = Duration::from_millis(10);

    fn accept(&mut self, judged: &JudgedChunk) -> Result<bool> {
        self.unconfirmed.push(judged.clone());
        Ok(true)
    }

    fn sync(&mut self) -> Result<bool> {
        if self.unconfirmed.is_empty() {
            let due = self.link.is_none() || self.confirmed.elapsed() > HEARTBEAT;
            if due && !self.stop.is_requested() {
                self.try_to_deliver();
            }
            return Ok(true);
        }
        while !self.try_to_deliver() {
            if self.stop.is_overdue() {
                return Ok(false);
            }
            std::thread::sleep(POLL / 2);
        }
        for JudgedChunk { outcome, .. } in self.unconfirmed.drain(..) {
            self.process_totals.totals.enter(&outcome.counts);
        }
        Ok(true)
    }

    fn totals(&self) -> &ProcessTotals {
        &self.process_totals
    }
}
