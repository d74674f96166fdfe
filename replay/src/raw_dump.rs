//! Writes frames as a raw dump: chunks of one size, one after another.

use std::io::Write;

use anyhow::{Result, ensure};
use thresher_layout::{ChunkShape, ChunkWriter};

use crate::output::Output;

pub(crate) struct Dump {
    file: Output,
    chunk: ChunkWriter,
    chunk_bytes: usize,
    frames: u64,
}

impl Dump {
    pub fn new(file: Output, shape: ChunkShape, chunk_bytes: usize) -> Self {
        Self { file, chunk: ChunkWriter::new(shape), chunk_bytes, frames: 0 }
    }

    /// Takes the groups of a frame, and returns its number.
    pub fn push(&mut self, groups: &[&[u32]]) -> Result<u64> {
        let words = groups.iter().map(|words| words.len()).sum();
        if !self.chunk.has_room_for(words, self.chunk_bytes) {
            self.write_chunk()?;
        }
        ensure!(
            self.chunk.has_room_for(words, self.chunk_bytes),
            "frame {} does not fit in a chunk of {} bytes: raise --chunk-bytes",
            self.frames,
            self.chunk_bytes
        );
        self.chunk.push(groups.iter().copied());
        self.frames += 1;
        Ok(self.frames - 1)
    }

    pub fn finish(mut self) -> Result<()> {
        self.write_chunk()?;
        self.file.finish()
    }

    fn write_chunk(&mut self) -> Result<()> {
        let mut bytes = vec![0; self.chunk_bytes];
        self.chunk.write_to(&mut bytes);
        self.chunk.clear();
        Ok(self.file.write_all(&bytes)?)
    }
}
