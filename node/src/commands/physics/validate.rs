use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use thresher_replay::input::{self, Options, Stream};
use thresher_replay::output::Output;
use thresher_replay::paths::{Existing, ensure_apart};
use thresher_replay::recording::Header;

use super::samples::SampleFlags;
use crate::config::{BackendFlags, SelectionFlags};
use crate::monitor::{Following, Report, ReportFlags};
use crate::pipeline::Pipeline;
use crate::selection::{ValidationHealth, ValidationResult};
use crate::selections;
use crate::sink::OfflineSink;
use crate::status::{Role, Status};
use crate::stop::Stop;
use crate::summary::exit_status;

/// Measure what the selection keeps and loses, on samples with truth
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

impl Validate {
    pub fn run(self) -> Result<ExitCode> {
        let samples = self.samples.with(self.settings.resolve()?);
        let (selection, chunk_bytes) = (selections::of(&samples.configuration), samples.chunk_bytes);
        let json_file = self.json.as_ref().map(|path| Output::create(path, Existing::replace_if(self.force)));
        let (json_file, page) = (json_file.transpose()?, self.page.prepare(self.force)?);
        let ValidationResult { table, json, inputs, has_damage, health } =
            selection.validate(samples, self.backend.into())?;
        ensure_apart(
            self.json.iter().chain(&self.page.report),
            inputs.iter().chain(&self.settings.paths()?),
        )?;
        ensure!(page.is_none() || health.is_some(), "for this selection, `replay --report` writes the page");
        if let Some(mut file) = json_file {
            file.write_all(json.as_bytes())?;
            file.finish()?;
        }
        health.map_or(Ok(()), |health| conclude(health, &json, page, chunk_bytes))?;
        io::stdout().write_all(table.as_bytes())?;
        if has_damage {
            log::error!(
                "some frames are damaged: is the sample for this --preset, in mm, and is --chunk-bytes right?"
            );
        }
        Ok(exit_status(has_damage))
    }
}

/// Logs the problems, and writes the report if there is one.
fn conclude(health: ValidationHealth, json: &str, report: Option<Report>, chunk_bytes: usize) -> Result<()> {
    let ValidationHealth { filter, chunk_files, histograms, symptoms } = health;
    let (status, has_report) = (Status::new(Role::Replay, None), report.is_some());
    status.configure(&filter.configuration);
    let paths: Vec<_> = chunk_files.iter().map(|file| file.path.clone()).collect();
    let following = Following::start(report, &status, &paths, input::total_bytes(&chunk_files));
    if has_report {
        // A validation uses no pipeline, so its samples are replayed for the rest of the page.
        let mut stream = Stream::new(chunk_files, Options::new(chunk_bytes), filter.shape())?;
        let header = Header::judged(&filter.configuration, 0, chunk_bytes);
        let (mut sink, stop) = (OfflineSink::new(None, header, |_: &_| Ok(())), Stop::default());
        Pipeline::new(&filter, &status, &stop).run_source(&mut stream, chunk_bytes, &mut sink, |_, _| {})?;
    } else {
        status.edit(|status| status.histograms = histograms);
    }
    following.watch.conclude(symptoms);
    following.finish(serde_json::from_str(json)?)
}
