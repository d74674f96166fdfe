//! Chooses a backend, and hands out one selector for each worker thread.

use std::num::NonZero;
use std::sync::{Arc, Once};

use thresher_layout::{Chunk, FrameId};

use crate::candidate::Kept;
use crate::cpu::{CpuSelector, SimdLevel, StageProfile};
use crate::cuda::{CudaSelector, Gpu, GpuError, Pinned};
use crate::settings::Settings;
use crate::tally::Tally;
use crate::{prescale, reference};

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
pub struct EngineOptions {
    pub backend: Backend,
    /// For the backends on the CPU. By default, one for each core.
    pub threads: Option<usize>,
    /// By default, the best that the CPU has.
    pub simd: Option<SimdLevel>,
}

#[derive(Debug, thiserror::Error)]
pub enum EngineError {
    #[error("this CPU does not have {0}; the best that it has is {best}", best = SimdLevel::best())]
    NoSimd(SimdLevel),
    #[error("the cuda backend cannot run: {0}")]
    NoGpu(GpuError),
}

pub struct Engine {
    settings: Settings,
    threads: usize,
    simd: SimdLevel,
    kind: Kind,
}

enum Kind {
    Reference,
    Cpu,
    Cuda(Vec<Arc<Gpu>>),
}

impl Engine {
    pub fn new(settings: &Settings, options: EngineOptions) -> Result<Self, EngineError> {
        let simd = options.simd.unwrap_or_else(SimdLevel::best);
        if !simd.is_available() {
            return Err(EngineError::NoSimd(simd));
        }
        let cores = || std::thread::available_parallelism().map_or(1, NonZero::get);
        let kind = match options.backend {
            Backend::Reference => Kind::Reference,
            Backend::Cpu => Kind::Cpu,
            Backend::Cuda => Kind::Cuda(Gpu::open_all().map_err(EngineError::NoGpu)?),
            Backend::Auto => Gpu::open_all().map(Kind::Cuda).unwrap_or_else(|why| {
                static SAID: Once = Once::new();
                SAID.call_once(|| log::info!("using the CPU: {why}"));
                Kind::Cpu
            }),
        };
        Ok(Self { settings: *settings, threads: options.threads.unwrap_or_else(cores).max(1), simd, kind })
    }

    pub fn description(&self) -> String {
        let workers =
            |kind| format!("{} {kind}{}", self.workers(), if self.workers() == 1 { "" } else { "s" });
        match &self.kind {
            Kind::Reference => format!("reference ({})", workers("thread")),
            Kind::Cpu => format!("cpu ({}, {})", self.simd, workers("thread")),
            Kind::Cuda(gpus) => {
                let names: Vec<_> = gpus.iter().map(|gpu| gpu.name.as_str()).collect();
                format!("cuda ({}, {})", names.join(", "), workers("stream"))
            }
        }
    }

    fn gpus(&self) -> &[Arc<Gpu>] {
        match &self.kind {
            Kind::Cuda(gpus) => gpus,
            _ => &[],
        }
    }

    /// How many selectors there are.
    pub fn workers(&self) -> usize {
        match &self.kind {
            Kind::Cuda(gpus) => gpus.len() * self.settings.cuda.streams as usize,
            _ => self.threads,
        }
    }

    /// How many GPUs an error has retired.
    pub fn gpu_fallbacks(&self) -> u64 {
        self.gpus().iter().filter(|gpu| gpu.is_retired()).count() as u64
    }

    /// Measures the bytes a second that can be copied to each GPU, one after another.
    pub fn copy_limits(&self) -> Result<Vec<f64>, EngineError> {
        self.gpus().iter().map(|gpu| gpu.copy_limit().map_err(EngineError::NoGpu)).collect()
    }

    /// Lets the GPUs copy from this memory by DMA, for as long as the result lives.
    ///
    /// # Safety
    /// The memory must stay mapped for as long.
    pub unsafe fn pin(&self, start: *const u8, bytes: usize) -> Option<Pinned> {
        let gpu = self.gpus().iter().find(|gpu| !gpu.is_retired())?;
        let warn = |why: &GpuError| {
            static SAID: Once = Once::new();
            SAID.call_once(|| {
                log::warn!("the ring cannot be pinned, so copies to the GPU are slower: {why}")
            });
        };
        // SAFETY: the caller's promise is the same.
        unsafe { gpu.pin(start, bytes) }.inspect_err(warn).ok()
    }

    pub fn selectors(&self) -> Vec<Selector> {
        (0..self.workers()).map(|number| self.selector(number)).collect()
    }

    pub fn selector(&self, number: usize) -> Selector {
        let worker = match &self.kind {
            Kind::Reference => Worker::Reference,
            Kind::Cpu => Worker::Cpu(Box::new(CpuSelector::new(self.simd))),
            Kind::Cuda(gpus) => Worker::Cuda(Box::new(CudaSelector::new(
                &gpus[number % gpus.len()],
                &self.settings,
                self.simd,
            ))),
        };
        Selector { settings: self.settings, worker }
    }
}

/// Judges chunks, one at a time, on the thread that calls it.
pub struct Selector {
    settings: Settings,
    worker: Worker,
}

enum Worker {
    Reference,
    Cpu(Box<CpuSelector>),
    Cuda(Box<CudaSelector>),
}

impl Selector {
    /// Returns the frames to keep, in order, and adds to the histograms. `first` is the chunk's first frame.
    pub fn select(&mut self, chunk: &Chunk, first: FrameId, tally: &mut Tally) -> Vec<Kept> {
        let settings = &self.settings;
        let mut kept = match &mut self.worker {
            Worker::Reference => reference::select(chunk, settings, tally),
            Worker::Cpu(cpu) => cpu.select(chunk, settings, tally),
            Worker::Cuda(cuda) => cuda.select(chunk, settings, tally),
        };
        prescale::apply(settings.selection.prescale, first, chunk.frame_count(), &mut kept);
        tally.fill_verdicts(chunk.frame_count(), kept.iter().map(|frame| frame.reason));
        kept
    }

    /// For the `cpu` backend, what each stage has done since the last call. Nothing is noted before the first.
    pub fn take_profile(&mut self) -> Vec<StageProfile> {
        match &mut self.worker {
            Worker::Cpu(cpu) => cpu.take_profile(),
            _ => Vec::new(),
        }
    }
}
