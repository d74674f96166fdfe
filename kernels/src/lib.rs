//! The selection, and three backends that give the same answer bit for bit. No files and no sockets.
//!
//! [`reference`] is the readable statement of the algorithm: start there. The mathematics is in
//! [`formulas`]. [`selection`] is the way in for a pipeline.

mod compute;
pub mod mu3e;
pub mod selection;
pub mod tracking;
pub mod xenon;

pub use compute::gpu::{Pinned, shorten_gpu_timeouts};
pub use compute::lane;
pub use compute::profile::StageProfile;
pub use compute::simd::SimdLevel;
pub use mu3e::candidate::{Candidate, CandidateTrack, KeptFrame};
pub use mu3e::settings::{Preset, Settings, SettingsError};
pub use mu3e::tally::Tally;
pub use mu3e::{cut, formulas, reference, settings, tally};
pub use selection::{Backend, BackendError, BackendOptions};
