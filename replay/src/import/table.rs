//! Reads a CSV table as people and spreadsheets save it. Every error names the file and the line.

use std::fmt::Display;
use std::io::{Cursor, Read, Take};
use std::mem;
use std::panic::resume_unwind;
use std::sync::mpsc;
use std::thread;

use anyhow::{Context, Error, Result, bail, ensure};
use csv::{ByteRecord, ReaderBuilder, Terminator};
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::row::{Heading, TextRow, TextRows};

const DELIMITERS: [u8; 3] = *b",;\t";
/// The header must lie this near the start.
const SEARCH_BYTES: u64 = 64 << 10;
const BUFFER_BYTES: usize = 64 << 10;
/// Rows go to the other thread in batches large enough that waking it does not count.
const BATCH_BYTES: usize = 512 << 10;
const LONGEST_ROW_BYTES: u64 = 1 << 20;
/// A pipe does not tell its reader that the writer failed, so a writer may promise a last line.
const PROMISE: &[u8] = b"# whole only with a last line of: # end";
const END: &[u8] = b"# end";

pub struct Table<'a> {
    heading: Heading,
    reader: csv::Reader<Take<Box<dyn Read + 'a>>>,
    /// The lines before the first that `reader` sees.
    lines_above: u64,
    awaits_end: bool,
    record: ByteRecord,
    rows: TextRows,
}

/// What the header of a kind of table looks like.
pub struct Expected {
    /// It has a column with one of these names.
    pub keys: &'static [&'static str],
    /// The first columns of a table that has no header, if it may have none.
    pub headless: Option<&'static [&'static str]>,
}

/// Where the rows begin.
struct Start {
    columns: Vec<String>,
    delimiter: u8,
    lines_above: usize,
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
        let awaits_end = lines[..lines_above].iter().any(|line| line.trim_ascii() == PROMISE);
        let rows = lines[lines_above..].concat();
        // Lines are counted by their ends, so the last one needs one too.
        let rest: Box<dyn Read> = Box::new(Cursor::new(rows).chain(text).chain(Cursor::new([newline])));
        let reader = dialect(delimiter)
            .terminator(Terminator::Any(newline))
            .buffer_capacity(BUFFER_BYTES)
            .from_reader(rest.take(0));
        let lines_above = lines_above as u64;
        Ok(Self {
            heading: Heading { name, columns, delimiter },
            reader,
            lines_above,
            awaits_end,
            record: ByteRecord::new(),
            rows: TextRows::default(),
        })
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
        self.rows.clear();
        self.add_row()
    }

    fn add_row(&mut self) -> Result<bool> {
        loop {
            self.reader.get_mut().set_limit(LONGEST_ROW_BYTES);
            let first_line = self.line() + 1;
            let read = self.reader.read_byte_record(&mut self.record);
            if !read.with_context(|| format!("cannot read {}", self.heading.name))? {
                ensure!(
                    !self.awaits_end,
                    "{} is cut short: the program that wrote it failed",
                    self.heading.name
                );
                return Ok(false);
            }
            let (name, text) = (&self.heading.name, self.record.as_slice());
            ensure!(!text.contains(&b'\n'), "{name}, line {first_line}: a quote is not closed on its line");
            ensure!(self.reader.get_ref().limit() > 0, "{name}, line {first_line}: the row is over 1 MiB");

            let (fields, columns) = (self.record.len(), self.heading.columns.len());
            if text.trim_ascii().is_empty() {
                continue;
            } else if fields != columns && text.starts_with(b"#") {
                self.awaits_end &= text.trim_ascii() != END;
            } else if fields < columns
                || (columns..fields).any(|extra| !self.record[extra].trim_ascii().is_empty())
            {
                bail!(
                    self.error(format_args!("the row has {fields} fields and the table {columns} columns"))
                );
            } else {
                self.rows.push(&self.heading, &self.record, self.line());
                return Ok(true);
            }
        }
    }

    /// The row that `advance` has moved to.
    pub fn row(&self) -> TextRow<'_> {
        self.rows.iter(&self.heading).next().expect("the table stands on a row")
    }

    /// An error about the current row, or about the header before the first.
    pub fn error(&self, what: impl Display) -> Error {
        self.heading.error(self.line(), what)
    }

    /// Gives `take` all rows on another thread: reading numbers takes as long as splitting lines.
    pub fn for_each_row(mut self, mut take: impl FnMut(TextRow) -> Result<()> + Send) -> Result<()> {
        let (heading, (send, batches)) = (self.heading.clone(), mpsc::sync_channel::<TextRows>(2));
        thread::scope(|scope| {
            let taker = scope.spawn(move || {
                batches.into_iter().try_for_each(|rows| rows.iter(&heading).try_for_each(&mut take))
            });
            let split = loop {
                let more = self.fill_batch();
                if send.send(mem::take(&mut self.rows)).is_err() || !matches!(more, Ok(true)) {
                    break more;
                }
            };
            drop(send);
            // If both have met a fault, the taker's stands earlier in the file.
            taker.join().unwrap_or_else(|panic| resume_unwind(panic)).and(split.map(drop))
        })
    }

    /// Returns false at the end.
    fn fill_batch(&mut self) -> Result<bool> {
        while self.rows.bytes() <= BATCH_BYTES {
            if !self.add_row()? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn line(&self) -> u64 {
        // The reader counts line feeds. Where lines end in CR alone, its count of rows must do.
        let position = self.reader.position();
        self.lines_above + position.record().max(position.line() - 1)
    }
}

impl Expected {
    /// The header is the first line that names a key and more. numpy writes it as a comment.
    fn find(&self, lines: &[&[u8]]) -> Option<Start> {
        let search = |prefix: &[u8], to_start: &dyn Fn(Vec<String>) -> Option<(Vec<String>, usize)>| {
            lines.iter().enumerate().find_map(|(index, line)| {
                let line = line.strip_prefix(prefix).filter(|line| !line.starts_with(b"#"))?;
                let (fields, delimiter) = DELIMITERS
                    .map(|delimiter| (split(line, delimiter), delimiter))
                    .into_iter()
                    .max_by_key(|(fields, _)| fields.len())?;
                let (columns, header_lines) = to_start(fields)?;
                Some(Start { columns, delimiter, lines_above: index + header_lines })
            })
        };
        let named = |fields: Vec<String>| {
            let is_header = fields.len() > 1 && fields.iter().any(|field| self.keys.contains(&&**field));
            is_header.then_some((fields, 1))
        };
        let headless = |mut fields: Vec<String>| {
            let names = self.headless?;
            fields.get(names.len() - 1).and(fields[0].parse::<f64>().ok())?;
            fields.splice(..names.len(), names.iter().map(|&name| name.into()));
            Some((fields, 0))
        };
        search(b"", &named).or_else(|| search(b"#", &named)).or_else(|| search(b"", &headless))
    }
}

fn dialect(delimiter: u8) -> ReaderBuilder {
    let mut builder = ReaderBuilder::new();
    builder.has_headers(false).flexible(true).delimiter(delimiter);
    builder
}

/// The fields of one line, in lower case, with _ for a space, and without the blank ones at its end.
fn split(line: &[u8], delimiter: u8) -> Vec<String> {
    let record =
        dialect(delimiter).from_reader(line).into_byte_records().flatten().next().unwrap_or_default();
    let mut fields: Vec<_> = record
        .iter()
        .map(|field| String::from_utf8_lossy(field).trim().to_lowercase().replace(' ', "_"))
        .collect();
    while fields.pop_if(|field| field.is_empty()).is_some() {}
    fields
}
