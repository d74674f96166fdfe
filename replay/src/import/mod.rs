//! Turns a table of hits into a recording of chunks that await judging.
//!
//! Nothing is written until the whole input has been read and found sound.

mod columns;
mod pack;
mod root;
mod sensors;
mod sort;

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

pub use crate::table::{Expected, Table};
pub use sensors::Sensors;

use crate::paths::{Existing, folder_of};
use crate::recording::Series;
use columns::Columns;
use pack::Packer;
use root::RootAsCsv;
use sort::Sorter;

const STANDARD_INPUT: &str = "-";
const EXPECTED: Expected = Expected { keys: &["frame"], headless: None };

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

/// Whether the name is that of something to import, and not of chunks.
pub fn is_table(path: &Path) -> bool {
    path == STANDARD_INPUT || has_extension(path, &["csv", "tsv", "txt", "root"])
}

/// The CSV text of a file, a ROOT file or `-`, with its size if that is known.
pub fn open(path: &Path) -> Result<(Box<dyn Read>, Option<u64>)> {
    if path == STANDARD_INPUT {
        return Ok((Box::new(io::stdin()), None));
    }
    let file = File::open(path).with_context(|| format!("cannot open {}", path.display()))?;
    if has_extension(path, &["root"]) {
        return Ok((Box::new(RootAsCsv::open(path)?), None));
    }
    let metadata = file.metadata()?;
    Ok((Box::new(file), metadata.is_file().then_some(metadata.len())))
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|found| extensions.iter().any(|wanted| found.eq_ignore_ascii_case(wanted)))
}

impl Import<'_> {
    /// `input` is what messages call the source of `csv`.
    pub fn run(&self, input: &Path, csv: impl Read, out: &Path) -> Result<Imported> {
        let name =
            if input == STANDARD_INPUT { "standard input".into() } else { input.display().to_string() };
        let mut series = Series::new(out, self.existing)?;
        let cannot_write = || format!("cannot write in the folder of {}", out.display());
        let mut sorter = Sorter::in_folder(&folder_of(out)).with_context(cannot_write)?;
        let table = Table::open(name.clone(), csv, &EXPECTED)?;
        let columns = Columns::find(&table, self.sensors)?;

        let mut imported = Imported::default();
        table.map_blocks(
            |rows| columns.read_all(rows),
            |batch| {
                imported.hits += batch.hits;
                imported.other_stations_hits += batch.other_stations_hits;
                sorter.extend(&batch.rows).with_context(cannot_write)
            },
        )?;
        ensure!(imported.hits > 0, "{name} holds no frames with hits in the central station");
        let mut packer = Packer::new(&mut series, self.chunk_bytes);
        sorter.for_each_sorted(|rows| packer.push(rows)).with_context(|| format!("cannot import {name}"))?;
        imported.frames = packer.finish()?;
        imported.files = series.finish()?;
        Ok(imported)
    }
}
