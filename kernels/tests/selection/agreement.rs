//! Every backend gives the same verdicts, candidates and histograms.

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use thresher_kernels::Backend;
use thresher_kernels::mu3e::settings::{Preset, Settings};
use thresher_kernels::mu3e::tally::Plot;
use thresher_layout::{Hit, Reason};

use crate::backends::{agreed, answer, with};
use crate::frames::{Hits, geant4, moved, piled};

#[test]
fn on_geant4_frames_with_every_preset() {
    let (signal, beam) = (geant4("signal"), geant4("beam"));
    for preset in Preset::ALL {
        let found = agreed(&[&signal, &beam], &with(Settings::preset(preset), &["selection.prescale=50"]));
        assert_eq!(found.tally.entries(Plot::Verdict) as usize, signal.len() + beam.len());
        assert!(found.kept[1].iter().any(|kept| kept.reason == Reason::Prescale));
        let vertices = found.kept[0].iter().filter(|kept| kept.reason == Reason::Vertex).count();
        assert_eq!(2 * vertices > signal.len(), preset != Preset::Commissioning, "{preset}");
    }
}

#[test]
fn on_every_candidate_whatever_its_score() {
    let settings = with(Settings::default(), &["score.threshold=1e4", "score.track_budget=18"]);
    assert!(agreed(&[&geant4("beam")], &settings).kept[0].len() > 100);
}

#[test]
fn at_many_times_the_beam_rate() {
    let beam = geant4("beam");
    let frames: Vec<_> =
        [3, 6, 10, 20].iter().flat_map(|&times| beam.chunks(times).take(12).map(piled)).collect();
    for preset in [Preset::Default, Preset::Thesis] {
        let found = agreed(&[&frames], &Settings::preset(preset));
        assert!(found.kept[0].iter().any(|kept| kept.reason == Reason::TooManyTriplets));
    }
    let limits = [
        "limits.hits_per_layer=1024",
        "limits.triplets=8192",
        "limits.tracks=1024",
        "limits.candidates=65536",
    ];
    agreed(&[&frames], &with(Settings::default(), &limits));
}

#[test]
fn with_settings_drawn_at_random() {
    let (mut random, signal) = (Pcg64::seed_from_u64(64), geant4("signal"));
    for frames in signal.chunks(30).take(8) {
        let mut settings =
            Settings::preset([Preset::Default, Preset::Thesis][random.random_range(0..2)]).configuration();
        let table: toml::Table = settings.to_commented_toml().parse().unwrap();
        for (section, keys) in &table {
            for (key, value) in
                keys.as_table().unwrap().iter().filter_map(|(key, value)| Some((key, value.as_float()?)))
            {
                // One that goes out of range is refused, and stays as it was.
                let _ = settings.set(&format!("{section}.{key}={}", value * random.random_range(0.8..1.25)));
            }
        }
        let mut settings: Settings = settings.settings();
        // With another field no decay would have the muon's energy, and no vertex would be fitted.
        (settings.detector.field_tesla, settings.detector.target_radius_mm) = (-1.0, 19.0);
        assert_ne!(settings.vertex, Settings::default().vertex);
        assert!(agreed(&[frames], &with(settings, &[])).tally.entries(Plot::VertexChi2) > 0);
    }
}

#[test]
fn whatever_the_launch_shape() {
    let frames = &geant4("signal")[..60];
    let expected = answer(&[frames], &Settings::default(), Backend::Reference, None);
    for shape in [["cuda.warps_per_block=1", "cuda.blocks=1"], ["cuda.warps_per_block=8", "cuda.blocks=3"]] {
        // The emulator runs the threads of two launches in opposite orders.
        let found = answer(&[frames, frames], &with(Settings::default(), &shape), Backend::Cuda, None);
        assert_eq!(found.kept, [&expected.kept[..], &expected.kept[..]].concat());
    }
}

#[test]
fn on_a_chunk_that_takes_several_launches_and_more_than_the_usual_memory() {
    let signal = geant4("signal");
    let mut frames = vec![Hits::default(); 8300];
    frames[8180..8220].clone_from_slice(&signal[..40]);
    frames[7][3] = vec![signal[0][3][0]; 200_000];
    let found = agreed(&[&frames], &Settings::default());
    assert!(found.kept[0].iter().filter(|kept| kept.index >= 8192).count() > 20);
}

#[test]
fn a_mirrored_detector_keeps_the_same_frames() {
    let frames = [geant4("signal"), geant4("beam")[..300].to_vec()].concat();
    let mirrored: Vec<_> = frames.iter().map(|frame| moved(frame, |hit| Hit { y: -hit.y, ..hit })).collect();
    let straight = answer(&[&frames], &Settings::default(), Backend::Cpu, None);
    let found = agreed(&[&mirrored], &with(Settings::default(), &["detector.field_tesla=1"]));
    assert_eq!(found.reasons(frames.len()), straight.reasons(frames.len()));
}
