//! Released functions that thresher itself does not call. Other programs may.

use std::path::{Path, PathBuf};

use anyhow::Result;
use thresher_replay::input::InputFile;
use thresher_replay::paths::ensure_apart;

use crate::summary::SummaryFlag;

impl SummaryFlag {
    /// [`ensure_apart`] for the summary.
    pub fn check_apart_from(&self, inputs: &[InputFile], out: Option<&Path>) -> Result<()> {
        let out = out.map(PathBuf::from);
        ensure_apart(&self.path, inputs.iter().map(|input| &input.path).chain(&out))
    }
}
