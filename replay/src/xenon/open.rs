//! Opens a table in a file, or on standard input.

use std::io::Read;
use std::path::Path;

use anyhow::{Result, bail};

use crate::kind::Kind;
use crate::table::{Expected, STANDARD_INPUT, Table};

/// The text of a table in a file, or on standard input, with its size if that is known.
pub fn open_text(path: &Path) -> Result<(Box<dyn Read>, Option<u64>)> {
    match Kind::of(path) {
        Ok(Kind::Root) => bail!("{} is a ROOT file: save its table as CSV", path.display()),
        _ => crate::import::open(path),
    }
}

pub(super) fn name_of(path: &Path) -> String {
    if path == STANDARD_INPUT { "standard input".into() } else { path.display().to_string() }
}

pub(super) fn open_table(path: &Path, expected: &Expected) -> Result<Table<'static>> {
    Table::open(name_of(path), open_text(path)?.0, expected)
}
