//! Turns a table of hits into a recording of chunks that await judging.
//!
//! Nothing is written until the whole input has been read and found sound.

mod columns;
mod mask;
mod pack;
mod raw_columns;
mod root;
mod sensors;
pub(crate) mod sort;

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use thresher_kernels::mu3e::points::POINTS;
use thresher_kernels::selection::Configuration;

pub use mask::read_mask;
pub(crate) use root::{NO_PYTHON, Print, open_as, python};
pub use sensors::Sensors;

use crate::paths::{Existing, folder_of};
use crate::recording::{Header, Series};
use crate::table::{Expected, STANDARD_INPUT, Table};
pub(crate) use columns::{Batch, FRAME_NAMES, HitReader};
use columns::{Columns, HitColumns};
use pack::Packer;
use sort::Sorter;

pub(crate) const EXPECTED: Expected = Expected { keys: FRAME_NAMES, headless: None };

pub struct Import<'a> {
    pub sensors: Option<&'a Sensors>,
    pub chunk_bytes: usize,
    pub existing: Existing,
}

#[derive(Debug, Default)]
pub struct Imported {
    pub frames: u64,
    pub hits: u64,
    pub other_stations_hits: u64,
    /// One for each run.
    pub files: Vec<PathBuf>,
}

/// The CSV text of a file, a ROOT file or `-`, with its size if that is known.
pub fn open(path: &Path) -> Result<(Box<dyn Read>, Option<u64>)> {
    open_as(path, Print::Positions)
}

/// As [`open`], but a ROOT file gives pixel ids, to be placed with another table than its own.
pub fn open_pixels(path: &Path) -> Result<(Box<dyn Read>, Option<u64>)> {
    open_as(path, Print::Pixels)
}

/// As [`open`], but a ROOT file gives pixel ids with their times, for [`Import::run_raw`].
pub fn open_raw(path: &Path) -> Result<(Box<dyn Read>, Option<u64>)> {
    open_as(path, Print::Times)
}

impl Import<'_> {
    /// `input` is what messages call the source of `csv`.
    pub fn run(&self, input: &Path, csv: impl Read, out: &Path) -> Result<Imported> {
        let header = Header::unjudged(&POINTS, 0, self.chunk_bytes);
        self.pack(input, csv, out, header, |table| HitColumns::of_points(table, self.sensors))
    }

    /// Keeps the hits as the readout sends them. The selection's tables go into the recording, for a replay.
    pub fn run_raw(
        &self,
        selection: &Configuration,
        input: &Path,
        csv: impl Read,
        out: &Path,
    ) -> Result<Imported> {
        let mut header = Header::unjudged(selection.description(), 0, self.chunk_bytes);
        header.tables.clone_from(&selection.tables);
        self.pack(input, csv, out, header, HitColumns::of_raw_hits)
    }

    pub(crate) fn pack<H: HitReader>(
        &self,
        input: &Path,
        csv: impl Read,
        out: &Path,
        header: Header,
        find_columns: impl FnOnce(&Table) -> Result<H>,
    ) -> Result<Imported> {
        let name =
            if input == STANDARD_INPUT { "standard input".into() } else { input.display().to_string() };
        let inputs = Vec::from_iter(
            self.sensors.map(|sensors| sensors.path.clone()).into_iter().chain([input.into()]),
        );
        let mut series = Series::new(out, self.existing)?.sparing(&inputs);
        let cannot_write = || format!("cannot write in the folder of {}", out.display());
        let mut sorter = Sorter::in_folder(&folder_of(out)).with_context(cannot_write)?;
        let table = Table::open(name.clone(), csv, &EXPECTED)?;
        let columns = Columns::around(&table, find_columns(&table)?)?;

        let mut imported = Imported::default();
        table.map_blocks(
            |rows| columns.read_all(rows),
            |batch| {
                imported.hits += batch.hits;
                imported.other_stations_hits += batch.other_stations_hits;
                sorter.extend(&batch.rows).with_context(cannot_write)
            },
        )?;
        ensure!(imported.hits > 0, "{name} holds no frames with {}", H::HITS);
        let mut packer = Packer::new(&mut series, header);
        sorter.for_each_sorted(|rows| packer.push(rows)).with_context(|| format!("cannot import {name}"))?;
        imported.frames = packer.finish()?;
        imported.files = series.finish()?;
        Ok(imported)
    }
}
