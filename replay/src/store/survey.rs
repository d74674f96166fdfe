//! What an output folder knows of each run. No one file is relied on: a checkpoint has a copy, the copy's name says
//! how many recordings there have been, and each recording ends with the totals up to it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::checkpoint::{Checkpoint, Files};
use super::folder::{COPY_SUFFIX, place_of};
use crate::ledger::{Ledger, RunTotals, signed_chunks};
use crate::paths::{BOOKS_FOLDER, is_partial};
use crate::recording::read_footer;

#[derive(Default)]
pub(super) struct RunFiles {
    pub run: u32,
    checkpoints: Vec<PathBuf>,
    /// With their indices, in order.
    pub recordings: Vec<(u32, PathBuf)>,
    /// The next index, by the name of the checkpoint's copy. Version 0.1 made no copy.
    named_next: Option<u32>,
    /// How far the table of signatures reaches.
    signed_chunks: u64,
}

pub(super) fn survey(folder: &Path) -> Result<BTreeMap<u32, RunFiles>> {
    let (mut runs, books) = (BTreeMap::<u32, RunFiles>::new(), folder.join(BOOKS_FOLDER));
    for path in list(&books)?.into_iter().chain(list(folder)?) {
        let Some((run, index, suffix)) = place_of(&path) else { continue };
        let files = runs.entry(run).or_insert_with(|| RunFiles { run, ..RunFiles::default() });
        match (path.starts_with(&books), index, suffix) {
            (true, None, "json") => files.checkpoints.push(path),
            (true, Some(next), COPY_SUFFIX) => {
                files.named_next = files.named_next.max(Some(next));
                files.checkpoints.push(path);
            }
            (true, Some(0), "marks") => files.signed_chunks = signed_chunks(&path)?,
            (false, Some(index), "mid" | "mid.partial" | "mid.gz" | "mid.lz4") => {
                files.recordings.push((index, path))
            }
            _ => {}
        }
    }
    runs.values_mut().for_each(|files| files.recordings.sort());
    Ok(runs)
}

impl RunFiles {
    pub fn is_in_books(&self) -> bool {
        !self.checkpoints.is_empty() || self.signed_chunks > 0
    }

    /// The latest totals that can be trusted, and whether `.books` has them twice, as it should.
    pub fn latest(&self) -> Result<(Option<Checkpoint>, bool)> {
        let read = self.checkpoints.iter().filter_map(|path| Checkpoint::read(path, self.run).transpose());
        let mut sound = read.collect::<Result<Vec<_>>>()?;
        sound.sort_by_key(|saved| (saved.has_checksum, saved.files.next));
        let saved = sound.pop();
        let is_twice = (saved.as_ref().zip(sound.last()))
            .is_some_and(|(saved, copy)| copy.has_checksum && copy.files.next == saved.files.next);
        Ok(self.later_footer(saved.as_ref()).map_or((saved, is_twice), |later| (Some(later), false)))
    }

    /// A file that has only been renamed tells of no more chunks, whatever its index.
    fn later_footer(&self, saved: Option<&Checkpoint>) -> Option<Checkpoint> {
        let progress = |run: &RunTotals| (run.totals.chunks, run.totals.lost_chunks);
        let first = saved.map_or(0, |saved| saved.files.next.saturating_sub((!saved.has_checksum).into()));
        self.recordings.iter().rev().take_while(|(index, _)| *index >= first).find_map(|(index, path)| {
            let totals = read_footer(path).filter(|_| !is_partial(path))?.context.run_totals?;
            let files = match saved {
                _ if totals.run != self.run => return None,
                Some(saved) if saved.files.next == index + 1 => saved.files,
                Some(saved) if progress(&totals) <= progress(&saved.totals) => return None,
                _ => Files { next: index + 1, unsigned: index + 1 },
            };
            let history = saved.map(|saved| saved.history.clone()).unwrap_or_default();
            Some(Checkpoint { files, totals, history, has_checksum: true })
        })
    }

    /// An index that no file has had, even if the totals are lost. They lack so many chunks, and a file has at least one.
    pub fn next_index(&self, counted: u32, lacking_chunks: u64) -> u32 {
        let after = self.after(counted);
        self.named_next.map_or(after.saturating_add(lacking_chunks as u32), |next| next.max(after))
    }

    fn after(&self, counted: u32) -> u32 {
        self.recordings.last().map_or(0, |(index, _)| index + 1).max(counted)
    }

    /// For a ledger that has all that could be found. If more was stored, it enters that as missing, and says how much.
    pub fn enter_lacking(&self, ledger: &mut Ledger, counted: u32) -> Option<u64> {
        let totals = ledger.run(self.run);
        let lacking = self.signed_chunks.saturating_sub(totals.map_or(0, |run| run.next_sequence));
        let lacks_files =
            self.named_next > Some(self.after(counted)) || (totals.is_none() && self.is_in_books());
        if totals.is_some_and(RunTotals::is_complete) || (lacking == 0 && !lacks_files) {
            return None;
        }
        log::error!(
            "the totals of run {} are damaged in {BOOKS_FOLDER}, and lack what has been moved away: \
             put its latest recording back, or run `thresher runs` where its recordings are",
            self.run
        );
        ledger.expect(self.run, self.signed_chunks);
        Some(lacking)
    }
}

fn list(folder: &Path) -> Result<Vec<PathBuf>> {
    if !folder.is_dir() {
        return Ok(Vec::new());
    }
    fs::read_dir(folder)
        .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect())
        .with_context(|| format!("cannot list {}", folder.display()))
}
