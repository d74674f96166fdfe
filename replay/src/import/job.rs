//! Imports a table with a row for each hit. Nothing is written until all of it has been read and found sound.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::columns::{Columns, EXPECTED, HitReader};
use super::pack::Packer;
use super::sort::Sorter;
use super::source::name_of;
use crate::paths::{Existing, folder_of};
use crate::recording::{Header, Series};
use crate::table::Table;

pub struct Import<'a> {
    pub input: &'a Path,
    pub out: &'a Path,
    pub chunk_bytes: usize,
    pub existing: Existing,
    /// No output replaces one of these.
    pub spared: &'a [PathBuf],
}

#[derive(Debug, Default)]
pub struct Imported {
    pub frames: u64,
    pub hits: u64,
    pub left_out: u64,
    /// One for each run.
    pub files: Vec<PathBuf>,
}

impl<'a> Import<'a> {
    /// Into a folder where nothing is in the way.
    pub fn new(input: &'a Path, out: &'a Path, chunk_bytes: usize) -> Self {
        Self { input, out, chunk_bytes, existing: Existing::Refuse, spared: &[] }
    }

    /// `csv` is the input's text.
    pub fn pack<H: HitReader>(
        &self,
        csv: impl Read,
        header: Header,
        find_columns: impl FnOnce(&Table) -> Result<H>,
    ) -> Result<Imported> {
        let (name, out) = (name_of(self.input), self.out);
        let mut series = Series::new(out, self.existing)?.sparing(self.spared);
        let cannot_write = || format!("cannot write in the folder of {}", out.display());
        let mut sorter = Sorter::in_folder(&folder_of(out)).with_context(cannot_write)?;
        let table = Table::open(name.clone(), csv, &EXPECTED)?;
        let columns = Columns::around(&table, find_columns(&table)?)?;

        let mut imported = Imported::default();
        table.map_blocks(
            |rows| columns.read_all(rows),
            |batch| {
                imported.hits += batch.hits;
                imported.left_out += batch.left_out;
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
