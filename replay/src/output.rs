//! A file other than a recording. It too keeps a `.partial` suffix until it is complete.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::draft::Draft;
use crate::paths::Existing;

/// Dropped unfinished, it leaves nothing behind.
pub struct Output {
    path: PathBuf,
    draft: Draft,
    file: BufWriter<File>,
}

impl Output {
    pub fn create(path: &Path, existing: Existing) -> Result<Self> {
        let (draft, file) = Draft::create(path, existing)?;
        Ok(Self { path: path.into(), draft, file: BufWriter::new(file) })
    }

    pub fn finish(mut self) -> Result<()> {
        self.flush()?;
        fs::rename(&self.draft.0, &self.path).map_err(|error| self.named(error).into())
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
        let _ = fs::remove_file(&self.draft.0);
    }
}
