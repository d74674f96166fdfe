//! Settings are checked by name, and survive being printed.

use thresher_kernels::{Preset, Settings};

use crate::backends::with;

#[test]
fn every_preset_is_valid_and_reads_back_from_its_printed_file() {
    for preset in Preset::ALL {
        let (settings, mut read) = (with(Settings::preset(preset), &[]), Settings::default());
        read.apply_toml(&settings.to_commented_toml()).unwrap();
        assert_eq!(read, settings);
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
        let mut settings = Settings::default();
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
    let hash = |assignment| with(Settings::default(), &[assignment]).hash();
    assert_ne!(hash("score.crowding=0.123"), Settings::default().hash());
    assert_eq!(hash("cuda.streams=3"), Settings::default().hash());
}
