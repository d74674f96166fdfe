use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use thresher_replay::output::Output;
use thresher_replay::paths::{Existing, ensure_apart};
use thresher_replay::validate::{Sample, Validation};

use super::Samples;
use crate::config::{EngineFlags, Selection, SettingsFlags};
use crate::monitor::ReportFlags;
use crate::progress::Progress;
use crate::summary::exit_status;

/// Measure what the selection keeps and loses, on samples with truth
///
/// A frame with a findable signal decay is a signal frame, and any other a beam frame.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  thresher validate signal beam --json physics.json")]
pub struct Validate {
    #[command(flatten)]
    samples: Samples,

    /// Write the table as JSON too
    #[arg(long, value_name = "FILE.json", visible_alias = "summary")]
    json: Option<PathBuf>,

    /// Replace output files that exist
    #[arg(long)]
    force: bool,

    #[command(flatten)]
    page: ReportFlags,

    #[command(flatten)]
    settings: SettingsFlags,

    #[command(flatten)]
    engine: EngineFlags,
}

impl Validate {
    pub fn run(self) -> Result<ExitCode> {
        let settings = self.settings.resolve()?;
        let samples = self.samples.open()?;
        ensure_apart(
            self.json.iter().chain(&self.page.report),
            samples.iter().flat_map(|sample| &sample.files),
        )?;
        let json =
            self.json.map(|path| Output::create(&path, Existing::replace_if(self.force))).transpose()?;
        let page = self.page.prepare(self.force)?;
        let chunk_files = samples.iter().flat_map(Sample::chunk_files).cloned().collect();
        let selection = Selection::new(settings, self.engine)?;
        let mut validation = Validation::new(settings, selection.engine.selector(0));

        let (mut progress, mut done) = (Progress::of_bytes(samples.iter().map(Sample::bytes).sum()), 0);
        for sample in samples {
            let bytes = sample.bytes();
            validation.add(sample, |more| progress.set(done + more))?;
            done += bytes;
        }
        drop(progress);

        let report = validation.report();
        validation.tally().warnings(&settings).iter().for_each(|warning| log::warn!("{warning}"));
        if let Some(mut json) = json {
            serde_json::to_writer_pretty(&mut json, &report)?;
            json.finish()?;
        }
        if let Some(page) = page {
            page.write_validation(&report, chunk_files, self.samples.raw.chunk_bytes, &selection)?;
        }
        write!(io::stdout(), "{report}")?;
        if report.has_damage() {
            log::error!("some frames are damaged: are the hits in mm, and is --chunk-bytes right?");
        }
        Ok(exit_status(report.has_damage()))
    }
}
