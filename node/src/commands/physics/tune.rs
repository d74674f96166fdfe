use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use thresher_replay::tune::{self, Aims, Frames};

use super::Samples;
use crate::config::SettingsFlags;
use crate::progress::Progress;

/// Fit the cuts, the score's weights and its threshold to samples, and print the settings
///
/// Give signal frames with truth, and beam frames. They are held in memory. Measure the result on others.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  thresher tune signal beam > tuned.toml")]
pub struct Tune {
    #[command(flatten)]
    samples: Samples,

    /// The share of beam frames to keep, all reasons together
    #[arg(long, value_name = "SHARE", default_value_t = 0.00045, value_parser = share)]
    beam_share: f64,

    /// The share of signal frames that is worth losing to save 100 ns a beam frame. More is faster
    #[arg(long, value_name = "SHARE", default_value_t = 0.0008, value_parser = share)]
    price_of_time: f64,

    #[command(flatten)]
    settings: SettingsFlags,
}

fn share(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|&share| 0.0 < share && share < 1.0)
        .ok_or("give a number between 0 and 1, such as 0.001")
}

impl Tune {
    pub fn run(self) -> Result<ExitCode> {
        let (settings, mut frames) = (self.settings.resolve()?, Frames::default());
        self.samples.open()?.into_iter().try_for_each(|sample| frames.add(sample))?;
        let (mut progress, mut done) = (Progress::of_steps(tune::STEPS), 0);
        let aims = Aims { beam_share: self.beam_share, price_of_time: self.price_of_time };
        let tuned = tune::tune(settings, &frames, aims, || {
            done += 1;
            progress.set(done);
        })?;
        drop(progress);
        io::stdout().write_all(tuned.to_commented_toml().as_bytes())?;
        Ok(ExitCode::SUCCESS)
    }
}
