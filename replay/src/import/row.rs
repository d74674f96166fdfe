//! Holds rows of a table as text, and reads their numbers.

use std::fmt::Display;

use anyhow::{Error, Result, anyhow};
use csv::ByteRecord;
use fast_float2::FastFloat;

/// From here on, spreadsheets round whole numbers when they write them with an exponent.
const LARGEST_WHOLE_FLOAT: f64 = 1e11;

/// What the rows of a table share.
#[derive(Clone)]
pub struct Heading {
    pub name: String,
    /// In lower case.
    pub columns: Vec<String>,
    pub delimiter: u8,
}

impl Heading {
    pub fn error(&self, line: u64, what: impl Display) -> Error {
        anyhow!("{}, line {}: {what}", self.name, line.max(1))
    }
}

/// Rows end to end, so that many go to another thread at once.
#[derive(Default)]
pub struct TextRows {
    text: Vec<u8>,
    /// For each row, where each column starts, and where the last ends.
    bounds: Vec<usize>,
    lines: Vec<u64>,
}

impl TextRows {
    /// The record must have all of the heading's columns.
    pub fn push(&mut self, heading: &Heading, record: &ByteRecord, line: u64) {
        let mut end = self.text.len();
        self.bounds.push(end);
        self.bounds.extend(record.iter().take(heading.columns.len()).map(|field| {
            end += field.len();
            end
        }));
        self.text.extend_from_slice(record.as_slice());
        self.lines.push(line);
    }

    pub fn clear(&mut self) {
        self.text.clear();
        self.bounds.clear();
        self.lines.clear();
    }

    pub fn bytes(&self) -> usize {
        self.text.len() + size_of_val(&*self.bounds)
    }

    pub fn iter<'a>(&'a self, heading: &'a Heading) -> impl Iterator<Item = TextRow<'a>> {
        let rows = self.bounds.chunks(heading.columns.len() + 1).zip(&self.lines);
        rows.map(move |(bounds, &line)| TextRow { heading, text: &self.text, bounds, line })
    }
}

pub struct TextRow<'a> {
    heading: &'a Heading,
    text: &'a [u8],
    bounds: &'a [usize],
    line: u64,
}

impl TextRow<'_> {
    pub fn is_blank(&self, column: usize) -> bool {
        self.field(column).is_empty()
    }

    /// A number from 0 to `most`. It may be written as a float, as numpy and pandas often do.
    pub fn whole(&self, column: usize, most: u64) -> Result<u64> {
        let field = self.field(column);
        // Where semicolons are usual, 1.000 is a thousand.
        let grouped = self.heading.delimiter == b';' && field.ends_with(b".000");
        let small = fast_float2::parse::<f64, _>(field).ok().and_then(|float| {
            let whole = float as u64;
            (!grouped && float < LARGEST_WHOLE_FLOAT && whole as f64 == float).then_some(whole)
        });
        let number =
            small.or_else(|| str::from_utf8(field).ok()?.parse().ok()).filter(|&number| number <= most);
        number.ok_or_else(|| self.bad_field(column, format_args!("plain digits, from 0 to {most}")))
    }

    /// A length in mm. None reaches 1000, so a comma in one can only be a decimal comma.
    pub fn length<T: FastFloat>(&self, column: usize) -> Result<T> {
        self.number(column, "a number of mm")
    }

    /// Any other number under 1000.
    pub fn number<T: FastFloat>(&self, column: usize, wanted: &str) -> Result<T> {
        let field = self.field(column);
        let number = fast_float2::parse(field)
            .or_else(|_| fast_float2::parse(String::from_utf8_lossy(field).replacen(',', ".", 1)));
        number.map_err(|_| self.bad_field(column, wanted))
    }

    pub fn error(&self, what: impl Display) -> Error {
        self.heading.error(self.line, what)
    }

    fn bad_field(&self, column: usize, wanted: impl Display) -> Error {
        let (name, text) = (&self.heading.columns[column], String::from_utf8_lossy(self.field(column)));
        if text.eq_ignore_ascii_case(name) {
            return self
                .error("the header stands here again. Frames of joined files would mix: import each alone");
        }
        self.error(format_args!("`{name}` is {:?}, and must be {wanted}", format!("{text:.40}")))
    }

    fn field(&self, column: usize) -> &[u8] {
        self.text[self.bounds[column]..self.bounds[column + 1]].trim_ascii()
    }
}
