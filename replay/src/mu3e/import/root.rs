//! Reads a ROOT file of the simulation, through the uproot script.

use std::io::BufReader;
use std::iter;
use std::path::Path;
use std::process::{Child, ChildStdout, Stdio};

use anyhow::{Context, Result, ensure};

use crate::columns::{Batch, read_batch};
use crate::import::{Import, WantedFrame};
use crate::root::{NO_PYTHON, python};
use crate::table::Table;

const SCRIPT: &str = include_str!("root_to_csv.py");
/// Those of a raw hit, which is the smallest.
const HIT_BYTES: usize = 8;

/// A table that a ROOT file can give.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RootTable {
    Positions,
    Pixels,
    /// Pixel ids with their times.
    Times,
    Sensors,
    /// The run and frame of each entry.
    Entries,
}

/// Starting Python takes long, so one process gives all the tables that are wanted of a file.
pub struct RootReader {
    name: String,
    script: Child,
    batches: BufReader<ChildStdout>,
}

impl RootReader {
    /// Only the last of `tables` may be one of hits.
    pub fn open(path: &Path, tables: &[RootTable], job: Option<&Import>) -> Result<Self> {
        let mut script = python(SCRIPT);
        script.arg("--columns").args(tables.iter().map(|table| match table {
            RootTable::Positions => "positions",
            RootTable::Pixels => "pixels",
            RootTable::Times => "times",
            RootTable::Sensors => "sensors",
            RootTable::Entries => "entries",
        }));
        if let Some(&Import { until: Some(WantedFrame { run, frame }), chunk_bytes, .. }) = job {
            script.args([format!("--until={frame}"), format!("--further-hits={}", chunk_bytes / HIT_BYTES)]);
            script.args(run.map(|run| format!("--run={run}")));
        }
        let mut script = script
            .arg("--")
            .arg(path)
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .spawn()
            .context(NO_PYTHON)?;
        let batches = BufReader::new(script.stdout.take().expect("it is piped"));
        Ok(Self { name: path.display().to_string(), script, batches })
    }

    /// One that is not of hits.
    pub fn next_table(&mut self) -> Result<Table<'static>> {
        Ok(Table::of_batches(
            self.name.clone(),
            self.next_batch()?.context("the script has given nothing")?,
            iter::empty(),
        ))
    }

    pub fn last_table(mut self) -> Result<Table<'static>> {
        let (name, first) = (self.name.clone(), self.next_batch()?.context("the script has given nothing")?);
        Ok(Table::of_batches(name, first, iter::from_fn(move || self.next_batch().transpose())))
    }

    fn next_batch(&mut self) -> Result<Option<Batch>> {
        let batch = read_batch(&mut self.batches).with_context(|| format!("cannot read {}", self.name))?;
        ensure!(
            batch.is_some() || self.script.wait()?.success(),
            "cannot read {}: see the error above",
            self.name
        );
        Ok(batch)
    }
}

impl Drop for RootReader {
    fn drop(&mut self) {
        let _ = self.script.kill().and_then(|()| self.script.wait());
    }
}
