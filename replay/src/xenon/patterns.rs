//! Tables of light patterns: a row for each flash, with the signal of top channel N in the column `sN`.

use std::io::Write;
use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result, ensure};
use thresher_kernels::xenon::{Channels, Locator, Position};

use super::dump::with_position;
use crate::columns::{CsvWriter, Schema};
use crate::import::open_table;
use crate::table::{Expected, Table, TextRow};

const EXPECTED: Expected = Expected { keys: &["frame", "s0", "s1", "x"], headless: None };
/// It keeps every sum finite.
const GREATEST_SIGNAL: f32 = 1e9;

/// The columns of [`Channels::sensors`].
pub(super) struct Signals(Vec<usize>);

impl Signals {
    pub fn open(path: &Path, channels: &Channels) -> Result<(Table<'static>, Self)> {
        ensure!(channels.sensors().next().is_some(), "the channel table has no top channel that is on");
        let table = open_table(path, &EXPECTED)?;
        let columns = channels.sensors().map(|sensor| {
            let lacks =
                format_args!("no column is named `s{}`: each top channel that is on needs one", sensor.id);
            table.find_column(&format!("s{}", sensor.id))?.with_context(|| table.error(lacks))
        });
        let columns = columns.collect::<Result<_>>()?;
        let is_stranger = |column: &str| {
            let id = column.strip_prefix('s').and_then(|id| id.parse::<u32>().ok());
            id.is_some_and(|id| channels.readouts().all(|readout| u32::from(readout.id) != id))
        };
        table.warn_of_unused(is_stranger, "The channel table has no such channel");
        Ok((table, Self(columns)))
    }

    pub fn append(&self, row: &TextRow, signals: &mut Vec<f32>) -> Result<()> {
        const WANTED: &str = "a number of photoelectrons, up to 1e9";
        for &column in &self.0 {
            let signal: f32 = row.number(column, WANTED)?;
            ensure!(signal.abs() <= GREATEST_SIGNAL, row.bad_field(column, WANTED));
            signals.push(signal);
        }
        Ok(())
    }
}

/// Prints a row for each pattern, in order. Blocks of rows go to the locators in turn.
pub fn locate(path: &Path, channels: &Channels, locators: Vec<Locator>, out: impl Write) -> Result<()> {
    let (table, columns) = Signals::open(path, channels)?;
    let (frame, turn) = (table.find_column("frame")?, AtomicUsize::new(0));
    let (locators, mut rows_above) = (Vec::from_iter(locators.into_iter().map(Mutex::new)), 0);
    let schema =
        with_position(Schema::<(u64, Position)>::default().column("frame", |row| row.0), |row| row.1);
    let mut out = CsvWriter::new(out);
    out.write(&schema.batch(&[]))?;
    table.map_blocks(
        |mut rows| {
            let (mut frames, mut signals) = (Vec::new(), Vec::new());
            while rows.advance()? {
                frames.push(frame.map(|column| rows.row().whole(column, u64::MAX)).transpose()?);
                columns.append(&rows.row(), &mut signals)?;
            }
            let locator = &locators[turn.fetch_add(1, Ordering::Relaxed) % locators.len()];
            let positions = locator.lock().unwrap().locate(&signals);
            Ok(frames.into_iter().zip(positions))
        },
        |located| {
            let rows = Vec::from_iter(
                (rows_above..)
                    .zip(located)
                    .map(|(place, (frame, position))| (frame.unwrap_or(place), position)),
            );
            rows_above += rows.len() as u64;
            out.write(&schema.batch(&rows))
        },
    )
}
