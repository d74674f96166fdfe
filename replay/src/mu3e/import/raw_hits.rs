//! Reads a row as the readout would have sent it: a pixel id, and a word with its time.

use anyhow::{Context, Result, ensure};
use thresher_kernels::mu3e::pixels::{FRAME_NS, RawHit, UNJUDGED_GROUP};
use thresher_kernels::selection::Configuration;

use crate::import::{HitReader, Import, Imported, Reading};
use crate::recording::Header;
use crate::table::{Table, TextRow};

pub(super) const PIXEL_NAMES: &[&str] = &["pixel_id", "hit_pixelid", "hit_index"];
const TIME_BITS: u32 = 8;

/// Keeps the hits as the readout sends them. The selection's tables go into the recording, for a replay.
pub fn import_raw_hits(job: &Import, selection: &Configuration, table: Table) -> Result<Imported> {
    let mut header = Header::unjudged(selection.description(), 0, job.chunk_bytes);
    header.tables.clone_from(&selection.tables);
    job.pack(table, header, RawColumns::find)
}

struct RawColumns {
    pixel: usize,
    time: Option<usize>,
    extra_bits: Option<usize>,
    group: Option<usize>,
}

impl RawColumns {
    fn find(table: &Table) -> Result<Self> {
        let pixel =
            table.any_column(PIXEL_NAMES).context("--preset pixels takes pixel ids, and no positions")?;
        let (time, extra_bits) = (table.find_column("time_ns")?, table.find_column("extra_bits")?);
        if time.is_none() {
            let is_time = |column: &str| column.contains("time") || ["t", "ts", "ns"].contains(&column);
            table.warn_of_unused(None, is_time, "Give the ns from the frame's start in a column `time_ns`");
        }
        // Others number their layers from 1, or by station. The layers that `dump` writes are groups.
        let group = table.find_column("layer")?.filter(|_| extra_bits.is_some());
        Ok(Self { pixel, time, extra_bits, group })
    }
}

impl HitReader for RawColumns {
    const HITS: &'static str = "hits in the central station";

    fn read(&self, row: &TextRow) -> Result<Reading> {
        if row.is_blank(self.pixel) {
            return Ok(Reading::NoHit);
        }
        let pixel_id = row.whole(self.pixel, u32::MAX.into())? as u32;
        let time = self.time.map_or(Ok(FRAME_NS / 2), |column| time_in(row, column))?;
        let extra_bits =
            self.extra_bits.map_or(Ok(0), |column| row.whole(column, (u32::MAX >> TIME_BITS).into()))?;
        let group = match self.group {
            Some(column) => row.whole(column, UNJUDGED_GROUP as u64)? as usize,
            None => RawHit::group_of(pixel_id),
        };
        Ok(Reading::Hit(group as u32, [pixel_id, (extra_bits as u32) << TIME_BITS | time, 0]))
    }
}

/// Rounded down, as a sensor does.
fn time_in(row: &TextRow, column: usize) -> Result<u32> {
    let time: f64 = row.number(column, "a number of ns")?;
    ensure!(
        (0.0..f64::from(1 << TIME_BITS)).contains(&time),
        row.error(format_args!(
            "`time_ns` is {time}, and must count from the start of its frame of {FRAME_NS} ns"
        ))
    );
    Ok(time as u32)
}
