//! All that the node knows of a selection: a static [`Description`], and a [`Selector`] that it calls once a chunk.
//!
//! docs/contributing.md shows how to add a selection.

mod configuration;
mod device;
mod devices;
mod edit;
mod output;
mod prescale;
mod print;

pub use configuration::{Configuration, Counter, Description, SettingsError, TableKind, Tables, to_table};
pub use device::Device;
pub use devices::{Backend, BackendError, BackendOptions, Devices, gpu_report};
pub use output::{KeepDecision, SelectionOutput, Selector, Stretch};
pub(crate) use prescale::Prescale;
pub use toml::Table;

pub use crate::compute::schema::{Key, Section};
