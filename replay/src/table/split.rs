//! Splits a block of lines into rows, and passes over those that hold no data.

use std::io::Cursor;
use std::sync::Arc;

use anyhow::{Result, bail};
use csv::{ByteRecord, Position, Terminator};

use super::blocks::Block;
use super::header::{SPACE, dialect, single_spaced};
use super::row::{Cells, Heading, TextRow};

pub struct TextRows {
    heading: Arc<Heading>,
    reader: csv::Reader<Cursor<Vec<u8>>>,
    lines_above: u64,
    record: ByteRecord,
}

impl TextRows {
    pub(super) fn new(heading: Arc<Heading>, Block { text, lines_above }: Block) -> Self {
        let text = if heading.delimiter == SPACE { single_spaced(&text) } else { text };
        // The reader counts line feeds, and by default would leave that of a CRLF for the next row.
        let reader =
            dialect(heading.delimiter).terminator(Terminator::Any(b'\n')).from_reader(Cursor::new(text));
        Self { heading, reader, lines_above, record: ByteRecord::new() }
    }

    /// Moves to the next row that holds data. Returns false at the end.
    pub fn advance(&mut self) -> Result<bool> {
        while self.reader.read_byte_record(&mut self.record)? {
            let (text, fields, columns) =
                (self.record.as_slice(), self.record.len(), self.heading.columns.len());
            if memchr::memchr(b'\n', text).is_some() {
                bail!(self.heading.error(self.first_line(), "a quote is not closed on its line"));
            }
            // A row of the right length may be data: a note, or a spreadsheet's #N/A.
            let is_comment = if fields == columns {
                columns == 1 && text.starts_with(b"# ")
            } else {
                text.starts_with(b"#")
            };
            if text.trim_ascii().is_empty() || is_comment {
                continue;
            }
            if fields < columns || (columns..fields).any(|extra| !self.record[extra].trim_ascii().is_empty())
            {
                bail!(
                    self.row()
                        .error(format_args!("the row has {fields} fields and the table {columns} columns"))
                );
            }
            return Ok(true);
        }
        Ok(false)
    }

    /// The row that `advance` has moved to.
    pub fn row(&self) -> TextRow<'_> {
        let line = self.lines_above + self.reader.position().line() - 1;
        TextRow { heading: &self.heading, cells: Cells::Text(&self.record), line }
    }

    /// Of a record that spans several. Its position is that of the blank lines above it.
    fn first_line(&self) -> u64 {
        let start: &Position = self.record.position().expect("the reader sets it");
        let from_start = &self.reader.get_ref().get_ref()[start.byte() as usize..];
        self.lines_above + start.line() + from_start.iter().take_while(|&&byte| byte == b'\n').count() as u64
    }
}
