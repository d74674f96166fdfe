//! Writes a CSV file a few rows at a time.

use anyhow::Result;

use super::csv::CsvWriter;
use super::schema::{BATCH_ROWS, Schema};
use crate::output::Output;

pub(crate) struct CsvFile<R> {
    schema: Schema<R>,
    rows: Vec<R>,
    csv: CsvWriter<Output>,
}

impl<R> CsvFile<R> {
    pub fn new(out: Output, schema: Schema<R>) -> Self {
        Self { schema, rows: Vec::new(), csv: CsvWriter::new(out) }
    }

    pub fn extend(&mut self, rows: impl IntoIterator<Item = R>) -> Result<()> {
        self.rows.extend(rows);
        if self.rows.len() < BATCH_ROWS { Ok(()) } else { self.flush() }
    }

    pub fn finish(mut self) -> Result<()> {
        self.flush()?;
        self.csv.into_inner().finish()
    }

    fn flush(&mut self) -> Result<()> {
        let batch = self.schema.batch(&self.rows);
        self.rows.clear();
        self.csv.write(&batch)
    }
}
