//! Turns a table into a recording of chunks that await judging.

mod columns;
mod job;
mod pack;
pub(crate) mod sort;
mod source;

pub use columns::{EXPECTED, FRAME_NAMES, HitReader, Reading};
pub use job::{Import, Imported};
pub use source::{is_root, is_table, name_of, open, open_table};

pub use crate::table::{Expected, Table, TextRow};
