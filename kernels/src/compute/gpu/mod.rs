//! NVIDIA GPUs, through cudarc. Kernels ship as PTX, so that users need only the driver.
//!
//! A selection takes a [`Stream`], queues copies and launches on it, and waits with [`Stream::finish`]. No call of the
//! driver is made on the caller's thread, so one that never returns costs a timeout, and the CPU takes over.

mod device;
mod driver;
mod error;
mod fallback;
mod memory;
mod stream;
mod watchdog;
mod workspaces;

pub use device::{Gpu, Gpus};
pub(crate) use device::{Kernel, LANES};
pub use error::GpuError;
pub(crate) use fallback::OnGpu;
pub(crate) use memory::Buffer;
pub use memory::Pinned;
pub(crate) use stream::{Grid, Stream, copy_limit};
pub use watchdog::shorten_gpu_timeouts;
pub(crate) use workspaces::{WorkspaceWords, Workspaces};
