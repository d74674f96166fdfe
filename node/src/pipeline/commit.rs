//! Gives outcomes to the sink in order, and tells the dispatcher once they are safe.

use std::time::{Duration, Instant};

use anyhow::Result;
use crossbeam_channel::RecvTimeoutError;

use super::dispatcher::{Awaited, Dispatcher, Results, UNSAVED_BYTES};
use super::outlet::{JudgedChunk, OutcomeSink};
use crate::filter::Filter;
use crate::status::Status;
use crate::stop::POLL;

/// One sync serves many chunks, but no more than this share of the ring, or of the memory for outcomes,
/// should wait for it.
const SHARE: usize = 4;

pub(super) fn commit<S: OutcomeSink>(
    filter: &Filter,
    status: &Status,
    results: Results,
    slots: usize,
    sink: &mut S,
    dispatcher: &Dispatcher,
) -> Result<()> {
    let mut in_order = InOrder { results, next: None };
    let mut unsynced = Vec::new();
    let mut unsynced_bytes = 0;
    let mut due = Instant::now();
    loop {
        let closed = match in_order.next_before(due) {
            Ok(outcomes) => {
                for judged in &outcomes {
                    if sink.accept(judged)? {
                        status.record(&judged.outcome, &judged.histograms);
                    }
                    unsynced_bytes += judged.bytes();
                }
                let can_wait = SHARE * (unsynced.len() + 1) < slots && SHARE * unsynced_bytes < UNSAVED_BYTES;
                let gather = if can_wait { S::GATHER } else { Duration::ZERO };
                due = due.min(Instant::now() + gather);
                unsynced.push((outcomes[0].ticket, outcomes[0].timing));
                continue;
            }
            Err(error) => error.is_disconnected(),
        };
        if !sink.sync()? {
            return Ok(());
        }
        status.set_totals(sink.totals());
        status.edit(|status| status.gpu_fallbacks = filter.devices.gpu_fallbacks());
        status.record_timings(unsynced.iter().map(|&(_, timing)| timing));
        dispatcher.stored(unsynced.drain(..).map(|(ticket, _)| ticket), std::mem::take(&mut unsynced_bytes));
        if closed {
            return Ok(());
        }
        due = Instant::now() + POLL;
    }
}

struct InOrder {
    results: Results,
    next: Option<Awaited>,
}

impl InOrder {
    /// A result that is ready is returned even after the deadline.
    fn next_before(&mut self, deadline: Instant) -> Result<Vec<JudgedChunk>, RecvTimeoutError> {
        let next = match self.next.take() {
            Some(next) => next,
            None => self.results.recv_deadline(deadline)?,
        };
        next.recv_deadline(deadline).inspect_err(|_| self.next = Some(next.clone()))
    }
}
