//! Finds the GPUs, and loads a selection's kernels on them.

use std::any::Any;
use std::fs;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, Weak};

use cudarc::driver::sys::{self, CUctx_flags, CUdevice_attribute};
use cudarc::driver::{CudaContext, CudaFunction, CudaModule};

use super::driver;
use super::error::GpuError;
use super::watchdog::{Watchdog, Watched, limit_time_to_exit};

/// The threads of a warp.
pub(crate) const LANES: u32 = 32;

pub(crate) type Kernel = Arc<Watched<CudaFunction>>;

pub struct Gpu {
    pub name: String,
    pub(crate) multiprocessors: u32,
    pub(super) watchdog: Arc<Watchdog>,
    pub(super) context: Arc<Watched<Arc<CudaContext>>>,
    module: Arc<Watched<Arc<CudaModule>>>,
    /// For timing the kernels alone: a buffer is not filled again from the same pinned memory.
    pub(crate) reuses_copies: AtomicBool,
    /// Memory that its streams share. It lives while one of them has it.
    pub(super) shared: Mutex<Option<Weak<dyn Any + Send + Sync>>>,
    ordinal: usize,
    retired: AtomicBool,
}

/// The machine's GPUs.
#[derive(Default)]
pub struct Gpus {
    pub working: Vec<Arc<Gpu>>,
    /// For each GPU that is there but cannot be used, why.
    pub unusable: Vec<GpuError>,
}

impl Gpus {
    /// Loads this PTX on each. If no GPU works, this also says why.
    pub fn open(ptx: &'static str) -> (Self, Option<GpuError>) {
        let (mut gpus, count) = (Self::default(), Watchdog::default().call_at_start(driver::load));
        for ordinal in 0..count.unwrap_or(0) {
            match Gpu::open(ordinal, ptx) {
                Ok(gpu) => gpus.working.push(Arc::new(gpu)),
                Err(error) => gpus.unusable.push(error),
            }
        }
        if count != Err(GpuError::NoDriver) {
            limit_time_to_exit();
        }
        if !gpus.working.is_empty() {
            gpus.unusable.iter().for_each(|why| log::warn!("a GPU is not used: {why}"));
            return (gpus, None);
        }
        let why = count.err().or(gpus.unusable.last().copied()).unwrap_or(GpuError::NoDevice);
        if gpus.unusable.is_empty() {
            gpus.unusable =
                vec![why; installed_gpus(Path::new("/")).max(usize::from(why == GpuError::Timeout))];
        }
        (gpus, Some(why))
    }

    /// How many are unusable or retired.
    pub fn out_of_use(&self) -> usize {
        self.unusable.len() + self.working.iter().filter(|gpu| gpu.is_retired()).count()
    }
}

/// How many NVIDIA GPUs the system shows, with a driver or without. A container may show only their device files.
fn installed_gpus(root: &Path) -> usize {
    let entries = |folder| fs::read_dir(root.join(folder)).into_iter().flatten().flatten();
    let starts = |path, with| fs::read_to_string(path).is_ok_and(|text| text.starts_with(with));
    // NVIDIA's vendor id, and the class of display controllers.
    let on_the_bus = entries("sys/bus/pci/devices").filter(|device| {
        starts(device.path().join("vendor"), "0x10de") && starts(device.path().join("class"), "0x03")
    });
    let files = entries("dev")
        .filter_map(|file| file.file_name().to_str()?.strip_prefix("nvidia")?.parse::<u8>().ok());
    on_the_bus.count().max(files.count())
}

impl Gpu {
    fn open(ordinal: usize, ptx: &'static str) -> Result<Self, GpuError> {
        let watchdog = Arc::new(Watchdog::default());
        let (name, multiprocessors, module, context) = watchdog.call_at_start(move || {
            let context = CudaContext::new(ordinal)?;
            // SAFETY: the device exists, and a stream waits for all its work before its memory is used elsewhere.
            unsafe {
                // By default a thread spins while it waits. cudarc's own call for this needs a later driver.
                let sleep = CUctx_flags::CU_CTX_SCHED_BLOCKING_SYNC as u32;
                sys::cuDevicePrimaryCtxSetFlags_v2(context.cu_device(), sleep).result()?;
                context.disable_event_tracking();
            }
            let multiprocessors =
                context.attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?;
            Ok((context.name()?, multiprocessors.max(1) as u32, context.load_module(ptx.into())?, context))
        })?;
        Ok(Self {
            name,
            multiprocessors,
            context: Watched::new(context, &watchdog),
            module: Watched::new(module, &watchdog),
            watchdog,
            reuses_copies: AtomicBool::new(false),
            shared: Mutex::default(),
            ordinal,
            retired: AtomicBool::new(false),
        })
    }

    /// Makes an object of the driver, with this GPU's context current.
    pub(super) fn create<T: Send + 'static>(
        &self,
        create: impl FnOnce(&Arc<CudaContext>) -> Result<T, GpuError> + Send + 'static,
    ) -> Result<Arc<Watched<T>>, GpuError> {
        let context = self.context.clone();
        let object = self.watchdog.call(move || {
            context.bind_to_thread()?;
            create(&context)
        })?;
        Ok(Watched::new(object, &self.watchdog))
    }

    pub(crate) fn kernel(&self, name: &'static str) -> Result<Kernel, GpuError> {
        let module = self.module.clone();
        self.create(move |_| Ok(module.load_function(name)?))
    }

    /// How many warps of a kernel run at once, in blocks of so many.
    pub(crate) fn resident_warps(&self, kernel: &Kernel, warps_per_block: u32) -> Result<u32, GpuError> {
        let (context, kernel) = (self.context.clone(), kernel.clone());
        let blocks = self.watchdog.call(move || {
            context.bind_to_thread()?;
            Ok(kernel.occupancy_max_active_blocks_per_multiprocessor(LANES * warps_per_block, 0, None)?)
        })?;
        Ok(blocks.max(1) * warps_per_block * self.multiprocessors)
    }

    pub fn is_retired(&self) -> bool {
        self.retired.load(Ordering::Acquire)
    }

    pub(super) fn retire(&self, error: GpuError) {
        if !self.retired.swap(true, Ordering::AcqRel) {
            log::error!("GPU {} is retired, and the CPU takes over its chunks: {error}", self.ordinal);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gpu_is_noticed_on_the_bus_or_by_its_device_file() {
        let root = tempfile::tempdir().unwrap();
        let count_with = |files: &[(&str, &str)]| {
            for (name, text) in files {
                let path = root.path().join(name);
                fs::create_dir_all(path.parent().unwrap()).unwrap();
                fs::write(path, text).unwrap();
            }
            installed_gpus(root.path())
        };
        let with_card = |place: &str, vendor, class| {
            let [a, b] = ["vendor", "class"].map(|file| format!("sys/bus/pci/devices/{place}/{file}"));
            count_with(&[(&a, vendor), (&b, class)])
        };
        assert_eq!(count_with(&[("dev/nvidiactl", ""), ("dev/nvidia-uvm", "")]), 0);
        assert_eq!(with_card("another maker's", "0x1002\n", "0x030000\n"), 0);
        assert_eq!(with_card("audio", "0x10de\n", "0x040300\n"), 0);
        assert_eq!(with_card("gpu", "0x10de\n", "0x030200\n"), 1);
        assert_eq!(count_with(&[("dev/nvidia0", ""), ("dev/nvidia1", "")]), 2);
    }
}
