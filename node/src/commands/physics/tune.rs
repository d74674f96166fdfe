use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use thresher_replay::tune::{self, Frames, Targets};

use super::samples::SampleFlags;
use crate::config::{SelectionFlags, thread_count};
use crate::progress::Progress;
use crate::selections;

/// Fit the cuts, the score's weights and its threshold to samples, and print the settings
///
/// Give signal frames with truth, and beam frames. They are held in memory. Measure the result on others.
/// With --preset xenon, give tables of light patterns (x,y,s0,s1,...), and it fits the light responses.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  thresher tune signal beam > tuned.toml")]
pub struct Tune {
    #[command(flatten)]
    samples: SampleFlags,

    /// The share of beam frames to keep, all reasons together
    #[arg(long, value_name = "SHARE", default_value_t = 0.00045, value_parser = share)]
    beam_share: f64,

    /// The share of signal frames that is worth losing to save 100 ns a beam frame. More is faster. With 0, the cuts
    /// stay as they are, and only the score is fitted
    #[arg(long, value_name = "SHARE", default_value_t = 0.0008, value_parser = share_or_none)]
    price_of_time: f64,

    /// Worker threads [default: one a core]
    #[arg(long, value_name = "N", value_parser = thread_count())]
    threads: Option<usize>,

    #[command(flatten)]
    settings: SelectionFlags,
}

fn share(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|&share| 0.0 < share && share < 1.0)
        .ok_or("give a number between 0 and 1, such as 0.001")
}

fn share_or_none(text: &str) -> Result<f64, &'static str> {
    if text.parse() == Ok(0.0) { Ok(0.0) } else { share(text) }
}

impl Tune {
    pub fn run(self) -> Result<ExitCode> {
        let selection = self.settings.resolve()?;
        if let Some(kit) = selections::kit(selection.description()) {
            let tuned = kit.tune(&self.samples.samples, selection)?;
            io::stdout().write_all(self.settings.to_file(&tuned)?.as_bytes())?;
            return Ok(ExitCode::SUCCESS);
        }
        let ((settings, samples), mut frames) =
            (self.samples.open(&self.settings)?, Frames::on_threads(self.threads));
        samples.into_iter().try_for_each(|sample| frames.add(sample))?;
        let (mut progress, mut done) = (Progress::of_steps(tune::steps(&settings)), 0);
        let targets = Targets { beam_share: self.beam_share, price_of_time: self.price_of_time };
        let tuned = tune::tune(settings, &frames, targets, || {
            done += 1;
            progress.set(done);
        })?;
        drop(progress);
        io::stdout().write_all(self.settings.to_file(&tuned)?.as_bytes())?;
        Ok(ExitCode::SUCCESS)
    }
}
