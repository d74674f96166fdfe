//! Faults in Mu3e's data are raised in time, named, and cleared.

use std::collections::BTreeSet;

use super::{BEAMS, Beam, PROMISED_SECONDS, SAMPLE_FRAMES, assert_follows, kinds};
use crate::monitor::health::stand::{Sample, TestRig};

#[test]
fn a_fault_in_points_is_raised_and_cleared_in_time_at_any_speed() {
    assert_faults_are_followed(&BEAMS[0]);
}

#[test]
fn a_fault_in_raw_hits_is_raised_and_cleared_in_time_at_any_speed() {
    assert_faults_are_followed(&BEAMS[1]);
}

fn assert_faults_are_followed(beam: &Beam) {
    let words = beam.configuration.description().shape.item_words();
    let hot_pixel = &beam.frames[0][1][..words];
    // Only raw hits are measured by tag and probe.
    let lacks_hits = |kinds: BTreeSet<String>| {
        &kinds | &beam.sensors.iter().map(|_| "low_hit_efficiency".into()).collect()
    };
    let faults = [
        (beam.with_setting("detector.field_tesla=1").1, kinds(["field_sign"])),
        (beam.without(2, |_, _| true), lacks_hits(kinds(["silent_layer", "few_tracks"]))),
        (beam.without(3, |phi, _| (58.0..71.0).contains(&phi)), kinds(["dead_region"])),
        (beam.without(3, |phi, z| phi.abs() < 6.5 && z > 165.0), kinds(["dead_region"])),
        (
            beam.changed(|number, frame| frame[1].extend(&hot_pixel[..words * usize::from(number % 4 == 0)])),
            kinds(["hot_region"]),
        ),
        (
            beam.changed(|_, frame| frame[1].extend(hot_pixel.repeat(600))),
            kinds(["hot_region", "kept_bytes_high", "few_tracks"]),
        ),
        (
            beam.changed(|number, frame| {
                frame[2].clone_from(&beam.frames[(number + 100) % SAMPLE_FRAMES][2])
            }),
            lacks_hits(kinds(["few_tracks"])),
        ),
        (Beam::new(beam.sensors.is_some(), 0.0, SAMPLE_FRAMES).good, kinds(["beam_off"])),
    ];
    let mut stand = beam.running();
    for (frames_a_second, faults) in [(30_000, &faults[..]), (300_000, &faults[..3])] {
        stand.frames_a_second = frames_a_second;
        for (faulty, expected) in faults {
            assert_follows(&mut stand, (&beam.good, Some(faulty)), |_, _| {}, expected);
        }
    }
}

#[test]
fn a_field_that_is_five_per_cent_off_departs_from_the_reference_and_other_frames_do_not() {
    for beam in &*BEAMS {
        let (earlier, later) = beam.frames.split_at(10_000);
        let reference = Sample::judge(earlier, &beam.configuration).as_reference(&beam.configuration);
        let (good, weak) =
            (Sample::judge(later, &beam.configuration), beam.with_setting("detector.field_tesla=-0.95").1);
        let mut stand = TestRig::new(&beam.configuration, false, Some(reference));
        assert_eq!(stand.play(Some(&good), 70), kinds([]));
        assert_follows(
            &mut stand,
            (&good, Some(&weak)),
            |_, _| {},
            &kinds(["momentum_edge_shifted", "unlike_reference"]),
        );
    }
}

#[test]
fn mended_settings_end_the_problem_and_never_give_the_opposite_advice() {
    let beam = &BEAMS[0];
    let (wrong, mirrored) = beam.with_setting("detector.field_tesla=1");
    let mut stand = TestRig::new(&wrong, false, None);
    assert_eq!(stand.play(Some(&mirrored), 70), kinds(["field_sign"]));
    stand.health.configure(beam.configuration.clone().into());
    for _ in 0..4 {
        stand.second(Some(&beam.good));
        assert!(
            stand.health.problems()[0].symptom.advice.ends_with("--config file says detector.field_tesla=-1")
        );
    }
    stand.play(Some(&beam.good), 2);
    assert_eq!(stand.play(Some(&beam.good), 30), kinds([]));
}

#[test]
fn good_beam_raises_nothing_at_any_rate_and_however_small_the_loop() {
    let others = [(1e6, 50_000), (1e7, 50_000), (2e8, 10_000), (1e8, 3000), (1e8, 300)]
        .map(|(rate, frames)| [false, true].map(|is_raw| Beam::new(is_raw, rate, frames)));
    for beam in BEAMS.iter().chain(others.as_flattened()) {
        let mut stand = TestRig::new(&beam.configuration, false, None);
        let raised = stand.play(Some(&beam.good), 40);
        assert_eq!(raised, kinds([]), "{:#?}", stand.health.problems());
    }
}

#[test]
fn a_dead_ladder_shows_in_a_weak_beam_too() {
    let beam = Beam::new(false, 1e7, SAMPLE_FRAMES);
    let faulty = beam.without(3, |phi, _| (58.0..71.0).contains(&phi));
    assert_follows(&mut beam.running(), (&beam.good, Some(&faulty)), |_, _| {}, &kinds(["dead_region"]));
}

#[test]
fn a_layer_that_dies_after_a_rush_of_good_frames_is_not_blamed_on_the_sensor_table() {
    let beam = &BEAMS[1];
    let (mut stand, dead) = (TestRig::new(&beam.configuration, false, None), beam.without(2, |_, _| true));
    stand.frames_a_second = 500_000;
    stand.play(Some(&beam.good), 3);
    stand.frames_a_second = 30_000;
    let raised = stand.play(Some(&dead), PROMISED_SECONDS);
    assert_eq!(raised, kinds(["silent_layer", "few_tracks", "low_hit_efficiency"]));
}
