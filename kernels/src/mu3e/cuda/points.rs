//! Launches the kernels on points.

use std::sync::Arc;

use thresher_layout::{Chunk, LAYERS};
use zerocopy::IntoBytes;

use super::stream::{FRAMES_PER_LAUNCH, LaunchStream, rules, workspace_words};
use crate::compute::gpu::{DeviceBuffer, DriverError, Gpu, HostBuffer, Kernel};
use crate::mu3e::candidate::KeptFrame;
use crate::mu3e::settings::{Method, Settings};
use crate::mu3e::tally::Tally;

pub(crate) struct PointLauncher {
    stream: LaunchStream,
    kernel: Kernel,
    rules: Vec<u32>,
    starts: DeviceBuffer<u32>,
    host_starts: HostBuffer<u32>,
}

impl PointLauncher {
    pub fn new(gpu: &Arc<Gpu>, settings: &Settings) -> Result<Self, DriverError> {
        let name =
            if settings.selection.method == Method::Thesis { c"select_thesis" } else { c"select_pointing" };
        let start_words = LAYERS * FRAMES_PER_LAUNCH + 1;
        let words =
            if settings.selection.method == Method::None { 0 } else { workspace_words(&settings.limits) };
        Ok(Self {
            stream: LaunchStream::new(gpu, settings.cuda, words)?,
            kernel: gpu.module.kernel(name)?,
            rules: rules(settings)?,
            starts: DeviceBuffer::new(&gpu.context, start_words)?,
            host_starts: HostBuffer::new(&gpu.context, start_words)?,
        })
    }

    /// After an error `tally` is as it was. Either way, nothing reads the chunk once this has returned.
    pub fn select(&mut self, chunk: &Chunk, tally: &mut Tally) -> Result<Vec<KeptFrame>, DriverError> {
        let mut own = Tally::default();
        // A copy may have been queued before the call that failed.
        let kept = self.run(chunk, &mut own).inspect_err(|_| self.stream.commands.drain())?;
        tally.add(&own);
        Ok(kept)
    }

    fn run(&mut self, chunk: &Chunk, tally: &mut Tally) -> Result<Vec<KeptFrame>, DriverError> {
        let mut kept = Vec::new();
        // SAFETY: where there are hits there are frames, so `fetch` waits before the chunk is given back.
        unsafe { self.stream.copy_hits_in(chunk.words().as_bytes()) }?;
        for first in (0..chunk.frame_count()).step_by(FRAMES_PER_LAUNCH) {
            let frames = FRAMES_PER_LAUNCH.min(chunk.frame_count() - first);
            self.launch(&chunk.starts()[LAYERS * first..][..=LAYERS * frames])?;
            let (counts, verdicts) = self.stream.fetch(frames)?;
            tally.add_counts(counts);
            kept.extend(verdicts.into_iter().map(|kept| KeptFrame { index: first + kept.index, ..kept }));
        }
        Ok(kept)
    }

    fn launch(&mut self, starts: &[u32]) -> Result<(), DriverError> {
        let (staged, stream) = (&mut self.host_starts[..starts.len()], &mut self.stream);
        staged.copy_from_slice(starts);
        let frames = (starts.len() / LAYERS) as u32;
        stream.clear_results()?;
        // SAFETY: `fetch` waits before the buffers are touched again. These are the kernel's parameters. The
        // table has been checked against the hits, the large workspaces fit the limits, and the results have room for a
        // record a frame.
        unsafe {
            stream.commands.copy_in(staged, &mut self.starts)?;
            let arguments = [
                stream.hits.address(),
                self.starts.address(),
                frames.as_bytes(),
                self.rules.as_bytes(),
                stream.workspaces.usual.address(),
                stream.workspaces.large.address(),
                stream.results.address(),
            ];
            stream.commands.launch(&self.kernel, stream.grid(frames as usize), arguments)
        }
    }
}
