//! Writes one recording. It keeps its `.partial` suffix until it is complete and synced.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use lz4_flex::frame::FrameEncoder;
use thresher_layout::{ChunkWriter, Counts, Histogram, Label, midas};

use super::{Context, Footer, Header, encoder};
use crate::books::Books;
use crate::paths::{Existing, PARTIAL, sync_folder_of};
use crate::uring::Disk;

const BUFFER_BYTES: usize = 1 << 20;

pub struct Writer {
    header: Header,
    /// The name that the file gets once it is complete.
    path: PathBuf,
    file: File,
    disk: Disk,
    buffer: Vec<u8>,
    /// Present if the name ends in `.lz4`.
    compressor: Option<FrameEncoder<Vec<u8>>>,
    written: u64,
    synced: u64,
    books: Books,
    unjudged_chunks: u64,
}

/// A complete file that still has its `.partial` suffix.
#[must_use]
pub struct Sealed(PathBuf);

impl Writer {
    pub fn create(path: &Path, header: Header, existing: Existing) -> Result<Self> {
        existing.check(path)?;
        let mut options = File::options();
        options.write(true).create(true).truncate(true).create_new(existing == Existing::Refuse);
        let file = options
            .open(path.with_added_extension(PARTIAL))
            .with_context(|| format!("cannot create {}", path.display()))?;
        let mut writer = Self::around(file, path, header);
        encoder(&mut writer.buffer).text(
            midas::OPENING,
            writer.header.run,
            &serde_json::to_string(&writer.header)?,
        );
        Ok(writer)
    }

    /// Carries on after the first `bytes` of an unfinished file, whose outcomes sum to `books`.
    pub fn resume(path: &Path, header: Header, bytes: u64, books: Books) -> Result<Self> {
        let partial = path.with_added_extension(PARTIAL);
        let file = File::options()
            .write(true)
            .open(&partial)
            .and_then(|file| file.set_len(bytes).map(|()| file))
            .with_context(|| format!("cannot recover {}", partial.display()))?;
        Ok(Self { written: bytes, books, ..Self::around(file, path, header) })
    }

    fn around(file: File, path: &Path, header: Header) -> Self {
        let compressed = path.extension().is_some_and(|extension| extension == "lz4");
        Self {
            header,
            path: path.into(),
            file,
            disk: Disk::open(),
            buffer: Vec::new(),
            compressor: compressed.then(|| FrameEncoder::new(Vec::new())),
            written: 0,
            synced: 0,
            books: Books::default(),
            unjudged_chunks: 0,
        }
    }

    pub fn header(&self) -> &Header {
        &self.header
    }

    pub fn bytes(&self) -> u64 {
        self.written + self.buffer.len() as u64
    }

    /// Writes consecutive frames that await judging. The next chunk may start at any frame.
    pub fn write_chunk(&mut self, first_frame: u64, frames: &ChunkWriter) -> Result<()> {
        ensure!(
            frames.packed_bytes() <= self.header.chunk_bytes,
            "the chunk that starts at frame {first_frame} takes {} bytes, and the limit is {}: raise --chunk-bytes",
            frames.packed_bytes(),
            self.header.chunk_bytes
        );
        let label = Label { run: self.header.run, sequence: self.unjudged_chunks, first_frame, last: false };
        self.unjudged_chunks += 1;
        encoder(&mut self.buffer).unjudged(label, &frames.packed());
        self.flush_if_full()
    }

    /// `events` are what [`super::encode`] made of the outcome.
    pub fn write_outcome(&mut self, counts: &Counts, events: &[u8]) -> Result<()> {
        self.books.enter(counts);
        self.buffer.extend_from_slice(events);
        self.flush_if_full()
    }

    /// Readers sum the histograms of one name.
    pub fn write_histograms(&mut self, histograms: &[Histogram]) -> Result<()> {
        histograms.iter().for_each(|histogram| encoder(&mut self.buffer).histogram(histogram));
        self.flush_if_full()
    }

    /// Returns once everything written so far would survive a power cut.
    pub fn sync(&mut self) -> Result<()> {
        self.flush()?;
        if self.synced < self.written {
            self.disk.sync(&self.file).with_context(|| self.cannot_write())?;
            if self.synced == 0 {
                sync_folder_of(&self.path)?;
            }
            self.synced = self.written;
        }
        Ok(())
    }

    pub fn seal(mut self, context: Context) -> Result<Sealed> {
        let footer = Footer { books: std::mem::take(&mut self.books), context };
        encoder(&mut self.buffer).text(midas::CLOSING, self.header.run, &serde_json::to_string(&footer)?);
        self.flush()?;
        if let Some(compressor) = self.compressor.take() {
            self.buffer = compressor.finish()?;
        }
        self.sync()?;
        Ok(Sealed(self.path))
    }

    fn flush_if_full(&mut self) -> Result<()> {
        if self.buffer.len() < BUFFER_BYTES { Ok(()) } else { self.flush() }
    }

    fn flush(&mut self) -> Result<()> {
        if let Some(compressor) = &mut self.compressor {
            compressor.write_all(&self.buffer)?;
            self.buffer.clear();
            self.buffer.append(compressor.get_mut());
        }
        if !self.buffer.is_empty() {
            self.disk.write(&self.file, self.written, &self.buffer).with_context(|| self.cannot_write())?;
            self.written += self.buffer.len() as u64;
            self.buffer.clear();
        }
        Ok(())
    }

    fn cannot_write(&self) -> String {
        format!(
            "cannot write {}.{PARTIAL} (what it holds stays readable; check its disk)",
            self.path.display()
        )
    }
}

impl Sealed {
    /// Takes the suffix off.
    pub fn publish(self) -> Result<PathBuf> {
        fs::rename(self.0.with_added_extension(PARTIAL), &self.0)
            .with_context(|| format!("cannot rename the finished {}.{PARTIAL}", self.0.display()))?;
        sync_folder_of(&self.0)?;
        Ok(self.0)
    }
}
