//! Turns a table of hits into a recording of chunks that await judging.
//!
//! Nothing is written until the whole input has been read and found sound.

mod pack;
mod root;
mod row;
mod sensors;
mod sort;
mod table;

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use thresher_layout::{Hit, LAYERS};

pub use sensors::Sensors;
pub use table::{Expected, Table};

use crate::recording::{Existing, Series, folder_of};
use pack::Packer;
use root::RootAsCsv;
use row::TextRow;
use sensors::Place;
use sort::{Row, Sorter};

const STANDARD_INPUT: &str = "-";
const EXPECTED: Expected = Expected { keys: &["frame"], headless: None };
const NO_LAYER: u32 = LAYERS as u32;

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
        table
            .for_each_row(|row| sorter.push(columns.read(&row, &mut imported)?).with_context(cannot_write))?;
        ensure!(imported.hits > 0, "{name} holds no frames with hits in the central station");
        let mut packer = Packer::new(&mut series, self.chunk_bytes);
        sorter.for_each_sorted(|row| packer.push(row)).with_context(|| format!("cannot import {name}"))?;
        imported.frames = packer.finish()?;
        imported.files = series.finish()?;
        Ok(imported)
    }
}

struct Columns<'a> {
    run: Option<usize>,
    frame: usize,
    hit: HitColumns<'a>,
}

enum HitColumns<'a> {
    Position([usize; 4]),
    Pixel(usize, &'a Sensors),
}

impl<'a> Columns<'a> {
    fn find(table: &Table, sensors: Option<&'a Sensors>) -> Result<Self> {
        let hit = match (table.find_column("pixel_id")?, sensors) {
            (Some(pixel), Some(sensors)) => HitColumns::Pixel(pixel, sensors),
            (Some(_), None) if table.find_column("x")?.is_none() => {
                bail!(table.error("pixel ids need the table of their sensors: give it with --sensors"))
            }
            (None, Some(_)) => bail!(table.error("--sensors is given, but no column is named `pixel_id`")),
            _ => {
                let [layer, x, y, z] = ["layer", "x", "y", "z"].map(|name| table.column(name));
                HitColumns::Position([layer?, x?, y?, z?])
            }
        };
        Ok(Self { run: table.find_column("run")?, frame: table.column("frame")?, hit })
    }

    /// A row whose hit is blank stands for a frame with no hits.
    fn read(&self, row: &TextRow, counts: &mut Imported) -> Result<Row> {
        let run = self.run.map_or(Ok(0), |run| row.whole(run, u32::MAX.into()))? as u32;
        let frame = row.whole(self.frame, u64::MAX - 1)?;
        let no_hit = Row { run, frame, layer: NO_LAYER, hit: Hit::default() };
        let (layer, hit) = match self.hit {
            HitColumns::Position(all) if all.iter().all(|&column| row.is_blank(column)) => {
                return Ok(no_hit);
            }
            HitColumns::Position([layer, x, y, z]) => (
                row.whole(layer, LAYERS as u64 - 1)? as u32,
                Hit { x: row.length(x)?, y: row.length(y)?, z: row.length(z)? },
            ),
            HitColumns::Pixel(pixel, _) if row.is_blank(pixel) => return Ok(no_hit),
            HitColumns::Pixel(pixel, sensors) => {
                match sensors.place(row.whole(pixel, u32::MAX.into())? as u32) {
                    Place::Central { layer, hit } => (layer, hit),
                    Place::OtherStation => {
                        counts.other_stations_hits += 1;
                        return Ok(no_hit);
                    }
                    Place::Unknown { sensor } => bail!(row.error(format_args!(
                        "sensor {sensor} is unknown to the sensor table: is that of another geometry version?"
                    ))),
                }
            }
        };
        counts.hits += 1;
        Ok(Row { run, frame, layer, hit })
    }
}
