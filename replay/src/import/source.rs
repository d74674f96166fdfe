//! Opens the text of a table.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use crate::kind::Kind;
use crate::table::{Expected, STANDARD_INPUT, Table};

pub fn is_root(path: &Path) -> bool {
    matches!(Kind::of(path), Ok(Kind::Root))
}

/// Whether it is something to import, and not chunks.
pub fn is_table(path: &Path) -> bool {
    path == STANDARD_INPUT || matches!(Kind::of(path), Ok(Kind::Table | Kind::Root | Kind::Caen(_)))
}

/// A digitiser writes a file for each channel. This is what the names of one acquisition's files share.
pub fn acquisition_of(path: &Path) -> Option<PathBuf> {
    let name = path.file_name()?.to_str()?.to_ascii_lowercase();
    let numbered = ["wave", "wave_", "ch"].into_iter().flat_map(|word| name.match_indices(word)).find_map(
        |(at, word)| {
            let (before, after) = name.split_at(at + word.len());
            let rest = after.trim_start_matches(|letter: char| letter.is_ascii_digit());
            (rest.len() < after.len()).then(|| format!("{before}{rest}"))
        },
    );
    numbered.filter(|_| matches!(Kind::of(path), Ok(Kind::Caen(_)))).map(|name| path.with_file_name(name))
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
        Kind::Caen(format) => bail!("{name} is a file of {format}, for --preset xenon"),
        Kind::Recording => bail!("{name} is a recording, and not a table"),
        Kind::Unread(what) => bail!("{name} is {what}"),
        Kind::Table | Kind::RawDump => {
            let metadata = file.metadata()?;
            Ok((Box::new(file), metadata.is_file().then_some(metadata.len())))
        }
    }
}
