//! The sink of a node that stores its own outcomes.

use std::time::Duration;

use anyhow::Result;
use thresher_kernels::Tally;
use thresher_replay::ledger::{Accounts, Ledger};
use thresher_replay::recording::Header;
use thresher_replay::store::Store;

use super::Sink;
use crate::pipeline::Judged;

pub struct Folder {
    store: Store,
    /// A change starts a new file.
    pub header: Header,
    /// Of the outcomes since the last sync, which are all of this run.
    tally: Option<(u32, Tally)>,
}

impl Folder {
    pub fn new(store: Store, header: Header) -> Self {
        Self { store, header, tally: None }
    }

    pub fn close(self) -> Result<Ledger> {
        self.store.close()
    }

    fn hand_over_tally(&mut self) -> Result<()> {
        self.tally.take().map_or(Ok(()), |(run, tally)| self.store.add_histograms(run, tally.histograms()))
    }
}

impl Sink for Folder {
    const GATHER: Duration = Duration::from_millis(20);

    fn accept(&mut self, judged: &Judged) -> Result<()> {
        let run = judged.counts.label.run;
        if self.tally.as_ref().is_some_and(|(earlier, _)| *earlier != run) {
            self.hand_over_tally()?;
        }
        if self.store.accept(&self.header, &judged.counts, &judged.events)? {
            self.tally.get_or_insert_with(|| (run, Tally::default())).1.add(&judged.tally);
        }
        Ok(())
    }

    fn sync(&mut self) -> Result<bool> {
        self.hand_over_tally()?;
        self.store.sync().map(|()| true)
    }

    fn accounts(&self) -> &Accounts {
        self.store.ledger().accounts()
    }
}
