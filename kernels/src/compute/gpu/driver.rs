//! Loads NVIDIA's driver library.

use cudarc::driver::{CudaContext, sys};

use super::error::GpuError;

/// All that thresher calls through cudarc, which would panic at the first use of one that is missing.
const SYMBOLS: &str = "cuInit cuDeviceGetCount cuDeviceGet cuDeviceGetName cuDeviceGetAttribute
    cuDevicePrimaryCtxRetain cuDevicePrimaryCtxSetFlags_v2 cuDevicePrimaryCtxRelease_v2 cuCtxGetCurrent cuCtxSetCurrent
    cuModuleLoadData cuModuleUnload cuModuleGetFunction cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags
    cuStreamCreate cuStreamSynchronize cuStreamDestroy_v2 cuEventCreate cuEventRecord cuEventSynchronize
    cuEventDestroy_v2 cuMemAlloc_v2 cuMemFree_v2 cuMemAllocAsync cuMemFreeAsync cuMemHostAlloc cuMemFreeHost
    cuMemHostRegister_v2 cuMemHostUnregister cuMemcpyHtoDAsync_v2 cuMemcpyDtoHAsync_v2 cuMemsetD8Async cuLaunchKernel";

/// Returns how many GPUs it has.
pub(super) fn load() -> Result<usize, GpuError> {
    // SAFETY: a library of that name is the driver, whose start-up code is safe to run. No symbol is called here.
    unsafe {
        let library = sys::is_culib_present().then(|| sys::culib()).ok_or(GpuError::NoDriver)?;
        if let Some(missing) =
            SYMBOLS.split_whitespace().find(|&name| library.get::<*const ()>(name).is_err())
        {
            return Err(GpuError::NoSymbol(missing));
        }
    }
    Ok(CudaContext::device_count()? as usize)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    /// A call of any other function panics in the tests that run on the emulator.
    #[test]
    fn every_function_of_the_emulator_is_looked_up_at_the_start() {
        let source = include_str!("../../../emulator/driver.cpp").lines();
        let defined = source.filter_map(|line| line.strip_prefix("int ")?.split('(').next());
        let exported = BTreeSet::from_iter(defined.filter(|name| name.starts_with("cu")));
        assert_eq!(exported, super::SYMBOLS.split_whitespace().collect());
    }
}
