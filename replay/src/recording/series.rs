//! The output of one offline command. A file holds one run under one configuration, so after
//! `kept.mid` may come `kept.1.mid`, `kept.2.mid` and so on.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::footer::{Context, Place};
use super::header::Header;
use super::writer::{Sealed, Writer};
use crate::draft::Draft;
use crate::paths::{Existing, TakenNames, ensure_recording_name};

/// None of its files loses its `.partial` suffix before [`Series::finish`].
pub struct Series {
    first: PathBuf,
    existing: Existing,
    taken: TakenNames,
    drafts: Vec<Draft>,
    /// That of the first file, which stands for all: there may be more than a process can keep open.
    lock: Option<File>,
    open: Option<Writer>,
    sealed: Vec<Sealed>,
}

impl Series {
    /// Refuses at once if the first file is in the way.
    pub fn new(first: &Path, existing: Existing) -> Result<Self> {
        ensure_recording_name(first)?;
        existing.check(first)?;
        let (taken, drafts, sealed) = Default::default();
        Ok(Self { first: first.into(), existing, taken, drafts, lock: None, open: None, sealed })
    }

    /// No file of the series will replace one of these.
    pub fn sparing(self, inputs: &[PathBuf]) -> Self {
        Self { taken: TakenNames::of(inputs), ..self }
    }

    /// The open file if it has this header, or else the next.
    pub fn writer(&mut self, header: &Header) -> Result<&mut Writer> {
        if self.open.as_ref().is_none_or(|open| open.header() != header) {
            self.seal(false)?;
            let path = self.next_path();
            self.taken.take(&path)?;
            let (draft, lock) = Draft::create(&path, self.existing)?;
            self.drafts.push(draft);
            self.lock.get_or_insert(lock);
            self.open = Some(Writer::begin(&path, header.clone(), Existing::Replace)?);
        }
        Ok(self.open.as_mut().expect("a file has just been opened"))
    }

    /// Returns the files written.
    pub fn finish(mut self) -> Result<Vec<PathBuf>> {
        self.seal(true)?;
        self.sealed.into_iter().map(Sealed::publish).collect()
    }

    fn seal(&mut self, last: bool) -> Result<()> {
        if let Some(writer) = self.open.take() {
            let series = Some(Place { index: self.sealed.len(), last });
            self.sealed.push(writer.seal(Context { series, ..Context::default() })?);
        }
        Ok(())
    }

    fn next_path(&self) -> PathBuf {
        if self.sealed.is_empty() {
            return self.first.clone();
        }
        let name = self.first.file_name().unwrap_or_default().to_string_lossy();
        let (stem, suffix) = name.split_at(name.rfind(".mid").unwrap_or(name.len()));
        self.first.with_file_name(format!("{stem}.{}{suffix}", self.sealed.len()))
    }
}
