//! A table with a row for each run: what an analysis divides by, and what it must know was lost.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::path::Path;
use std::time::{Duration, SystemTime};

use anyhow::Result;

use crate::input::InputFaults;
use crate::ledger::RunTotals;
use crate::store::{History, overview};

type Cells = Vec<(String, String)>;

/// Of an output folder, of any folder of recordings, or of one recording.
/// `derive` gives further cells from a run's counters.
pub fn write_csv(
    path: &Path,
    derive: impl Fn(&BTreeMap<String, u64>) -> BTreeMap<&'static str, String>,
    out: impl Write,
) -> Result<InputFaults> {
    let (runs, input_faults) = overview(path)?;
    let counters = BTreeSet::from_iter(runs.iter().flat_map(|(run, _)| run.totals.own.counters.keys()));
    let derived =
        BTreeSet::from_iter(runs.iter().flat_map(|(run, _)| derive(&run.totals.own.counters).into_keys()));
    let mut csv = csv::Writer::from_writer(out);
    for (place, (run, history)) in runs.iter().enumerate() {
        let mut own = derive(&run.totals.own.counters);
        let derived = derived.iter().map(|&name| (name, own.remove(name).unwrap_or_default()));
        let (names, values): (Vec<_>, Vec<_>) = cells(run, history, &counters, derived).into_iter().unzip();
        if place == 0 {
            csv.write_record(names)?;
        }
        csv.write_record(values)?;
    }
    csv.flush()?;
    Ok(input_faults)
}

fn cells(
    run: &RunTotals,
    history: &History,
    counters: &BTreeSet<&String>,
    derived: impl Iterator<Item = (&'static str, String)>,
) -> Cells {
    let time = |unix_time: Option<u32>| {
        let time = unix_time.map(|seconds| SystemTime::UNIX_EPOCH + Duration::from_secs(seconds.into()));
        time.map_or(String::new(), |time| humantime::format_rfc3339_seconds(time).to_string())
    };
    let all = |names: &BTreeSet<String>| Vec::from_iter(names.iter().cloned()).join(" ");
    let counts = [
        ("complete", run.is_complete().into()),
        ("frames", run.totals.frames),
        ("kept", run.totals.kept_frames()),
        ("lost_chunks", run.totals.lost_chunks),
        ("missing_chunks", run.missing.iter().map(|gap| gap.end - gap.start).sum()),
        ("gap_frames", run.totals.gap_frames),
        ("damaged_chunks", run.totals.damaged_chunks),
        ("damaged_frames", run.totals.damaged_frames()),
        ("conflicting_chunks", run.conflicting_chunks),
    ];
    // Blank where the run's settings have no such counter, which is not a count of 0.
    let own = |&name: &&String| {
        (name.clone(), run.totals.own.counters.get(name).map_or(String::new(), u64::to_string))
    };
    let named = |(name, value): (&str, String)| (name.to_owned(), value);
    [("run", run.run.to_string()), ("started", time(history.started)), ("ended", time(history.ended))]
        .into_iter()
        .chain(counts.map(|(name, count): (_, u64)| (name, count.to_string())))
        .map(named)
        .chain(counters.iter().map(own))
        .chain(derived.map(named))
        .chain([("settings_hash", all(&run.settings_hashes)), ("build", all(&history.builds))].map(named))
        .collect()
}
