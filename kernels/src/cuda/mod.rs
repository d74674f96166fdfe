//! The CUDA backend's host side. The kernels are in `kernels/cuda`, and ship as PTX, so that users need
//! only the NVIDIA driver.
//!
//! Each stream has a thread that copies a chunk in, launches, and sleeps until the results are back. While
//! one stream copies, others compute. An error retires its GPU, whose streams go on with the `cpu` backend.

mod gpu;
#[cfg(test)]
mod header;
mod stream;

use std::sync::Arc;

use thresher_layout::Chunk;

use crate::candidate::Kept;
use crate::cpu::{CpuSelector, SimdLevel};
use crate::settings::Settings;
use crate::tally::Tally;
pub use gpu::{Gpu, GpuError, Pinned, gpu_report};
use stream::Stream;

pub struct CudaSelector {
    gpu: Arc<Gpu>,
    /// Dropped at the first error.
    stream: Option<Stream>,
    simd: SimdLevel,
    fallback: Option<CpuSelector>,
}

impl CudaSelector {
    pub fn new(gpu: &Arc<Gpu>, settings: &Settings, simd: SimdLevel) -> Self {
        let stream = (!gpu.is_retired()).then(|| Stream::new(gpu, settings));
        let stream = stream.and_then(|stream| stream.inspect_err(|&error| gpu.retire(error)).ok());
        Self { gpu: gpu.clone(), stream, simd, fallback: None }
    }

    pub fn select(&mut self, chunk: &Chunk, settings: &Settings, tally: &mut Tally) -> Vec<Kept> {
        if let Some(stream) = &mut self.stream
            && !self.gpu.is_retired()
        {
            match stream.select(chunk, tally) {
                Ok(kept) => return kept,
                Err(error) => self.gpu.retire(error),
            }
        }
        self.stream = None;
        self.fallback.get_or_insert_with(|| CpuSelector::new(self.simd)).select(chunk, settings, tally)
    }
}
