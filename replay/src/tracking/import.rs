//! Reads a table of points, of pixels or of strips.

use anyhow::{Result, bail};
use thresher_kernels::selection::Configuration;
use thresher_kernels::tracking::strips::geometry::STRIPS;

use super::pixels::{PixelColumns, Planes};
use super::tables::LAYER_NAMES;
use crate::import::{HitReader, Import, Imported, Reading};
use crate::recording::Header;
use crate::table::{Table, TextRow};

struct Columns {
    layer: usize,
    last_layer: u64,
    hit: Hit,
}

enum Hit {
    Point([usize; 3]),
    Strip([usize; 1]),
}

pub fn import(
    job: &Import,
    configuration: &Configuration,
    planes: Option<&Planes>,
    table: Table,
) -> Result<Imported> {
    let description = configuration.description();
    let mut header = Header::unjudged(description, 0, job.chunk_bytes);
    header.tables.clone_from(&configuration.tables);
    let last_layer = description.shape.groups() as u64 - 1;
    // Positions go first, so one settings file serves the pixels and what `dump` makes of them.
    if description.shape.item_words() > 1 && !table.has_column("x") && PixelColumns::are_in(&table) {
        let Some(planes) = planes else {
            bail!(table.error("columns and rows need the table of their sensors: give it with --sensors"))
        };
        return job.pack(table, header, |table| PixelColumns::find(table, last_layer, planes));
    }
    job.pack(table, header, |table: &Table| {
        let hit = match description.shape.item_words() {
            1 => Hit::Strip([table.column("strip")?]),
            _ => Hit::Point([table.column("x")?, table.column("y")?, table.column("z")?]),
        };
        let layer = table.any_column(LAYER_NAMES)?;
        Ok(Columns { layer, last_layer, hit })
    })
}

impl HitReader for Columns {
    #[inline(always)]
    fn read(&self, row: &TextRow) -> Result<Reading> {
        let columns: &[usize] = match &self.hit {
            Hit::Point(columns) => columns,
            Hit::Strip(columns) => columns,
        };
        if row.is_blank(self.layer) && columns.iter().all(|&column| row.is_blank(column)) {
            return Ok(Reading::NoHit);
        }
        let layer = row.whole(self.layer, self.last_layer)? as u32;
        let words = match self.hit {
            Hit::Point([x, y, z]) => [row.length(x)?, row.length(y)?, row.length(z)?].map(f32::to_bits),
            Hit::Strip([strip]) => [row.whole(strip, STRIPS as u64 - 1)? as u32, 0, 0],
        };
        Ok(Reading::Hit(layer, words))
    }
}
