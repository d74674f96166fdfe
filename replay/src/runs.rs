//! A table with a row for each run: what an analysis divides by, and what it must know was lost.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::{Duration, SystemTime};

use anyhow::Result;

use crate::columns::{Batch, Schema};
use crate::input::InputFaults;
use crate::ledger::RunTotals;
use crate::store::{History, overview};

type Derived = BTreeMap<&'static str, f64>;

/// Of an output folder, of any folder of recordings, or of one recording. `derive` gives further cells from a
/// run's counters.
pub fn table(
    path: &Path,
    derive: impl Fn(&BTreeMap<String, u64>) -> Derived,
) -> Result<(Batch, InputFaults)> {
    let (runs, input_faults) = overview(path)?;
    let rows = Vec::from_iter(runs.into_iter().map(|(run, history)| Row {
        derived: derive(&run.totals.own.counters),
        run,
        history,
    }));
    let mut schema = Schema::<Row>::default()
        .column("run", |row| row.run.run)
        .column("started", |row| time(row.history.started))
        .column("ended", |row| time(row.history.ended))
        .column("complete", |row| row.run.is_complete())
        .column("frames", |row| row.run.totals.frames)
        .column("kept", |row| row.run.totals.kept_frames())
        .column("lost_chunks", |row| row.run.totals.lost_chunks)
        .column("missing_chunks", |row| row.run.missing.iter().map(|gap| gap.end - gap.start).sum::<u64>())
        .column("gap_frames", |row| row.run.totals.gap_frames)
        .column("damaged_chunks", |row| row.run.totals.damaged_chunks)
        .column("damaged_frames", |row| row.run.totals.damaged_frames())
        .column("conflicting_chunks", |row| row.run.conflicting_chunks);
    // Blank where the run's settings have no such counter, which is not a count of 0.
    for name in BTreeSet::from_iter(rows.iter().flat_map(|row| row.run.totals.own.counters.keys().cloned())) {
        schema = schema.column(name.clone(), move |row| row.run.totals.own.counters.get(&name).copied());
    }
    for name in BTreeSet::from_iter(rows.iter().flat_map(|row| row.derived.keys().copied())) {
        schema = schema.column(name, move |row| row.derived.get(name).copied());
    }
    let schema = schema
        .column("settings_hash", |row| spaced(&row.run.settings_hashes))
        .column("build", |row| spaced(&row.history.builds));
    Ok((schema.batch(&rows), input_faults))
}

struct Row {
    run: RunTotals,
    history: History,
    derived: Derived,
}

fn time(unix_time: Option<u32>) -> String {
    let time = unix_time.map(|seconds| SystemTime::UNIX_EPOCH + Duration::from_secs(seconds.into()));
    time.map_or(String::new(), |time| humantime::format_rfc3339_seconds(time).to_string())
}

fn spaced(names: &BTreeSet<String>) -> String {
    Vec::from_iter(names.iter().cloned()).join(" ")
}
