//! Reads a CSV table as people and spreadsheets save it. Every error names the file and the line.

mod blocks;
mod header;
mod row;
mod split;

use std::collections::VecDeque;
use std::fmt::Display;
use std::io::{BufReader, Cursor, Read};
use std::panic::resume_unwind;
use std::sync::Arc;
use std::{iter, thread};

use anyhow::{Context, Error, Result, bail, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;

pub use header::Expected;
pub use row::TextRow;
pub use split::Rows;

use blocks::{Block, Blocks};
use header::Start;
use row::Heading;

/// The header must lie this near the start.
const SEARCH_BYTES: u64 = 64 << 10;
/// More would wait for the one thread that reads and writes.
const MOST_THREADS: usize = 8;

pub struct Table<'a> {
    heading: Arc<Heading>,
    blocks: Blocks<'a>,
    /// Of the block that the table stands in.
    rows: Rows,
}

impl<'a> Table<'a> {
    pub fn open(name: String, source: impl Read + 'a, expected: &Expected) -> Result<Self> {
        let mut text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(source);
        let mut top = Vec::new();
        (&mut text)
            .take(SEARCH_BYTES)
            .read_to_end(&mut top)
            .with_context(|| format!("cannot read {name}"))?;
        ensure!(!top.is_empty(), "{name} is empty");

        let newline = if top.contains(&b'\n') { b'\n' } else { b'\r' };
        let lines: Vec<_> = top.split_inclusive(|&byte| byte == newline).collect();
        let Some(Start { columns, delimiter, lines_above }) = expected.find(&lines) else {
            bail!(
                "{name}, line 1: no header with a `{}` column is in the first 64 KiB. It must be CSV, with \
                 commas, semicolons or tabs between the columns",
                expected.keys[0]
            );
        };
        let (above, below) = lines.split_at(lines_above);
        let rest = BufReader::new(Cursor::new(below.concat()).chain(text));
        let blocks = Blocks::new(name.clone(), above, rest, newline);
        let heading = Arc::new(Heading { name, columns, delimiter });
        let rows = Rows::new(heading.clone(), Block { text: Vec::new(), lines_above: lines_above as u64 });
        Ok(Self { heading, blocks, rows })
    }

    pub fn find_column(&self, name: &str) -> Result<Option<usize>> {
        let mut places = (0..self.heading.columns.len()).filter(|&place| self.heading.columns[place] == name);
        let first = places.next();
        match places.next() {
            Some(_) => Err(self.error(format_args!("two columns are named `{name}`: rename one"))),
            None => Ok(first),
        }
    }

    pub fn column(&self, name: &str) -> Result<usize> {
        let missing =
            || self.error(format_args!("no column is named `{name}`; there are {:?}", self.heading.columns));
        self.find_column(name)?.ok_or_else(missing)
    }

    /// Moves to the next row that holds data. Returns false at the end.
    pub fn advance(&mut self) -> Result<bool> {
        while !self.rows.advance()? {
            let Some(rows) = self.next_block()? else { return Ok(false) };
            self.rows = rows;
        }
        Ok(true)
    }

    /// The row that `advance` has moved to.
    pub fn row(&self) -> TextRow<'_> {
        self.rows.row()
    }

    /// An error about the current row, or about the header before the first.
    pub fn error(&self, what: impl Display) -> Error {
        self.row().error(what)
    }

    pub fn for_each_row(mut self, mut take: impl FnMut(TextRow) -> Result<()>) -> Result<()> {
        while self.advance()? {
            take(self.row())?;
        }
        Ok(())
    }

    /// In place of `advance`: reads blocks of rows on all cores. Results and faults come in the file's order.
    pub fn map_blocks<T: Send>(
        mut self,
        read: impl Fn(Rows) -> Result<T> + Sync,
        mut take: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        let threads = thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS);
        let mut blocks = iter::from_fn(|| self.next_block().transpose()).fuse();
        thread::scope(|scope| {
            let mut start_next = || blocks.next().map(|rows| scope.spawn(|| read(rows?)));
            // More than there are cores, so that none idles while this thread takes a result.
            let mut running: VecDeque<_> = iter::from_fn(&mut start_next).take(2 * threads).collect();
            while let Some(oldest) = running.pop_front() {
                let result = oldest.join().unwrap_or_else(|panic| resume_unwind(panic))?;
                running.extend(start_next());
                take(result)?;
            }
            Ok(())
        })
    }

    fn next_block(&mut self) -> Result<Option<Rows>> {
        Ok(self.blocks.read()?.map(|block| Rows::new(self.heading.clone(), block)))
    }
}
