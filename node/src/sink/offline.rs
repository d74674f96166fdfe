//! The sink of a replay or the demo. Their input outlasts a crash, so nothing is synced before the end.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use thresher_kernels::selection::SelectionOutput;
use thresher_layout::{Histogram, Outcome, histogram};
use thresher_replay::ledger::{Ledger, ProcessTotals};
use thresher_replay::recording::{Header, Series};

use crate::pipeline::{JudgedChunk, OutcomeSink};
use crate::selections;

/// `W` sees every outcome, in order.
pub(crate) struct OfflineSink<W> {
    ledger: Ledger,
    output: Option<Series>,
    /// Of the file being written.
    header: Header,
    /// `None` until that has an outcome.
    histograms: Option<Vec<Histogram>>,
    watch: W,
}

impl<W: FnMut(&Outcome) -> Result<()>> OfflineSink<W> {
    pub fn new(output: Option<Series>, header: Header, watch: W) -> Self {
        Self { ledger: Ledger::default(), output, header, histograms: None, watch }
    }

    /// What follows goes under this header: into a new file, if it differs.
    pub fn begin(&mut self, header: Header) -> Result<()> {
        if header != self.header {
            self.write_histograms()?;
            self.header = header;
        }
        Ok(())
    }

    /// Returns the totals and the files written.
    pub fn finish(mut self) -> Result<(Ledger, Vec<PathBuf>)> {
        // Even no input at all leaves a file.
        self.histograms.get_or_insert_default();
        self.write_histograms()?;
        Ok((self.ledger, self.output.map(Series::finish).transpose()?.unwrap_or_default()))
    }

    fn write_histograms(&mut self) -> Result<()> {
        let (Some(output), Some(mut histograms)) = (&mut self.output, self.histograms.take()) else {
            return Ok(());
        };
        if histograms.is_empty() {
            let configuration = selections::recorded(&self.header)?;
            histograms.extend(
                configuration.iter().flat_map(|configuration| SelectionOutput::new(configuration).histograms),
            );
        }
        output.writer(&self.header)?.write_histograms(&histograms)
    }
}

impl<W: FnMut(&Outcome) -> Result<()>> OutcomeSink for OfflineSink<W> {
    const GATHER: Duration = Duration::ZERO;

    fn accept(&mut self, JudgedChunk { outcome, histograms, .. }: &JudgedChunk) -> Result<bool> {
        let run = outcome.counts.label.run;
        if run != self.header.run {
            self.begin(self.header.of_run(run))?;
        }
        let is_new = self.ledger.admit(&outcome.counts);
        if is_new && let Some(output) = &mut self.output {
            output.writer(&self.header)?.write(outcome)?;
            histogram::accumulate_all(self.histograms.get_or_insert_default(), histograms)?;
        }
        (self.watch)(outcome).map(|()| is_new)
    }

    fn sync(&mut self) -> Result<bool> {
        Ok(true)
    }

    fn totals(&self) -> &ProcessTotals {
        self.ledger.process_totals()
    }
}
