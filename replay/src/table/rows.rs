//! Some rows of a table, which one thread reads.

use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;

use super::row::{Cells, Heading, TextRow};
use super::split::TextRows;
use crate::columns::Batch;

pub enum Rows {
    Text(TextRows),
    Columns { heading: Arc<Heading>, batch: Batch, coming: Range<usize> },
}

impl Rows {
    /// Moves to the next row that holds data. Returns false at the end.
    #[inline]
    pub fn advance(&mut self) -> Result<bool> {
        match self {
            Self::Text(rows) => rows.advance(),
            Self::Columns { coming, .. } => Ok(coming.next().is_some()),
        }
    }

    /// How many are yet to come, where that is known.
    pub fn size_hint(&self) -> usize {
        if let Self::Columns { coming, .. } = self { coming.len() } else { 0 }
    }

    /// The row that `advance` has moved to.
    #[inline]
    pub fn row(&self) -> TextRow<'_> {
        match self {
            Self::Text(rows) => rows.row(),
            Self::Columns { heading, batch, coming } => {
                TextRow { heading, cells: Cells::Columns(&batch.columns), line: coming.start as u64 }
            }
        }
    }
}
