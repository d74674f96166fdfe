//! The output folder of a live node or a collector: files that roll, and totals that outlast a crash.
//!
//! Once [`Store::sync`] has returned, every outcome given before can be read back from the folder.

mod archive;
mod checkpoint;
mod folder;
mod history;
mod overview;
mod survey;

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use thresher_layout::{Histogram, Outcome, histogram};

use crate::ledger::Ledger;
use crate::recording::{Header, Writer, unix_time};
use archive::Archive;
use folder::OutputFolder;
pub use history::History;
pub use overview::overview;

/// Outcomes of neighbouring runs mingle at a collector, so more than one file can be open.
const MAX_OPEN: usize = 4;
/// A run that may be over, and that has been quiet for so long, is closed.
const IDLE_RUN_TIMEOUT: Duration = Duration::from_secs(10);
/// A crash costs the histograms of this long at most. Each set takes about 11 kB.
const HISTOGRAM_INTERVAL: Duration = Duration::from_secs(10);
/// The ledger's memory is bounded after every so many outcomes.
const BOUND_EVERY: u64 = 4096;

/// After an error its totals may be ahead of its files: drop it, and open the folder again.
pub struct Store {
    archive: Archive,
    file_bytes: u64,
    /// The one written last comes last.
    open: Vec<Open>,
    latest_run: u32,
    admitted: u64,
    on_run_end: Box<dyn Fn(String) + Send>,
}

struct Open {
    writer: Writer,
    /// A header with tables does not count towards the size of a file, or it alone could fill each.
    uncounted_bytes: u64,
    /// Of the outcomes since `histograms_written`.
    histograms: Vec<Histogram>,
    histograms_written: Instant,
    written: Instant,
}

impl Open {
    fn run(&self) -> u32 {
        self.writer.header().run
    }

    fn write_histograms(&mut self) -> Result<()> {
        self.histograms_written = Instant::now();
        self.writer.write_histograms(&std::mem::take(&mut self.histograms))
    }
}

impl Store {
    /// Creates the folder if need be, and finishes any file that a crash has left in it.
    pub fn open(folder: &Path, file_bytes: u64) -> Result<Self> {
        let archive = Archive::recover(OutputFolder::open(folder)?)?;
        Ok(Self {
            archive,
            file_bytes,
            open: Vec::new(),
            latest_run: 0,
            admitted: 0,
            on_run_end: Box::new(drop),
        })
    }

    /// `tell` gets a sentence when a run is complete, or when a later one has left it incomplete. It must be quick.
    pub fn on_run_end(&mut self, tell: impl Fn(String) + Send + 'static) {
        self.on_run_end = Box::new(tell);
    }

    /// Of the runs, it has only those that are open or were closed last.
    pub fn ledger(&self) -> &Ledger {
        &self.archive.ledger
    }

    /// Stores an outcome and its histograms under `header`, whatever run that names. Returns false for a repeat.
    pub fn enter(&mut self, header: &Header, outcome: &Outcome, histograms: &[Histogram]) -> Result<bool> {
        self.write(header, outcome, histograms).inspect_err(|_| self.write_back_removed_files())
    }

    /// Makes all that was accepted safe, and closes the files of runs that are over.
    pub fn sync(&mut self) -> Result<()> {
        self.close_and_sync().inspect_err(|_| self.write_back_removed_files())
    }

    /// Gives the totals of every run.
    pub fn close(mut self) -> Result<Ledger> {
        self.close_if(|_, _| true).inspect_err(|_| self.write_back_removed_files())?;
        self.archive.recall(0..=u32::MAX)?;
        Ok(self.archive.ledger)
    }

    /// Where one open file has been removed, the others may have been too.
    fn write_back_removed_files(&self) {
        for error in self.open.iter().filter_map(|open| open.writer.ensure_in_place().err()) {
            log::error!("{error:#}");
        }
    }

    fn write(&mut self, header: &Header, outcome: &Outcome, histograms: &[Histogram]) -> Result<bool> {
        let run = outcome.counts.label.run;
        let room = self.file_bytes.saturating_sub(outcome.encoded_bytes() as u64);
        // Before the ledger hears of it, so that a file's totals hold only what is written.
        self.close_if(|open, _| {
            let (old, full) = (open.writer.header(), open.writer.bytes() - open.uncounted_bytes > room);
            old.run == run
                && (full || old.settings_hash != header.settings_hash || old.chunk_bytes < header.chunk_bytes)
        })?;
        if !self.archive.admit(&outcome.counts)? {
            return Ok(false);
        }
        self.latest_run = run;
        self.admitted += 1;
        if self.admitted.is_multiple_of(BOUND_EVERY) {
            self.archive.ledger.bound(run);
        }
        let mut open = match self.open.iter().position(|open| open.run() == run) {
            Some(index) => self.open.remove(index),
            None => self.begin(header.of_run(run))?,
        };
        open.writer.write(outcome)?;
        self.archive.history(run).note(unix_time(), Some(header));
        histogram::accumulate_all(&mut open.histograms, histograms)?;
        self.open.push(Open { written: Instant::now(), ..open });
        Ok(true)
    }

    fn close_and_sync(&mut self) -> Result<()> {
        let latest = self.latest_run;
        self.close_if(|open, ledger| {
            let Some(run) = ledger.run(open.run()) else { return false };
            // A run whose number is being used again is complete and yet goes on.
            (run.is_complete() && run.conflicting_chunks == 0)
                || ((run.is_complete() || run.run != latest) && open.written.elapsed() > IDLE_RUN_TIMEOUT)
        })?;
        for open in &mut self.open {
            if open.histograms_written.elapsed() > HISTOGRAM_INTERVAL {
                open.write_histograms()?;
            }
            open.writer.sync()?;
        }
        if self.ledger().has_many_unsaved_signatures() {
            self.archive.save_signatures(|_| true)?;
        }
        self.archive.evict();
        self.archive.folder.ensure_in_place()
    }

    fn begin(&mut self, header: Header) -> Result<Open> {
        if self.open.len() >= MAX_OPEN {
            let oldest = self.open[0].run();
            self.close_if(|open, _| open.run() == oldest)?;
        }
        let (writer, now) = (self.archive.begin(header)?, Instant::now());
        let uncounted_bytes = if writer.header().tables.is_empty() { 0 } else { writer.bytes() };
        Ok(Open { writer, uncounted_bytes, histograms: Vec::new(), histograms_written: now, written: now })
    }

    fn close_if(&mut self, is_due: impl Fn(&Open, &Ledger) -> bool) -> Result<()> {
        while let Some(index) = self.open.iter().position(|open| is_due(open, self.ledger())) {
            let mut open = self.open.remove(index);
            open.write_histograms()?;
            let run = open.run();
            let path = self.archive.finish(open.writer)?;
            if let Some(totals) =
                self.ledger().run(run).filter(|totals| totals.is_complete() || run != self.latest_run)
            {
                let ending = totals.shortfall().unwrap_or_else(|| totals.ending());
                (self.on_run_end)(format!("{ending}. Frames kept: {}", totals.totals.kept_frames()));
            }
            match self.ledger().run(run).filter(|run| run.is_complete()) {
                Some(totals) => log::info!("{}, in {}", totals.ending(), path.display()),
                None => log::debug!("closed {}", path.display()),
            }
        }
        Ok(())
    }
}
