//! The xenon monitor's files and offline work.

mod caen;
mod channels;
pub mod dump;
mod import;
mod patterns;
mod pod_packer;
mod pod_store;
mod pod_table;
mod sample;
mod simulate;
mod tune;
mod validate;

pub use channels::read_channels;
pub use import::import;
pub use patterns::locate;
pub use sample::{Sample, SampleWriter};
pub use simulate::{Conditions, Frame, Simulation, TruePulse, lz_channels};
pub use tune::{Flood, Tuned, tune};
pub use validate::{Report, Validation};
