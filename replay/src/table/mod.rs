//! Reads a CSV table as people and spreadsheets save it, or columns in memory. Every error names the row.

mod blocks;
mod header;
mod row;
mod rows;
mod split;
mod units;

use std::cell::RefCell;
use std::collections::{BTreeSet, VecDeque};
use std::fmt::Display;
use std::io::{BufReader, Cursor, Read};
use std::panic::resume_unwind;
use std::sync::{Arc, OnceLock};
use std::{iter, thread};

use anyhow::{Context, Error, Result, bail, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;

pub use header::Expected;
pub(crate) use row::RunColumn;
pub use row::TextRow;
pub use rows::Rows;

use blocks::{Block, Blocks};
use header::{Start, fields_of, is_same_name, plain_name};
use row::Heading;
use split::TextRows;
use units::PHYSICAL_UNITS;

use crate::columns::Batch;
use crate::unpack::Unpacked;

/// As the name of a file.
pub(crate) const STANDARD_INPUT: &str = "-";
/// The header must lie this near the start.
const SEARCH_BYTES: u64 = 64 << 10;
/// More would wait for the one thread that reads and writes.
const MAX_THREADS: usize = 8;
/// Of columns: enough to be worth a thread, and few enough to stay in the cache.
const BLOCK_ROWS: usize = 1 << 15;

pub struct Table<'a> {
    heading: Arc<Heading>,
    blocks: Box<dyn Iterator<Item = Result<Rows>> + 'a>,
    /// Of the block that the table stands in.
    rows: Rows,
    /// The columns that have been asked for: those that are there, and the names of the others.
    asked: RefCell<(BTreeSet<usize>, Vec<String>)>,
    /// See [`Batch::is_sorted`].
    pub(crate) is_sorted: bool,
}

impl<'a> Table<'a> {
    pub fn open(name: String, source: impl Read + 'a, expected: &Expected) -> Result<Self> {
        let mut text =
            DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(Unpacked::new(source));
        let mut top = Vec::new();
        (&mut text)
            .take(SEARCH_BYTES)
            .read_to_end(&mut top)
            .with_context(|| format!("cannot read {name}"))?;
        ensure!(!top.is_empty(), "{name} is empty");

        let newline = if top.contains(&b'\n') { b'\n' } else { b'\r' };
        let lines: Vec<_> = top.split_inclusive(|&byte| byte == newline).collect();
        let Some(Start { columns, units, delimiter, lines_above }) = expected.find(&lines) else {
            let first =
                lines.iter().find_map(|line| fields_of(line, "", b" ,;\t").filter(|(all, _)| all.len() > 1));
            let found =
                first.map_or("no columns".into(), |(columns, _)| format!("{:.300}", columns.join(", ")));
            bail!(
                "{name}, line 1: no header with a `{}` column is in the first 64 KiB. The table starts with: {}",
                expected.keys[0],
                found.escape_debug()
            );
        };
        let (above, below) = lines.split_at(lines_above);
        let rest = BufReader::new(Cursor::new(below.concat()).chain(text));
        let mut blocks = Blocks::new(name.clone(), above, rest, newline);
        let heading = Arc::new(Heading { name, columns, units, delimiter });
        let shared = Arc::clone(&heading);
        let rows_of = move |block| Rows::Text(TextRows::new(Arc::clone(&shared), block));
        let rows = rows_of(Block { text: Vec::new(), lines_above: lines_above as u64 });
        Ok(Self {
            heading,
            blocks: Box::new(iter::from_fn(move || Some(blocks.read().transpose()?.map(&rows_of)))),
            rows,
            asked: RefCell::default(),
            is_sorted: false,
        })
    }

    /// The later batches have the columns of the first.
    pub fn of_batches(name: String, first: Batch, later: impl Iterator<Item = Result<Batch>> + 'a) -> Self {
        let columns = first.columns.iter().map(|column| plain_name(&column.name)).collect();
        let heading = Arc::new(Heading { name, columns, units: Vec::new(), delimiter: b',' });
        let (rows, shared) = (
            Rows::Columns { heading: Arc::clone(&heading), batch: Batch::default(), coming: 0..0 },
            Arc::clone(&heading),
        );
        let is_sorted = first.is_sorted;
        let blocks = iter::once(Ok(first)).chain(later).flat_map(move |batch| match batch {
            Err(error) => vec![Err(error)],
            Ok(batch) => {
                let block = |start| {
                    let coming = start..batch.rows().min(start + BLOCK_ROWS);
                    Ok(Rows::Columns { heading: Arc::clone(&shared), batch: batch.clone(), coming })
                };
                (0..batch.rows()).step_by(BLOCK_ROWS).map(block).collect()
            }
        });
        Self { heading, blocks: Box::new(blocks), rows, asked: RefCell::default(), is_sorted }
    }

    pub fn name(&self) -> &str {
        &self.heading.name
    }

    /// An optional column. A name that ends in a unit, or is that of a length, is also found with the unit apart.
    pub fn find_column(&self, name: &str) -> Result<Option<usize>> {
        self.find_any(&[name])
    }

    /// The column with the first of these names that the table has.
    pub(crate) fn find_any(&self, names: &[&str]) -> Result<Option<usize>> {
        let found = names.iter().find_map(|name| self.place_of(name).transpose()).transpose()?;
        let (used, absent) = &mut *self.asked.borrow_mut();
        used.extend(found);
        absent.extend(found.is_none().then(|| names[0].into()));
        Ok(found)
    }

    /// Whether it is there. Its absence needs no word.
    pub(crate) fn has_column(&self, name: &str) -> bool {
        !matches!(self.place_of(name), Ok(None))
    }

    fn place_of(&self, name: &str) -> Result<Option<usize>> {
        let (Heading { columns, units, .. }, (stem, wanted)) = (&*self.heading, units::wanted(name));
        let fit = |(place, column): (usize, &'_ String)| {
            let split = units::bracketed(column).or(units::suffixed(column).filter(|_| wanted.is_some()));
            let unit =
                split.map(|it| it.1).or(units.get(place).and_then(Option::as_deref)).map(str::to_owned);
            let is_wrong = unit
                .as_deref()
                .is_some_and(|unit| wanted.map_or(PHYSICAL_UNITS.contains(&unit), |ours| unit != ours));
            // A bare `time` may be in any unit.
            let has_name = is_same_name(split.map_or(column, |it| it.0), stem)
                && (unit.is_some() || !stem.ends_with("time"));
            // A name as it is asked for goes before its other spellings, and our unit before others.
            (has_name || is_same_name(column, name))
                .then(|| ((column != name, is_wrong), place, unit.unwrap_or_default()))
        };
        let mut fits = Vec::from_iter(columns.iter().enumerate().filter_map(fit));
        fits.sort();
        match &fits[..] {
            [one, other, ..] if one.0 == other.0 => {
                bail!(self.error(format_args!("two columns are named `{name}`: rename one")))
            }
            [((_, true), _, unit), ..] => {
                let ours = wanted.unwrap_or("a plain count");
                bail!(self.error(format_args!("`{stem}` is in {unit}: convert it to {ours}")))
            }
            _ => Ok(fits.first().map(|fit| fit.1)),
        }
    }

    /// As [`Self::find_any`], but the first name is reported as missing.
    pub(crate) fn any_column(&self, names: &[&str]) -> Result<usize> {
        self.find_any(names)?.map_or_else(|| self.column(names[0]), Ok)
    }

    pub(crate) fn find_run_column(&self) -> Result<RunColumn> {
        let column = self.find_any(&["run", "run_id", "run_number", "run_num", "run_no", "run_nr"])?;
        let is_alike = |name: &str| {
            let is_word = name.ends_with("run") || name.split(['_', '.']).any(|word| word.starts_with("run"));
            column.is_none() && is_word && !name.contains("time")
        };
        Ok(RunColumn {
            column,
            alike: self.unused_columns(is_alike).into_iter().map(|at| (at, OnceLock::new())).collect(),
        })
    }

    /// Those with such a name that nobody has asked for. A table's index is not among them.
    pub(crate) fn unused_columns(&self, has_name: impl Fn(&str) -> bool) -> Vec<usize> {
        let (used, columns) = (&self.asked.borrow().0, self.heading.columns.iter().enumerate());
        let is_index = |name: &str| name.is_empty() || name == "index" || name.starts_with("unnamed:");
        columns
            .filter(|(at, name)| !used.contains(at) && !is_index(name) && has_name(name))
            .map(|it| it.0)
            .collect()
    }

    /// Names the unused columns that their writer may expect to count.
    pub(crate) fn warn_of_unused(&self, has_name: impl Fn(&str) -> bool, advice: &str) {
        let unused = self.unused_columns(has_name);
        if !unused.is_empty() {
            log::warn!("{}: {}. {advice}", self.name(), self.heading.not_used(&unused));
        }
        self.asked.borrow_mut().0.extend(unused);
    }

    /// Once all columns have been asked for: an unused one may be meant for one that is absent.
    pub(crate) fn note_unused(&self) {
        let (unused, absent) =
            (self.unused_columns(|_| true), std::mem::take(&mut self.asked.borrow_mut().1));
        if !unused.is_empty() && !absent.is_empty() {
            log::info!(
                "{}: {}, and there is none named `{}`",
                self.name(),
                self.heading.not_used(&unused),
                absent.join("` or `")
            );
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
            let Some(rows) = self.blocks.next().transpose()? else { return Ok(false) };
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
        self.note_unused();
        while self.advance()? {
            take(self.row())?;
        }
        Ok(())
    }

    /// In place of `advance`: reads blocks of rows on all cores. Results and faults come in the file's order.
    pub fn map_blocks<T: Send>(
        self,
        read: impl Fn(Rows) -> Result<T> + Sync,
        mut take: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        self.note_unused();
        let threads = thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
        let mut blocks = self.blocks.fuse();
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
}
