//! Packs sorted rows into chunks. A gap in the frame numbers ends a chunk.

use anyhow::{Result, ensure};
use thresher_layout::{ChunkWriter, Frame, FrameId, Hit, LAYERS, chunk};

use super::sort::Row;
use crate::recording::{Header, Series};

/// Several copies of a chunk exist while it is written, so fuller ones would set the peak of memory.
const FILL_BYTES: usize = 512 << 10;

pub struct Packer<'a> {
    out: &'a mut Series,
    /// Of the chunk being filled, as is the first frame.
    header: Header,
    first_frame: u64,
    chunk: ChunkWriter,
    /// The frame being filled.
    id: Option<FrameId>,
    layers: [Vec<Hit>; LAYERS],
    frames: u64,
}

impl<'a> Packer<'a> {
    pub fn new(out: &'a mut Series, chunk_bytes: usize) -> Self {
        let (header, chunk, layers) =
            (Header::new(0, chunk_bytes), ChunkWriter::default(), Default::default());
        Self { out, header, first_frame: 0, chunk, id: None, layers, frames: 0 }
    }

    /// The rows are of one frame.
    pub fn push(&mut self, rows: &[Row]) -> Result<()> {
        let Some(id) = rows.first().map(Row::id) else { return Ok(()) };
        if self.id != Some(id) {
            self.end_frame()?;
            self.id = Some(id);
        }
        for row in rows {
            if let Some(hits) = self.layers.get_mut(row.layer as usize) {
                hits.push(row.hit);
            }
        }
        ensure!(
            Frame::of(&self.layers).bytes() + chunk::EMPTY_BYTES <= self.header.chunk_bytes,
            "frame {} of run {} does not fit in a chunk of {} bytes: check the frame column, or raise --chunk-bytes",
            id.frame,
            id.run,
            self.header.chunk_bytes
        );
        Ok(())
    }

    /// Returns how many frames there were.
    pub fn finish(mut self) -> Result<u64> {
        self.end_frame()?;
        self.end_chunk()?;
        Ok(self.frames)
    }

    fn end_frame(&mut self) -> Result<()> {
        let Some(FrameId { run, frame }) = self.id else { return Ok(()) };
        let follows = run == self.header.run && frame - self.first_frame == self.chunk.frame_count() as u64;
        if !follows
            || !self.chunk.has_room_for(Frame::of(&self.layers), self.header.chunk_bytes.min(FILL_BYTES))
        {
            self.end_chunk()?;
            (self.header.run, self.first_frame) = (run, frame);
        }
        self.chunk.push(Frame::of(&self.layers));
        self.layers.iter_mut().for_each(Vec::clear);
        self.frames += 1;
        Ok(())
    }

    fn end_chunk(&mut self) -> Result<()> {
        if self.chunk.frame_count() > 0 {
            self.out.writer(&self.header)?.write_chunk(self.first_frame, &self.chunk)?;
            self.chunk.clear();
        }
        Ok(())
    }
}
