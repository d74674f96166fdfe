//! Tables in memory, column by column. CSV, ROOT and Python are all served from these.

mod column;
mod csv;
mod file;
mod pipe;
mod schema;

pub use column::{Batch, BatchSink, Column, Kind, Number};
pub use csv::CsvWriter;
pub(crate) use csv::push_cell;
pub(crate) use file::CsvFile;
pub use pipe::{read_batch, write_batch};
pub(crate) use schema::BATCH_ROWS;
pub use schema::{Cell, Rounded, Schema};
