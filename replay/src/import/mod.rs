//! Turns a table into a recording of chunks that await judging.

use std::path::Path;

pub use crate::mu3e::import::{Import, Imported, Sensors, open};
pub use crate::mu3e::import::{open_pixels, open_raw, read_mask};
pub use crate::table::{Expected, Table};

use crate::kind::Kind;
use crate::table::STANDARD_INPUT;

pub fn is_root(path: &Path) -> bool {
    matches!(Kind::of(path), Ok(Kind::Root))
}

/// Whether it is something to import, and not chunks.
pub fn is_table(path: &Path) -> bool {
    path == STANDARD_INPUT || matches!(Kind::of(path), Ok(Kind::Table | Kind::Root))
}
