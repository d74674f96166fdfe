//! Chooses a backend, and hands out one device for each worker thread.

use std::any::Any;
use std::num::NonZero;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Once};

use super::configuration::{Configuration, Description};
use super::device::Device;
use crate::compute::gpu::{GpuError, Gpus, Pinned, copy_limit};
use crate::compute::simd::SimdLevel;

/// A launch lasts as long as its slowest frame, so a large GPU needs many at once. It has 32 queues at most.
const MULTIPROCESSORS_PER_STREAM: u32 = 4;
const STREAMS: [u32; 2] = [8, 32];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Backend {
    /// `Cuda` if it works, and otherwise `Cpu`.
    #[default]
    Auto,
    Cuda,
    Cpu,
    Reference,
}

impl Backend {
    pub const ALL: [Self; 4] = [Self::Auto, Self::Cuda, Self::Cpu, Self::Reference];
}

#[derive(Clone, Copy, Debug, Default)]
pub struct BackendOptions {
    pub backend: Backend,
    /// For the backends on the CPU. By default, one for each core.
    pub threads: Option<usize>,
    /// By default, the best that the CPU has.
    pub simd: Option<SimdLevel>,
}

#[derive(Debug, thiserror::Error)]
pub enum BackendError {
    #[error("this CPU does not have {0}; the best that it has is {best}", best = SimdLevel::best())]
    NoSimd(SimdLevel),
    #[error("the cuda backend cannot run: {0}")]
    NoGpu(GpuError),
}

pub struct Devices {
    threads: usize,
    /// On each GPU.
    streams: usize,
    simd: SimdLevel,
    kind: Kind,
    gpus: Gpus,
}

enum Kind {
    Reference,
    Cpu,
    Cuda,
}

/// The name of each GPU that can run a selection's kernels, or why there is none.
pub fn gpu_report(selection: &Description) -> Result<Vec<String>, GpuError> {
    let (gpus, why_none) = Gpus::open(selection.ptx.ok_or(GpuError::NoKernel(selection.name))?);
    why_none.map_or_else(|| Ok(gpus.working.iter().map(|gpu| gpu.name.clone()).collect()), Err)
}

impl Devices {
    pub fn open(configuration: &Configuration, options: BackendOptions) -> Result<Self, BackendError> {
        let &Description { name, ptx, .. } = configuration.description();
        let simd = options.simd.unwrap_or_else(SimdLevel::best);
        if !simd.is_available() {
            return Err(BackendError::NoSimd(simd));
        }
        let cores = || std::thread::available_parallelism().map_or(1, NonZero::get);
        let (kind, gpus) = match (options.backend, ptx) {
            (Backend::Reference, _) => (Kind::Reference, Gpus::default()),
            (Backend::Cpu, _) | (Backend::Auto, None) => (Kind::Cpu, Gpus::default()),
            (Backend::Cuda, None) => return Err(BackendError::NoGpu(GpuError::NoKernel(name))),
            (Backend::Cuda | Backend::Auto, Some(ptx)) => match Gpus::open(ptx) {
                (gpus, None) => (Kind::Cuda, gpus),
                (_, Some(why)) if options.backend == Backend::Cuda => return Err(BackendError::NoGpu(why)),
                (gpus, Some(why)) => {
                    static SAID: Once = Once::new();
                    SAID.call_once(|| match gpus.unusable.len() {
                        0 => log::info!("using the CPU: {why}"),
                        _ => log::warn!("using the CPU, though this machine has an NVIDIA GPU: {why}"),
                    });
                    (Kind::Cpu, gpus)
                }
            },
        };
        let threads = options.threads.unwrap_or_else(cores).max(1);
        let streams = configuration.setting("cuda", "streams").and_then(toml::Value::as_integer).unwrap_or(1);
        let largest = gpus.working.iter().map(|gpu| gpu.multiprocessors).max().unwrap_or(0);
        let streams = match streams {
            0 => (largest / MULTIPROCESSORS_PER_STREAM).clamp(STREAMS[0], STREAMS[1]) as usize,
            given => given as usize,
        };
        Ok(Self { threads, streams, simd, kind, gpus })
    }

    pub fn description(&self) -> String {
        let workers =
            |kind| format!("{} {kind}{}", self.workers(), if self.workers() == 1 { "" } else { "s" });
        match &self.kind {
            Kind::Reference => format!("reference ({})", workers("thread")),
            Kind::Cpu => format!("cpu ({}, {})", self.simd, workers("thread")),
            Kind::Cuda => {
                let names: Vec<_> = self.gpus.working.iter().map(|gpu| gpu.name.as_str()).collect();
                format!("cuda ({}, {})", names.join(", "), workers("stream"))
            }
        }
    }

    /// How many judges are to run at once.
    pub fn workers(&self) -> usize {
        match &self.kind {
            Kind::Cuda => self.gpus.working.len() * self.streams,
            _ => self.threads,
        }
    }

    /// How many GPUs an error has retired, or has kept from being used at all.
    pub fn gpu_fallbacks(&self) -> u64 {
        self.gpus.out_of_use() as u64
    }

    pub fn uses_gpus(&self) -> bool {
        matches!(self.kind, Kind::Cuda)
    }

    /// For timing the kernels alone. While it is set, a selector must be given only a chunk that does not change.
    pub fn reuse_copies(&self, reuse: bool) {
        self.gpus.working.iter().for_each(|gpu| gpu.reuses_copies.store(reuse, Ordering::Relaxed));
    }

    /// Measures the bytes a second that can be copied to each GPU, one after another.
    pub fn copy_limits(&self) -> Result<Vec<f64>, BackendError> {
        self.gpus.working.iter().map(|gpu| copy_limit(gpu).map_err(BackendError::NoGpu)).collect()
    }

    /// Lets the GPUs copy from this memory by DMA, for as long as the result lives.
    ///
    /// # Safety
    /// The memory must stay mapped for as long as `owner` lives.
    pub unsafe fn pin(
        &self,
        owner: Arc<dyn Any + Send + Sync>,
        start: *const u8,
        bytes: usize,
    ) -> Option<Pinned> {
        let gpu = self.gpus.working.iter().find(|gpu| !gpu.is_retired())?;
        let warn = |why: &GpuError| {
            static SAID: Once = Once::new();
            SAID.call_once(|| {
                log::warn!("the ring cannot be pinned, so copies to the GPU are slower: {why}")
            });
        };
        // SAFETY: the caller's promise is the same.
        unsafe { Pinned::new(gpu, owner, start, bytes) }.inspect_err(warn).ok()
    }

    pub fn device(&self, worker: usize) -> Device<'_> {
        match &self.kind {
            Kind::Reference => Device::Reference,
            Kind::Cpu => Device::Cpu(self.simd),
            Kind::Cuda => Device::Cuda(&self.gpus.working[worker % self.gpus.working.len()], self.simd),
        }
    }
}
