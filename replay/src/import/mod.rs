//! Turns a table into a recording of chunks that await judging.

pub(crate) mod chunker;
mod columns;
mod destination;
mod job;
pub(crate) mod pack;
pub(crate) mod sensors;
pub(crate) mod sort;
mod source;
pub(crate) mod wrap;

pub use columns::{EXPECTED, FRAME_NAMES, HitReader, Reading};
pub use destination::Imported;
pub use job::{Import, Input, WantedFrame};
pub use source::{acquisition_of, is_root, is_table, name_of, open, open_table};

pub use crate::table::{Expected, Table, TextRow};
