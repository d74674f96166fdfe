//! What a selector is given to run on.

use std::sync::Arc;

use crate::compute::gpu::Gpu;
use crate::compute::simd::SimdLevel;

#[derive(Clone, Copy)]
pub enum Device<'a> {
    Reference,
    Cpu(SimdLevel),
    /// With what to go on if the GPU fails.
    Cuda(&'a Arc<Gpu>, SimdLevel),
}
