//! What a validation says about health.

use anyhow::Result;
use thresher_layout::{Histogram, Outcome};
use thresher_replay::input::{self, InputFile, Options, Stream};
use thresher_replay::recording::Header;
use thresher_replay::validate::{self, Share};

use crate::config::Filter;
use crate::monitor::report::{Following, Report};
use crate::pipeline::Pipeline;
use crate::problem::{Kind, Severity, Symptom};
use crate::sink::OfflineSink;
use crate::status::{Role, Status};
use crate::stop::Stop;

/// The efficiency must lie under this by three times its error.
const MIN_PERCENT: f64 = 90.0;

const LOW_EFFICIENCY: Kind = Kind {
    name: "low_efficiency",
    severity: Severity::Critical,
    advice: "See the table of where signal was lost, and compare the settings with the sample's detector.",
};

pub(crate) struct Validated<'a> {
    pub found: &'a validate::Report,
    pub histograms: Vec<Histogram>,
    pub chunk_files: Vec<InputFile>,
    pub chunk_bytes: usize,
}

/// Logs the problems, and writes the report if there is one.
pub(crate) fn conclude(report: Option<Report>, filter: &Filter, validated: Validated) -> Result<()> {
    let Validated { found, histograms, chunk_files, chunk_bytes } = validated;
    let (status, has_report) = (Status::new(Role::Replay, None), report.is_some());
    status.configure(&filter.configuration);
    let paths: Vec<_> = chunk_files.iter().map(|file| file.path.clone()).collect();
    let following = Following::start(report, &status, &paths, input::total_bytes(&chunk_files));
    if has_report {
        // A validation uses no pipeline, so its samples are replayed for the rest of the page.
        let mut stream = Stream::new(chunk_files, Options::new(chunk_bytes), filter.shape())?;
        let header = Header::judged(&filter.configuration, 0, chunk_bytes);
        let (mut sink, stop) = (OfflineSink::new(None, header, |_: &Outcome| Ok(())), Stop::default());
        Pipeline::new(filter, &status, &stop).run_source(&mut stream, chunk_bytes, &mut sink, |_, _| {})?;
    } else {
        status.edit(|status| status.histograms = histograms);
    }
    following.watch.conclude(low_efficiency(found));
    following.finish(serde_json::json!(found))
}

fn low_efficiency(found: &validate::Report) -> Option<Symptom> {
    let Share { count, of, percent, error } = found.signal.kept;
    let text = format!("only {percent:.1} % of the signal is kept: {count} of {of} decays");
    let is_low = of > 0 && percent + 3.0 * error < MIN_PERCENT;
    is_low.then(|| LOW_EFFICIENCY.symptom(text).figure("kept", count).figure("of", of))
}
