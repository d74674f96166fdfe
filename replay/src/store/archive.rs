//! The finished files of an output folder and their totals: how a file joins them, also after a crash.

use std::collections::{HashMap, VecDeque};
use std::fs;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail};
use rangemap::RangeInclusiveSet;
use thresher_layout::histogram::VERDICT;
use thresher_layout::{Counts, Outcome};

use super::checkpoint::{Checkpoint, Files};
use super::folder::OutputFolder;
use super::history::History;
use super::survey::{RunFiles, survey};
use crate::ledger::Ledger;
use crate::paths::{Existing, PARTIAL, is_partial};
use crate::plural::counted;
use crate::recording::{Context, FileTotals, Header, Reader, Record, Sealed, Writer, read_footer};
use crate::totals::Totals;
use crate::unfinished::rewrite;

/// So many runs with no open file stay in memory, for the repeats that come late.
const MAX_CLOSED_RUNS: usize = 8;

pub(super) struct Archive {
    pub folder: OutputFolder,
    pub ledger: Ledger,
    runs: HashMap<u32, (Files, History)>,
    /// The one that was closed last comes last.
    closed: VecDeque<u32>,
    /// They are in the ledger's sums, and otherwise only on disk.
    evicted: RangeInclusiveSet<u32>,
}

impl Archive {
    /// Brings the totals back, and finishes the files that a crash has left unfinished.
    pub fn recover(folder: OutputFolder) -> Result<Self> {
        let (ledger, (runs, closed, evicted)) =
            (Ledger::with_signatures_in(folder.books_folder()), Default::default());
        let mut archive = Self { ledger, folder, runs, closed, evicted };
        for found in survey(&archive.folder.path)?.values() {
            archive.recover_run(found)?;
            archive.evict();
        }
        Ok(archive)
    }

    fn recover_run(&mut self, found: &RunFiles) -> Result<()> {
        let (run, (saved, is_saved_twice)) = (found.run, found.latest()?);
        if let Some(Checkpoint { files, totals, history, .. }) = saved {
            self.runs.insert(run, (files, history));
            self.ledger.restore(totals);
        }
        let counted = self.files(run).next;
        for (index, path) in &found.recordings {
            if *index >= counted {
                self.files(run).next = index + 1;
                self.read_in(run, path)?;
            } else if is_partial(path) && read_footer(path).is_some() {
                Sealed::found(path.with_extension("")).publish()?;
            }
        }
        let lacking = found.enter_lacking(&mut self.ledger, counted);
        self.files(run).next = found.next_index(counted, lacking.unwrap_or(0));
        // Totals that lack something are not saved, so that a recording which is put back can still mend them.
        if lacking.is_none() && (!is_saved_twice || self.files(run).next > counted) {
            self.save(run)?;
        }
        self.note_closed(run);
        Ok(())
    }

    fn note_closed(&mut self, run: u32) {
        self.closed.retain(|&closed| closed != run);
        self.closed.push_back(run);
    }

    /// So that a node's memory does not grow with the number of its runs.
    pub fn evict(&mut self) {
        for run in self.closed.drain(..self.closed.len().saturating_sub(MAX_CLOSED_RUNS)) {
            self.ledger.forget(run);
            self.runs.remove(&run);
            self.evicted.insert(run..=run);
        }
    }

    /// Reads those of these runs again that are evicted.
    pub fn recall(&mut self, runs: RangeInclusive<u32>) -> Result<()> {
        let sums = self.ledger.process_totals().clone();
        for (run, found) in survey(&self.folder.path)?.range(runs.clone()) {
            if self.evicted.contains(run) {
                self.recover_run(found)?;
            }
        }
        self.evicted.remove(runs);
        self.ledger.set_process_totals(sums);
        Ok(())
    }

    /// Enters a file's outcomes. If it is unfinished, cuts it after the last complete one and closes it.
    fn read_in(&mut self, run: u32, path: &Path) -> Result<()> {
        let (name, is_finished) = (path.display(), !is_partial(path));
        if !is_finished {
            rewrite(path).with_context(|| format!("cannot recover {name}"))?;
        }
        let mut reader =
            Reader::open(path).context("cannot recover the output folder; move this file away")?;
        let (mut sums, mut end, mut latest_end) = (FileTotals::default(), 0, 0);
        while let Some(record) = reader.next() {
            match record {
                // A finished file may be a counted one under another name.
                Record::Outcome(Outcome { counts, .. })
                    if is_finished && (counts.label.run != run || self.ledger.holds(&counts)) => {}
                Record::Outcome(outcome) => {
                    self.ledger.enter(&outcome.counts);
                    self.history(run).note(reader.unix_time(), reader.header());
                    sums.enter(&outcome.counts);
                    end = reader.offset();
                }
                // It is the last of each set, and half a set is of no use.
                Record::Histogram(histogram) if histogram.name == VERDICT => {
                    sums.enter_histograms(&[histogram]);
                    end = reader.offset();
                }
                Record::Footer(_) if end > 0 => end = latest_end,
                Record::Fault(fault) => log::warn!("{fault}"),
                _ => {}
            }
            latest_end = reader.offset();
        }
        match reader.header() {
            _ if is_finished => {}
            // It holds nothing that was ever reported as stored.
            _ if end == 0 => fs::remove_file(path).with_context(|| format!("cannot remove {name}"))?,
            None => {
                bail!("the start of {name} is damaged: take .{PARTIAL} off its name to keep what it holds")
            }
            Some(header) => {
                let (chunks, frames, covered) =
                    (sums.totals.chunks, sums.totals.frames, sums.histogram_frames);
                log::info!(
                    "recovered {} from {name}; its histograms cover {covered} of {}",
                    counted(chunks, "chunk"),
                    counted(frames, "frame")
                );
                let unhistogrammed_frames = frames.saturating_sub(covered);
                self.ledger.add(header.run, &Totals { unhistogrammed_frames, ..Totals::default() });
                self.finish(Writer::take_up(&path.with_extension(""), header.clone(), end, sums)?)?;
            }
        }
        Ok(())
    }

    pub fn history(&mut self, run: u32) -> &mut History {
        &mut self.runs.entry(run).or_default().1
    }

    fn files(&mut self, run: u32) -> &mut Files {
        &mut self.runs.entry(run).or_default().0
    }

    /// Enters an outcome, unless it is a repeat.
    pub fn admit(&mut self, counts: &Counts) -> Result<bool> {
        let run = counts.label.run;
        if self.evicted.contains(&run) {
            self.recall(run..=run)?;
        }
        if self.files(run).unsigned > 0 && self.ledger.has_heard_of(counts) {
            self.read_signatures(run)?;
        }
        Ok(self.ledger.admit(counts))
    }

    /// This reads whole files, so it waits until a chunk of their run comes that may be a repeat.
    fn read_signatures(&mut self, run: u32) -> Result<()> {
        let unsigned = std::mem::take(&mut self.files(run).unsigned);
        let recordings = survey(&self.folder.path)?.remove(&run).unwrap_or_default().recordings;
        let readers =
            recordings.iter().filter(|(index, _)| *index < unsigned).flat_map(|(_, path)| Reader::open(path));
        for record in readers.flatten() {
            if let Record::Outcome(outcome) = record {
                self.ledger.signature(&outcome.counts);
            }
        }
        Ok(())
    }

    /// The next file of the run that `header` names.
    pub fn begin(&mut self, header: Header) -> Result<Writer> {
        self.folder.ensure_in_place()?;
        self.closed.retain(|&closed| closed != header.run);
        let index = self.files(header.run).next;
        self.files(header.run).next += 1;
        Writer::begin(&self.folder.path_of(header.run, index), header, Existing::Refuse)
    }

    /// Ends a file with the totals of its run. It loses its `.partial` suffix, and so may be moved away, only
    /// once the checkpoints hold all that it does.
    pub fn finish(&mut self, writer: Writer) -> Result<PathBuf> {
        let run = writer.header().run;
        self.ledger.bound(run);
        let run_totals = self.ledger.run(run).cloned();
        let sealed = writer.seal(Context { run_totals, ..Context::default() })?;
        self.save(run)?;
        self.note_closed(run);
        sealed.publish()
    }

    fn save(&mut self, run: u32) -> Result<()> {
        self.save_signatures(|signed| signed == run)?;
        let Some(totals) = self.ledger.run(run).cloned() else { return Ok(()) };
        let (files, history) = self.runs[&run].clone();
        self.folder.save(&Checkpoint { files, totals, history, has_checksum: true })
    }

    /// All outcomes of the chosen runs must have been synced.
    pub fn save_signatures(&mut self, chosen: impl Fn(u32) -> bool) -> Result<()> {
        self.folder.ensure_in_place()?;
        let saved = self.ledger.save_signatures(chosen);
        saved.with_context(|| format!("cannot write in {}", self.folder.books_folder().display()))
    }
}
