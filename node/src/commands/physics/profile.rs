use std::io::{self, Write};
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use thresher_kernels::StageProfile;
use thresher_kernels::selection::SelectionOutput;
use thresher_replay::input::Walk;

use super::gpu_rates;
use crate::commands::import::import_tables;
use crate::config::{BackendFlags, ChunkSizeFlag, SelectionFlags};
use crate::filter::Filter;

/// Time one worker of a backend, without the pipeline
///
/// For cpu it gives the time in each stage, and for cuda the rates of the kernels alone, the copy alone, and both.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  thresher profile beam.chunks --backend cpu")]
pub struct Profile {
    /// A raw dump, a recording, or a folder of them; or what `import` takes
    input: PathBuf,

    #[command(flatten)]
    raw: ChunkSizeFlag,

    #[command(flatten)]
    settings: SelectionFlags,

    #[command(flatten)]
    backend: BackendFlags,
}

impl Profile {
    pub fn run(self) -> Result<ExitCode> {
        let mut input = vec![self.input.clone()];
        let (configuration, _imported) =
            import_tables(&self.settings, &mut input, self.raw.chunk_bytes, None)?;
        let filter = Filter::new(configuration, self.backend)?;
        let (mut selector, mut output) = (filter.selector(0), SelectionOutput::new(&filter.configuration));
        let (mut frames, mut total) = (0, Duration::ZERO);
        let mut first_chunks = Vec::new();
        selector.take_profile();
        let _ = Walk::open(&input[0], self.raw.bytes_for(&filter.configuration), filter.shape())?
            .each_chunk(|chunk, first, _| {
                let start = Instant::now();
                output.select(&mut *selector, &chunk, first);
                total += start.elapsed();
                frames += chunk.frame_count();
                if filter.devices.uses_gpus() && first_chunks.len() < filter.devices.workers() {
                    first_chunks.push(chunk.packed().into());
                }
                Ok(ControlFlow::Continue(()))
            })?;
        ensure!(frames > 0, "{} holds no frames", self.input.display());

        let mut out = io::stdout().lock();
        let each = |amount: f64| amount / frames as f64;
        for StageProfile { stage, time, rows } in selector.take_profile() {
            let rows = rows.map(|rows| format!(" {:9.2} rows out", each(rows as f64))).unwrap_or_default();
            writeln!(out, "{stage:<12} {:9.0} ns a frame{rows}", each(time.as_nanos() as f64))?;
        }
        writeln!(out, "{:<12} {:9.0} ns a frame", "all", each(total.as_nanos() as f64))?;
        for (gpu, bytes) in filter.devices.copy_limits()?.into_iter().enumerate() {
            writeln!(out, "copy to GPU {gpu} {:8.2} GB/s", bytes / 1e9)?;
        }
        if filter.devices.uses_gpus() {
            gpu_rates::report(&filter, &first_chunks, out)?;
        }
        Ok(ExitCode::SUCCESS)
    }
}
