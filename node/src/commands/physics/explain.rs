use std::io::{self, Write};
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail};
use thresher_replay::import::WantedFrame;
use thresher_replay::input::Walk;

use crate::commands::import::import_tables;
use crate::config::{ChunkSizeFlag, SelectionFlags};
use crate::selections;

/// Show what the selection made of one frame: its verdict, and any tracks and candidates with the cut that ended each
#[derive(clap::Args)]
#[command(after_help = "Example:\n  thresher explain signal.chunks --frame 2")]
pub struct Explain {
    /// A raw dump, a recording, or a folder of them; or what `import` takes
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
    raw: ChunkSizeFlag,

    #[command(flatten)]
    settings: SelectionFlags,
}

impl Explain {
    pub fn run(self) -> Result<ExitCode> {
        let mut input = vec![self.input.clone()];
        let (first_settings, _imported) = import_tables(
            &self.settings,
            &mut input,
            self.raw.chunk_bytes,
            Some(WantedFrame { run: self.run, frame: self.frame }),
        )?;
        let mut walk =
            Walk::open(&input[0], self.raw.bytes_for(&first_settings), first_settings.description().shape)?;
        while let Some(file) = walk.stream.next_segment()?.cloned() {
            let found = walk.each_chunk(|chunk, first, _| {
                let index =
                    self.frame.checked_sub(first.frame).filter(|&index| index < chunk.frame_count() as u64);
                let Some(index) = index.filter(|_| self.run.is_none_or(|run| run == first.run)) else {
                    return Ok(ControlFlow::Continue(()));
                };
                let (settings, index) = (self.settings.for_input(&file)?, index as usize);
                let explanation =
                    selections::of(&settings).explain(&settings, &chunk, first, index, self.all)?;
                io::stdout().write_all(explanation.as_bytes())?;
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
