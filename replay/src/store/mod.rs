//! The output folder of a live node or a collector: files that roll, and books that outlast a crash.
//!
//! Each file ends with the books of its run so far, so a restart reads little more than the
//! unfinished files.

mod recover;

use std::collections::HashMap;
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, bail};
use thresher_layout::{Counts, Histogram, histogram};

use crate::ledger::Ledger;
use crate::paths::{Existing, sync_folder_of};
use crate::recording::{Context, Header, Writer};

/// Outcomes of neighbouring runs mingle at a collector, so more than one file can be open.
const MOST_OPEN: usize = 4;
/// A run that another has followed, and that has been quiet for so long, is closed unfinished.
const LINGER: Duration = Duration::from_secs(10);
/// The ledger's memory is bounded after every so many outcomes.
const BOUND_EVERY: u64 = 4096;

/// After an error its books may be ahead of its files: drop it, and open the folder again.
pub struct Store {
    folder: PathBuf,
    _lock: File,
    file_bytes: u64,
    ledger: Ledger,
    next_index: HashMap<u32, u32>,
    /// The one written last comes last.
    open: Vec<Open>,
    latest_run: u32,
    admitted: u64,
}

struct Open {
    writer: Writer,
    histograms: Vec<Histogram>,
    written: Instant,
}

impl Open {
    fn run(&self) -> u32 {
        self.writer.header().run
    }
}

impl Store {
    /// Creates the folder if need be, and finishes any file that a crash has left in it.
    pub fn open(folder: &Path, file_bytes: u64) -> Result<Self> {
        let name = folder.display();
        fs::create_dir_all(folder).with_context(|| format!("cannot create the folder {name}"))?;
        sync_folder_of(folder)?;
        tempfile::tempfile_in(folder).with_context(|| format!("cannot write in {name}"))?;
        let lock = File::open(folder).with_context(|| format!("cannot open {name}"))?;
        // Some network file systems cannot lock a folder; they are still fit to write to.
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            bail!("another thresher is writing to {name}: give each a folder of its own");
        }
        let mut ledger = Ledger::default();
        let next_index = recover::folder(folder, &mut ledger)?;
        Ok(Self {
            folder: folder.into(),
            _lock: lock,
            file_bytes,
            ledger,
            next_index,
            open: Vec::new(),
            latest_run: 0,
            admitted: 0,
        })
    }

    pub fn ledger(&self) -> &Ledger {
        &self.ledger
    }

    /// Stores an outcome under `header`, whatever run that names. Returns false for a repeat.
    pub fn accept(&mut self, header: &Header, counts: &Counts, events: &[u8]) -> Result<bool> {
        let (run, limit) = (counts.label.run, self.file_bytes);
        // Before the ledger hears of it, so that a file's books hold only what is written.
        self.close_if(|open, _| {
            let (old, full) = (open.writer.header(), open.writer.bytes() + events.len() as u64 > limit);
            old.run == run
                && (full || old.settings_hash != header.settings_hash || old.chunk_bytes < header.chunk_bytes)
        })?;
        if !self.ledger.admit(counts) {
            return Ok(false);
        }
        self.latest_run = run;
        self.admitted += 1;
        if self.admitted.is_multiple_of(BOUND_EVERY) {
            self.ledger.bound(run);
        }
        let mut open = match self.open.iter().position(|open| open.run() == run) {
            Some(index) => self.open.remove(index),
            None => self.create(Header { run, ..header.clone() })?,
        };
        open.writer.write_outcome(counts, events)?;
        self.open.push(Open { written: Instant::now(), ..open });
        Ok(true)
    }

    /// They go into the run's open file. With none open they are of repeats, and are dropped.
    pub fn add_histograms(&mut self, run: u32, histograms: Vec<Histogram>) -> Result<()> {
        let Some(open) = self.open.iter_mut().find(|open| open.run() == run) else { return Ok(()) };
        Ok(histograms.into_iter().try_for_each(|more| histogram::accumulate(&mut open.histograms, more))?)
    }

    /// Makes all that was accepted safe, and closes the files of runs that are over.
    pub fn sync(&mut self) -> Result<()> {
        let latest = self.latest_run;
        self.close_if(|open, ledger| {
            // A run whose number is being used again is complete and yet goes on.
            let over =
                ledger.run(open.run()).is_some_and(|run| run.is_complete() && run.conflicting_chunks == 0);
            over || (open.run() != latest && open.written.elapsed() > LINGER)
        })?;
        self.open.iter_mut().try_for_each(|open| open.writer.sync())
    }

    pub fn close(mut self) -> Result<Ledger> {
        self.close_if(|_, _| true)?;
        Ok(self.ledger)
    }

    fn create(&mut self, header: Header) -> Result<Open> {
        if self.open.len() >= MOST_OPEN {
            let oldest = self.open[0].run();
            self.close_if(|open, _| open.run() == oldest)?;
        }
        let index = self.next_index.entry(header.run).or_default();
        let path = self.folder.join(file_name(header.run, *index));
        *index += 1;
        let writer = Writer::create(&path, header, Existing::Refuse)?;
        Ok(Open { writer, histograms: Vec::new(), written: Instant::now() })
    }

    fn close_if(&mut self, is_due: impl Fn(&Open, &Ledger) -> bool) -> Result<()> {
        while let Some(index) = self.open.iter().position(|open| is_due(open, &self.ledger)) {
            let Open { mut writer, histograms, .. } = self.open.remove(index);
            writer.write_histograms(&histograms)?;
            let run = writer.header().run;
            let path = finish(writer, &mut self.ledger)?;
            match self.ledger.run(run).filter(|run| run.is_complete()) {
                Some(books) => {
                    log::info!(
                        "run {run} is complete, with {} frames, in {}",
                        books.books.frames,
                        path.display()
                    )
                }
                None => log::debug!("closed {}", path.display()),
            }
        }
        Ok(())
    }
}

/// Ends a file with the books of its run, and takes its `.partial` suffix off.
fn finish(writer: Writer, ledger: &mut Ledger) -> Result<PathBuf> {
    let run = writer.header().run;
    ledger.bound(run);
    writer.seal(Context { run_books: ledger.run(run).cloned(), ..Context::default() })?.publish()
}

fn file_name(run: u32, index: u32) -> String {
    format!("run{run:06}-{index:05}.mid")
}
