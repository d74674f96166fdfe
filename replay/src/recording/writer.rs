//! Writes one recording. It keeps its `.partial` suffix until it is complete and synced.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context as _, Result, ensure};
use lz4_flex::frame::FrameEncoder;
use thresher_layout::event::Encoder;
use thresher_layout::{ChunkWriter, Histogram, Label, Outcome, midas};

use super::footer::{Context, FileTotals};
use super::header::Header;
use crate::paths::{Existing, PARTIAL, sync_folder_of};
use crate::unfinished::Unfinished;

const BUFFER_BYTES: usize = 1 << 20;

/// An encoder that stamps events with the present time.
pub fn encoder(out: &mut Vec<u8>) -> Encoder<'_> {
    Encoder { out, unix_time: unix_time() }
}

pub(crate) fn unix_time() -> u32 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |time| time.as_secs() as u32)
}

/// MIDAS's own readers take the first and the last event for a dump of its database, and look for the run there.
fn with_runinfo(object: &str, run: u32) -> String {
    format!(r#"{},"Runinfo":{{"Run number":{run}}}}}"#, object.strip_suffix('}').expect("it is an object"))
}

pub struct Writer {
    header: Header,
    /// The name that the file gets once it is complete.
    path: PathBuf,
    out: Compressing,
    buffer: Vec<u8>,
    sums: FileTotals,
    unjudged_chunks: u64,
}

struct Compressing {
    file: Unfinished,
    /// Present if the name ends in `.lz4`.
    compressor: Option<FrameEncoder<Vec<u8>>>,
}

/// A complete file that still has its `.partial` suffix.
#[must_use]
pub struct Sealed(PathBuf);

impl Writer {
    pub fn begin(path: &Path, header: Header, existing: Existing) -> Result<Self> {
        existing.check(path)?;
        let mut options = File::options();
        options.create(true).truncate(true).create_new(existing == Existing::Refuse);
        let file = Unfinished::open(path, options, 0)
            .with_context(|| format!("cannot create {}", path.display()))?;
        let mut writer = Self::around(file, path, header);
        encoder(&mut writer.buffer).text(
            midas::OPENING,
            writer.header.run,
            &with_runinfo(&serde_json::to_string(&writer.header)?, writer.header.run),
        );
        Ok(writer)
    }

    /// Carries on after the first `bytes` of an unfinished file, whose records have these sums.
    pub(crate) fn take_up(path: &Path, header: Header, bytes: u64, sums: FileTotals) -> Result<Self> {
        let file = Unfinished::open(path, File::options(), bytes)
            .with_context(|| format!("cannot recover {}.{PARTIAL}", path.display()))?;
        Ok(Self { sums, ..Self::around(file, path, header) })
    }

    fn around(file: Unfinished, path: &Path, header: Header) -> Self {
        let compressed = path.extension().is_some_and(|extension| extension == "lz4");
        let out = Compressing { file, compressor: compressed.then(|| FrameEncoder::new(Vec::new())) };
        Self {
            header,
            path: path.into(),
            out,
            buffer: Vec::new(),
            sums: FileTotals::default(),
            unjudged_chunks: 0,
        }
    }

    pub(crate) fn header(&self) -> &Header {
        &self.header
    }

    pub fn bytes(&self) -> u64 {
        self.out.file.bytes() + self.buffer.len() as u64
    }

    /// Writes consecutive frames that await judging. The next chunk may start at any frame.
    pub fn write_chunk(&mut self, first_frame: u64, frames: &ChunkWriter) -> Result<()> {
        self.header.ensure_shape(frames.shape())?;
        ensure!(
            frames.packed_bytes() <= self.header.chunk_bytes,
            "the chunk that starts at frame {first_frame} takes {} bytes, and the limit is {}: raise --chunk-bytes",
            frames.packed_bytes(),
            self.header.chunk_bytes
        );
        let label = Label { run: self.header.run, sequence: self.unjudged_chunks, first_frame, last: false };
        self.unjudged_chunks += 1;
        encoder(&mut self.buffer).unjudged(label, &frames.packed());
        self.out.drain_if_full(&mut self.buffer)
    }

    pub fn write(&mut self, outcome: &Outcome) -> Result<()> {
        self.sums.enter(&outcome.counts);
        encoder(&mut self.buffer).outcome_in_steps(outcome, |buffer| self.out.drain_if_full(buffer))
    }

    /// Readers sum the histograms of one name.
    pub fn write_histograms(&mut self, histograms: &[Histogram]) -> Result<()> {
        self.sums.enter_histograms(histograms);
        histograms.iter().for_each(|histogram| encoder(&mut self.buffer).histogram(histogram));
        self.out.drain_if_full(&mut self.buffer)
    }

    /// Returns once everything written so far would survive a power cut, and can be read under the file's name.
    pub fn sync(&mut self) -> Result<()> {
        self.out.drain(&mut self.buffer)?;
        self.out.file.sync()
    }

    pub(crate) fn ensure_in_place(&self) -> Result<()> {
        self.out.file.ensure_in_place()
    }

    pub fn seal(mut self, context: Context) -> Result<Sealed> {
        let footer = with_runinfo(&self.sums.footer_json(context)?, self.header.run);
        encoder(&mut self.buffer).text(midas::CLOSING, self.header.run, &footer);
        self.out.drain(&mut self.buffer)?;
        if let Some(compressor) = self.out.compressor.take() {
            self.buffer = compressor.finish()?;
        }
        self.sync()?;
        Ok(Sealed(self.path))
    }
}

impl Compressing {
    fn drain_if_full(&mut self, buffer: &mut Vec<u8>) -> Result<()> {
        if buffer.len() < BUFFER_BYTES { Ok(()) } else { self.drain(buffer) }
    }

    fn drain(&mut self, buffer: &mut Vec<u8>) -> Result<()> {
        if let Some(compressor) = &mut self.compressor {
            compressor.write_all(buffer)?;
            buffer.clear();
            buffer.append(compressor.get_mut());
        }
        self.file.append(buffer)?;
        buffer.clear();
        Ok(())
    }
}

impl Sealed {
    /// For a file that an earlier process has sealed. `path` has no `.partial` suffix.
    pub(crate) fn found(path: PathBuf) -> Self {
        Self(path)
    }

    /// Takes the suffix off.
    pub fn publish(self) -> Result<PathBuf> {
        fs::rename(self.0.with_added_extension(PARTIAL), &self.0)
            .with_context(|| format!("cannot rename the finished {}.{PARTIAL}", self.0.display()))?;
        sync_folder_of(&self.0)?;
        Ok(self.0)
    }
}
