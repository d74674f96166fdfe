//! Launches the kernels on points.

use std::sync::Arc;

use thresher_layout::{Chunk, LAYERS};
use zerocopy::IntoBytes;

use super::stream::{FRAMES_PER_LAUNCH, Launcher, rules, workspace_words};
use crate::compute::gpu::{Buffer, Gpu, GpuError, Kernel};
use crate::mu3e::candidate::KeptFrame;
use crate::mu3e::settings::{Method, Settings};
use crate::mu3e::tally::Tally;

pub(crate) struct PointLauncher {
    launcher: Launcher,
    kernel: Kernel,
    rules: Vec<u32>,
    hits: Buffer<u32>,
    starts: Buffer<u32>,
}

impl PointLauncher {
    pub fn new(gpu: &Arc<Gpu>, settings: &Settings) -> Result<Self, GpuError> {
        let method = settings.selection.method;
        let kernel =
            gpu.kernel(if method == Method::Thesis { "select_thesis" } else { "select_pointing" })?;
        let words = if method == Method::None { 0 } else { workspace_words(&settings.limits) };
        Ok(Self {
            launcher: Launcher::new(gpu, settings.cuda, std::slice::from_ref(&kernel), words)?,
            kernel,
            rules: rules(settings)?,
            hits: Buffer::default(),
            starts: Buffer::default(),
        })
    }

    /// After an error `tally` is as it was.
    pub fn select(&mut self, chunk: &Chunk, tally: &mut Tally) -> Result<Vec<KeptFrame>, GpuError> {
        let (mut kept, mut own) = (Vec::new(), Tally::default());
        self.launcher.stream.upload_chunk(&mut self.hits, chunk)?;
        for first in (0..chunk.frame_count()).step_by(FRAMES_PER_LAUNCH) {
            let frames = FRAMES_PER_LAUNCH.min(chunk.frame_count() - first);
            self.launch(&chunk.starts()[LAYERS * first..][..=LAYERS * frames])?;
            let (counts, verdicts) = self.launcher.fetch(frames)?;
            own.add_counts(counts);
            kept.extend(verdicts.into_iter().map(|kept| KeptFrame { index: first + kept.index, ..kept }));
        }
        tally.add(&own);
        Ok(kept)
    }

    fn launch(&mut self, starts: &[u32]) -> Result<(), GpuError> {
        let (launcher, frames) = (&mut self.launcher, (starts.len() / LAYERS) as u32);
        launcher.clear_results()?;
        launcher.stream.upload(&mut self.starts, starts)?;
        let arguments = [
            self.hits.address(),
            self.starts.address(),
            frames.as_bytes(),
            self.rules.as_bytes(),
            launcher.workspaces.usual.address(),
            launcher.workspaces.large.address(),
            launcher.results.address(),
        ];
        let grid = launcher.grid(frames as usize);
        // SAFETY: these are the kernel's parameters, and `fetch` follows. The table has been checked against the hits,
        // the large workspaces fit the limits, and the results have room for a record a frame.
        unsafe { launcher.stream.launch(&self.kernel, grid, &arguments) };
        Ok(())
    }
}
