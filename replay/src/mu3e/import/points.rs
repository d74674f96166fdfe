//! Reads a table of points, or of pixel ids that a sensor table turns into points.

use anyhow::{Context, Result, bail};
use thresher_kernels::mu3e::points::POINTS;
use thresher_layout::{Hit, LAYERS};

use super::pixel_id::PixelColumns;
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
    Pixel(PixelColumns, &'a Sensors),
}

impl<'a> HitColumns<'a> {
    fn find(table: &Table, sensors: Option<&'a Sensors>) -> Result<Self> {
        let hit = match (PixelColumns::are_in(table), sensors) {
            (_, Some(sensors)) => {
                HitColumns::Pixel(PixelColumns::find(table).context("--sensors places pixel ids")?, sensors)
            }
            (true, None) if !table.has_column("x") => {
                bail!(table.error("pixel ids need the table of their sensors: give it with --sensors"))
            }
            _ => {
                let [layer, x, y, z] = ["layer", "x", "y", "z"].map(|name| table.column(name));
                HitColumns::Position([layer?, x?, y?, z?])
            }
        };
        table.warn_of_unused(|column| column == "time_ns", "Only --preset pixels takes times");
        Ok(hit)
    }
}

impl HitReader for HitColumns<'_> {
    const HITS: &'static str = "hits in the central station";

    #[inline(always)]
    fn read(&self, row: &TextRow) -> Result<Reading> {
        Ok(match *self {
            Self::Position(all) if all.iter().all(|&column| row.is_blank(column)) => Reading::NoHit,
            Self::Position([layer, x, y, z]) => Reading::Hit(
                row.whole(layer, LAYERS as u64 - 1)? as u32,
                [row.length(x)?, row.length(y)?, row.length(z)?].map(f32::to_bits),
            ),
            Self::Pixel(pixel, sensors) => match pixel.read(row)?.map(|id| sensors.place(id)) {
                None => Reading::NoHit,
                Some(Place::Central { layer, hit: Hit { x, y, z } }) => {
                    Reading::Hit(layer, [x, y, z].map(f32::to_bits))
                }
                Some(Place::OtherStation) => Reading::LeftOut,
                Some(Place::Unknown { sensor }) => bail!(row.error(format_args!(
                    "sensor {sensor} is unknown to the sensor table: is that of another geometry version?"
                ))),
            },
        })
    }
}
