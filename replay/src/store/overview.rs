//! The totals of every run in a folder, without writing to it. A node may be doing that.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, ensure};

use super::folder::{Checkpoint, checkpoints_in, place_of};
use super::history::History;
use crate::input::{self, Deduplicator, InputFaults, ensure_recordings};
use crate::ledger::RunTotals;
use crate::recording::{Reader, Record};

/// Only those recordings are read that the checkpoints lack: unfinished ones, and any in another folder.
pub(crate) fn overview(path: &Path) -> Result<(Vec<(RunTotals, History)>, InputFaults)> {
    let (mut deduplicator, mut histories, mut counted) =
        (Deduplicator::default(), BTreeMap::new(), BTreeMap::new());
    for (run, Checkpoint { files, totals, history }) in checkpoints_in(path)? {
        deduplicator.ledger.restore(totals);
        histories.insert(run, history);
        counted.insert(run, files.next);
    }
    let is_counted =
        |file: &Path| place_of(file).is_some_and(|(run, index)| Some(&index) < counted.get(&run));
    // Books that came from version 0.1 say nothing of time or build, so their files are read for those.
    let is_dated = |file: &Path| place_of(file).is_some_and(|(run, _)| histories[&run].started.is_some());
    let mut paths = if path.is_dir() { input::list_folder(path)? } else { vec![path.into()] };
    paths.retain(|file| !(is_counted(file) && is_dated(file)));
    let mut files = input::survey(&paths)?;
    files.retain(|file| file.is_recording || !path.is_dir());
    ensure_recordings(&files)?;
    for file in files {
        let mut reader = Reader::open(&file.path)?;
        let is_counted = is_counted(&file.path);
        while let Some(record) = if is_counted { reader.next() } else { deduplicator.next(&mut reader) } {
            match record {
                Record::Outcome(outcome) => {
                    let history: &mut History = histories.entry(outcome.counts.label.run).or_default();
                    history.note(reader.unix_time(), reader.header());
                }
                Record::Fault(fault) => deduplicator.input_faults.report(&fault),
                _ => {}
            }
        }
    }
    ensure!(!histories.is_empty(), "{} holds no judged run", path.display());
    let runs = deduplicator
        .ledger
        .runs()
        .map(|totals| (totals.clone(), histories.remove(&totals.run).unwrap_or_default()));
    Ok((runs.collect(), deduplicator.input_faults))
}
