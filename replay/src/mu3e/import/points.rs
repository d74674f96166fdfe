//! Reads a table of points, or of pixel ids that a sensor table turns into points.

use anyhow::{Context, Result, bail};
use thresher_kernels::mu3e::points::POINTS;
use thresher_layout::{Hit, LAYERS};

use super::raw_hits::PIXEL_NAMES;
use super::sensors::{Place, Sensors};
use crate::import::{HitReader, Import, Imported, Reading};
use crate::recording::Header;
use crate::table::{Table, TextRow};

/// Hits of other stations than the central one are left out.
pub fn import_points(job: &Import, sensors: Option<&Sensors>, table: Table) -> Result<Imported> {
    job.pack(table, Header::unjudged(&POINTS, 0, job.chunk_bytes), |table| HitColumns::find(table, sensors))
}

enum HitColumns<'a> {
    Position([usize; 4]),
    Pixel(usize, &'a Sensors),
}

impl<'a> HitColumns<'a> {
    fn find(table: &Table, sensors: Option<&'a Sensors>) -> Result<Self> {
        let hit = match (table.find_any(PIXEL_NAMES)?, sensors) {
            (_, Some(sensors)) => HitColumns::Pixel(
                table.any_column(PIXEL_NAMES).context("--sensors places pixel ids")?,
                sensors,
            ),
            (Some(_), None) if table.find_column("x")?.is_none() => {
                bail!(table.error("pixel ids need the table of their sensors: give it with --sensors"))
            }
            _ => {
                let [layer, x, y, z] = ["layer", "x", "y", "z"].map(|name| table.column(name));
                HitColumns::Position([layer?, x?, y?, z?])
            }
        };
        table.warn_of_unused(None, |column| column == "time_ns", "Only --preset pixels takes times");
        Ok(hit)
    }
}

impl HitReader for HitColumns<'_> {
    const HITS: &'static str = "hits in the central station";

    fn read(&self, row: &TextRow) -> Result<Reading> {
        Ok(match *self {
            Self::Position(all) if all.iter().all(|&column| row.is_blank(column)) => Reading::NoHit,
            Self::Position([layer, x, y, z]) => Reading::Hit(
                row.whole(layer, LAYERS as u64 - 1)? as u32,
                [row.length(x)?, row.length(y)?, row.length(z)?].map(f32::to_bits),
            ),
            Self::Pixel(pixel, _) if row.is_blank(pixel) => Reading::NoHit,
            Self::Pixel(pixel, sensors) => match sensors.place(row.whole(pixel, u32::MAX.into())? as u32) {
                Place::Central { layer, hit: Hit { x, y, z } } => {
                    Reading::Hit(layer, [x, y, z].map(f32::to_bits))
                }
                Place::OtherStation => Reading::LeftOut,
                Place::Unknown { sensor } => bail!(row.error(format_args!(
                    "sensor {sensor} is unknown to the sensor table: is that of another geometry version?"
                ))),
            },
        })
    }
}
