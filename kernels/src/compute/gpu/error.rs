//! Why a GPU cannot be used, and what to do about it.

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum GpuError {
    #[error("the selection {0} has no kernel for a GPU")]
    NoKernel(&'static str),
    #[error("no NVIDIA driver is installed (libcuda.so was not found)")]
    NoDriver,
    #[error("libcuda.so has no {0}: install an NVIDIA driver for CUDA 12.0 or later")]
    NoSymbol(&'static str),
    #[error("the driver reports no GPU")]
    NoDevice,
    /// A `CUresult` other than success.
    #[error("{} (CUDA error {})", advice(*.0), .0)]
    Driver(u32),
    #[error(
        "the GPU or its driver does not answer: look for an Xid message in dmesg, and reset the GPU or reboot"
    )]
    Timeout,
    /// The results cannot be those of a kernel that ran to its end.
    #[error("the kernel's results make no sense")]
    Garbled,
    /// The generated formulas hold a literal where these settings need another value.
    #[error("the kernels were not generated for such settings")]
    UnfitSettings,
}

/// cudarc's own message calls the driver, which a stub cannot answer.
impl From<cudarc::driver::DriverError> for GpuError {
    fn from(error: cudarc::driver::DriverError) -> Self {
        Self::Driver(error.0 as u32)
    }
}

fn advice(code: u32) -> &'static str {
    match code {
        2 => "the GPU is out of memory: lower cuda.streams, or the [limits]",
        34 => "libcuda.so is the toolkit's stub: take its folder off the library path",
        100 => "the driver reports no GPU",
        209 | 218 => "the kernels did not load: they need compute capability 6.1 or later",
        222 => "the NVIDIA driver is too old: install one for CUDA 12.0 or later",
        803 => "libcuda.so and the kernel module differ in version: reboot",
        999 => "the driver reports an unknown error: check that the module nvidia_uvm is loaded",
        _ => "the driver reports an error",
    }
}
