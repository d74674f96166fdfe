//! Gathers sorted rows into frames.

use anyhow::{Result, ensure};
use thresher_layout::{ChunkShape, ChunkWriter, FrameId};

use super::chunker::Chunker;
use super::columns::HitReader;
use super::destination::Destination;
use super::sort::Row;
use crate::recording::Header;

/// Several copies of a chunk exist while it is written, so fuller ones would set the peak of memory. Raw hits
/// fill theirs all the same, since a decay that crosses a chunk's end is lost.
const POINTS_FILL_BYTES: usize = 512 << 10;

#[derive(Debug, thiserror::Error)]
#[error("the rows are not in order")]
pub(crate) struct OutOfOrder;

pub struct Packer<'a, H> {
    reader: &'a H,
    out: Chunker<'a>,
    /// The frame being filled.
    id: Option<FrameId>,
    groups: Vec<Vec<u32>>,
    frames: u64,
}

impl<'a, H: HitReader> Packer<'a, H> {
    pub fn new(out: &'a mut Destination, header: Header, reader: &'a H) -> Self {
        let shape = header.shape();
        let fill_bytes = if shape == ChunkShape::POINTS { POINTS_FILL_BYTES } else { header.chunk_bytes };
        let (out, groups) = (Chunker::new(out, header, fill_bytes), vec![Vec::new(); shape.groups()]);
        Self { reader, out, id: None, groups, frames: 0 }
    }

    /// The rows are of one frame.
    pub fn push(&mut self, rows: &[Row]) -> Result<()> {
        let Some(id) = rows.first().map(Row::id) else { return Ok(()) };
        if self.id != Some(id) {
            ensure!(self.id < Some(id), OutOfOrder);
            self.end_frame()?;
            self.id = Some(id);
        }
        let (shape, most) = (self.out.header().shape(), self.out.header().chunk_bytes);
        for &Row { group, words, .. } in rows {
            if let Some(hits) = self.groups.get_mut(group as usize) {
                // A copy of fixed size is no call.
                hits.extend(words);
                hits.truncate(hits.len() - (words.len() - shape.item_words()));
            }
        }
        ensure!(
            ChunkWriter::new(shape).has_room_for(self.frame_words(), most),
            "frame {} of run {} does not fit in a chunk of {} bytes: check the frame column, or raise --chunk-bytes",
            id.frame,
            id.run,
            most
        );
        Ok(())
    }

    /// Returns how many frames there were.
    pub fn finish(mut self) -> Result<u64> {
        self.end_frame()?;
        self.out.finish()?;
        Ok(self.frames)
    }

    fn frame_words(&self) -> usize {
        self.groups.iter().map(Vec::len).sum()
    }

    fn end_frame(&mut self) -> Result<()> {
        let Some(id) = self.id else { return Ok(()) };
        self.groups.iter_mut().enumerate().for_each(|(group, words)| self.reader.finish_group(group, words));
        self.out.push(id, &self.groups)?;
        self.groups.iter_mut().for_each(Vec::clear);
        self.frames += 1;
        Ok(())
    }
}
