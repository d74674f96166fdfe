//! Finds the columns of a table of hits, and reads each row as a hit of a frame.

use anyhow::{Result, bail};
use thresher_layout::{Hit, LAYERS};

use super::sensors::{Place, Sensors};
use super::sort::Row;
use crate::table::{Rows, Table, TextRow};

const NO_LAYER: u32 = LAYERS as u32;

#[derive(Default)]
pub struct Batch {
    pub rows: Vec<Row>,
    pub hits: u64,
    pub other_stations_hits: u64,
}

pub struct Columns<'a> {
    run: Option<usize>,
    frame: usize,
    hit: HitColumns<'a>,
}

enum HitColumns<'a> {
    Position([usize; 4]),
    Pixel(usize, &'a Sensors),
}

impl<'a> Columns<'a> {
    pub fn find(table: &Table, sensors: Option<&'a Sensors>) -> Result<Self> {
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

    pub fn read_all(&self, mut rows: Rows) -> Result<Batch> {
        let mut batch = Batch::default();
        while rows.advance()? {
            let row = self.read(&rows.row(), &mut batch)?;
            batch.rows.push(row);
        }
        Ok(batch)
    }

    /// A row whose hit is blank stands for a frame with no hits.
    fn read(&self, row: &TextRow, counts: &mut Batch) -> Result<Row> {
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
