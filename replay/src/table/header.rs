//! Finds the header of a table among its first lines, and with it the delimiter and the units.

use csv::ReaderBuilder;

use super::units::{PHYSICAL_UNITS, bracketed};

const DELIMITERS: [u8; 3] = *b",;\t";
/// As a delimiter it stands for any run of spaces and tabs.
pub const SPACE: u8 = b' ';

/// What the header of a kind of table looks like.
pub struct Expected {
    /// It has a column with one of these names.
    pub keys: &'static [&'static str],
    /// The first columns of a table that has no header, if it may have none.
    pub headless: Option<&'static [&'static str]>,
}

/// Where the rows begin.
pub struct Start {
    /// In lower case.
    pub columns: Vec<String>,
    /// For each column, the unit that a row of units gives it.
    pub units: Vec<Option<String>>,
    pub delimiter: u8,
    pub lines_above: usize,
}

impl Expected {
    /// The header is the first line that names a key and more. numpy writes it as a comment.
    pub(super) fn find(&self, lines: &[&[u8]]) -> Option<Start> {
        let is_numbers = |line: &&[u8]| {
            let fields = split(line, SPACE);
            !fields.is_empty() && fields.iter().all(|field| is_number(field))
        };
        let above_numbers = || 0..lines.iter().position(is_numbers).unwrap_or(lines.len());
        let delimited = |prefix| (0..lines.len()).find_map(|at| self.named(lines, at, prefix, &DELIMITERS));
        // A title has spaces too, so of such lines it is the one nearest to the rows.
        let spaced = |prefix| above_numbers().rev().find_map(|at| self.named(lines, at, prefix, &[SPACE]));
        let headless = |delimiters| (0..lines.len()).find_map(|at| self.headless(lines, at, delimiters));
        (["", "#"].into_iter().find_map(delimited).or_else(|| headless(&DELIMITERS)))
            .or_else(|| (0..lines.len()).find_map(|at| self.lone_column(lines, at)))
            .or_else(|| ["", "#"].into_iter().find_map(spaced))
            .or_else(|| headless(&[SPACE]))
    }

    fn named(&self, lines: &[&[u8]], at: usize, prefix: &str, delimiters: &[u8]) -> Option<Start> {
        let (mut columns, delimiter) = fields_of(lines[at], prefix, delimiters)?;
        // With spaces between the columns, a unit stands apart from its name.
        columns.dedup_by(|unit, name| {
            let is_unit = delimiter == SPACE && bracketed(unit).is_some_and(|(before, _)| before.is_empty());
            name.extend(is_unit.then_some(&**unit));
            is_unit
        });
        let has_key = columns.iter().any(|column| {
            self.keys.iter().any(|key| is_same_name(bracketed(column).map_or(column, |it| it.0), key))
        });
        (has_key && columns.len() > 1).then(|| {
            let row = lines.get(at + 1).and_then(|line| units_in(line, delimiter));
            let units = row
                .iter()
                .flatten()
                .map(|unit| (!matches!(&**unit, "" | "-")).then(|| unit.clone()))
                .collect();
            Start { columns, units, delimiter, lines_above: at + 1 + usize::from(row.is_some()) }
        })
    }

    fn lone_column(&self, lines: &[&[u8]], at: usize) -> Option<Start> {
        let (columns, delimiter) = fields_of(lines[at], "", b",")?;
        let is_key =
            matches!(&columns[..], [column] if self.keys.iter().any(|key| is_same_name(column, key)));
        is_key.then(|| Start { columns, units: Vec::new(), delimiter, lines_above: at + 1 })
    }

    fn headless(&self, lines: &[&[u8]], at: usize, delimiters: &[u8]) -> Option<Start> {
        let (names, (mut columns, delimiter)) = (self.headless?, fields_of(lines[at], "", delimiters)?);
        (columns.len() >= names.len() && is_number(columns.first()?)).then(|| {
            columns.splice(..names.len(), names.iter().map(|&name| name.into()));
            Start { columns, units: Vec::new(), delimiter, lines_above: at }
        })
    }
}

/// `runId`, `run_id` and `Run ID` are one name.
pub fn is_same_name(a: &str, b: &str) -> bool {
    a.chars().filter(|&letter| letter != '_').eq(b.chars().filter(|&letter| letter != '_'))
}

/// Of a line that starts with `prefix` and is no comment besides, by the delimiter that gives most.
pub fn fields_of(line: &[u8], prefix: &str, delimiters: &[u8]) -> Option<(Vec<String>, u8)> {
    let line = line.strip_prefix(prefix.as_bytes()).filter(|line| !line.starts_with(b"#"))?;
    delimiters
        .iter()
        .map(|&delimiter| (split(line, delimiter), delimiter))
        .max_by_key(|(fields, _)| fields.len())
}

/// A row of units names one at least, or has a dash for none, and holds no number.
fn units_in(line: &[u8], delimiter: u8) -> Option<Vec<String>> {
    let fields = split(line.strip_prefix(b"#").unwrap_or(line), delimiter);
    let units: Vec<String> =
        fields.iter().map(|field| field.trim_matches(['[', ']', '(', ')']).into()).collect();
    let is_unit = |unit: &String| PHYSICAL_UNITS.iter().chain(&["-"]).any(|known| known == unit);
    (units.iter().any(is_unit) && !units.iter().any(|unit| is_number(unit))).then_some(units)
}

fn is_number(field: &str) -> bool {
    field.parse::<f64>().is_ok() || hexadecimal(field.as_bytes()).is_some()
}

#[cold]
pub fn hexadecimal(field: &[u8]) -> Option<u64> {
    btoi::btou_radix(field.strip_prefix(b"0x").or(field.strip_prefix(b"0X"))?, 16).ok()
}

pub fn dialect(delimiter: u8) -> ReaderBuilder {
    let mut builder = ReaderBuilder::new();
    builder.has_headers(false).flexible(true).delimiter(delimiter);
    builder
}

/// Leaves one space between the fields of each line, and none around them.
pub fn single_spaced(text: &[u8]) -> Vec<u8> {
    let tidy = |line: &[u8]| {
        Vec::from_iter(line.split(u8::is_ascii_whitespace).filter(|field| !field.is_empty())).join(&SPACE)
    };
    Vec::from_iter(text.split(|&byte| byte == b'\n').map(tidy)).join(&b'\n')
}

pub fn plain_name(column: &str) -> String {
    column.trim().to_lowercase().replace(' ', "_")
}

/// The fields of one line, in lower case, with _ for a space, and without the blank ones at its end.
fn split(line: &[u8], delimiter: u8) -> Vec<String> {
    let line = if delimiter == SPACE { &single_spaced(line) } else { line };
    let record =
        dialect(delimiter).from_reader(line).into_byte_records().flatten().next().unwrap_or_default();
    let mut fields: Vec<_> = record.iter().map(|field| plain_name(&String::from_utf8_lossy(field))).collect();
    while fields.pop_if(|field| field.is_empty()).is_some() {}
    fields
}
