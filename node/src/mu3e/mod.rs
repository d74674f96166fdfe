//! The Mu3e selections, on points and on raw hits, in the commands and the monitor.

mod calibrate;
mod monitor;
mod simulate;
mod tables;
mod validate;

use std::collections::BTreeMap;
use std::io::{self, BufWriter, Write};
use std::sync::Arc;

use anyhow::{Result, ensure};
use clap::{Arg, ArgMatches};
use thresher_kernels::mu3e::pixels::{self, FRAME_NS, LIVE_FRAMES};
use thresher_kernels::mu3e::points;
use thresher_kernels::selection::{BackendOptions, Configuration, Description};
use thresher_layout::{Chunk, FrameId};
use thresher_replay::calibration::{Calibration, CalibrationJob};
use thresher_replay::dump::DumpJob;
use thresher_replay::import::{Import, Imported};
use thresher_replay::input::InputFaults;
use thresher_replay::mu3e::export::{copy_entries, entries_in, write_hits};
use thresher_replay::mu3e::{dump, explain};
use thresher_replay::root::RootWriter;

use crate::filter::Filter;
use crate::inspection::inspector::Inspector;
use crate::selection::{
    ExportJob, FRAMES, FlagsFor, SampleFiles, Samples, Selection, SimulationOptions, TableFormat, Tables,
    ValidationResult, export_tables, flags_of, listing,
};
use crate::simulated::SimulatedChunks;

pub static POINTS: Mu3e = Mu3e { is_raw: false };
pub static PIXELS: Mu3e = Mu3e { is_raw: true };

pub struct Mu3e {
    is_raw: bool,
}

impl Selection for Mu3e {
    fn description(&self) -> &'static Description {
        if self.is_raw { &pixels::PIXELS } else { &points::POINTS }
    }

    fn flags(&self, command: FlagsFor) -> Vec<Arg> {
        match command {
            FlagsFor::Dump => vec![
                listing("hits", "A row for each hit of the kept frames, and of imported ones"),
                listing(
                    "tracks",
                    "A row for each track: of Mu3e's candidates, or of every frame where the selection finds straight tracks",
                ),
                listing("vertices", "Of Mu3e: a row for each candidate"),
            ],
            FlagsFor::Simulation => flags_of::<simulate::BeamFlags>(),
            FlagsFor::Tune => flags_of::<validate::TuneFlags>(),
        }
    }

    fn tables(&self) -> &'static [&'static TableFormat] {
        if self.is_raw {
            const { &[&tables::SENSOR_TABLE, &tables::MASK_TABLE] }
        } else {
            const { &[&tables::SENSOR_TABLE] }
        }
    }

    fn inspector(&self, configuration: &Configuration) -> Arc<dyn Inspector> {
        Arc::new(monitor::Mu3eInspector::new(configuration))
    }

    fn script(&self) -> &'static str {
        concat!(
            include_str!("web/lines.js"),
            include_str!("web/quality.js"),
            include_str!("web/maps.js"),
            include_str!("web/event.js"),
            include_str!("web/validation.js")
        )
    }

    fn import(&self, job: &Import, configuration: &Configuration, tables: &Tables) -> Result<Imported> {
        if self.is_raw {
            tables::import_raw_hits(job, configuration, tables.find())
        } else {
            tables::import_points(job, tables.find())
        }
    }

    fn dump(&self, job: DumpJob, listing: Option<&str>) -> Result<InputFaults> {
        match listing {
            None => dump::frames(job),
            Some("hits") => dump::hits(job),
            Some("vertices") => dump::vertices(job),
            Some(_) => dump::tracks(job),
        }
    }

    fn run_columns(&self, counters: &BTreeMap<String, u64>) -> Vec<(&'static str, f64)> {
        let seconds = counters.get(LIVE_FRAMES).map(|&frames| frames as f64 * f64::from(FRAME_NS) / 1e9);
        Vec::from_iter(seconds.map(|seconds| ("live_seconds", seconds)))
    }

    fn exported_tables(&self) -> &'static [&'static str] {
        if self.is_raw { &[FRAMES, "vertices", "tracks"] } else { &[FRAMES, "vertices", "tracks", "hits"] }
    }

    fn export(&self, &ExportJob { files, from, out: path, existing }: &ExportJob) -> Result<InputFaults> {
        let Some(path) = path else {
            let (entries, input_faults) = entries_in(from.expect("--entries requires it"), files)?;
            let mut out = BufWriter::new(io::stdout().lock());
            entries.iter().try_for_each(|(entry, _)| writeln!(out, "{entry}"))?;
            return Ok(out.flush().map(|()| input_faults)?);
        };
        let mut out = RootWriter::create(path, existing, from)?;
        match from {
            Some(source) => copy_entries(source, files, &mut out)?,
            None if self.is_raw => write_hits(files, &mut out)?,
            None => {}
        }
        export_tables(self, files, path, out)
    }

    fn default_frames(&self) -> u64 {
        100_000
    }

    fn simulate(&self, _: &Configuration, options: &SimulationOptions, files: &SampleFiles) -> Result<()> {
        simulate::write(self.is_raw, options, files)
    }

    fn simulate_in_memory(
        &self,
        configuration: &mut Configuration,
        options: &SimulationOptions,
    ) -> Result<SimulatedChunks> {
        simulate::in_memory(self.is_raw, configuration, options)
    }

    fn demo_summary(
        &self,
        filter: &Filter,
        _: &SimulationOptions,
        simulated: &SimulatedChunks,
    ) -> Result<String> {
        Ok(simulate::found_decays(self.is_raw, filter, simulated))
    }

    fn calibrate(&self, job: &CalibrationJob) -> Result<Calibration> {
        ensure!(self.is_raw, "points have neither sensors nor times to calibrate: add --preset pixels");
        calibrate::calibrate(job)
    }

    fn validate(&self, samples: Samples, backend: BackendOptions) -> Result<ValidationResult> {
        validate::validate(samples, backend)
    }

    fn tune(&self, samples: Samples, flags: &ArgMatches, threads: Option<usize>) -> Result<Configuration> {
        validate::tune(samples, flags, threads)
    }

    fn explain(
        &self,
        configuration: &Configuration,
        chunk: &Chunk,
        first: FrameId,
        place: usize,
        all: bool,
    ) -> Result<String> {
        explain::explain(configuration, chunk, first, place, all)
    }
}
