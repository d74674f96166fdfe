//! The kit of the selections that find straight tracks.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};
use thresher_kernels::selection::{Configuration, SelectionOutput};
use thresher_layout::{ChunkWriter, FrameId, KeepReason};
use thresher_replay::import::{Import, Imported, is_root, open};
use thresher_replay::input::{InputFaults, InputFile};
use thresher_replay::tracking::dump::{Rows, dump};
use thresher_replay::tracking::sample::{self, Sample};
use thresher_replay::tracking::score::Score;
use thresher_replay::tracking::simulate::{self, Event};
use thresher_replay::tracking::{Detector, import};

use crate::config::{BackendFlags, Filter};
use crate::kit::{Kit, Listing, SampleFiles, SimulationOptions, ValidationResult};
use crate::monitor::{self, Inspector};
use crate::progress::Progress;
use crate::simulated::SimulatedChunks;

pub(crate) struct Tracking(pub Detector);

impl Tracking {
    fn events(
        &self,
        selection: &Configuration,
        order: &SimulationOptions,
    ) -> impl Iterator<Item = Event> + use<> {
        simulate::events(self.0, selection, order.seed, order.occupancy).take(order.frames as usize)
    }
}

impl Kit for Tracking {
    fn import(&self, job: &Import, selection: &Configuration, input: &Path, out: &Path) -> Result<Imported> {
        let name = selection.description().name;
        ensure!(
            !is_root(input) && job.sensors.is_none(),
            "--preset {name} takes CSV, and no ROOT file or sensor table"
        );
        let (csv, bytes) = open(input)?;
        import::import(job, self.0, input, Progress::of_reading(csv, bytes), out)
    }

    fn dump(
        &self,
        files: &[InputFile],
        listing: Listing,
        out: &mut dyn Write,
        progress: &mut dyn FnMut(u64),
    ) -> Result<InputFaults> {
        let rows = match listing {
            Listing::Hits => Rows::Hits,
            Listing::Tracks => Rows::Tracks,
            Listing::TrackHits => Rows::TrackHits,
            _ => anyhow::bail!("these recordings hold tracks, and no pulses: see --tracks"),
        };
        dump(files, self.0, rows, out, progress)
    }

    fn default_frames(&self) -> u64 {
        if self.0 == Detector::Calorimeter { 10_000 } else { 1000 }
    }

    fn simulate(
        &self,
        selection: &Configuration,
        order: &SimulationOptions,
        files: &SampleFiles,
    ) -> Result<()> {
        let mut progress = Progress::of_steps(order.frames);
        let events = (1..).zip(self.events(selection, order)).map(|(done, event)| {
            progress.set(done);
            event
        });
        sample::write(self.0, events, files.prefix, order.chunk_bytes, files.truth, files.existing)
    }

    fn simulated(&self, selection: &mut Configuration, order: &SimulationOptions) -> Result<SimulatedChunks> {
        let mut simulated = SimulatedChunks::empty(selection.description().shape);
        self.events(selection, order)
            .try_for_each(|event| simulated.push(&event.groups(), false, order.chunk_bytes))?;
        Ok(simulated)
    }

    fn appraise(&self, filter: &Filter, order: &SimulationOptions) -> Result<String> {
        let (mut selector, mut output) = (filter.selector(0), SelectionOutput::new(&filter.configuration));
        let mut score = Score::new(self.0);
        for event in self.events(&filter.configuration, order) {
            let mut writer = ChunkWriter::new(filter.shape());
            writer.push(event.groups());
            let chunk = writer.as_chunk();
            score.add_chunk((&mut *selector, &mut output), &chunk, FrameId::default(), &[event.particles])?;
        }
        Ok(score.headline())
    }

    fn validate(
        &self,
        samples: &[PathBuf],
        chunk_bytes: usize,
        selection: Configuration,
        backend: BackendFlags,
    ) -> Result<ValidationResult> {
        let samples = samples.iter().map(|name| Sample::find(name, self.0)).collect::<Result<Vec<_>>>()?;
        let filter = Filter::new(selection, backend)?;
        let (mut selector, mut output) = (filter.selector(0), SelectionOutput::new(&filter.configuration));
        let mut score = Score::new(self.0);
        for sample in &samples {
            sample.each_chunk(chunk_bytes, |chunk, first, truth| {
                score.add_chunk((&mut *selector, &mut output), chunk, first, truth)
            })?;
        }
        Ok(ValidationResult {
            table: score.to_string(),
            json: serde_json::to_vec_pretty(&score)?,
            inputs: samples.into_iter().flat_map(|sample| sample.files).collect(),
            has_damage: score.given_up.contains_key(&KeepReason::DAMAGED),
        })
    }

    fn inspector(&self, selection: &Configuration) -> Arc<dyn Inspector> {
        monitor::tracking::inspector(self.0, selection)
    }
}
