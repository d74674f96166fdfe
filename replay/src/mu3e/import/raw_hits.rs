//! Reads a row as the readout would have sent it: a pixel id, and a word with its time.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use anyhow::{Context, Result, bail, ensure};
use thresher_kernels::mu3e::pixels::{FRAME_NS, RawHit, UNJUDGED_GROUP};
use thresher_kernels::selection::Configuration;

use super::pixel_id::PixelColumns;
use crate::import::{HitReader, Import, Imported, Reading};
use crate::recording::Header;
use crate::table::{Table, TextRow};

const TIME_BITS: u32 = 8;
/// A frame has this many ticks of the sensors' fastest clock.
const MAX_TICKS: u32 = FRAME_NS / 4;
/// So many hits do not all fall into the first quarter of their frames by chance.
const MIN_HITS_TO_JUDGE_TIMES: u64 = 100;

/// Keeps the hits as the readout sends them. The selection's tables go into the recording, for a replay.
pub fn import_raw_hits(job: &Import, selection: &Configuration, table: Table) -> Result<Imported> {
    let mut header = Header::unjudged(selection.description(), 0, job.chunk_bytes);
    header.tables.clone_from(&selection.tables);
    job.pack(table, header, RawColumns::find)
}

struct RawColumns {
    pixel: PixelColumns,
    time: Option<usize>,
    /// Without one, the unused columns that look like times.
    like_time: Vec<usize>,
    extra_bits: Option<usize>,
    group: Option<usize>,
    /// A bit for each time that has occurred.
    times_seen: AtomicU64,
}

impl RawColumns {
    fn find(table: &Table) -> Result<Self> {
        let pixel = PixelColumns::find(table).context("--preset pixels takes pixel ids, and no positions")?;
        let (time, extra_bits) = (table.find_column("time_ns")?, table.find_column("extra_bits")?);
        let is_time = |name: &str| {
            name.contains("time")
                || name.contains("stamp")
                || name.split('_').any(|word| ["t", "ts", "ns", "toa", "tdc", "clk", "clock"].contains(&word))
        };
        let like_time = table.unused_columns(|name| time.is_none() && is_time(name));
        // Others number their layers from 1, or by station. The layers that `dump` writes are groups.
        let group = if extra_bits.is_some() { table.find_column("layer")? } else { None };
        Ok(Self { pixel, time, like_time, extra_bits, group, times_seen: AtomicU64::new(0) })
    }
}

impl HitReader for RawColumns {
    const HITS: &'static str = "hits in the central station";

    #[inline(always)]
    fn read(&self, row: &TextRow) -> Result<Reading> {
        let Some(pixel_id) = self.pixel.read(row)? else { return Ok(Reading::NoHit) };
        let advice = "all hits would get one time. Give the ns from the frame's start in a column `time_ns`, or drop it";
        if !self.like_time.is_empty() {
            row.refuse_unused(&self.like_time, |_| true, advice)?;
        }
        let time = self.time.map_or(Ok(FRAME_NS / 2), |column| time_in(row, column))?;
        let bit = 1 << time.min(u64::BITS - 1);
        if self.times_seen.load(Relaxed) & bit == 0 {
            self.times_seen.fetch_or(bit, Relaxed);
        }
        let extra_bits =
            self.extra_bits.map_or(Ok(0), |column| row.whole(column, (u32::MAX >> TIME_BITS).into()))?;
        let group = match self.group {
            Some(column) => row.whole(column, UNJUDGED_GROUP as u64)? as usize,
            None => RawHit::group_of(pixel_id),
        };
        Ok(Reading::Hit(group as u32, [pixel_id, (extra_bits as u32) << TIME_BITS | time, 0]))
    }

    fn check(&self, hits: u64) -> Result<()> {
        let Some(last) = last_clock_tick(self.times_seen.load(Relaxed), hits) else { return Ok(()) };
        bail!(
            "`time_ns` never exceeds {last} in frames of {FRAME_NS} ns, so it seems to count clock ticks: \
             multiply it by the clock's period in ns"
        )
    }
}

/// The latest time of so many hits, if they seem to count clock ticks and not ns. `times` has a bit for each that occurs.
pub fn last_clock_tick(times: u64, hits: u64) -> Option<u32> {
    // Steps of 4 or 8 ns, or one time for all, give no two times that follow each other.
    let are_ticks = times >> MAX_TICKS == 0 && times & times >> 1 != 0;
    (are_ticks && hits >= MIN_HITS_TO_JUDGE_TIMES).then(|| times.ilog2())
}

/// Rounded down, as a sensor does.
#[inline(always)]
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
