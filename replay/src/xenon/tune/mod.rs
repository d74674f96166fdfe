//! Fits the light responses to a flood: flashes that are spread over the whole detector.
//!
//! Without true positions it takes turns: it locates the flashes with the responses that it has, and fits better ones
//! to those positions.

mod curve;
mod model;

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail, ensure};
use thresher_kernels::SimdLevel;
use thresher_kernels::selection::Device;
use thresher_kernels::xenon::{Channels, Locator, Method, Plan, XenonSettings};

use super::patterns::Signals;
use model::{Flash, Model};

/// More would add time, and little else.
const MAX_FLASHES: usize = 20_000;
const MIN_FLASHES: usize = 100;
const ROUNDS_WITH_TRUTH: u64 = 6;
/// With many more, the responses and the positions drift together into a distorted picture.
const ROUNDS_WITHOUT: u64 = 10;

pub struct Flood {
    sensors: usize,
    /// A row for each flash that has light. None is negative.
    signals: Vec<f32>,
    /// One for each flash, or none.
    truth: Vec<[f64; 2]>,
}

impl Flood {
    pub fn read(paths: &[PathBuf], channels: &Channels) -> Result<Self> {
        let mut flood = Self { sensors: channels.sensors().count(), signals: Vec::new(), truth: Vec::new() };
        paths.iter().try_for_each(|path| flood.add(path, channels))?;
        let flashes = flood.flashes();
        ensure!(
            flashes >= MIN_FLASHES,
            "{flashes} patterns have light, and a fit needs {MIN_FLASHES} at least"
        );
        ensure!(
            [0, flashes].contains(&flood.truth.len()),
            "some patterns have true positions and some have none"
        );
        Ok(flood)
    }

    fn add(&mut self, path: &Path, channels: &Channels) -> Result<()> {
        let (mut table, columns) = Signals::open(path, channels)?;
        let truth = match (table.find_any(&["x", "x_mm"])?, table.find_any(&["y", "y_mm"])?) {
            (Some(x), Some(y)) => Some([x, y]),
            (None, None) => None,
            _ => bail!(table.error("true positions need both `x` and `y`")),
        };
        let mut own = Vec::new();
        while table.advance()? {
            if self.flashes() == MAX_FLASHES {
                log::info!(
                    "the first {MAX_FLASHES} patterns are enough, so the rest of {} is not read",
                    path.display()
                );
                break;
            }
            own.clear();
            columns.append(&table.row(), &mut own)?;
            if own.iter().all(|&signal| signal <= 0.0) {
                continue;
            }
            self.signals.extend(own.iter().map(|signal| signal.max(0.0)));
            if let Some([x, y]) =
                truth.filter(|both| !both.iter().all(|&column| table.row().is_blank(column)))
            {
                let position: [f64; 2] = [table.row().length(x)?, table.row().length(y)?];
                ensure!(
                    position.iter().all(|mm| mm.is_finite()),
                    table.error("`x` and `y` must be numbers of mm")
                );
                self.truth.push(position);
            }
        }
        Ok(())
    }

    fn flashes(&self) -> usize {
        self.signals.len() / self.sensors
    }

    /// How often [`tune`] tells of its progress.
    pub fn rounds(&self) -> u64 {
        if self.truth.is_empty() { ROUNDS_WITHOUT } else { ROUNDS_WITH_TRUTH }
    }

    /// Those that have a position.
    fn at(&self, positions: &[[f64; 2]]) -> Vec<Flash<'_>> {
        let all = positions.iter().zip(self.signals.chunks(self.sensors));
        all.filter(|([x, _], _)| x.is_finite())
            .map(|(&position, signals)| Flash { position, signals })
            .collect()
    }

    fn locate(&self, settings: &XenonSettings, channels: &Channels) -> Result<Vec<[f64; 2]>> {
        let plan = Plan::new(settings.clone(), channels.clone()).map_err(|why| anyhow!(why))?;
        let positions = Locator::new(&plan, Device::Cpu(SimdLevel::best())).locate(&self.signals);
        Ok(positions.iter().map(|position| [position.x_mm, position.y_mm].map(f64::from)).collect())
    }
}

pub struct Tuned {
    pub settings: XenonSettings,
    pub flashes: usize,
    /// The r.m.s. error in x or y of the flashes that were fitted, if the truth is known.
    pub error_mm: Option<f64>,
    /// The least that any unbiased method could have, were the responses right and the signals Poisson's.
    pub bound_mm: f64,
}

pub fn tune(
    mut settings: XenonSettings,
    channels: &Channels,
    flood: &Flood,
    mut progress: impl FnMut(u64),
) -> Result<Tuned> {
    let (mut model, pitch_mm) = (Model::rough(channels), channels.pitch_mm());
    let grid = &mut settings.keys.position;
    if grid.spacing_mm == 0.0 {
        grid.spacing_mm = (50.0 * pitch_mm).round().max(1.0) / 100.0;
    }
    let mut for_fitting = XenonSettings { response: Vec::new(), ..settings.clone() };
    for_fitting.keys.position.method = Method::Poisson;
    let mut positions = flood.truth.clone();
    for round in 1..=flood.rounds() {
        if flood.truth.is_empty() {
            positions = flood.locate(&for_fitting, channels)?;
        }
        let flashes = flood.at(&positions);
        ensure!(
            flashes.len() >= MIN_FLASHES,
            "too few patterns have light within position.reach_mm of their centroid"
        );
        model.improve(&flashes);
        for_fitting.response = model.responses();
        progress(round);
    }
    settings.response = for_fitting.response;

    let flashes = flood.at(&positions);
    let variances =
        flashes.iter().take(5000).map(|it| model.least_variance(it, settings.keys.position.reach_mm.into()));
    let pairs = flood.locate(&settings, channels)?.into_iter().zip(&flood.truth);
    let squares = pairs.map(|([x, y], [true_x, true_y])| ((x - true_x).powi(2) + (y - true_y).powi(2)) / 2.0);
    let error_mm = Some(root_of_mean(squares)).filter(|mm| mm.is_finite());
    if error_mm.is_some_and(|mm| mm > pitch_mm.into()) {
        log::warn!(
            "the positions miss the truth by more than the sensors' pitch: are both tables in mm, with the same axes?"
        );
    }
    Ok(Tuned { flashes: flashes.len(), error_mm, bound_mm: root_of_mean(variances), settings })
}

/// Of those that are finite.
fn root_of_mean(squares: impl Iterator<Item = f64>) -> f64 {
    let (sum, count) =
        squares.filter(|it| it.is_finite()).fold((0.0, 0.0), |(sum, count), it| (sum + it, count + 1.0));
    f64::sqrt(sum / count)
}
