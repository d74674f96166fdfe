//! Finds the header of a table among its first lines, and with it the delimiter.

use csv::ReaderBuilder;

const DELIMITERS: [u8; 3] = *b",;\t";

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
    pub delimiter: u8,
    pub lines_above: usize,
}

impl Expected {
    /// The header is the first line that names a key and more. numpy writes it as a comment.
    pub(super) fn find(&self, lines: &[&[u8]]) -> Option<Start> {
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

pub fn dialect(delimiter: u8) -> ReaderBuilder {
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
