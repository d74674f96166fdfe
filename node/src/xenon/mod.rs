//! The xenon monitor, in the commands and on the page.

mod monitor;

use std::io;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use clap::{Arg, ArgMatches};
use thresher_kernels::selection::{BackendOptions, Configuration, Description};
use thresher_kernels::xenon::{CHANNELS, Channels, Locator, Method, Plan, SHAPE, XENON};
use thresher_layout::{ChunkWriter, FrameId, chunk};
use thresher_replay::dump::DumpJob;
use thresher_replay::import::{Import, Imported};
use thresher_replay::input::InputFaults;
use thresher_replay::xenon::{self, Conditions, Flood, Sample, SampleWriter, Simulation, Tuned, Validation};
use zerocopy::IntoBytes;

use crate::filter::{Filter, ensure_tables};
use crate::inspection::inspector::Inspector;
use crate::progress::Progress;
use crate::selection::{
    FRAMES, FlagsFor, PlainTable, SampleFiles, Samples, Selection, SimulationOptions, TableFormat, Tables,
    ValidationResult, dump_kept_frames, flags_of, listing,
};
use crate::simulated::{FaultFlags, OccupancyFlag, SimulatedChunks};

/// They are held in memory.
const MAX_SIMULATED_BYTES: usize = 4 << 30;
/// The demo simulates them a second time.
const MAX_SCORED_FRAMES: u64 = 200;

static CHANNEL_TABLE: TableFormat = TableFormat {
    name: CHANNELS,
    help: "The channels of a xenon detector: CSV (channel,array,gain,x,y)",
    read: |path| Ok(Arc::new(xenon::read_channels(path)?)),
};

impl PlainTable for Channels {
    const NAME: &str = CHANNELS;
}

pub struct Xenon;

impl Selection for Xenon {
    fn description(&self) -> &'static Description {
        &XENON
    }

    fn flags(&self, command: FlagsFor) -> Vec<Arg> {
        match command {
            FlagsFor::Dump => vec![
                listing("hits", "The same as --pods"),
                listing("pods", "Of xenon: a row for each POD of the kept frames, and of imported ones"),
                listing("pulses", "Of xenon: a row for each pulse of every frame"),
                listing(
                    "events",
                    "Of xenon: a row for each frame that has pulses, with its class, S1 and S2",
                ),
                listing(
                    "waveforms",
                    "Of xenon: the summed waveforms of the kept frames, and of imported ones",
                ),
            ],
            FlagsFor::Simulation => [flags_of::<OccupancyFlag>(), flags_of::<FaultFlags>()].concat(),
            FlagsFor::Tune => Vec::new(),
        }
    }

    fn tables(&self) -> &'static [&'static TableFormat] {
        const { &[&CHANNEL_TABLE] }
    }

    fn inspector(&self, configuration: &Configuration) -> Arc<dyn Inspector> {
        monitor::inspector(configuration)
    }

    fn script(&self) -> &'static str {
        concat!(include_str!("web/plane.js"), include_str!("web/event.js"), include_str!("web/channels.js"))
    }

    fn import(&self, job: &Import, configuration: &Configuration, _: &Tables) -> Result<Imported> {
        xenon::import(job, configuration, Progress::of_reading)
    }

    fn item(&self) -> &'static str {
        "POD"
    }

    fn max_imported_chunk_bytes(&self) -> usize {
        chunk::MAX_BYTES
    }

    fn dump(&self, job: DumpJob, listing: Option<&str>) -> Result<InputFaults> {
        match listing {
            None => dump_kept_frames(job),
            Some("pulses") => xenon::dump::pulses(job),
            Some("events") => xenon::dump::events(job),
            Some("waveforms") => xenon::dump::waveforms(job),
            Some(_) => xenon::dump::pods(job),
        }
    }

    fn exported_tables(&self) -> &'static [&'static str] {
        &[FRAMES, "pulses", "events", "pods"]
    }

    fn default_frames(&self) -> u64 {
        500
    }

    fn simulate(&self, _: &Configuration, options: &SimulationOptions, files: &SampleFiles) -> Result<()> {
        let channels = xenon::lz_channels();
        let (simulation, mut progress) =
            (simulation(&channels, options)?, Progress::of_steps(options.frames));
        let mut sample =
            SampleWriter::create(files.prefix, &channels, options.chunk_bytes, files.truth, files.existing)?;
        for number in 0..options.frames {
            sample.push(&simulation.frame(number))?;
            progress.set(number + 1);
        }
        sample.finish()
    }

    fn simulate_in_memory(
        &self,
        configuration: &mut Configuration,
        options: &SimulationOptions,
    ) -> Result<SimulatedChunks> {
        if configuration.missing_table().is_some() {
            configuration.attach(CHANNELS, &xenon::lz_channels());
            configuration.check()?;
        }
        let (simulation, mut simulated, mut bytes) =
            (simulation(&channels_of(configuration)?, options)?, SimulatedChunks::empty(SHAPE), 0);
        for number in 0..options.frames {
            let words = simulation.frame(number).words;
            bytes += words.as_bytes().len();
            let due = bytes as f64 / (number + 1).max(100) as f64 * options.frames as f64;
            ensure!(
                due <= MAX_SIMULATED_BYTES as f64,
                "{} frames would take over 4 GiB of memory: ask for fewer",
                options.frames
            );
            simulated.push(&[&words], false, options.chunk_bytes)?;
        }
        Ok(simulated)
    }

    fn demo_summary(
        &self,
        filter: &Filter,
        options: &SimulationOptions,
        _: &SimulatedChunks,
    ) -> Result<String> {
        let simulation = simulation(&channels_of(&filter.configuration)?, options)?;
        let mut validation = Validation::new(&filter.configuration, filter.selector(0));
        for number in 0..options.frames.min(MAX_SCORED_FRAMES) {
            let (frame, mut chunk) = (simulation.frame(number), ChunkWriter::new(SHAPE));
            chunk.push([&frame.words[..]]);
            let first = FrameId { run: 0, frame: number };
            validation.add_chunk(&chunk.as_chunk(), first, |_| &frame.truth)?;
        }
        Ok(format!("in the first {} frames:\n{}", validation.report.frames, validation.report.headlines()))
    }

    fn validate(&self, mut job: Samples, backend: BackendOptions) -> Result<ValidationResult> {
        let samples = Vec::from_iter(job.names.iter().map(|name| Sample::named(name)));
        job.attach_own(samples.iter().map(|sample| sample.channels.clone()), xenon::read_channels)?;
        let filter = Filter::new(job.configuration, backend)?;
        let mut validation = Validation::new(&filter.configuration, filter.selector(0));
        for sample in &samples {
            let mut progress = Progress::of_bytes(sample.chunks.metadata().map_or(0, |file| file.len()));
            validation.add_sample(sample, job.chunk_bytes, |done| progress.set(done))?;
        }
        let report = validation.report;
        Ok(ValidationResult {
            table: report.to_string(),
            json: serde_json::to_string_pretty(&report)?,
            inputs: samples.into_iter().flat_map(|it| [it.chunks, it.channels, it.pulses]).collect(),
            has_damage: report.damaged_frames > 0,
            health: None,
        })
    }

    fn tune(
        &self,
        Samples { names, configuration, .. }: Samples,
        _: &ArgMatches,
        _: Option<usize>,
    ) -> Result<Configuration> {
        let channels = channels_of(&configuration)?;
        let flood = Flood::read(names, &channels)?;
        let mut progress = Progress::of_steps(flood.rounds());
        let Tuned { settings, flashes, error_mm, bound_mm } =
            xenon::tune(configuration.settings(), &channels, &flood, |done| progress.set(done))?;
        drop(progress);
        let error = error_mm
            .map_or("no true positions".into(), |mm| format!("an r.m.s. error of {mm:.3} mm in x or y"));
        log::info!("fitted to {flashes} patterns, with {error}; their Cramer-Rao bound is {bound_mm:.3} mm");
        let tuned = settings.configuration(&channels);
        tuned.check().context("the fit has failed: are the patterns those of this channel table?")?;
        Ok(tuned)
    }

    fn locator(&self) -> Option<fn(&Filter, &Path) -> Result<()>> {
        Some(locate)
    }
}

fn locate(Filter { configuration, devices, .. }: &Filter, patterns: &Path) -> Result<()> {
    let plan = Plan::of(configuration).context("there is no channel table")?;
    if plan.settings.response.is_empty() && plan.settings.keys.position.method != Method::Centroid {
        log::warn!("the light response is a rough guess: `thresher tune` fits one, for --config");
    }
    let locators = (0..devices.workers()).map(|worker| Locator::new(&plan, devices.device(worker))).collect();
    xenon::locate(patterns, &plan.channels, locators, io::stdout().lock())
}

fn channels_of(selection: &Configuration) -> Result<Channels> {
    ensure_tables(selection)?;
    selection.table(CHANNELS)?.context("there is no channel table")
}

fn simulation(channels: &Channels, options: &SimulationOptions) -> Result<Simulation> {
    let occupancy = OccupancyFlag::value_in(options.flags)?;
    let mut simulation =
        Simulation::new(channels, Conditions { seed: options.seed, occupancy, ..Conditions::default() })?;
    let is_on = |id| channels.iter().any(|channel| usize::from(channel.id) == id && channel.gain > 0.0);
    [simulation.dead, simulation.noisy] = FaultFlags::parts_in(options.flags, is_on, "a channel that is on")?;
    Ok(simulation)
}
