//! The folder that a calibration is written to.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::{Calibration, report};
use crate::output::Output;
use crate::paths::{Existing, ensure_apart};

const SETTINGS: &str = "settings.toml";
const REPORT: &str = "report.html";
const CONSTANTS: &str = "constants.csv";

/// The name of the file in the folder that holds a table.
pub fn table_file(table: &str) -> String {
    format!("{table}.csv")
}

pub struct CalibrationFolder {
    path: PathBuf,
    existing: Existing,
}

impl CalibrationFolder {
    /// Fails before any work is done, if it must fail. `tables` are all that the selection may write.
    pub fn check(path: &Path, tables: &[&str], inputs: &[PathBuf], existing: Existing) -> Result<Self> {
        let names = tables.iter().map(|table| table_file(table));
        let names = names.chain([SETTINGS, REPORT, CONSTANTS].map(String::from));
        let files = Vec::from_iter(names.map(|name| path.join(name)));
        ensure_apart(&files, inputs)?;
        files.iter().try_for_each(|file| existing.check(file))?;
        Ok(Self { path: path.into(), existing })
    }

    /// The settings come last, so that they never name a table which is not there yet.
    pub fn write(&self, calibration: &Calibration, settings: &str, inputs: &[PathBuf]) -> Result<()> {
        fs::create_dir_all(&self.path).with_context(|| format!("cannot create {}", self.path.display()))?;
        let write = |name: &str, bytes: &[u8]| {
            let mut file = Output::create(&self.path.join(name), self.existing)?;
            file.write_all(bytes)?;
            file.finish()
        };
        for (table, text) in &calibration.tables {
            write(&table_file(table), text.as_bytes())?;
        }
        let mut constants = csv::WriterBuilder::new().has_headers(false).from_writer(Vec::new());
        constants.write_record(["part", "id", "name", "before", "after", "error"])?;
        calibration.constants.iter().try_for_each(|constant| constants.serialize(constant))?;
        write(CONSTANTS, &constants.into_inner()?)?;
        write(REPORT, report::page(calibration, inputs).as_bytes())?;
        write(SETTINGS, settings.as_bytes())
    }
}
