//! The columns that name a hit's pixel.

use anyhow::Result;

use crate::table::{Table, TextRow};

const ID_NAMES: &[&str] = &["pixel_id", "hit_pixelid", "hit_index"];

#[derive(Clone, Copy)]
pub(super) enum PixelColumns {
    Id(usize),
    /// The sensor, the column and the row.
    Parts([usize; 3]),
}

impl PixelColumns {
    pub fn are_in(table: &Table) -> bool {
        ID_NAMES.iter().any(|name| table.has_column(name)) || table.has_column("row")
    }

    pub fn find(table: &Table) -> Result<Self> {
        if ID_NAMES.iter().any(|name| table.has_column(name)) || !table.has_column("row") {
            return table.any_column(ID_NAMES).map(Self::Id);
        }
        Ok(Self::Parts([
            table.any_column(&["sensor", "sensor_id"])?,
            table.any_column(&["column", "col"])?,
            table.column("row")?,
        ]))
    }

    /// `None` if the row has no hit.
    #[inline(always)]
    pub fn read(self, row: &TextRow) -> Result<Option<u32>> {
        let id = match self {
            Self::Id(id) if row.is_blank(id) => return Ok(None),
            Self::Id(id) => row.whole(id, u32::MAX.into())?,
            Self::Parts(parts) if parts.iter().all(|&part| row.is_blank(part)) => return Ok(None),
            Self::Parts([sensor, column, line]) => {
                row.whole(sensor, u16::MAX.into())? << 16
                    | row.whole(column, 255)? << 8
                    | row.whole(line, 255)?
            }
        };
        Ok(Some(id as u32))
    }
}
