//! The CUDA backend's host side. The kernels are in `kernels/cuda`, and ship as PTX, so that users need
//! only the NVIDIA driver.
//!
//! Each stream has a thread that copies a chunk in, launches, and sleeps until the results are back. While
//! one stream copies, others compute. An error retires its GPU, whose streams go on with the `cpu` backend.

mod formulas;
#[cfg(test)]
mod generate;
mod pixel_formulas;
mod pixels;
mod points;
mod stream;

pub(crate) use crate::compute::gpu::OnGpu;
pub(crate) use pixels::PixelLauncher;
pub(crate) use points::PointLauncher;

pub(crate) const PTX: &str = include_str!("../../../cuda/mu3e/select.ptx");
