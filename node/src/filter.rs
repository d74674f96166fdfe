//! A selection that is ready to run.

use std::sync::Arc;

use anyhow::{Result, bail};
use thresher_kernels::selection::{BackendOptions, Configuration, Devices, Selector};
use thresher_layout::ChunkShape;

/// A selection with its settings and tables, and the devices that run it.
pub struct Filter {
    pub configuration: Configuration,
    pub hash: u64,
    pub devices: Arc<Devices>,
}

impl Filter {
    pub fn new(configuration: Configuration, backend: impl Into<BackendOptions>) -> Result<Self> {
        ensure_tables(&configuration)?;
        let devices = Arc::new(Devices::open(&configuration, backend.into())?);
        Ok(Self { hash: configuration.hash(), configuration, devices })
    }

    pub fn shape(&self) -> ChunkShape {
        self.configuration.description().shape
    }

    /// A new one, on the device of the worker with this number.
    pub fn selector(&self, worker: usize) -> Box<dyn Selector> {
        (self.configuration.description().selector)(&self.configuration, self.devices.device(worker))
    }
}

/// Refuses a configuration that lacks a table which its selection cannot do without.
pub fn ensure_tables(configuration: &Configuration) -> Result<()> {
    let Some(table) = configuration.missing_table() else { return Ok(()) };
    bail!(
        "the selection `{}` needs a table of {table}: give --{table} FILE",
        configuration.description().name
    )
}
