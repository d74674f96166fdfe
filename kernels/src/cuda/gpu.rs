//! Finds the GPUs, loads the kernels on them, and pins memory for them.

use std::ffi::c_void;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use cudarc::driver::sys::{self, CUdevice_attribute, CUresult};
use cudarc::driver::{CudaContext, CudaModule, DriverError};
use cudarc::nvrtc::Ptx;

const PTX: &str = include_str!("../../cuda/select.ptx");

#[derive(Debug, thiserror::Error)]
pub enum GpuError {
    #[error("no NVIDIA driver is installed (libcuda.so was not found)")]
    NoDriver,
    #[error("the driver reports no GPU")]
    NoDevice,
    #[error("{}", explain(.0))]
    Driver(DriverError),
}

impl From<DriverError> for GpuError {
    fn from(error: DriverError) -> Self {
        Self::Driver(error)
    }
}

fn explain(error: &DriverError) -> String {
    let advice = match error.0 {
        CUresult::CUDA_ERROR_STUB_LIBRARY => {
            "libcuda.so is the toolkit's stub: take its folder off the library path"
        }
        CUresult::CUDA_ERROR_UNSUPPORTED_PTX_VERSION => {
            "the NVIDIA driver is too old: install one for CUDA 12.0 or later"
        }
        CUresult::CUDA_ERROR_NO_BINARY_FOR_GPU | CUresult::CUDA_ERROR_INVALID_PTX => {
            "the kernels did not load: they need compute capability 6.1 or later"
        }
        CUresult::CUDA_ERROR_NO_DEVICE => "the driver reports no GPU",
        CUresult::CUDA_ERROR_OUT_OF_MEMORY => "the GPU is out of memory: lower cuda.streams or cuda.blocks",
        _ => "the driver reports an error",
    };
    format!("{advice} ({:?})", error.0)
}

pub struct Gpu {
    pub(super) context: Arc<CudaContext>,
    pub(super) module: Arc<CudaModule>,
    pub(super) multiprocessors: u32,
    pub name: String,
    retired: AtomicBool,
}

/// The name of each GPU that can run the kernels, or why there is none.
pub fn gpu_report() -> Result<Vec<String>, String> {
    let gpus = Gpu::open_all().map_err(|error| error.to_string())?;
    Ok(gpus.iter().map(|gpu| gpu.name.clone()).collect())
}

impl Gpu {
    /// At least one. A GPU that does not work is passed over with a warning, if another does.
    pub fn open_all() -> Result<Vec<Arc<Self>>, GpuError> {
        // SAFETY: it only tries to open the driver's library. Any other call panics without that.
        if !unsafe { sys::is_culib_present() } {
            return Err(GpuError::NoDriver);
        }
        let (mut gpus, mut failures) = (Vec::new(), Vec::new());
        for ordinal in 0..CudaContext::device_count()? as usize {
            match Self::open(ordinal) {
                Ok(gpu) => gpus.push(Arc::new(gpu)),
                Err(error) => failures.push((ordinal, error)),
            }
        }
        if gpus.is_empty() {
            return Err(failures.pop().map_or(GpuError::NoDevice, |(_, error)| error.into()));
        }
        for (ordinal, error) in failures {
            log::warn!("GPU {ordinal} is not used: {}", explain(&error));
        }
        Ok(gpus)
    }

    fn open(ordinal: usize) -> Result<Self, DriverError> {
        let context = CudaContext::new(ordinal)?;
        // SAFETY: no buffer is used on two streams, and each is freed on its own stream.
        unsafe { context.disable_event_tracking() };
        Ok(Self {
            module: context.load_module(Ptx::from_src(PTX))?,
            multiprocessors: context
                .attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?
                as u32,
            name: context.name()?,
            retired: AtomicBool::new(false),
            context,
        })
    }

    pub fn is_retired(&self) -> bool {
        self.retired.load(Ordering::Relaxed)
    }

    pub(super) fn retire(&self, error: DriverError) {
        if !self.retired.swap(true, Ordering::Relaxed) {
            let (ordinal, why) = (self.context.ordinal(), explain(&error));
            log::error!("GPU {ordinal} is retired, and the CPU takes over its chunks: {why}");
        }
    }

    /// Pins the memory for every GPU.
    ///
    /// # Safety
    /// It must stay mapped for as long as the result lives.
    pub unsafe fn pin(&self, start: *const u8, bytes: usize) -> Result<Pinned, GpuError> {
        let start = start.cast_mut().cast();
        self.context.bind_to_thread()?;
        // SAFETY: the caller keeps the memory mapped.
        unsafe { sys::cuMemHostRegister_v2(start, bytes, sys::CU_MEMHOSTREGISTER_PORTABLE) }.result()?;
        Ok(Pinned { context: self.context.clone(), start })
    }

    /// Measures the bytes a second that can be copied from pinned memory to this GPU.
    pub fn copy_limit(&self) -> Result<f64, GpuError> {
        const BYTES: usize = 32 << 20;
        const COPIES: usize = 32;
        let stream = self.context.new_stream()?;
        // SAFETY: any bytes will do, and these are written before they are read.
        let mut host = unsafe { self.context.alloc_pinned_with_flags::<u8>(BYTES, 0) }?;
        host.as_mut_slice()?.fill(1);
        let mut device = stream.clone_htod(&host)?;
        stream.synchronize()?;
        let start = Instant::now();
        for _ in 0..COPIES {
            stream.memcpy_htod(&host, &mut device)?;
        }
        stream.synchronize()?;
        Ok((BYTES * COPIES) as f64 / start.elapsed().as_secs_f64())
    }
}

/// Memory that GPUs copy from by DMA, until this is dropped.
pub struct Pinned {
    context: Arc<CudaContext>,
    start: *mut c_void,
}

impl Drop for Pinned {
    fn drop(&mut self) {
        // SAFETY: `pin` registered it. An error means that the context is dead, and the pin with it.
        let _ = self.context.bind_to_thread().map(|()| unsafe { sys::cuMemHostUnregister(self.start) });
    }
}
