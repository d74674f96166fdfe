//! The samples that `validate` and `tune` take.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use thresher_kernels::mu3e::pixels::{PIXELS, SENSORS};
use thresher_kernels::mu3e::points::POINTS;
use thresher_kernels::selection::Configuration;
use thresher_replay::import::Sensors;
use thresher_replay::validate::{RawSample, Sample};

use crate::config::{ChunkSizeFlag, SelectionFlags, ensure_tables};

#[derive(clap::Args)]
pub(super) struct SampleFlags {
    /// SAMPLE.chunks, with SAMPLE.hits.csv and SAMPLE.particles.csv; of raw hits, with SAMPLE.decays.csv and
    /// SAMPLE.sensors.csv. A sample without truth counts as beam. For straight tracks: SAMPLE.chunks or
    /// SAMPLE.hits.csv, with SAMPLE.truth.csv
    #[arg(required = true, value_name = "SAMPLE")]
    pub samples: Vec<PathBuf>,

    #[command(flatten)]
    pub raw: ChunkSizeFlag,
}

pub(super) enum Samples {
    Points(Vec<Sample>),
    Raw(Vec<RawSample>),
}

impl SampleFlags {
    /// Raw hits are placed with their own sensor table, unless the flags name another.
    pub fn open(&self, flags: &SelectionFlags) -> Result<(Configuration, Samples)> {
        const NO_TRUTH: &str = "no sample has truth: make one with --truth";
        let (mut configuration, names) = (flags.resolve()?, self.samples.iter());
        let (selection, bytes) = (configuration.description().name, self.raw.bytes_for(&configuration));
        if selection == POINTS.name {
            let samples = names.map(|name| Sample::open(name, bytes)).collect::<Result<Vec<_>>>()?;
            let hint = if self.sensor_files().next().is_some() {
                ", or for raw hits add --preset pixels"
            } else {
                ""
            };
            ensure!(samples.iter().any(Sample::has_truth), "{NO_TRUTH}{hint}");
            return Ok((configuration, Samples::Points(samples)));
        }
        ensure!(
            selection == PIXELS.name,
            "this command is for the Mu3e selections, and not for `{selection}`"
        );
        let samples = names.map(|name| RawSample::open(name, bytes)).collect::<Result<Vec<_>>>()?;
        ensure!(samples.iter().any(RawSample::has_truth), NO_TRUTH);
        if configuration.missing_table().is_some() {
            self.attach_own_sensors(&mut configuration)?;
        }
        ensure_tables(&configuration)?;
        Ok((configuration, Samples::Raw(samples)))
    }

    fn sensor_files(&self) -> impl Iterator<Item = PathBuf> {
        self.samples.iter().filter_map(|name| RawSample::sensors_of(name))
    }

    fn attach_own_sensors(&self, configuration: &mut Configuration) -> Result<()> {
        let mut files = self.sensor_files();
        let Some(first) = files.next() else { return Ok(()) };
        let table = Sensors::read(&first)?.central()?;
        for other in files {
            if Sensors::read(&other)?.central()? != table {
                bail!("{} and {} differ: choose one with --sensors", first.display(), other.display());
            }
        }
        configuration.attach(SENSORS, &table);
        configuration.check().with_context(|| format!("in {}", first.display()))
    }
}
