//! Recordings: MIDAS files of whole chunks, outcomes and histograms. A file holds one run.

mod reader;
mod series;
mod window;
mod writer;

use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use thresher_layout::event::Encoder;
use thresher_layout::{LAYERS, Outcome};

pub use crate::paths::{Existing, PARTIAL, folder_of, is_partial, sync_folder_of};
pub use reader::{Fault, Reader, Record, read_footer};
pub use series::Series;
pub use writer::Writer;

use crate::books::Books;
use crate::input::Shard;
use crate::ledger::RunBooks;

/// Rises only for a change that older readers would misread.
pub const FORMAT_VERSION: u32 = 1;

/// What the first event says.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Header {
    pub format: u32,
    pub build: String,
    pub layers: usize,
    pub run: u32,
    /// No chunk in the file is larger.
    pub chunk_bytes: usize,
    /// The whole resolved configuration. `None` if the chunks have not been judged.
    pub settings: Option<serde_json::Value>,
    pub settings_hash: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shard: Option<ShardOfJob>,
}

impl Header {
    /// For chunks that have not been judged.
    pub fn new(run: u32, chunk_bytes: usize) -> Self {
        let (format, layers) = (FORMAT_VERSION, LAYERS);
        Self {
            format,
            build: build(),
            layers,
            run,
            chunk_bytes,
            settings: None,
            settings_hash: None,
            shard: None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ShardOfJob {
    #[serde(flatten)]
    pub shard: Shard,
    /// The same for all shards of one input.
    pub job: String,
}

/// What the last event says.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Footer {
    /// Of this file alone.
    #[serde(flatten)]
    pub books: Books,
    #[serde(flatten)]
    pub context: Context,
}

/// How a file stands among others.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Context {
    /// Of a live run, up to and including this file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run_books: Option<RunBooks>,
    /// Of one command's output.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub series: Option<Place>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    pub index: usize,
    pub last: bool,
}

/// The version, and the commit if the packaging gave one.
pub fn build() -> String {
    let version = env!("CARGO_PKG_VERSION");
    option_env!("THRESHER_COMMIT").map_or(version.into(), |commit| format!("{version}+{commit}"))
}

/// An encoder that stamps events with the present time.
pub fn encoder(out: &mut Vec<u8>) -> Encoder<'_> {
    Encoder { out, unix_time: SystemTime::UNIX_EPOCH.elapsed().map_or(0, |time| time.as_secs() as u32) }
}

pub fn encode(outcome: &Outcome) -> Vec<u8> {
    let mut events = Vec::new();
    encoder(&mut events).outcome(outcome);
    events
}
