//! The flags that many commands share, and the selection that they resolve to.

mod resources;
mod settings;
mod values;

use anyhow::Result;
use thresher_kernels::{Engine, Settings};
use thresher_replay::ledger::hash_text;
use thresher_replay::recording::Header;

pub use resources::{ChunkBytesFlag, EngineFlags, RingFlags, StoreFlags};
pub use settings::SettingsFlags;
pub use values::{one_of, parse_address, parse_chunk_bytes, parse_positive, parse_seconds, read_text};

/// Settings, and an engine that runs them.
pub struct Selection {
    pub settings: Settings,
    pub hash: u64,
    pub engine: Engine,
    pub workers: usize,
}

impl Selection {
    pub fn new(settings: Settings, flags: EngineFlags) -> Result<Self> {
        let engine = Engine::new(&settings, flags.options())?;
        Ok(Self { settings, hash: settings.hash(), workers: engine.workers(), engine })
    }
}

/// The header of a file of chunks that these settings have judged.
pub fn header(settings: &Settings, run: u32, chunk_bytes: usize) -> Header {
    let settings_hash = Some(hash_text(settings.hash()));
    Header { settings: Some(serde_json::json!(settings)), settings_hash, ..Header::new(run, chunk_bytes) }
}
