//! The sink of a replay or the demo. Their input outlasts a crash, so nothing is synced before the end.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use thresher_kernels::Tally;
use thresher_replay::ledger::{Accounts, Ledger};
use thresher_replay::recording::{Header, Series};

use super::Sink;
use crate::pipeline::Judged;

/// `W` sees every outcome, in order.
pub struct Offline<W> {
    ledger: Ledger,
    output: Option<Series>,
    /// Of the file being written, as is the tally.
    header: Header,
    tally: Option<Tally>,
    watch: W,
}

impl<W: FnMut(&Judged) -> Result<()>> Offline<W> {
    pub fn new(output: Option<Series>, header: Header, watch: W) -> Self {
        Self { ledger: Ledger::default(), output, header, tally: None, watch }
    }

    /// What follows goes under this header: into a new file, if it differs.
    pub fn begin(&mut self, header: Header) -> Result<()> {
        if header != self.header {
            self.write_histograms()?;
            self.header = header;
        }
        Ok(())
    }

    /// Returns the books and the files written.
    pub fn finish(mut self) -> Result<(Ledger, Vec<PathBuf>)> {
        // Even no input at all leaves a file.
        self.tally.get_or_insert_default();
        self.write_histograms()?;
        Ok((self.ledger, self.output.map(Series::finish).transpose()?.unwrap_or_default()))
    }

    fn write_histograms(&mut self) -> Result<()> {
        match (&mut self.output, self.tally.take()) {
            (Some(output), Some(tally)) => output.writer(&self.header)?.write_histograms(&tally.histograms()),
            _ => Ok(()),
        }
    }
}

impl<W: FnMut(&Judged) -> Result<()>> Sink for Offline<W> {
    const GATHER: Duration = Duration::ZERO;

    fn accept(&mut self, judged: &Judged) -> Result<()> {
        let run = judged.counts.label.run;
        if run != self.header.run {
            self.begin(Header { run, ..self.header.clone() })?;
        }
        if self.ledger.admit(&judged.counts)
            && let Some(output) = &mut self.output
        {
            output.writer(&self.header)?.write_outcome(&judged.counts, &judged.events)?;
            self.tally.get_or_insert_default().add(&judged.tally);
        }
        (self.watch)(judged)
    }

    fn sync(&mut self) -> Result<bool> {
        Ok(true)
    }

    fn accounts(&self) -> &Accounts {
        self.ledger.accounts()
    }
}
