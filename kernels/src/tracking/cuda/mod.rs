//! The CUDA backend's host side. The kernels are in `kernels/cuda/tracking`.
//!
//! A launch takes as many frames as fit its workspace, and gives each a block. An error retires the GPU, and its
//! streams go on with the `cpu` backend.

mod fit;
#[cfg(test)]
mod generate;
mod launcher;
mod points;
mod strips;

use std::sync::Arc;

pub(super) use points::PointKernel;
pub(super) use strips::StripKernel;

use super::selector::Searcher;
use crate::compute::gpu::{Gpu, OnGpu};
use launcher::{EventKernel, Launcher};

pub(super) const POINTS_PTX: &str = include_str!("../../../cuda/tracking/points.ptx");
pub(super) const STRIPS_PTX: &str = include_str!("../../../cuda/tracking/strips.ptx");

pub(super) fn searcher(gpu: &Arc<Gpu>, kernel: impl EventKernel, mut on_cpu: Searcher) -> Searcher {
    let mut gpu = OnGpu::new(gpu, || Launcher::new(gpu, kernel));
    Box::new(move |chunk, frame, out| {
        gpu.attempt(|launcher| launcher.search(chunk, frame, out))
            .unwrap_or_else(|| on_cpu(chunk, frame, out))
    })
}
