//! The one place that lists the selections.

use std::sync::OnceLock;

use anyhow::{Context, Result};
use thresher_kernels::mu3e::pixels::PIXELS;
use thresher_kernels::mu3e::points::POINTS;
use thresher_kernels::selection::{Configuration, Description};
use thresher_kernels::tracking::{CALORIMETER, VELO, VELO_STRIPS};
use thresher_kernels::xenon::XENON;
use thresher_layout::ChunkShape;
use thresher_replay::recording::Header;
use thresher_replay::tracking::Detector;

use crate::kit::Kit;
use crate::tracking::Tracking;
use crate::xenon::Xenon;

pub const DEFAULT_PRESET: &str = "default";

static BUILT_IN: &[&Description] = &[&POINTS, &PIXELS, &VELO, &VELO_STRIPS, &CALORIMETER, &XENON];
static ADDED: OnceLock<&[&Description]> = OnceLock::new();

/// What the commands and the monitor know of a selection beyond its description.
pub(crate) fn kit(selection: &Description) -> Option<&'static dyn Kit> {
    match selection.name {
        "velo" => Some(&Tracking(Detector::Pixels)),
        "velo-strips" => Some(&Tracking(Detector::Strips)),
        "calorimeter" => Some(&Tracking(Detector::Calorimeter)),
        "xenon" => Some(&Xenon),
        _ => None,
    }
}

/// For a program that brings its own. Only the first call counts.
pub fn add(selections: &'static [&'static Description]) {
    ADDED.get_or_init(|| selections);
}

pub fn all() -> impl Iterator<Item = &'static Description> {
    BUILT_IN.iter().chain(ADDED.get().copied().unwrap_or_default()).copied()
}

pub fn presets() -> Vec<&'static str> {
    all().flat_map(|selection| selection.presets).copied().collect()
}

pub fn preset(name: &str) -> Result<Configuration> {
    all()
        .find_map(|selection| Configuration::preset(selection, name))
        .with_context(|| format!("there is no preset {name:?}; the choices are {}", presets().join(", ")))
}

/// The one that a recording is for.
pub fn of(header: &Header) -> Result<&'static Description> {
    let name = header.selection();
    all()
        .find(|selection| selection.name == name)
        .with_context(|| format!("this build has no selection {name:?}"))
}

/// What a recording's chunks were judged with. `None` if they have not been judged.
pub fn recorded(header: &Header) -> Result<Option<Configuration>> {
    let Some(settings) = &header.settings else { return Ok(None) };
    let mut configuration = Configuration::recorded(of(header)?, settings)?;
    configuration.tables.clone_from(&header.tables);
    Ok(Some(configuration))
}

/// A shape as messages give it, with a preset that takes it.
pub fn name_shape(shape: ChunkShape) -> String {
    match all().find(|selection| selection.shape == shape) {
        Some(selection) => format!("{shape} (--preset {})", selection.presets[0]),
        None => shape.to_string(),
    }
}
