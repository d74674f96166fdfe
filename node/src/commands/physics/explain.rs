use std::io::{self, Write};
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail};
use thresher_layout::FrameId;
use thresher_replay::explain::Explanation;
use thresher_replay::input::Walk;

use crate::config::{ChunkBytesFlag, SettingsFlags};

/// Show one frame's seeds, tracks and candidates, and the cut that ended each
#[derive(clap::Args)]
#[command(after_help = "Example:\n  thresher explain signal.chunks --frame 2")]
pub struct Explain {
    /// A raw dump, a recording, or a folder of them
    input: PathBuf,

    /// The frame's number, as `dump` gives it
    #[arg(long, value_name = "N")]
    frame: u64,

    /// Its run [default: the first that has the frame]
    #[arg(long, value_name = "N")]
    run: Option<u32>,

    /// List too the pairs and triplets that the quickest cuts end, which are otherwise only counted
    #[arg(long)]
    all: bool,

    #[command(flatten)]
    raw: ChunkBytesFlag,

    #[command(flatten)]
    settings: SettingsFlags,
}

impl Explain {
    pub fn run(self) -> Result<ExitCode> {
        self.settings.resolve()?;
        let mut walk = Walk::open(&self.input, self.raw.chunk_bytes)?;
        while let Some(file) = walk.stream.next_stretch()?.cloned() {
            let found = walk.each_chunk(|chunk, first, _| {
                let index =
                    self.frame.checked_sub(first.frame).filter(|&index| index < chunk.frame_count() as u64);
                let Some(index) = index.filter(|_| self.run.is_none_or(|run| run == first.run)) else {
                    return Ok(ControlFlow::Continue(()));
                };
                let (id, settings) =
                    (FrameId { frame: self.frame, ..first }, self.settings.for_input(&file)?);
                let explanation = Explanation::new(id, chunk.frame(index as usize), &settings, self.all)?;
                write!(io::stdout().lock(), "{explanation}")?;
                Ok(ControlFlow::Break(()))
            })?;
            if found.is_break() {
                return Ok(ExitCode::SUCCESS);
            }
        }
        let run = self.run.map(|run| format!(" in run {run}")).unwrap_or_default();
        bail!("{} has no frame {}{run}", self.input.display(), self.frame)
    }
}
