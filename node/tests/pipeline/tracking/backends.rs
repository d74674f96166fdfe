//! Every backend gives the same bits.

use super::{Found, PRESETS, agreed, replay};
use crate::bench::Bench;

/// Windows of odd sizes, of several vectors and of one hit; cuts that let in many false tracks; and the other layout.
const POINT_SETTINGS: [&str; 3] = [
    "seed.partners=19 seed.thirds=41 track.candidates=27 track.max_misses=3 seed.gap_max_impact_mm=5 track.max_shared=0.5",
    "seed.partners=1 seed.thirds=3 track.candidates=1 scatter.angle_rad=0.02 track.max_short_costs=[1e6,1e6]",
    "detector.layout=in_beam seed.partners=32 seed.thirds=9 track.max_misses=2",
];
const STRIP_SETTINGS: [&str; 2] = [
    "radial.max_misses=3 phi.max_misses=0 scatter.angle_rad=0.004 track.piece_angle_rad=0.1 track.piece_mm=9",
    "track.max_residual_cost=0.5 track.max_shared=0.5 phi.zone_margin_rad=0.5 limits.tracks=150",
];

/// The input is named twice, since the emulator runs the threads of every second launch in reverse.
fn simulated(preset: &str) -> (Bench, String) {
    let (bench, more) =
        (Bench::new(), if preset == "calorimeter" { "--frames 8 --occupancy 6" } else { "--frames 3" });
    bench.run(&format!("simulate events --preset {preset} {more}")).ok();
    (bench, format!("events.chunks events.chunks --preset {preset}"))
}

#[test]
fn all_backends_find_the_same_tracks_whatever_the_settings() {
    for preset in PRESETS {
        let (bench, input) = simulated(preset);
        let usual = agreed(&bench, &input);
        assert!(usual.tracks.len() > 100, "{preset}");
        for settings in if preset == "velo-strips" { &STRIP_SETTINGS[..] } else { &POINT_SETTINGS } {
            let found = agreed(&bench, &format!("{input} --set {}", settings.replace(' ', " --set ")));
            assert!(!found.tracks.is_empty() && found != usual, "{preset} with {settings}");
        }
    }
}

#[test]
fn the_cuda_source_agrees_too_and_the_cpu_takes_over_from_a_gpu_that_fails() {
    for preset in PRESETS {
        let (bench, input) = simulated(preset);
        let expected = Found::of(&bench, replay(&bench, &[], &format!("{input} --backend cpu")));
        for setting in [("EMULATOR_RUN", "source"), ("EMULATOR_FAIL", "cuLaunchKernel:2:719")] {
            let ended = replay(&bench, &[setting], &format!("{input} --backend cuda"));
            assert_eq!(ended.log.contains("retired"), setting.0 == "EMULATOR_FAIL", "{ended:?}");
            assert!(Found::of(&bench, ended) == expected, "{preset} with {setting:?}");
        }
    }
}
