//! Where imported chunks go: into recordings, or nowhere but memory.

use std::path::PathBuf;

use anyhow::Result;
use thresher_layout::{ChunkWriter, FrameId};

use crate::recording::{Header, Series};

#[derive(Debug, Default)]
pub struct Imported {
    pub frames: u64,
    pub hits: u64,
    pub left_out: u64,
    /// One for each run.
    pub files: Vec<PathBuf>,
    /// In place of files: each with its first frame.
    pub chunks: Vec<(FrameId, ChunkWriter)>,
}

pub(crate) struct Destination {
    series: Option<Series>,
    chunks: Vec<(FrameId, ChunkWriter)>,
}

impl Destination {
    pub fn new(series: Option<Series>) -> Self {
        Self { series, chunks: Vec::new() }
    }

    pub fn write(&mut self, header: &Header, frame: u64, chunk: &ChunkWriter) -> Result<()> {
        match &mut self.series {
            Some(series) => series.writer(header)?.write_chunk(frame, chunk)?,
            None => self.chunks.push((FrameId { run: header.run, frame }, chunk.clone())),
        }
        Ok(())
    }

    pub fn finish(self, counts: Imported) -> Result<Imported> {
        let files = self.series.map(Series::finish).transpose()?.unwrap_or_default();
        Ok(Imported { files, chunks: self.chunks, ..counts })
    }
}
