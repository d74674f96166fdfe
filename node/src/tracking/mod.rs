//! The selections that find straight tracks, in the commands and the monitor.

mod layers;
mod monitor;
mod symptoms;

use std::sync::Arc;

use anyhow::Result;
use clap::Arg;
use thresher_kernels::selection::{BackendOptions, Configuration, Description, SelectionOutput};
use thresher_kernels::tracking::{ALIGNMENT, Alignment, MASK, Mask};
use thresher_layout::{ChunkWriter, FrameId, KeepReason};
use thresher_replay::calibration::{Calibration, CalibrationJob};
use thresher_replay::dump::DumpJob;
use thresher_replay::import::{Import, Imported};
use thresher_replay::input::InputFaults;
use thresher_replay::tracking::sample::{self, Sample};
use thresher_replay::tracking::score::Score;
use thresher_replay::tracking::simulate::{self, Event};
use thresher_replay::tracking::{self, Detector, Planes, dump, import};

use crate::filter::Filter;
use crate::inspection::inspector::Inspector;
use crate::progress::Progress;
use crate::selection::{
    FRAMES, FlagsFor, PlainTable, SampleFiles, Samples, Selection, SimulationOptions, TableFile, TableFormat,
    Tables, ValidationResult, dump_kept_frames, flags_of, listing,
};
use crate::simulated::{FaultFlags, OccupancyFlag, SimulatedChunks};

pub static VELO: Tracking = Tracking(Detector::Pixels);
pub static VELO_STRIPS: Tracking = Tracking(Detector::Strips);
pub static CALORIMETER: Tracking = Tracking(Detector::Calorimeter);

static MASK_TABLE: TableFormat = TableFormat {
    name: MASK,
    help: "The hits to ignore: CSV (layer,x,y or layer,strip)",
    read: |path| Ok(Arc::new(tracking::read_mask(path)?)),
};
static ALIGNMENT_TABLE: TableFormat = TableFormat {
    name: ALIGNMENT,
    help: "The shifts and turns of the planes of a tracker, as `calibrate` writes them: CSV (layer,dx,dy,turn_rad)",
    read: |path| Ok(Arc::new(tracking::read_alignment(path)?)),
};

static SENSOR_TABLE: TableFormat = TableFormat {
    name: "sensors",
    help: "The table that places columns and rows: CSV (id,vx,vy,vz,rowx,rowy,rowz,colx,coly,colz)",
    read: |path| Ok(Arc::new(Planes::read(path)?)),
};

/// Only an import uses them.
impl TableFile for Planes {}

impl PlainTable for Mask {
    const NAME: &str = MASK;
}

impl PlainTable for Alignment {
    const NAME: &str = ALIGNMENT;
}

pub struct Tracking(Detector);

impl Tracking {
    fn events(
        &self,
        configuration: &Configuration,
        options: &SimulationOptions,
    ) -> Result<impl Iterator<Item = Event> + use<>> {
        let occupancy = OccupancyFlag::value_in(options.flags)?;
        let layers = self.description().shape.groups();
        let which = format!("a number from 0 to {}", layers - 1);
        let faults = FaultFlags::parts_in(options.flags, |layer| layer < layers, &which)?;
        Ok(simulate::events_with_faults(self.0, configuration, options.seed, occupancy, faults)
            .take(options.frames as usize))
    }
}

impl Selection for Tracking {
    fn description(&self) -> &'static Description {
        self.0.description()
    }

    fn flags(&self, command: FlagsFor) -> Vec<Arg> {
        match command {
            FlagsFor::Dump => vec![
                listing("hits", "A row for each hit of the kept frames, and of imported ones"),
                listing("tracks", "A row for each track"),
                listing("track-hits", "A row for each hit of each straight track: run,frame,track,layer,hit"),
            ],
            FlagsFor::Simulation => [flags_of::<OccupancyFlag>(), flags_of::<FaultFlags>()].concat(),
            FlagsFor::Tune => Vec::new(),
        }
    }

    fn tables(&self) -> &'static [&'static TableFormat] {
        if self.0 == Detector::Strips {
            const { &[&MASK_TABLE] }
        } else {
            const { &[&MASK_TABLE, &ALIGNMENT_TABLE, &SENSOR_TABLE] }
        }
    }

    fn calibrate(&self, job: &CalibrationJob) -> Result<Calibration> {
        tracking::calibrate(job)
    }

    fn inspector(&self, configuration: &Configuration) -> Arc<dyn Inspector> {
        monitor::inspector(self.0, configuration)
    }

    fn script(&self) -> &'static str {
        concat!(include_str!("web/event.js"), include_str!("web/layers.js"))
    }

    fn import(&self, job: &Import, configuration: &Configuration, tables: &Tables) -> Result<Imported> {
        import::import(job, configuration, tables.find(), job.table(Progress::of_reading)?)
    }

    fn dump(&self, job: DumpJob, listing: Option<&str>) -> Result<InputFaults> {
        match listing {
            None => dump_kept_frames(job),
            Some("hits") => dump::hits(job, self.0),
            Some("tracks") => dump::tracks(job, self.0),
            Some(_) => dump::track_hits(job),
        }
    }

    fn exported_tables(&self) -> &'static [&'static str] {
        &[FRAMES, "tracks", "track_hits", "hits"]
    }

    fn default_frames(&self) -> u64 {
        if self.0 == Detector::Calorimeter { 10_000 } else { 1000 }
    }

    fn simulate(
        &self,
        configuration: &Configuration,
        options: &SimulationOptions,
        files: &SampleFiles,
    ) -> Result<()> {
        let events = Progress::of_items(self.events(configuration, options)?, options.frames);
        sample::write(self.0, events, files.prefix, options.chunk_bytes, files.truth, files.existing)
    }

    fn simulate_in_memory(
        &self,
        configuration: &mut Configuration,
        options: &SimulationOptions,
    ) -> Result<SimulatedChunks> {
        let mut simulated = SimulatedChunks::empty(self.description().shape);
        self.events(configuration, options)?
            .try_for_each(|event| simulated.push(&event.groups(), false, options.chunk_bytes))?;
        Ok(simulated)
    }

    fn demo_summary(
        &self,
        filter: &Filter,
        options: &SimulationOptions,
        _: &SimulatedChunks,
    ) -> Result<String> {
        let (mut selector, mut output) = (filter.selector(0), SelectionOutput::new(&filter.configuration));
        let mut score = Score::new(self.0);
        for event in self.events(&filter.configuration, options)? {
            let mut writer = ChunkWriter::new(filter.shape());
            writer.push(event.groups());
            score.add_chunk(
                (&mut *selector, &mut output),
                &writer.as_chunk(),
                FrameId::default(),
                &[event.particles],
            )?;
        }
        Ok(score.headline())
    }

    fn validate(
        &self,
        Samples { names, chunk_bytes, configuration }: Samples,
        backend: BackendOptions,
    ) -> Result<ValidationResult> {
        let samples = names.iter().map(|name| Sample::find(name, self.0)).collect::<Result<Vec<_>>>()?;
        let filter = Filter::new(configuration, backend)?;
        let (mut selector, mut output) = (filter.selector(0), SelectionOutput::new(&filter.configuration));
        let mut score = Score::new(self.0);
        for sample in &samples {
            sample.each_chunk(chunk_bytes, |chunk, first, truth| {
                score.add_chunk((&mut *selector, &mut output), chunk, first, truth)
            })?;
        }
        Ok(ValidationResult {
            table: score.to_string(),
            json: serde_json::to_string_pretty(&score)?,
            inputs: samples.into_iter().flat_map(|sample| sample.files).collect(),
            has_damage: score.given_up.contains_key(&KeepReason::DAMAGED),
            health: None,
        })
    }
}
