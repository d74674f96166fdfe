//! The selections, each with backends that give the same answer bit for bit. No files and no sockets.
//!
//! [`selection`] is all that a pipeline knows of one. Each has a folder, whose `reference` states its algorithm in plain loops.

mod compute;
pub mod mu3e;
pub mod selection;
pub mod tracking;
pub mod xenon;

pub use compute::gpu::{Pinned, shorten_gpu_timeouts};
pub use compute::lane;
pub use compute::profile::StageProfile;
pub use compute::simd::SimdLevel;
pub use selection::{Backend, BackendError, BackendOptions};
