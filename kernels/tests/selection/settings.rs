//! Settings are checked by name, and survive being printed.

use std::collections::HashSet;

use thresher_kernels::Backend;
use thresher_kernels::mu3e::points::POINTS;
use thresher_kernels::mu3e::settings::{Preset, Settings};
use thresher_kernels::selection::{Configuration, Description};

use crate::backends::{answer, with};
use crate::frames::geant4;

#[test]
fn every_preset_is_valid_and_reads_back_from_its_printed_file() {
    for preset in Preset::ALL {
        let (settings, mut read) = (with(Settings::preset(preset), &[]), Settings::default().configuration());
        read.apply_toml(&settings.configuration().to_commented_toml()).unwrap();
        assert_eq!(read.settings::<Settings>(), settings);
    }
}

#[test]
fn a_bad_setting_is_refused_by_name() {
    for assignment in [
        "seed.window=5",
        "sede.window_mm=5",
        "seed.window_mm=nan",
        "seed.window_mm=-1",
        "seed.window_mm=5,4",
        "limits.tracks=1.5",
        "limits.tracks=100000",
        "selection.method=best",
        "detector.layer_radius_mm=[1,2,3]",
        "detector.layer_radius_mm=[30,24,72,85]",
        "detector.field_tesla=0",
    ] {
        let mut settings = Settings::default().configuration();
        let error = settings.set(assignment).and_then(|()| settings.check()).unwrap_err().to_string();
        assert!(error.contains(assignment.split('=').next().unwrap()), "{error}");
    }
}

#[test]
fn commissioning_needs_no_field() {
    let settings = with(Settings::preset(Preset::Commissioning), &["detector.field_tesla=0"]);
    assert_eq!(settings.detector.field_tesla, 0.0);
}

#[test]
fn the_hash_covers_what_can_change_a_verdict_and_nothing_else() {
    let hash = |assignment| with(Settings::default(), &[assignment]).configuration().hash();
    assert_ne!(hash("score.crowding=0.123"), Settings::default().configuration().hash());
    assert_eq!(hash("cuda.streams=3"), Settings::default().configuration().hash());
}

#[test]
fn a_setting_that_the_hash_leaves_out_changes_nothing() {
    let frames = [&geant4("signal")[..100], &geant4("beam")[..100]];
    for preset in Preset::ALL {
        let settings = Settings::preset(preset).configuration();
        let (mut changed, mut left_out) = (settings.clone(), 0);
        for (section, key, value) in settings.values() {
            let Some(least) = key.range.as_ref().map(|range| *range.start()) else { continue };
            let value =
                value.as_array().map_or(least.to_string(), |list| format!("{:?}", vec![least; list.len()]));
            let assignment = format!("{}.{}={value}", section.name, key.name);
            let mut alone = settings.clone();
            alone.set(&assignment).unwrap();
            if alone.settings::<Settings>() != settings.settings() && alone.hash() == settings.hash() {
                changed.set(&assignment).unwrap();
                left_out += 1;
            }
        }
        assert!(left_out >= 6, "{preset} has only {left_out} unused settings");
        assert_eq!(changed.hash(), settings.hash());
        let [before, after] =
            [settings, changed].map(|settings| answer(&frames, &settings.settings(), Backend::Cpu, None));
        assert_eq!(before, after, "{preset}");
    }
}

#[test]
fn the_hash_covers_the_selections_name_its_revision_and_its_tables() {
    static RENAMED: Description = Description { name: "other", ..POINTS };
    static REVISED: Description = Description { revision: POINTS.revision + 1, ..POINTS };
    let mut with_table = Settings::default().configuration();
    with_table.attach("sensors", &[1.5]);
    let hashes = [&POINTS, &RENAMED, &REVISED]
        .map(|selection| Configuration::of(selection, &Settings::default()).hash());
    assert_eq!(hashes.into_iter().chain([with_table.hash()]).collect::<HashSet<_>>().len(), 4);
}
