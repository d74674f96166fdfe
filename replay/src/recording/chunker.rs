//! Joins imported frames into chunks that await judging. A gap in the frame numbers ends a chunk.

use anyhow::Result;
use thresher_layout::{ChunkWriter, FrameId};

use super::opening::Opening;
use super::series::Series;

pub(crate) struct Chunker<'a> {
    out: &'a mut Series,
    /// Of the chunk being filled, as is the first frame.
    opening: Opening,
    first_frame: u64,
    chunk: ChunkWriter,
    fill_bytes: usize,
}

impl<'a> Chunker<'a> {
    /// A chunk of several frames is filled no further than `fill_bytes`, nor past the opening's size.
    pub fn new(out: &'a mut Series, opening: Opening, fill_bytes: usize) -> Self {
        let (chunk, fill_bytes) = (ChunkWriter::new(opening.shape()), fill_bytes.min(opening.chunk_bytes));
        Self { out, opening, first_frame: 0, chunk, fill_bytes }
    }

    pub fn opening(&self) -> &Opening {
        &self.opening
    }

    pub fn push(&mut self, FrameId { run, frame }: FrameId, groups: &[impl AsRef<[u32]>]) -> Result<()> {
        let groups = groups.iter().map(AsRef::as_ref);
        let follows = run == self.opening.run && frame == self.first_frame + self.chunk.frame_count() as u64;
        if !follows || !self.chunk.has_room_for(groups.clone().map(<[_]>::len).sum(), self.fill_bytes) {
            self.end_chunk()?;
            (self.opening.run, self.first_frame) = (run, frame);
        }
        self.chunk.push(groups);
        Ok(())
    }

    pub fn finish(mut self) -> Result<()> {
        self.end_chunk()
    }

    fn end_chunk(&mut self) -> Result<()> {
        if self.chunk.frame_count() > 0 {
            self.out.writer_for(&self.opening)?.write_chunk(self.first_frame, &self.chunk)?;
            self.chunk.clear();
        }
        Ok(())
    }
}
