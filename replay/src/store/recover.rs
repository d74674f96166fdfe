//! Brings the books of a folder back, and finishes the files that a crash has left unfinished.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::{file_name, finish};
use crate::books::Books;
use crate::ledger::Ledger;
use crate::paths::{PARTIAL, is_partial};
use crate::recording::{Reader, Record, Writer, read_footer};

/// Returns, for each run, the index that its next file gets.
pub(super) fn folder(folder: &Path, ledger: &mut Ledger) -> Result<HashMap<u32, u32>> {
    let mut runs = BTreeMap::<u32, Vec<(u32, PathBuf)>>::new();
    for entry in fs::read_dir(folder).with_context(|| format!("cannot list {}", folder.display()))? {
        let path = entry?.path();
        if let Some((run, index)) = place_of(&path) {
            runs.entry(run).or_default().push((index, path));
        }
    }
    let mut next_index = HashMap::new();
    for (run, mut files) in runs {
        files.sort();
        next_index.extend(files.last().map(|(index, _)| (run, index + 1)));
        let books_in = |path: &Path| read_footer(path).filter(|_| !is_partial(path))?.context.run_books;
        let latest = files.iter().enumerate().rev().find_map(|(at, (_, path))| Some((at, books_in(path)?)));
        if let Some((at, books)) = latest {
            ledger.restore(books);
            files.drain(..=at);
        }
        for (_, path) in files {
            read_in(&path, ledger)?;
        }
    }
    Ok(next_index)
}

/// The run and index of a file that has one of our names.
fn place_of(path: &Path) -> Option<(u32, u32)> {
    let name = if is_partial(path) { path.file_stem() } else { path.file_name() }?.to_str()?;
    let (run, index) = name.strip_prefix("run")?.strip_suffix(".mid")?.split_once('-')?;
    let (run, index) = (run.parse().ok()?, index.parse().ok()?);
    (file_name(run, index) == name && index < u32::MAX).then_some((run, index))
}

/// Enters a file's outcomes. If it is unfinished, cuts it after the last complete one and closes it.
fn read_in(path: &Path, ledger: &mut Ledger) -> Result<()> {
    let name = path.display();
    let mut reader = Reader::open(path).context("cannot recover the output folder; move this file away")?;
    let (mut books, mut end) = (Books::default(), 0);
    while let Some(record) = reader.next() {
        match record {
            Record::Outcome(outcome) => {
                ledger.admit(&outcome.counts);
                books.enter(&outcome.counts);
                end = reader.offset();
            }
            Record::Histogram(_) => end = reader.offset(),
            Record::Fault(fault) => log::warn!("{fault}"),
            _ => {}
        }
    }
    match reader.header() {
        _ if !is_partial(path) => {}
        // It holds nothing that was ever reported as stored.
        _ if end == 0 => fs::remove_file(path).with_context(|| format!("cannot remove {name}"))?,
        None => bail!("the start of {name} is damaged: take .{PARTIAL} off its name to keep what it holds"),
        Some(header) => {
            log::info!("recovered {} chunks from {name}", books.chunks);
            finish(Writer::resume(&path.with_extension(""), header.clone(), end, books)?, ledger)?;
        }
    }
    Ok(())
}
