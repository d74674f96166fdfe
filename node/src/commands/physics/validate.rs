use std::fmt::Display;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use serde::Serialize;
use thresher_kernels::selection::Configuration;
use thresher_layout::Histogram;
use thresher_replay::input::InputFile;
use thresher_replay::output::Output;
use thresher_replay::paths::{Existing, ensure_apart};
use thresher_replay::validate::{Report, Sample, Validation};

use super::samples::SampleFlags;
use crate::config::{BackendFlags, Filter, SelectionFlags};
use crate::kit::Kit;
use crate::monitor::ReportFlags;
use crate::monitor::mu3e::validation::{Validated, conclude};
use crate::progress::Progress;
use crate::selections;
use crate::summary::exit_status;

/// Measure what the selection keeps and loses, on samples with truth
///
/// A frame with a findable signal decay is a signal frame, and any other a beam frame. Of raw hits, a decay is kept
/// only if all its frames are stored, and beam frames lie more than four frames from any decay.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  thresher validate signal beam --json physics.json")]
pub struct Validate {
    #[command(flatten)]
    samples: SampleFlags,

    /// Write the table as JSON too
    #[arg(long, value_name = "FILE.json", visible_alias = "summary")]
    json: Option<PathBuf>,

    /// Replace output files that exist
    #[arg(long)]
    force: bool,

    #[command(flatten)]
    page: ReportFlags,

    #[command(flatten)]
    settings: SelectionFlags,

    #[command(flatten)]
    backend: BackendFlags,
}

/// What is found, in each form that is written.
struct Measured {
    table: String,
    json: Vec<u8>,
    histograms: Vec<Histogram>,
}

impl Measured {
    fn of(report: &(impl Display + Serialize), histograms: Vec<Histogram>) -> Result<Self> {
        Ok(Self { table: report.to_string(), json: serde_json::to_vec_pretty(report)?, histograms })
    }
}

impl Validate {
    pub fn run(self) -> Result<ExitCode> {
        let selection = self.settings.resolve()?;
        if let Some(kit) = selections::kit(selection.description()) {
            return self.run_with(kit, selection);
        }
        let (configuration, samples) = self.samples.open(&self.settings)?;
        let (files, chunk_files): (Vec<&[PathBuf]>, Vec<&[InputFile]>) =
            samples.iter().map(|it| (&it.files[..], it.chunk_files())).unzip();
        let (inputs, chunk_files) = ([files.concat(), self.settings.paths()?].concat(), chunk_files.concat());
        ensure_apart(self.json.iter().chain(&self.page.report), &inputs)?;
        let json =
            self.json.map(|path| Output::create(&path, Existing::replace_if(self.force))).transpose()?;
        let page = self.page.prepare(self.force)?;
        let filter = Filter::new(configuration, self.backend)?;

        let (measured, report) = measure(samples, &filter)?;
        if let Some(mut json) = json {
            json.write_all(&measured.json)?;
            json.finish()?;
        }
        let (histograms, chunk_bytes) =
            (measured.histograms, self.samples.raw.bytes_for(&filter.configuration));
        conclude(page, &filter, Validated { found: &report, histograms, chunk_files, chunk_bytes })?;
        io::stdout().write_all(measured.table.as_bytes())?;
        if report.has_damage() {
            log::error!(
                "some frames are damaged: are the hits or the sensors in mm, and is --chunk-bytes right?"
            );
        }
        Ok(exit_status(report.has_damage()))
    }

    fn run_with(self, kit: &dyn Kit, selection: Configuration) -> Result<ExitCode> {
        ensure!(self.page.report.is_none(), "for this selection, `replay --report` writes the page");
        let json = self.json.as_ref().map(|path| Output::create(path, Existing::replace_if(self.force)));
        let json = json.transpose()?;
        let verdict = kit.validate(
            &self.samples.samples,
            self.samples.raw.bytes_for(&selection),
            selection,
            self.backend,
        )?;
        ensure_apart(&self.json, verdict.inputs.iter().chain(&self.settings.paths()?))?;
        if let Some(mut json) = json {
            json.write_all(&verdict.json)?;
            json.finish()?;
        }
        io::stdout().write_all(verdict.table.as_bytes())?;
        if verdict.has_damage {
            log::error!(
                "some frames are damaged: is the sample for this --preset, in mm, and is --chunk-bytes right?"
            );
        }
        Ok(exit_status(verdict.has_damage))
    }
}

fn measure(samples: Vec<Sample>, filter: &Filter) -> Result<(Measured, Report)> {
    let mut validation = Validation::new(&filter.configuration, filter.selector(0));
    with_progress(samples, Sample::bytes, |sample, progress| validation.add(sample, progress))?;
    let report = validation.report();
    Ok((Measured::of(&report, validation.histograms)?, report))
}

fn with_progress<S>(
    samples: Vec<S>,
    bytes_of: fn(&S) -> u64,
    mut add: impl FnMut(S, &mut dyn FnMut(u64)) -> Result<()>,
) -> Result<()> {
    let (mut progress, mut done) = (Progress::of_bytes(samples.iter().map(bytes_of).sum()), 0);
    for sample in samples {
        let bytes = bytes_of(&sample);
        add(sample, &mut |more| progress.set(done + more))?;
        done += bytes;
    }
    Ok(())
}
