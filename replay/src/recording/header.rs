//! What the first event of a recording says.

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use thresher_kernels::selection::{Configuration, Description, Tables};
use thresher_layout::{ChunkShape, LAYERS, chunk};

use crate::ledger::hash_text;
use crate::shard::Shard;

/// That of Mu3e's points. It rises only for a change that older readers would misread.
const FORMAT_VERSION: u32 = 1;
/// That of every other selection, whose chunks a reader of version 1 would take for points.
const SHAPED_FORMAT_VERSION: u32 = 2;
/// The selection of a recording that has settings and names none.
const UNNAMED_SELECTION: &str = "mu3e";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Header {
    format: u32,
    pub build: String,
    /// The groups of the chunks' shape.
    layers: usize,
    pub run: u32,
    /// No chunk in the file is larger.
    pub chunk_bytes: usize,
    /// The whole resolved configuration. `None` if the chunks have not been judged.
    pub settings: Option<serde_json::Value>,
    pub settings_hash: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shard: Option<ShardOfJob>,
    #[serde(default = "words_of_a_point")]
    item_words: usize,
    /// The one that has judged the chunks, or that they were imported for.
    #[serde(skip_serializing_if = "Option::is_none")]
    selection: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    revision: Option<u32>,
    #[serde(default, skip_serializing_if = "Tables::is_empty")]
    pub tables: Tables,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ShardOfJob {
    #[serde(flatten)]
    pub shard: Shard,
    /// The same for all shards of one input.
    pub job: String,
}

/// The version, and the commit if the build could tell.
pub fn build() -> String {
    let version = env!("CARGO_PKG_VERSION");
    option_env!("THRESHER_COMMIT").map_or(version.into(), |commit| format!("{version}+{commit}"))
}

fn words_of_a_point() -> usize {
    ChunkShape::POINTS.item_words()
}

impl Header {
    /// For chunks that await this selection.
    pub fn unjudged(selection: &Description, run: u32, chunk_bytes: usize) -> Self {
        let is_points = selection.shape == ChunkShape::POINTS && selection.name == UNNAMED_SELECTION;
        let format = if is_points { FORMAT_VERSION } else { SHAPED_FORMAT_VERSION };
        Self {
            format,
            build: build(),
            layers: selection.shape.groups(),
            run,
            chunk_bytes,
            settings: None,
            settings_hash: None,
            shard: None,
            item_words: selection.shape.item_words(),
            selection: Some(selection.name.into()),
            revision: None,
            tables: Tables::new(),
        }
    }

    pub fn judged(configuration: &Configuration, run: u32, chunk_bytes: usize) -> Self {
        Self {
            settings: Some(configuration.settings_json()),
            settings_hash: Some(hash_text(configuration.hash())),
            revision: Some(configuration.description().revision),
            tables: configuration.tables.clone(),
            ..Self::unjudged(configuration.description(), run, chunk_bytes)
        }
    }

    pub fn parse(json: &[u8]) -> Result<Self> {
        let header: serde_json::Value = serde_json::from_slice(json)?;
        let format = &header["format"];
        ensure!(
            *format == FORMAT_VERSION || *format == SHAPED_FORMAT_VERSION,
            "it has format version {format}, and this build reads up to version {SHAPED_FORMAT_VERSION}: \
             use a newer thresher"
        );
        let header: Self = serde_json::from_value(header)?;
        let Self { format, layers, chunk_bytes, .. } = header;
        let shape =
            ChunkShape::checked(layers as u64, header.item_words as u64).context("no chunk has its shape")?;
        ensure!(
            format != FORMAT_VERSION || shape == ChunkShape::POINTS,
            "it has {layers} layers, and format version {FORMAT_VERSION} has {LAYERS} of points"
        );
        ensure!(chunk::is_valid_size(chunk_bytes), "no chunk has {chunk_bytes} bytes");
        Ok(header)
    }

    pub fn shape(&self) -> ChunkShape {
        ChunkShape::checked(self.layers as u64, self.item_words as u64).unwrap_or_default()
    }

    pub fn selection(&self) -> &str {
        self.selection.as_deref().unwrap_or(UNNAMED_SELECTION)
    }

    /// That of the selection which has judged its chunks. The first recordings state none.
    pub fn revision(&self) -> Option<u32> {
        self.settings.as_ref().map(|_| self.revision.unwrap_or(1))
    }

    pub fn of_run(&self, run: u32) -> Self {
        Self { run, ..self.clone() }
    }

    /// Whether the chunks under both are to be judged alike.
    pub(crate) fn is_configured_as(&self, other: &Self) -> bool {
        (self.selection(), self.revision(), &self.settings, &self.tables)
            == (other.selection(), other.revision(), &other.settings, &other.tables)
    }

    /// A sensor table takes megabytes, and thousands of files may have the same.
    pub(crate) fn sharing_tables_with(mut self, other: Option<&Self>) -> Self {
        for (name, table) in &mut self.tables {
            if let Some(same) =
                other.and_then(|other| other.tables.get(name)).filter(|&theirs| theirs == table)
            {
                *table = same.clone();
            }
        }
        self
    }

    /// Refuses, by name, chunks of another shape.
    pub fn ensure_shape(&self, wanted: ChunkShape) -> Result<()> {
        ensure!(
            self.shape() == wanted,
            "it is a recording for the selection `{}`, with chunks of {}, and chunks of {wanted} are wanted here: \
             see --preset",
            self.selection().escape_debug(),
            self.shape()
        );
        Ok(())
    }
}
