//! What comes out of the pipeline, and what takes it.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use thresher_layout::{Content, Histogram, Outcome};
use thresher_replay::ledger::ProcessTotals;

use super::arrival::Ticket;
use crate::status::Timing;

#[derive(Clone)]
pub(crate) struct JudgedChunk {
    pub ticket: Ticket,
    pub outcome: Arc<Outcome>,
    /// Of this chunk alone. There are none if it is damaged or lost.
    pub histograms: Vec<Histogram>,
    pub timing: Timing,
}

impl JudgedChunk {
    /// The memory that its data take.
    pub fn bytes(&self) -> usize {
        let Content { whole, kept, product } = &self.outcome.content;
        kept.bytes()
            + size_of_val(&product[..])
            + whole.as_ref().map_or(0, |whole| size_of_val(&whole.words[..]))
    }
}

pub(crate) trait OutcomeSink {
    /// How long an outcome may wait for others to share its sync.
    const GATHER: Duration;

    /// Returns false if it knows the chunk for a repeat.
    fn accept(&mut self, judged: &JudgedChunk) -> Result<bool>;

    /// Makes all that was accepted safe, so that its slots can be released. It is also called now and
    /// then while nothing arrives. Returns false if the node had to stop first.
    fn sync(&mut self) -> Result<bool>;

    fn totals(&self) -> &ProcessTotals;
}
