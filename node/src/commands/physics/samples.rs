//! The samples that `validate` and `tune` take.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use thresher_kernels::mu3e::pixels::{PIXELS, SENSORS};
use thresher_kernels::mu3e::points::POINTS;
use thresher_kernels::selection::Configuration;
use thresher_replay::import::Sensors;
use thresher_replay::validate::Sample;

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

impl SampleFlags {
    /// Raw hits are placed with their own sensor table, unless the flags name another.
    pub fn open(&self, flags: &SelectionFlags) -> Result<(Configuration, Vec<Sample>)> {
        const NO_TRUTH: &str = "no sample has truth: make one with --truth";
        let (mut configuration, names) = (flags.resolve()?, self.samples.iter());
        let (selection, bytes) = (configuration.description().name, self.raw.bytes_for(&configuration));
        ensure!(
            [POINTS.name, PIXELS.name].contains(&selection),
            "this command is for the Mu3e selections, and not for `{selection}`"
        );
        let samples = names
            .map(|name| Sample::open(name, configuration.description().shape, bytes))
            .collect::<Result<Vec<_>>>()?;
        let seems_raw = selection == POINTS.name && self.sensor_files().next().is_some();
        let hint = if seems_raw { ", or for raw hits add --preset pixels" } else { "" };
        ensure!(samples.iter().any(Sample::has_truth), "{NO_TRUTH}{hint}");
        if configuration.missing_table().is_some() {
            self.attach_own_sensors(&mut configuration)?;
        }
        ensure_tables(&configuration)?;
        Ok((configuration, samples))
    }

    fn sensor_files(&self) -> impl Iterator<Item = PathBuf> {
        self.samples.iter().map(|name| Sample::sensors_of(name)).filter(|path| path.exists())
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
