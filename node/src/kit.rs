//! What the commands need of a selection beyond the `selection` module: its tables, its simulation and its validation.
//!
//! [`crate::selections::kit`] chooses one. Mu3e's selections have none: their flags are the commands' own.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, bail};
use thresher_kernels::selection::Configuration;
use thresher_replay::import::{Import, Imported};
use thresher_replay::input::{InputFaults, InputFile};
use thresher_replay::paths::Existing;

use crate::config::{BackendFlags, Filter};
use crate::monitor::Inspector;
use crate::simulated::SimulatedChunks;

pub(crate) trait Kit: Sync {
    fn import(&self, job: &Import, selection: &Configuration, input: &Path, out: &Path) -> Result<Imported>;

    /// What a row of its tables is, in the plural.
    fn items(&self) -> &'static str {
        "hits"
    }

    /// For a selection whose imported chunks grow with their frames: how far, where `--chunk-bytes` sets no limit.
    fn largest_imported_chunk(&self) -> Option<usize> {
        None
    }

    /// `progress` is told how many bytes of the files have been read.
    fn dump(
        &self,
        files: &[InputFile],
        listing: Listing,
        out: &mut dyn Write,
        progress: &mut dyn FnMut(u64),
    ) -> Result<InputFaults>;

    /// How many frames are simulated where no number is given.
    fn default_frames(&self) -> u64;

    /// Writes `PREFIX.chunks`, and whatever goes with it.
    fn simulate(
        &self,
        selection: &Configuration,
        order: &SimulationOptions,
        files: &SampleFiles,
    ) -> Result<()>;

    /// Frames for `demo` and `feed`. It attaches any table that the selection needs for them and lacks.
    fn simulated(&self, selection: &mut Configuration, order: &SimulationOptions) -> Result<SimulatedChunks>;

    /// The demo's last words: how well the selection does on these frames.
    fn appraise(&self, filter: &Filter, order: &SimulationOptions) -> Result<String>;

    fn validate(
        &self,
        samples: &[PathBuf],
        chunk_bytes: usize,
        selection: Configuration,
        backend: BackendFlags,
    ) -> Result<ValidationResult>;

    /// The selection with settings that are fitted to the samples.
    fn tune(&self, _samples: &[PathBuf], selection: Configuration) -> Result<Configuration> {
        bail!("the selection `{}` has nothing to tune", selection.description().name)
    }

    fn inspector(&self, selection: &Configuration) -> Arc<dyn Inspector>;
}

/// What a row of `dump` stands for. Kept frames are listed alike for all selections.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Listing {
    Hits,
    Tracks,
    TrackHits,
    Pulses,
    Events,
    Waveforms,
}

/// What is to be simulated.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SimulationOptions {
    pub frames: u64,
    pub seed: u64,
    /// How busy a frame is, over the selection's usual one.
    pub occupancy: f64,
    pub chunk_bytes: usize,
}

pub(crate) struct SampleFiles<'a> {
    pub prefix: &'a Path,
    pub truth: bool,
    pub existing: Existing,
}

/// What a validation has found.
pub(crate) struct ValidationResult {
    pub table: String,
    pub json: Vec<u8>,
    /// All that it has read, which no output may replace.
    pub inputs: Vec<PathBuf>,
    pub has_damage: bool,
}
