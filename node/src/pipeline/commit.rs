//! Gives outcomes to the sink in order, and tells the board once they are safe.

use std::time::Instant;

use anyhow::Result;
use crossbeam_channel::{Receiver, RecvTimeoutError};

use super::board::Results;
use super::{Board, Judged, Pipeline};
use crate::sink::Sink;
use crate::stop::POLL;

/// One sync serves many chunks, but no more than this share of the ring should wait for it.
const RING_SHARE: usize = 4;

pub(super) fn commit<S: Sink>(
    pipeline: &Pipeline,
    results: Results,
    slots: usize,
    sink: &mut S,
    board: &Board,
) -> Result<()> {
    let mut in_order = InOrder { results, next: None };
    let mut unsynced = Vec::new();
    let mut due = Instant::now();
    loop {
        let closed = match in_order.next_before(due) {
            Ok(judged) => {
                sink.accept(&judged)?;
                let gather =
                    if RING_SHARE * (unsynced.len() + 1) < slots { S::GATHER } else { Default::default() };
                due = due.min(Instant::now() + gather);
                unsynced.push((judged.ticket, judged.arrived));
                pipeline.status.record(judged);
                continue;
            }
            Err(error) => error.is_disconnected(),
        };
        if !sink.sync()? {
            return Ok(());
        }
        let fallbacks = pipeline.selection.engine.gpu_fallbacks();
        pipeline.status.record_stored(
            sink.accounts(),
            fallbacks,
            unsynced.iter().map(|&(_, arrived)| arrived),
        );
        board.stored(unsynced.drain(..).map(|(ticket, _)| ticket));
        if closed {
            return Ok(());
        }
        due = Instant::now() + POLL;
    }
}

struct InOrder {
    results: Results,
    next: Option<Receiver<Judged>>,
}

impl InOrder {
    /// A result that is ready is returned even after the deadline.
    fn next_before(&mut self, deadline: Instant) -> Result<Judged, RecvTimeoutError> {
        let next = match self.next.take() {
            Some(next) => next,
            None => self.results.recv_deadline(deadline)?,
        };
        next.recv_deadline(deadline).inspect_err(|_| self.next = Some(next.clone()))
    }
}
