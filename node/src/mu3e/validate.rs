//! `validate` and `tune`, on samples with truth.

use anyhow::{Result, ensure};
use clap::{ArgMatches, FromArgMatches};
use thresher_kernels::selection::{BackendOptions, Configuration};
use thresher_replay::mu3e::import::Sensors;
use thresher_replay::mu3e::tune::{self, Frames, Targets};
use thresher_replay::mu3e::validate::{Report, Sample, Share, Validation};

use crate::filter::Filter;
use crate::problem::{Kind, Severity, Symptom};
use crate::progress::Progress;
use crate::selection::{Samples, ValidationHealth, ValidationResult};

/// The efficiency must lie under this by three times its error.
const MIN_PERCENT: f64 = 90.0;

const LOW_EFFICIENCY: Kind = Kind {
    name: "low_efficiency",
    severity: Severity::Critical,
    advice: "See the table of where signal was lost, and compare the settings with the sample's detector.",
};

const NO_DECAYS: Kind = Kind {
    name: "no_decays",
    severity: Severity::Warning,
    advice: "Add a sample with signal, such as `thresher simulate signal --signal --truth` makes.",
};

#[derive(clap::Args)]
pub struct TuneFlags {
    /// The share of beam frames to keep, all reasons together
    #[arg(long, value_name = "SHARE", default_value_t = 0.00045, value_parser = share)]
    beam_share: f64,

    /// The share of signal frames that is worth losing to save 100 ns a beam frame. More is faster. With 0, the cuts
    /// stay as they are, and only the score is fitted
    #[arg(long, value_name = "SHARE", default_value_t = 0.0008, value_parser = share_or_none)]
    price_of_time: f64,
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

/// Raw hits are placed with their own sensor table, unless the flags name another.
fn open(job: &mut Samples) -> Result<Vec<Sample>> {
    let shape = job.configuration.description().shape;
    let samples = job
        .names
        .iter()
        .map(|name| Sample::open(name, shape, job.chunk_bytes))
        .collect::<Result<Vec<_>>>()?;
    let sensors = Vec::from_iter(job.names.iter().map(|name| Sample::sensors_of(name)));
    let seems_raw =
        job.configuration.description().tables.is_empty() && sensors.iter().any(|path| path.exists());
    let hint = if seems_raw { ", or for raw hits add --preset pixels" } else { "" };
    ensure!(samples.iter().any(Sample::has_truth), "no sample has truth: make one with --truth{hint}");
    job.attach_own(sensors, |path| Sensors::read(path)?.central())?;
    Ok(samples)
}

pub fn validate(mut job: Samples, backend: BackendOptions) -> Result<ValidationResult> {
    let samples = open(&mut job)?;
    let inputs = samples.iter().flat_map(|sample| sample.files.clone()).collect();
    let chunk_files = samples.iter().flat_map(Sample::chunk_files).cloned().collect();
    let filter = Filter::new(job.configuration, backend)?;
    let mut validation = Validation::new(&filter.configuration, filter.selector(0));
    let (mut progress, mut done) = (Progress::of_bytes(samples.iter().map(Sample::bytes).sum()), 0);
    for sample in samples {
        let bytes = sample.bytes();
        validation.add(sample, |more| progress.set(done + more))?;
        done += bytes;
    }
    let report = validation.report();
    let no_decays = (report.signal.kept.of == 0)
        .then(|| NO_DECAYS.symptom("the samples hold no signal decay, so the efficiency is unknown"));
    let symptoms = Vec::from_iter(low_efficiency(&report).or(no_decays));
    Ok(ValidationResult {
        table: report.to_string(),
        json: serde_json::to_string_pretty(&report)?,
        inputs,
        has_damage: report.has_damage(),
        health: Some(ValidationHealth { filter, chunk_files, histograms: validation.histograms, symptoms }),
    })
}

fn low_efficiency(found: &Report) -> Option<Symptom> {
    let Share { count, of, percent, error } = found.signal.kept;
    let text = format!("only {percent:.1} % of the signal is kept: {count} of {of} decays");
    let is_low = of > 0 && percent + 3.0 * error < MIN_PERCENT;
    is_low.then(|| LOW_EFFICIENCY.symptom(text).figure("kept", count).figure("of", of))
}

pub fn tune(mut job: Samples, flags: &ArgMatches, threads: Option<usize>) -> Result<Configuration> {
    let TuneFlags { beam_share, price_of_time } = TuneFlags::from_arg_matches(flags)?;
    let mut frames = Frames::on_threads(threads);
    open(&mut job)?.into_iter().try_for_each(|sample| frames.add(sample))?;
    let (mut progress, mut done) = (Progress::of_steps(tune::steps(&job.configuration)), 0);
    tune::tune(job.configuration, &frames, Targets { beam_share, price_of_time }, || {
        done += 1;
        progress.set(done);
    })
}
