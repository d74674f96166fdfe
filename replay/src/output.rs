//! A file other than a recording. It too keeps a `.partial` suffix until it is complete.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::paths::{Existing, PARTIAL};

/// Dropped unfinished, it leaves nothing behind.
pub struct Output {
    path: PathBuf,
    file: BufWriter<File>,
}

impl Output {
    pub fn create(path: &Path, existing: Existing) -> Result<Self> {
        existing.check(path)?;
        let file = File::create(path.with_added_extension(PARTIAL))
            .with_context(|| format!("cannot create {}", path.display()))?;
        Ok(Self { path: path.into(), file: BufWriter::new(file) })
    }

    pub fn finish(mut self) -> Result<()> {
        self.flush()?;
        fs::rename(self.path.with_added_extension(PARTIAL), &self.path)
            .map_err(|error| self.named(error).into())
    }

    fn named(&self, error: io::Error) -> io::Error {
        io::Error::new(error.kind(), format!("cannot write {}: {error}", self.path.display()))
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes).map_err(|error| self.named(error))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush().map_err(|error| self.named(error))
    }
}

impl Drop for Output {
    fn drop(&mut self) {
        let _ = fs::remove_file(self.path.with_added_extension(PARTIAL));
    }
}
