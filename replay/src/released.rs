//! Released functions that thresher itself does not call. Other programs may.

use std::ops::Range;
use std::path::Path;

use anyhow::Result;
use thresher_layout::ChunkWriter;

use crate::input::InputFile;
use crate::paths::ensure_apart;
use crate::simulate::Simulation;

/// [`ensure_apart`] for one output.
pub fn ensure_not_among(output: &Path, inputs: &[InputFile]) -> Result<()> {
    ensure_apart([&output.into()], inputs.iter().map(|input| &input.path))
}

impl Simulation {
    /// The frames with these numbers, without their truth.
    pub fn chunk(&self, frames: Range<u64>) -> ChunkWriter {
        let mut chunk = ChunkWriter::default();
        frames.for_each(|frame| chunk.push(self.event(frame).frame()));
        chunk
    }
}
