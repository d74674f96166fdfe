//! Joins imported frames into chunks that await judging. A gap in the frame numbers ends a chunk.

use anyhow::Result;
use thresher_layout::{ChunkWriter, FrameId};

use super::destination::Destination;
use crate::recording::Header;

pub(crate) struct Chunker<'a> {
    out: &'a mut Destination,
    /// Of the chunk being filled, as is the first frame.
    header: Header,
    first_frame: u64,
    chunk: ChunkWriter,
    fill_bytes: usize,
}

impl<'a> Chunker<'a> {
    /// A chunk of several frames is filled no further than `fill_bytes`, nor past the header's size.
    pub fn new(out: &'a mut Destination, header: Header, fill_bytes: usize) -> Self {
        let (chunk, fill_bytes) = (ChunkWriter::new(header.shape()), fill_bytes.min(header.chunk_bytes));
        Self { out, header, first_frame: 0, chunk, fill_bytes }
    }

    pub fn header(&self) -> &Header {
        &self.header
    }

    pub fn push(&mut self, FrameId { run, frame }: FrameId, groups: &[impl AsRef<[u32]>]) -> Result<()> {
        let groups = groups.iter().map(AsRef::as_ref);
        let follows = run == self.header.run && frame == self.first_frame + self.chunk.frame_count() as u64;
        if !follows || !self.chunk.has_room_for(groups.clone().map(<[_]>::len).sum(), self.fill_bytes) {
            self.end_chunk()?;
            (self.header.run, self.first_frame) = (run, frame);
        }
        self.chunk.push(groups);
        Ok(())
    }

    pub fn finish(mut self) -> Result<()> {
        self.end_chunk()
    }

    fn end_chunk(&mut self) -> Result<()> {
        if self.chunk.frame_count() > 0 {
            self.out.write(&self.header, self.first_frame, &self.chunk)?;
            self.chunk.clear();
        }
        Ok(())
    }
}
