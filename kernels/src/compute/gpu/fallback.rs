//! Notices a GPU's failure, so that its judge can go on with the CPU.

use std::sync::Arc;

use super::device::Gpu;
use super::error::GpuError;

/// A launcher, for as long as its GPU works.
pub(crate) struct OnGpu<T> {
    gpu: Arc<Gpu>,
    launcher: Option<T>,
}

impl<T> OnGpu<T> {
    pub fn new(gpu: &Arc<Gpu>, open: impl FnOnce() -> Result<T, GpuError>) -> Self {
        let launcher =
            (!gpu.is_retired()).then(open).and_then(|it| it.inspect_err(|&error| gpu.retire(error)).ok());
        Self { gpu: gpu.clone(), launcher }
    }

    /// `None` if the GPU is retired, by this error or an earlier one.
    pub fn attempt<R>(&mut self, work: impl FnOnce(&mut T) -> Result<R, GpuError>) -> Option<R> {
        let launcher = self.launcher.as_mut().filter(|_| !self.gpu.is_retired());
        let result = launcher.and_then(|it| work(it).inspect_err(|&error| self.gpu.retire(error)).ok());
        if result.is_none() {
            self.launcher = None;
        }
        result
    }
}
