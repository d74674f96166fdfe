//! Gathers PODs that come in the order of their frames.

use anyhow::{Result, ensure};
use thresher_layout::{FrameId, chunk};

use crate::import::chunker::Chunker;
use crate::import::pack::OutOfOrder;

pub(super) struct PodPacker<'a> {
    out: Chunker<'a>,
    size: FrameSize,
    words: Vec<u32>,
    frames: u64,
}

impl<'a> PodPacker<'a> {
    pub fn new(out: Chunker<'a>) -> Self {
        Self { size: FrameSize::within(out.header().chunk_bytes), out, words: Vec::new(), frames: 0 }
    }

    pub fn push(&mut self, id: FrameId, pods: &[u32]) -> Result<()> {
        if self.size.id != Some(id) {
            ensure!(self.size.id < Some(id), OutOfOrder);
            self.end_frame()?;
        }
        self.size.add(id, pods.len() as u32)?;
        self.words.extend_from_slice(pods);
        Ok(())
    }

    /// Returns how many frames there were.
    pub fn finish(mut self) -> Result<u64> {
        self.end_frame()?;
        self.out.finish()?;
        Ok(self.frames)
    }

    fn end_frame(&mut self) -> Result<()> {
        let Some(id) = self.size.id else { return Ok(()) };
        self.out.push(id, &[&self.words])?;
        self.words.clear();
        self.frames += 1;
        Ok(())
    }
}

/// Follows the size of the chunk that the frame in hand would need.
pub(super) struct FrameSize {
    pub limit: usize,
    id: Option<FrameId>,
    bytes: usize,
    pub largest: usize,
}

impl FrameSize {
    pub fn within(limit: usize) -> Self {
        Self { limit, id: None, bytes: 0, largest: 0 }
    }

    pub fn add(&mut self, id: FrameId, words: u32) -> Result<()> {
        if self.id.replace(id) != Some(id) {
            self.bytes = chunk::EMPTY_BYTES + size_of::<u32>();
        }
        self.bytes += words as usize * size_of::<u32>();
        self.largest = self.largest.max(self.bytes);
        let advice = if self.limit < chunk::MAX_BYTES {
            "raise --chunk-bytes"
        } else {
            "no chunk is larger, so split it"
        };
        ensure!(
            self.bytes <= self.limit,
            "frame {} of run {} does not fit in a chunk of {} bytes: {advice}",
            id.frame,
            id.run,
            self.limit
        );
        Ok(())
    }
}
