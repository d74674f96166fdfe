//! The one place that lists the selections.

use std::sync::OnceLock;

use anyhow::{Context, Result};
use thresher_kernels::selection::Configuration;
use thresher_layout::ChunkShape;
use thresher_replay::input::InputFile;
use thresher_replay::recording::Header;

use crate::selection::Selection;
use crate::{mu3e, tracking, xenon};

static BUILT_IN: &[&dyn Selection] = &[
    // The first that fits is taken where only a shape is known.
    &mu3e::POINTS,
    &mu3e::PIXELS,
    &tracking::VELO,
    &tracking::VELO_STRIPS,
    &tracking::CALORIMETER,
    &xenon::Xenon,
];
static ADDED: OnceLock<&[&dyn Selection]> = OnceLock::new();

pub const DEFAULT_PRESET: &str = "default";
pub const DEMO_PRESET: &str = "pixels";

/// For a program that brings its own. Only the first call counts.
pub fn add(selections: &'static [&'static dyn Selection]) {
    ADDED.get_or_init(|| selections);
}

pub fn all() -> impl Iterator<Item = &'static dyn Selection> {
    BUILT_IN.iter().chain(ADDED.get().copied().unwrap_or_default()).copied()
}

pub fn presets() -> Vec<&'static str> {
    all().flat_map(|selection| selection.description().presets).copied().collect()
}

pub fn first_preset(selection: &dyn Selection) -> &'static str {
    selection.description().presets[0]
}

pub fn preset(name: &str) -> Result<Configuration> {
    all()
        .find_map(|selection| Configuration::preset(selection.description(), name))
        .with_context(|| format!("there is no preset {name:?}; the choices are {}", presets().join(", ")))
}

pub fn named(name: &str) -> Result<&'static dyn Selection> {
    let selection = all().find(|selection| selection.description().name == name);
    selection.with_context(|| format!("this build has no selection {name:?}"))
}

pub fn of(configuration: &Configuration) -> &'static dyn Selection {
    named(configuration.description().name).expect("configurations are made from this list")
}

/// That of the first recording among these.
pub fn of_files(files: &[InputFile]) -> Result<&'static dyn Selection> {
    match files.iter().find_map(|file| file.header.as_ref()) {
        Some(header) => named(header.selection()),
        None => Ok(of(&preset(DEFAULT_PRESET)?)),
    }
}

pub fn with_shape(shape: ChunkShape) -> Option<&'static dyn Selection> {
    all().find(|selection| selection.description().shape == shape)
}

/// What a recording's chunks were judged with. `None` if they have not been judged.
pub fn recorded(header: &Header) -> Result<Option<Configuration>> {
    let Some(settings) = &header.settings else { return Ok(None) };
    let mut configuration = Configuration::recorded(named(header.selection())?.description(), settings)?;
    configuration.tables.clone_from(&header.tables);
    Ok(Some(configuration))
}

/// A shape as messages give it, with a preset that takes it.
pub fn name_shape(shape: ChunkShape) -> String {
    with_shape(shape)
        .map_or(shape.to_string(), |selection| format!("{shape} (--preset {})", first_preset(selection)))
}
