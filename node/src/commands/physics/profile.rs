use std::io::{self, Write};
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use thresher_kernels::{Engine, StageProfile, Tally};
use thresher_replay::input::Walk;

use crate::config::{ChunkBytesFlag, EngineFlags, SettingsFlags};

/// Time one worker of a backend, without the pipeline
///
/// For cpu it gives the time in each stage, and for cuda the rate at which each GPU can be fed.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  thresher profile beam.chunks --backend cpu")]
pub struct Profile {
    /// A raw dump, a recording, or a folder of them
    input: PathBuf,

    #[command(flatten)]
    raw: ChunkBytesFlag,

    #[command(flatten)]
    settings: SettingsFlags,

    #[command(flatten)]
    engine: EngineFlags,
}

impl Profile {
    pub fn run(self) -> Result<ExitCode> {
        let engine = Engine::new(&self.settings.resolve()?, self.engine.options())?;
        let mut selector = engine.selector(0);
        let (mut frames, mut total, mut tally) = (0, Duration::ZERO, Tally::default());
        selector.take_profile();
        let _ = Walk::open(&self.input, self.raw.chunk_bytes)?.each_chunk(|chunk, first, _| {
            let start = Instant::now();
            selector.select(chunk, first, &mut tally);
            total += start.elapsed();
            frames += chunk.frame_count();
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
        for (gpu, bytes) in engine.copy_limits()?.into_iter().enumerate() {
            writeln!(out, "copy to GPU {gpu} {:8.2} GB/s", bytes / 1e9)?;
        }
        Ok(ExitCode::SUCCESS)
    }
}
