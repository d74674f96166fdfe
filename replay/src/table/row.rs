//! Reads the numbers of one row.

use std::fmt::Display;
use std::sync::OnceLock;

use anyhow::{Error, Result, anyhow};
use csv::ByteRecord;
use fast_float2::FastFloat;

use super::header::hexadecimal;
use crate::columns::{Column, Kind, Number, push_cell};

/// From here on, spreadsheets round whole numbers when they write them with an exponent.
const LARGEST_WHOLE_FLOAT: f64 = 1e11;
const MAX_NAMED_COLUMNS: usize = 12;

/// What the rows of a table share.
pub struct Heading {
    pub name: String,
    /// In lower case.
    pub columns: Vec<String>,
    /// See [`super::header::Start`].
    pub units: Vec<Option<String>>,
    pub delimiter: u8,
}

impl Heading {
    pub fn not_used(&self, columns: &[usize]) -> String {
        let names = Vec::from_iter(
            columns
                .iter()
                .take(MAX_NAMED_COLUMNS)
                .map(|&at| format!("`{:.40}`", self.columns[at].escape_debug().to_string())),
        );
        match columns.len() {
            1 => format!("the column {} is not used", names[0]),
            ..=MAX_NAMED_COLUMNS => format!("the columns {} are not used", names.join(", ")),
            all => format!("the columns {} and {} more are not used", names.join(", "), all - names.len()),
        }
    }

    pub fn error(&self, line: u64, what: impl Display) -> Error {
        anyhow!("{}, line {}: {what}", self.name, line.max(1))
    }
}

pub struct TextRow<'a> {
    pub(super) heading: &'a Heading,
    pub(super) cells: Cells<'a>,
    /// From 1. Of columns, the header has none.
    pub(super) line: u64,
}

/// There is one for each of the heading's columns.
#[derive(Clone, Copy)]
pub enum Cells<'a> {
    Text(&'a ByteRecord),
    Columns(&'a [Column]),
}

pub trait Float: FastFloat {
    fn of(number: f64) -> Self;
}

impl Float for f32 {
    fn of(number: f64) -> Self {
        number as Self
    }
}

impl Float for f64 {
    fn of(number: f64) -> Self {
        number
    }
}

impl TextRow<'_> {
    /// As pandas has it, NaN in a column of numbers is a blank too.
    #[inline(always)]
    pub fn is_blank(&self, column: usize) -> bool {
        match self.binary(column) {
            Some(number) => matches!(number, Number::Float(number) if number.is_nan()),
            None => self.field(column).is_empty() && self.list(column).is_none_or(|list| list.len() == 0),
        }
    }

    /// A number from 0 to `most`. It may be written as a float, as numpy and pandas often do.
    #[inline(always)]
    pub fn whole(&self, column: usize, most: u64) -> Result<u64> {
        match self.binary(column).and_then(Number::whole) {
            Some(number) if number <= most => Ok(number),
            _ => self.parse_whole(column, most),
        }
    }

    /// Also makes the error for a cell that is no text.
    fn parse_whole(&self, column: usize, most: u64) -> Result<u64> {
        let field = self.field(column);
        let number =
            btoi::btou(field).ok().or_else(|| self.whole_float(field)).or_else(|| hexadecimal(field));
        let number = number.filter(|&number| number <= most);
        number.ok_or_else(|| self.bad_field(column, format_args!("plain digits, from 0 to {most}")))
    }

    /// 0 or 1, or the words that pandas, R and spreadsheets write for them.
    pub(crate) fn flag(&self, column: usize) -> Result<bool> {
        match self.field(column) {
            field if field.eq_ignore_ascii_case(b"true") => Ok(true),
            field if field.eq_ignore_ascii_case(b"false") => Ok(false),
            _ => Ok(self.whole(column, 1)? == 1),
        }
    }

    /// A length in mm. None reaches 1000, so a comma in one can only be a decimal comma.
    #[inline(always)]
    pub fn length<T: Float>(&self, column: usize) -> Result<T> {
        self.number(column, "a number of mm")
    }

    /// Any other number under 1000.
    #[inline(always)]
    pub fn number<T: Float>(&self, column: usize, wanted: &str) -> Result<T> {
        match self.binary(column) {
            Some(number) => Ok(T::of(number.float())),
            None => self.parse_number(column, wanted),
        }
    }

    fn parse_number<T: Float>(&self, column: usize, wanted: &str) -> Result<T> {
        let field = self.field(column);
        let number = fast_float2::parse(field).ok().or_else(|| as_typeset(field));
        number.ok_or_else(|| self.bad_field(column, wanted))
    }

    /// A number that may pass 1000. One in which a mark could group thousands is refused.
    pub(crate) fn large_number<T: Float>(&self, column: usize) -> Result<T> {
        let is_mark = |mark| mark == b',' || (mark == b'.' && self.heading.delimiter == b';');
        match *self.field(column) {
            [b'1'..=b'9', ref rest @ .., mark, _, _, _] if rest.len() < 3 && is_mark(mark) => {
                Err(self.bad_field(column, "a number with no mark before its last three digits"))
            }
            _ => self.number(column, "a number"),
        }
    }

    /// For [`super::Table::unused_columns`] that may stand for an absent one. `matters` is given each of their numbers.
    pub(crate) fn refuse_unused(
        &self,
        columns: &[usize],
        matters: impl Fn(f64) -> bool,
        advice: &str,
    ) -> Result<()> {
        let has_one = |&column: &usize| {
            self.number(column, "")
                .or_else(|_| self.whole(column, u64::MAX).map(|it| it as f64))
                .is_ok_and(&matters)
        };
        if !columns.iter().any(has_one) {
            return Ok(());
        }
        Err(self.error(format_args!("{}, so {advice}", self.heading.not_used(columns))))
    }

    pub fn error(&self, what: impl Display) -> Error {
        match self.cells {
            Cells::Text(_) => self.heading.error(self.line, what),
            Cells::Columns(_) if self.line == 0 => anyhow!("{}: {what}", self.heading.name),
            Cells::Columns(_) => anyhow!("{}, row {}: {what}", self.heading.name, self.line - 1),
        }
    }

    fn whole_float(&self, field: &[u8]) -> Option<u64> {
        // Where semicolons are usual, 1.000 is a thousand.
        let grouped = self.heading.delimiter == b';' && field.ends_with(b".000");
        let float: f64 = fast_float2::parse(field).ok()?;
        let whole = float as u64;
        (!grouped && float < LARGEST_WHOLE_FLOAT && whole as f64 == float).then_some(whole)
    }

    #[cold]
    pub(crate) fn bad_field(&self, column: usize, wanted: impl Display) -> Error {
        let mut text = Vec::new();
        match self.cells {
            Cells::Text(_) => text.extend(self.field(column)),
            Cells::Columns(columns) => push_cell(&mut text, &columns[column], self.line as usize - 1),
        }
        let (name, text) = (&self.heading.columns[column], String::from_utf8_lossy(&text));
        if text.eq_ignore_ascii_case(name) {
            return self
                .error("the header stands here again. Frames of joined files would mix: import each alone");
        }
        self.error(format_args!("`{name}` is {:?}, and must be {wanted}", format!("{text:.40}")))
    }

    /// It is empty unless the cell is text.
    #[inline]
    pub(crate) fn field(&self, column: usize) -> &[u8] {
        match (self.cells, self.stored(column)) {
            (Cells::Text(record), _) => record[column].trim_ascii(),
            (_, Some((column, row))) if column.kind == Kind::Text => {
                column.values[column.places(row)].trim_ascii()
            }
            _ => &[],
        }
    }

    /// If the cell is a list of numbers, and not text.
    #[inline]
    pub(crate) fn list(&self, column: usize) -> Option<impl ExactSizeIterator<Item = Number>> {
        let (column, row) = self.stored(column).filter(|(column, _)| column.kind != Kind::Text)?;
        Some(column.places(row).map(|place| column.number(place)))
    }

    /// If the cell is a list of 16-bit numbers, their bytes.
    pub(crate) fn shorts(&self, column: usize) -> Option<&[u8]> {
        let (column, row) = self.stored(column).filter(|(column, _)| column.kind == Kind::Uint16)?;
        let places = column.places(row);
        Some(&column.values[2 * places.start..2 * places.end])
    }

    /// If the cell is one number, and not text.
    #[inline(always)]
    fn binary(&self, column: usize) -> Option<Number> {
        self.stored(column)
            .filter(|(column, _)| column.offsets.is_none())
            .map(|(column, row)| column.number(row))
    }

    /// The column and the place in it, unless the row is text or the cell is blank.
    #[inline(always)]
    fn stored(&self, column: usize) -> Option<(&Column, usize)> {
        let Cells::Columns(columns) = self.cells else { return None };
        Some((&columns[column], self.line as usize - 1)).filter(|(column, row)| !column.is_blank(*row))
    }
}

/// The column of run numbers, if there is one.
pub(crate) struct RunColumn {
    pub(super) column: Option<usize>,
    /// Otherwise those that look like it, each with its first number. Runs would mix unseen if that changed.
    pub(super) alike: Vec<(usize, OnceLock<f64>)>,
}

impl RunColumn {
    #[inline(always)]
    pub fn read(&self, row: &TextRow) -> Result<u32> {
        for (column, first) in &self.alike {
            let changes = |run: f64| run.fract() == 0.0 && *first.get_or_init(|| run) != run;
            row.refuse_unused(
                &[*column],
                changes,
                "runs would mix. If it numbers them, name it `run`; if not, drop it",
            )?;
        }
        Ok(self.column.map_or(Ok(0), |column| row.whole(column, u32::MAX.into()))? as u32)
    }
}

/// With a decimal comma, or a true minus sign.
#[cold]
fn as_typeset<T: FastFloat>(field: &[u8]) -> Option<T> {
    fast_float2::parse(String::from_utf8_lossy(field).replacen(',', ".", 1).replace('\u{2212}', "-")).ok()
}
