//! What `simulate`, which writes samples, and `validate`, which reads them, agree on.

use std::path::{Path, PathBuf};

pub const POSITRON_PDG: i32 = -11;
/// Of the frames, and of the two files of their truth.
const SUFFIXES: [&str; 3] = [".chunks", ".hits.csv", ".particles.csv"];

pub fn files_of(prefix: &Path) -> [PathBuf; 3] {
    SUFFIXES.map(|suffix| prefix.with_added_extension(&suffix[1..]))
}

/// `name` is the prefix, or the name of any of the three files.
pub fn prefix_of(name: &Path) -> &Path {
    let stripped =
        name.to_str().and_then(|name| SUFFIXES.iter().find_map(|suffix| name.strip_suffix(suffix)));
    stripped.map_or(name, Path::new)
}
