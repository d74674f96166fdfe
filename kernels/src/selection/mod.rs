//! All that the node knows of a selection: a static [`Description`], and a [`Selector`] that it calls once a chunk.
//!
//! docs/contributing.md shows how to add a selection.

mod configuration;
mod devices;
mod output;
mod prescale;
mod print;

use serde::Serialize;
use serde::de::DeserializeOwned;
use thresher_layout::{Chunk, ChunkShape, FrameId, Histogram, KeepReason};
pub use toml::Table;

pub use configuration::{Configuration, SettingsError, Tables};
pub use devices::{Backend, BackendError, BackendOptions, Device, Devices, gpu_report};
pub use output::{KeepDecision, SelectionOutput, Stretch};
pub(crate) use prescale::Prescale;

use crate::compute::profile::StageProfile;
pub use crate::compute::schema::{Key, Section};

/// Judges chunks, one at a time, on the thread that calls it. A GPU has a selector and a thread for each of its
/// streams, and so has many chunks in flight. A selector that has panicked is not called again.
pub trait Selector: Send {
    /// `first` is the chunk's first frame. What it finds may depend on the chunk and the settings alone.
    fn select(&mut self, chunk: &Chunk, first: FrameId, output: &mut SelectionOutput);

    /// What each stage has done since the last call, if the backend can tell. Nothing is noted before the first.
    fn take_profile(&mut self) -> Vec<StageProfile> {
        Vec::new()
    }
}

/// Start from [`Description::new`], and change what differs.
pub struct Description {
    /// As recordings state it.
    pub name: &'static str,
    /// Rises whenever the same settings could give another outcome, so that unlike builds form no farm.
    pub revision: u32,
    pub shape: ChunkShape,
    /// The size of its chunks where `--chunk-bytes` gives none.
    pub chunk_bytes: usize,
    /// Those beyond [`thresher_layout::Reason`]. A frame that is kept for several has the first.
    pub reasons: &'static [KeepReason],
    /// What the totals sum for it.
    pub counters: &'static [Counter],
    /// All its histograms, empty. The one of verdicts is added for it.
    pub histograms: fn(&Configuration) -> Vec<Histogram>,
    /// Its settings. The node itself reads `selection.prescale` and `cuda.streams`, where they exist.
    pub sections: &'static [Section],
    /// The names that `--preset` takes.
    pub presets: &'static [&'static str],
    /// The settings of one of those.
    pub preset: fn(&str) -> Table,
    /// Takes settings through their Rust type, which refuses values of the wrong kind.
    pub retype: fn(Table) -> Result<Table, toml::de::Error>,
    /// Checks the settings that depend on each other.
    pub check: fn(&Configuration) -> Result<(), SettingsError>,
    /// Whether this section's key can change an outcome, as the other settings stand.
    pub uses: fn(&Configuration, &str, &str) -> bool,
    /// The tables that it takes beside its settings.
    pub tables: &'static [TableKind],
    /// Its kernels, if it runs on a GPU.
    pub ptx: Option<&'static str>,
    /// Give it if what is found in a frame depends on neither its number nor its neighbours: the offload server
    /// then joins events into one chunk. It tells how many words of a product are those of its first frame.
    pub frame_product: Option<fn(&[u32]) -> usize>,
    /// It makes no product, and finds in each of [`SelectionOutput::stretches`] what it would find in that alone. Kept
    /// frames and the server's events are then judged many at once.
    pub joins_stretches: bool,
    /// Called once a worker, with a configuration that has passed its checks and has every required table.
    pub selector: fn(&Configuration, Device) -> Box<dyn Selector>,
}

pub struct Counter {
    /// In lower case with underscores, as the summary and the metrics show it.
    pub name: &'static str,
    pub help: &'static str,
}

/// A table, such as the sensors' positions, that is too large to be a setting.
pub struct TableKind {
    /// Also the flag that names its file.
    pub name: &'static str,
    pub required: bool,
}

impl Description {
    /// A selection with one preset, the default of its settings `S`.
    pub const fn new<S: Default + Serialize + DeserializeOwned>(
        name: &'static &'static str,
        shape: ChunkShape,
        sections: &'static [Section],
        selector: fn(&Configuration, Device) -> Box<dyn Selector>,
    ) -> Self {
        Self {
            name,
            revision: 1,
            shape,
            chunk_bytes: thresher_layout::chunk::DEFAULT_BYTES,
            reasons: &[],
            counters: &[],
            histograms: |_| Vec::new(),
            sections,
            presets: std::slice::from_ref(name),
            preset: |_| to_table(&S::default()),
            retype: |table| Ok(to_table(&table.try_into::<S>()?)),
            check: |_| Ok(()),
            uses: |_, _, _| true,
            tables: &[],
            ptx: None,
            frame_product: None,
            joins_stretches: false,
            selector,
        }
    }
}

pub fn to_table(settings: &impl Serialize) -> Table {
    Table::try_from(settings).expect("settings are numbers and names")
}
