//! The sink of a node that stores its own outcomes.

use std::time::Duration;

use anyhow::Result;
use thresher_replay::ledger::ProcessTotals;
use thresher_replay::recording::Header;
use thresher_replay::store::Store;

use crate::pipeline::{JudgedChunk, OutcomeSink};

pub(crate) struct FolderSink {
    pub store: Store,
    /// A change starts a new file.
    pub header: Header,
}

impl OutcomeSink for FolderSink {
    const GATHER: Duration = Duration::from_millis(20);

    fn accept(&mut self, judged: &JudgedChunk) -> Result<bool> {
        self.store.enter(&self.header, &judged.outcome, &judged.histograms)
    }

    fn sync(&mut self) -> Result<bool> {
        self.store.sync().map(|()| true)
    }

    fn totals(&self) -> &ProcessTotals {
        self.store.ledger().process_totals()
    }
}
