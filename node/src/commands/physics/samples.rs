//! The samples that `validate` and `tune` take.

use std::path::PathBuf;

use thresher_kernels::selection::Configuration;

use crate::config::ChunkSizeFlag;
use crate::selection::Samples;

#[derive(clap::Args)]
pub(super) struct SampleFlags {
    /// SAMPLE.chunks with its truth beside it, as `simulate SAMPLE --truth` writes them
    #[arg(required = true, value_name = "SAMPLE")]
    samples: Vec<PathBuf>,

    #[command(flatten)]
    raw: ChunkSizeFlag,
}

impl SampleFlags {
    pub fn with(&self, configuration: Configuration) -> Samples<'_> {
        Samples { names: &self.samples, chunk_bytes: self.raw.bytes_for(&configuration), configuration }
    }
}
