//! The watch over a job, and its page as one file.

use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use serde_json::Value;
use thresher_replay::input::Shard;
use thresher_replay::output::Output;
use thresher_replay::paths::Existing;

use super::view::Job;
use super::watch::Monitor;
use super::{page, reference};
use crate::inspection::reference::Reference;
use crate::status::Status;

const SHARE_OF_A_JOB: f64 = 0.01;
/// The least that is sampled of a job: enough to find a dead ladder and, for a report, to draw smooth maps.
const MIN_SAMPLE_BYTES: f64 = 2e6;
const MIN_REPORT_SAMPLE_BYTES: f64 = 12e6;

#[derive(clap::Args)]
#[command(next_help_heading = "Report")]
pub struct ReportFlags {
    /// Write the monitoring page as one file
    #[arg(long, value_name = "FILE.html")]
    pub report: Option<PathBuf>,

    /// An earlier recording, or a folder of them, to compare the histograms with
    #[arg(long, value_name = "FILE.mid", requires = "report")]
    reference: Option<PathBuf>,
}

impl ReportFlags {
    /// Fails before any work is done, if it must fail. Only an earlier report is replaced unasked.
    pub fn prepare(&self, force: bool) -> Result<Option<Report>> {
        let Some(path) = &self.report else { return Ok(None) };
        let reference = self.reference.as_deref().map(reference::read).transpose()?;
        let file = Output::create(path, Existing::replace_if(force || page::is_report(path)))?;
        Ok(Some(Report { file, reference }))
    }
}

pub struct Report {
    file: Output,
    reference: Option<Reference>,
}

/// A job under watch, with or without a report.
pub struct Following {
    pub(crate) watch: Arc<Monitor>,
    file: Option<Output>,
    inputs: Vec<String>,
    pub(crate) shard: Option<Shard>,
}

impl Following {
    /// `inputs` are as the user has named them, and hold so many `bytes`.
    pub(crate) fn start(
        report: Option<Report>,
        status: &Arc<Status>,
        inputs: &[PathBuf],
        bytes: u64,
    ) -> Self {
        let (file, reference) = report.map(|report| (report.file, report.reference)).unzip();
        let least_bytes = if file.is_some() { MIN_REPORT_SAMPLE_BYTES } else { MIN_SAMPLE_BYTES };
        status.sampler.set_share(SHARE_OF_A_JOB.max(least_bytes / bytes as f64));
        let inputs = inputs.iter().map(|path| path.display().to_string()).collect();
        Self { watch: Monitor::start(status, None, reference.flatten()), file, inputs, shard: None }
    }

    /// Writes the report, if there is one. Call it once the watch has concluded.
    pub(crate) fn finish(self, validation: Value) -> Result<()> {
        let Some(mut file) = self.file else { return Ok(()) };
        let arguments: Vec<_> =
            std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()).collect();
        let job = Job {
            inputs: self.inputs,
            command: format!("thresher {}", shlex::try_join(arguments.iter().map(String::as_str))?),
            folder: std::env::current_dir().unwrap_or_default().display().to_string(),
            shard: self.shard,
            validation,
        };
        file.write_all(page::report(&self.watch.view(Some(&job))).as_bytes())?;
        file.finish()
    }
}
