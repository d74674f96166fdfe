//! The totals of every run in a folder, without writing to it. A node may be doing that.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use anyhow::{Result, ensure};
use thresher_layout::Outcome;

use super::checkpoint::Checkpoint;
use super::history::History;
use super::survey::survey;
use crate::input::{self, InputFaults, ensure_recordings};
use crate::ledger::{Ledger, RunTotals};
use crate::paths::{BOOKS_FOLDER, is_partial};
use crate::recording::{Reader, Record};

/// A chunk that a checkpoint has counted is not counted again, whatever file it is found in.
pub fn overview(path: &Path) -> Result<(Vec<(RunTotals, History)>, InputFaults)> {
    let (mut ledger, mut saved) = (Ledger::default(), Ledger::with_signatures_in(path.join(BOOKS_FOLDER)));
    let (mut histories, mut counted, mut faults) = (BTreeMap::new(), BTreeMap::new(), InputFaults::default());
    let (mut in_books, mut needless, mut open) = (survey(path)?, HashSet::new(), HashSet::new());
    in_books.retain(|_, found| found.is_in_books());
    for (&run, found) in &in_books {
        let Some(Checkpoint { files, totals, history, .. }) = found.latest()?.0 else { continue };
        for (index, file) in &found.recordings {
            if *index >= files.next && is_partial(file) {
                open.insert(file);
            // The files are read for time and build, where the checkpoint lacks those.
            } else if *index < files.next && history.started.is_some() {
                needless.insert(file);
            }
        }
        saved.restore(totals.clone());
        ledger.restore(totals);
        counted.insert(run, (files.next, history.started.is_some()));
        histories.insert(run, history);
    }
    let mut paths = if path.is_dir() { input::list_folder(path)? } else { vec![path.into()] };
    paths.retain(|file| !needless.contains(file));
    let mut files = input::survey(&paths)?;
    files.retain(|file| file.is_recording || !path.is_dir());
    ensure_recordings(&files)?;
    for file in files {
        let (mut reader, is_open) = (Reader::open(&file.path)?, open.contains(&file.path));
        while let Some(record) = reader.next() {
            match record {
                Record::Outcome(Outcome { counts, .. }) => {
                    let is_new = (is_open || !saved.holds(&counts)) && ledger.admit(&counts);
                    if is_new || counted.get(&counts.label.run).is_some_and(|&(_, is_dated)| !is_dated) {
                        let history: &mut History = histories.entry(counts.label.run).or_default();
                        history.note(reader.unix_time(), reader.header());
                    }
                }
                Record::Fault(fault) => faults.report(&fault),
                _ => {}
            }
        }
    }
    for (run, found) in &in_books {
        let next = counted.get(run).map_or(0, |&(next, _)| next);
        faults.faults += u64::from(found.enter_lacking(&mut ledger, next).is_some());
    }
    let with_history =
        |totals: &RunTotals| (totals.clone(), histories.remove(&totals.run).unwrap_or_default());
    let runs = Vec::from_iter(ledger.runs().map(with_history));
    ensure!(!runs.is_empty(), "{} holds no judged run", path.display());
    Ok((runs, faults))
}
