//! The tables of recordings, by name, for `dump`, `runs` and Python.

use std::path::Path;

use anyhow::Result;
use thresher_replay::columns::Batch;
use thresher_replay::dump::{DumpJob, Records};
use thresher_replay::input::InputFaults;

use crate::selection::{FRAMES, dump_kept_frames};
use crate::selections;

/// `table` is [`FRAMES`], or a flag of `dump`.
pub fn dump(job: DumpJob, table: &str) -> Result<InputFaults> {
    let selection = match job.records {
        Records::Files(files) => selections::of_files(files),
        Records::Memory(header, _) => selections::named(header.selection()),
    };
    match selection {
        // Even of a selection that this build lacks.
        Err(_) if table == FRAMES => dump_kept_frames(job),
        selection => selection?.dump_table(job, table),
    }
}

pub fn runs(path: &Path) -> Result<(Batch, InputFaults)> {
    thresher_replay::runs::table(path, |counters| {
        selections::all().flat_map(|selection| selection.run_columns(counters)).collect()
    })
}
