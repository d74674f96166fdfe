//! Reads each row of a table as a hit of a frame.

use anyhow::Result;

use super::sort::Row;
use crate::table::{Expected, Rows, RunColumn, Table, TextRow};

/// Ours first, then those in other people's files and scripts.
pub const FRAME_NAMES: &[&str] = &["frame", "frame_id", "frame_number"];
pub const EXPECTED: Expected = Expected { keys: FRAME_NAMES, headless: None };
const NO_GROUP: u32 = u32::MAX;

/// Reads the columns of a row that are the selection's own.
pub trait HitReader: Sync {
    /// What a table must have one of, as a message names them.
    const HITS: &'static str = "hits";

    fn read(&self, row: &TextRow) -> Result<Reading>;

    /// May rework the hits of one group of a frame, once it has them all.
    fn finish_group(&self, _group: usize, _words: &mut Vec<u32>) {}

    /// Refuses what shows only in all the hits together.
    fn check(&self, _hits: u64) -> Result<()> {
        Ok(())
    }
}

pub enum Reading {
    /// Its group, and its words padded with zeros.
    Hit(u32, [u32; 3]),
    /// A hit that the selection has no place for.
    LeftOut,
    /// The row says only that its frame exists.
    NoHit,
}

#[derive(Default)]
pub struct Batch {
    pub rows: Vec<Row>,
    pub hits: u64,
    pub left_out: u64,
}

pub struct Columns<H> {
    run: RunColumn,
    frame: usize,
    pub hit: H,
}

impl<H: HitReader> Columns<H> {
    pub fn around(table: &Table, hit: H) -> Result<Self> {
        let columns = Self { run: table.find_run_column()?, frame: table.any_column(FRAME_NAMES)?, hit };
        table.note_unused();
        Ok(columns)
    }

    pub fn read_all(&self, mut rows: Rows) -> Result<Batch> {
        let mut batch = Batch { rows: Vec::with_capacity(rows.size_hint()), ..Batch::default() };
        while rows.advance()? {
            let row = self.read(&rows.row(), &mut batch)?;
            batch.rows.push(row);
        }
        Ok(batch)
    }

    #[inline(always)]
    fn read(&self, row: &TextRow, counts: &mut Batch) -> Result<Row> {
        let run = self.run.read(row)?;
        let frame = row.whole(self.frame, u64::MAX - 1)?;
        let reading = self.hit.read(row)?;
        counts.hits += u64::from(matches!(reading, Reading::Hit(..)));
        counts.left_out += u64::from(matches!(reading, Reading::LeftOut));
        let (group, words) =
            if let Reading::Hit(group, words) = reading { (group, words) } else { (NO_GROUP, [0; 3]) };
        Ok(Row { run, frame, group, words })
    }
}
