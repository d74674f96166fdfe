//! The xenon monitor's part in the commands.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use thresher_kernels::selection::Configuration;
use thresher_kernels::xenon::{CHANNELS, Channels, SHAPE};
use thresher_layout::{ChunkWriter, FrameId, chunk};
use thresher_replay::import::{Import, Imported};
use thresher_replay::input::{InputFaults, InputFile};
use thresher_replay::xenon::{self, Conditions, Flood, Sample, SampleWriter, Simulation, Tuned, Validation};
use zerocopy::IntoBytes;

use crate::config::{BackendFlags, Filter, ensure_tables};
use crate::kit::{Kit, Listing, SampleFiles, SimulationOptions, ValidationResult};
use crate::monitor::Inspector;
use crate::progress::Progress;
use crate::simulated::SimulatedChunks;

/// A stock is held in memory.
const MAX_SIMULATED_BYTES: usize = 4 << 30;
/// The demo simulates them a second time.
const MAX_APPRAISED_FRAMES: u64 = 200;

pub(crate) struct Xenon;

impl Kit for Xenon {
    fn import(&self, job: &Import, selection: &Configuration, input: &Path, out: &Path) -> Result<Imported> {
        let (csv, bytes) = xenon::open_text(input)?;
        xenon::import(job, selection, input, Progress::of_reading(csv, bytes), out)
    }

    fn items(&self) -> &'static str {
        "PODs"
    }

    fn largest_imported_chunk(&self) -> Option<usize> {
        Some(chunk::MAX_BYTES)
    }

    fn dump(
        &self,
        files: &[InputFile],
        listing: Listing,
        out: &mut dyn Write,
        progress: &mut dyn FnMut(u64),
    ) -> Result<InputFaults> {
        let listing = match listing {
            Listing::Hits => xenon::Listing::Pods,
            Listing::Pulses => xenon::Listing::Pulses,
            Listing::Events => xenon::Listing::Events,
            Listing::Waveforms => xenon::Listing::Waveforms,
            _ => bail!("the selection `xenon` finds no tracks: try --pulses"),
        };
        xenon::dump(files, listing, out, progress)
    }

    fn default_frames(&self) -> u64 {
        500
    }

    fn simulate(&self, _: &Configuration, order: &SimulationOptions, files: &SampleFiles) -> Result<()> {
        let channels = xenon::lz_channels();
        let (simulation, mut progress) = (simulation(&channels, order)?, Progress::of_steps(order.frames));
        let mut sample =
            SampleWriter::create(files.prefix, &channels, order.chunk_bytes, files.truth, files.existing)?;
        for number in 0..order.frames {
            sample.push(&simulation.frame(number))?;
            progress.set(number + 1);
        }
        sample.finish()
    }

    fn simulated(&self, selection: &mut Configuration, order: &SimulationOptions) -> Result<SimulatedChunks> {
        if selection.missing_table().is_some() {
            selection.attach(CHANNELS, &xenon::lz_channels());
            selection.check()?;
        }
        let (simulation, mut simulated, mut bytes) =
            (simulation(&channels_of(selection)?, order)?, SimulatedChunks::empty(SHAPE), 0);
        for number in 0..order.frames {
            let words = simulation.frame(number).words;
            bytes += words.as_bytes().len();
            let due = bytes as f64 / (number + 1).max(100) as f64 * order.frames as f64;
            ensure!(
                due <= MAX_SIMULATED_BYTES as f64,
                "{} frames would take over 4 GiB of memory: ask for fewer",
                order.frames
            );
            simulated.push(&[&words], false, order.chunk_bytes)?;
        }
        Ok(simulated)
    }

    fn appraise(&self, filter: &Filter, order: &SimulationOptions) -> Result<String> {
        let simulation = simulation(&channels_of(&filter.configuration)?, order)?;
        let mut validation = Validation::new(&filter.configuration, filter.selector(0));
        for number in 0..order.frames.min(MAX_APPRAISED_FRAMES) {
            let (frame, mut chunk) = (simulation.frame(number), ChunkWriter::new(SHAPE));
            chunk.push([&frame.words[..]]);
            let first = FrameId { run: 0, frame: number };
            validation.add_chunk(&chunk.as_chunk(), first, |_| &frame.truth)?;
        }
        Ok(format!("in the first {} frames:\n{}", validation.report.frames, validation.report.headlines()))
    }

    fn validate(
        &self,
        samples: &[PathBuf],
        chunk_bytes: usize,
        mut selection: Configuration,
        backend: BackendFlags,
    ) -> Result<ValidationResult> {
        let samples = Vec::from_iter(samples.iter().map(|name| Sample::named(name)));
        if selection.missing_table().is_some() {
            attach_own_channels(&samples, &mut selection)?;
        }
        let filter = Filter::new(selection, backend)?;
        let mut validation = Validation::new(&filter.configuration, filter.selector(0));
        for sample in &samples {
            let mut progress = Progress::of_bytes(sample.chunks.metadata().map_or(0, |file| file.len()));
            validation.add_sample(sample, chunk_bytes, |done| progress.set(done))?;
        }
        let report = validation.report;
        Ok(ValidationResult {
            table: report.to_string(),
            json: serde_json::to_vec_pretty(&report)?,
            inputs: samples.into_iter().flat_map(|it| [it.chunks, it.channels, it.pulses]).collect(),
            has_damage: report.damaged_frames > 0,
        })
    }

    fn tune(&self, samples: &[PathBuf], selection: Configuration) -> Result<Configuration> {
        let channels = channels_of(&selection)?;
        let flood = Flood::read(samples, &channels)?;
        let mut progress = Progress::of_steps(flood.rounds());
        let Tuned { settings, flashes, error_mm, bound_mm } =
            xenon::tune(selection.settings(), &channels, &flood, |done| progress.set(done))?;
        drop(progress);
        let error = error_mm
            .map_or("no true positions".into(), |mm| format!("an r.m.s. error of {mm:.3} mm in x or y"));
        log::info!("fitted to {flashes} patterns, with {error}; their Cramer-Rao bound is {bound_mm:.3} mm");
        let tuned = settings.configuration(&channels);
        tuned.check().context("the fit has failed: are the patterns those of this channel table?")?;
        Ok(tuned)
    }

    fn inspector(&self, selection: &Configuration) -> Arc<dyn Inspector> {
        crate::monitor::xenon::inspector(selection)
    }
}

fn channels_of(selection: &Configuration) -> Result<Channels> {
    ensure_tables(selection)?;
    selection.table(CHANNELS)?.context("there is no channel table")
}

fn simulation(
    channels: &Channels,
    &SimulationOptions { seed, occupancy, .. }: &SimulationOptions,
) -> Result<Simulation> {
    Simulation::new(channels, Conditions { seed, occupancy, ..Conditions::default() })
}

fn attach_own_channels(samples: &[Sample], selection: &mut Configuration) -> Result<()> {
    let mut files = samples.iter().map(|sample| &sample.channels).filter(|path| path.exists());
    let Some(first) = files.next() else { return Ok(()) };
    let channels = xenon::read_channels(first)?;
    for other in files {
        let are_alike = xenon::read_channels(other)? == channels;
        ensure!(are_alike, "{} and {} differ: choose one with --channels", first.display(), other.display());
    }
    selection.attach(CHANNELS, &channels);
    selection.check().with_context(|| format!("with {}", first.display()))
}
