//! Reads chunks one by one, for work that needs no pipeline.

use std::ops::ControlFlow;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use thresher_layout::ring::SlotContent;
use thresher_layout::{Chunk, ChunkShape, FrameId};
use zerocopy::IntoBytes;

use super::files::survey;
use super::source::Source;
use super::stream::{Options, Stream};

pub struct Walk {
    name: String,
    pub stream: Stream,
    shape: ChunkShape,
}

impl Walk {
    pub fn open(input: &Path, chunk_bytes: usize, shape: ChunkShape) -> Result<Self> {
        Ok(Self {
            name: input.display().to_string(),
            stream: Stream::new(survey(&[input.into()])?, Options::new(chunk_bytes), shape)?,
            shape,
        })
    }

    /// Shows each chunk with its first frame and the bytes of input read so far. Damage is an error here,
    /// since frames would be missing from a measurement.
    pub fn each_chunk(
        &mut self,
        mut visit: impl FnMut(Chunk, FrameId, u64) -> Result<ControlFlow<()>>,
    ) -> Result<ControlFlow<()>> {
        let name = &self.name;
        let mut slot = vec![0u32; self.stream.largest_chunk().div_ceil(size_of::<u32>())];
        while let Some(filled) = self.stream.fill(&mut [slot.as_mut_bytes()])?.pop() {
            let label = filled.descriptor.label;
            let SlotContent::Chunk { bytes } = filled.descriptor.holds else {
                bail!("{name} lacks chunk {}", label.sequence)
            };
            let chunk = Chunk::parse(&slot.as_bytes()[..bytes as usize], self.shape).with_context(|| {
                format!(
                    "chunk {} of {name} is damaged (are --chunk-bytes and --preset right?)",
                    label.sequence
                )
            })?;
            if visit(chunk, label.first(), self.stream.progress().0)?.is_break() {
                return Ok(ControlFlow::Break(()));
            }
        }
        ensure!(self.stream.input_faults().faults == 0, "{name} is not whole (is --chunk-bytes right?)");
        Ok(ControlFlow::Continue(()))
    }
}
