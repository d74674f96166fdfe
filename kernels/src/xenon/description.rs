//! The selection, as the node sees it.

use super::channels::{CHANNELS, Channels};
use super::plan::Plan;
use super::pod::SHAPE;
use super::selector::{MULTIPLE_SCATTER, SINGLE_SCATTER, TOO_LONG, XenonSelector};
use super::settings::{SECTIONS, XenonSettings};
use super::{counters, plots};
use crate::selection::{Configuration, Description, SettingsError, TableKind};

pub static XENON: Description = Description {
    revision: 2,
    reasons: &[TOO_LONG, MULTIPLE_SCATTER, SINGLE_SCATTER],
    counters: counters::ALL,
    histograms: |configuration| Plan::of(configuration).as_ref().map_or(Vec::new(), plots::blank),
    check,
    uses: |_, section, _| section != "alarms",
    tables: &[TableKind { name: CHANNELS, required: true }],
    chunk_bytes: 4 << 20,
    ptx: Some(super::cuda::PTX),
    ..Description::new::<XenonSettings>(&"xenon", SHAPE, SECTIONS, |configuration, device| {
        Box::new(XenonSelector::new(Plan::of(configuration).expect("it has been checked"), device))
    })
};

impl XenonSettings {
    pub fn configuration(&self, channels: &Channels) -> Configuration {
        let mut configuration = Configuration::of(&XENON, self);
        configuration.attach(CHANNELS, channels);
        configuration
    }
}

fn check(configuration: &Configuration) -> Result<(), SettingsError> {
    let Some(channels) = configuration.table(CHANNELS)? else { return Ok(()) };
    Plan::new(configuration.settings(), channels)
        .map(drop)
        .or_else(|why| configuration.refuse("[[response]]", &why))
}
