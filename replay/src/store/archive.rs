//! The finished files of an output folder and their totals: how a file joins them, also after a crash.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail};
use thresher_layout::Counts;
use thresher_layout::histogram::VERDICT;

use super::folder::{Checkpoint, Files, OutputFolder};
use super::history::History;
use crate::ledger::Ledger;
use crate::paths::{Existing, PARTIAL, is_partial};
use crate::recording::{Context, FileTotals, Header, Reader, Record, Sealed, Writer, read_footer};
use crate::totals::Totals;
use crate::unfinished::rewrite;

pub(super) struct Archive {
    pub folder: OutputFolder,
    pub ledger: Ledger,
    files: HashMap<u32, Files>,
    histories: HashMap<u32, History>,
}

impl Archive {
    /// Brings the totals back, and finishes the files that a crash has left unfinished.
    pub fn recover(folder: OutputFolder) -> Result<Self> {
        let (mut checkpoints, mut recordings) = (folder.checkpoints()?, folder.recordings()?);
        let mut archive = Self {
            ledger: Ledger::with_signatures_in(folder.books_folder()),
            folder,
            files: HashMap::new(),
            histories: HashMap::new(),
        };
        for run in checkpoints.keys().chain(recordings.keys()).copied().collect::<BTreeSet<_>>() {
            archive.recover_run(
                run,
                checkpoints.remove(&run),
                &recordings.remove(&run).unwrap_or_default(),
            )?;
        }
        Ok(archive)
    }

    fn recover_run(
        &mut self,
        run: u32,
        saved: Option<Checkpoint>,
        recordings: &[(u32, PathBuf)],
    ) -> Result<()> {
        let counted = saved.as_ref().map_or(0, |saved| saved.files.next);
        // The checkpoints lack the files of version 0.1, and those that were copied here.
        let from_footer = |(index, path): &(u32, PathBuf)| {
            let totals = read_footer(path).filter(|_| !is_partial(path))?.context.run_totals?;
            let history = saved.as_ref().map(|saved| saved.history.clone()).unwrap_or_default();
            Some(Checkpoint { files: Files { next: index + 1, unmarked: index + 1 }, totals, history })
        };
        let found = recordings.iter().rev().take_while(|(index, _)| *index >= counted).find_map(from_footer);
        if let Some(found) = &found {
            self.folder.save(found)?;
        }
        let files = found.or(saved).map_or(Files::default(), |Checkpoint { files, totals, history }| {
            self.histories.insert(run, history);
            self.ledger.restore(totals);
            files
        });
        self.files.insert(run, files);
        for (index, path) in recordings {
            if *index >= files.next {
                self.files.entry(run).or_default().next = index + 1;
                self.read_in(path)?;
            } else if is_partial(path) && *index < counted && read_footer(path).is_some() {
                Sealed::found(path.with_extension("")).publish()?;
            }
        }
        Ok(())
    }

    /// Enters a file's outcomes. If it is unfinished, cuts it after the last complete one and closes it.
    fn read_in(&mut self, path: &Path) -> Result<()> {
        let name = path.display();
        if is_partial(path) {
            rewrite(path).with_context(|| format!("cannot recover {name}"))?;
        }
        let mut reader =
            Reader::open(path).context("cannot recover the output folder; move this file away")?;
        let (mut sums, mut end, mut latest_end) = (FileTotals::default(), 0, 0);
        while let Some(record) = reader.next() {
            match record {
                Record::Outcome(outcome) => {
                    self.ledger.enter(&outcome.counts);
                    self.history(outcome.counts.label.run).note(reader.unix_time(), reader.header());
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
            _ if !is_partial(path) => {}
            // It holds nothing that was ever reported as stored.
            _ if end == 0 => fs::remove_file(path).with_context(|| format!("cannot remove {name}"))?,
            None => {
                bail!("the start of {name} is damaged: take .{PARTIAL} off its name to keep what it holds")
            }
            Some(header) => {
                let (chunks, frames, covered) =
                    (sums.totals.chunks, sums.totals.frames, sums.histogram_frames);
                log::info!(
                    "recovered {chunks} chunks from {name}; its histograms cover {covered} of {frames} frames"
                );
                let unhistogrammed_frames = frames.saturating_sub(covered);
                self.ledger.add(header.run, &Totals { unhistogrammed_frames, ..Totals::default() });
                self.finish(Writer::take_up(&path.with_extension(""), header.clone(), end, sums)?)?;
            }
        }
        Ok(())
    }

    pub fn history(&mut self, run: u32) -> &mut History {
        self.histories.entry(run).or_default()
    }

    /// Enters an outcome, unless it is a repeat.
    pub fn admit(&mut self, counts: &Counts) -> Result<bool> {
        let run = counts.label.run;
        if self.files.get(&run).is_some_and(|files| files.unmarked > 0) && self.ledger.has_heard_of(counts) {
            self.read_signatures(run)?;
        }
        Ok(self.ledger.admit(counts))
    }

    /// This reads whole files, so it waits until a chunk of their run comes that may be a repeat.
    fn read_signatures(&mut self, run: u32) -> Result<()> {
        let unmarked = std::mem::take(&mut self.files.entry(run).or_default().unmarked);
        let recordings = self.folder.recordings()?.remove(&run).unwrap_or_default();
        let readers =
            recordings.iter().filter(|(index, _)| *index < unmarked).flat_map(|(_, path)| Reader::open(path));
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
        let files = self.files.entry(header.run).or_default();
        files.next += 1;
        Writer::begin(&self.folder.path_of(header.run, files.next - 1), header, Existing::Refuse)
    }

    /// Ends a file with the totals of its run. It loses its `.partial` suffix, and so may be moved away, only
    /// once the checkpoints hold all that it does.
    pub fn finish(&mut self, writer: Writer) -> Result<PathBuf> {
        let run = writer.header().run;
        self.ledger.bound(run);
        let run_totals = self.ledger.run(run).cloned();
        let sealed = writer.seal(Context { run_totals: run_totals.clone(), ..Context::default() })?;
        self.save_signatures(|marked| marked == run)?;
        if let Some(totals) = run_totals {
            let (files, history) =
                (self.files.get(&run).copied().unwrap_or_default(), self.history(run).clone());
            self.folder.save(&Checkpoint { files, totals, history })?;
        }
        sealed.publish()
    }

    /// All outcomes of the chosen runs must have been synced.
    pub fn save_signatures(&mut self, chosen: impl Fn(u32) -> bool) -> Result<()> {
        self.folder.ensure_in_place()?;
        let saved = self.ledger.save_signatures(chosen);
        saved.with_context(|| format!("cannot write in {}", self.folder.books_folder().display()))
    }
}
