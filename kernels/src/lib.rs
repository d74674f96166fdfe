//! The selection, and three backends that give the same answer bit for bit. No files and no sockets.
//!
//! [`reference`] is the readable statement of the algorithm: start there. The mathematics is in
//! [`formulas`]. [`Engine`] is the way in for a pipeline.

mod candidate;
mod cpu;
mod cuda;
pub mod cut;
mod engine;
pub mod formulas;
mod health;
pub mod lane;
mod prescale;
pub mod reference;
pub mod settings;
pub mod tally;

pub use candidate::{Candidate, CandidateTrack, Kept};
pub use cpu::{SimdLevel, Stage, StageProfile};
pub use cuda::gpu_report;
pub use engine::{Backend, Engine, EngineError, EngineOptions, Selector};
pub use settings::{Preset, Settings, SettingsError};
pub use tally::Tally;
