//! Opens the text of a table.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result, bail};

use crate::kind::Kind;
use crate::table::{Expected, STANDARD_INPUT, Table};

pub fn is_root(path: &Path) -> bool {
    matches!(Kind::of(path), Ok(Kind::Root))
}

/// Whether it is something to import, and not chunks.
pub fn is_table(path: &Path) -> bool {
    path == STANDARD_INPUT || matches!(Kind::of(path), Ok(Kind::Table | Kind::Root))
}

/// As messages give it.
pub fn name_of(path: &Path) -> String {
    if path == STANDARD_INPUT { "standard input".into() } else { path.display().to_string() }
}

pub fn open_table(path: &Path, expected: &Expected) -> Result<Table<'static>> {
    Table::open(name_of(path), open(path)?.0, expected)
}

/// The text of a file or of `-`, with its size if that is known.
pub fn open(path: &Path) -> Result<(Box<dyn Read>, Option<u64>)> {
    if path == STANDARD_INPUT {
        return Ok((Box::new(io::stdin()), None));
    }
    let name = path.display();
    let file = File::open(path).with_context(|| format!("cannot open {name}"))?;
    match Kind::of(path).with_context(|| format!("cannot read {name}"))? {
        Kind::Root => bail!("{name} is a ROOT file: save its table as CSV"),
        Kind::Recording => bail!("{name} is a recording, and not a table"),
        Kind::Unread(what) => bail!("{name} is {what}"),
        Kind::Table | Kind::RawDump => {
            let metadata = file.metadata()?;
            Ok((Box::new(file), metadata.is_file().then_some(metadata.len())))
        }
    }
}
