//! A problem ends only on evidence: not with a pause, a restart or the end of the data.

use std::collections::BTreeSet;

use super::{BEAMS, Beam, PROMISED_SECONDS, SAMPLE_FRAMES, kinds};
use crate::monitor::health::Reading;
use crate::monitor::health::stand::TestRig;
use crate::problem::{Kind, Severity};

#[test]
fn the_end_recalls_every_loss_and_what_the_last_frames_showed() {
    let beam = &BEAMS[0];
    let mut stand = beam.running();
    stand.reading.moment.lost_chunks = 1;
    stand.play(Some(&beam.with_setting("detector.field_tesla=1").1), 30);
    stand.play(None, 60);
    assert_eq!(stand.lasting(), kinds(["field_sign", "no_frames"]));
    stand.health.conclude(stand.reading.clone(), Vec::new());
    assert_eq!(stand.lasting(), kinds(["data_lost", "field_sign"]));
}

#[test]
fn a_job_notices_a_bad_stretch_that_its_totals_hide() {
    let beam = &BEAMS[0];
    let (mut stand, dead) = (TestRig::new(&beam.configuration, true, None), beam.without(0, |_, _| true));
    stand.frames_a_second = 100_000;
    for (feed, looks) in [(&beam.good, 20), (&dead, 5), (&beam.good, 20)] {
        stand.play(Some(feed), looks);
    }
    stand.health.conclude(stand.reading.clone(), Vec::new());
    let found = stand.health.problems().into_iter().map(|problem| problem.symptom.kind).collect();
    assert_eq!(kinds(["silent_layer", "few_tracks"]), found);
}

fn ended(stand: &TestRig) -> BTreeSet<String> {
    let ended = stand.health.problems().into_iter().filter(|problem| problem.ended.is_some());
    ended.map(|problem| problem.symptom.kind).collect()
}

#[test]
fn a_dead_ladder_outlasts_a_pause_a_beam_that_is_off_a_restart_and_a_few_frames() {
    let beam = &BEAMS[1];
    let (dead, no_beam) =
        (beam.without(3, |phi, _| (58.0..71.0).contains(&phi)), Beam::new(true, 0.0, SAMPLE_FRAMES).good);
    let mut stand = beam.running();
    for (feed, seconds) in
        [(Some(&dead), 20), (None, 700), (Some(&no_beam), 30), (Some(&dead), 20), (None, 20)]
    {
        stand.play(feed, seconds);
    }
    assert_eq!(
        (stand.lasting(), ended(&stand)),
        (kinds(["dead_region", "no_frames"]), kinds(["beam_off", "no_frames"]))
    );

    let mut stand = stand.restarted();
    stand.play(None, 700);
    assert_eq!(stand.lasting(), kinds(["dead_region", "no_frames"]));
    stand.frames_a_second = 5000;
    stand.play(Some(&beam.good), 2);
    stand.play(None, 60);
    assert!(stand.lasting().contains("dead_region") && !ended(&stand).contains("dead_region"));
    stand.frames_a_second = 30_000;
    stand.play(Some(&beam.good), PROMISED_SECONDS);
    assert_eq!(stand.lasting(), kinds([]));
}

#[test]
fn lost_chunks_are_counted_for_ten_minutes_through_a_restart() {
    let beam = &BEAMS[0];
    let mut stand = beam.running();
    stand.reading.moment.lost_chunks = 28;
    stand.play(None, 100);
    let mut next = stand.restarted();
    next.reading.when = stand.reading.when;
    next.play(None, 490);
    assert_eq!((next.health.flow.losses.chunks(), next.lasting()), (28, kinds(["data_lost", "no_frames"])));
    next.play(Some(&beam.good), 20);
    assert_eq!((next.health.flow.losses.chunks(), next.lasting()), (0, kinds([])));
}

#[test]
fn a_collector_holds_what_a_node_that_has_gone_had_found() {
    let of_kind =
        |name| ("head".to_owned(), Kind { name, severity: Severity::Warning, advice: "" }.symptom(""));
    let beam = &BEAMS[0];
    let mut stand = TestRig::new(&beam.configuration, false, None);
    let hear = |stand: &mut TestRig, silence: f64, relayed| {
        let Reading { around, has_busy_node, .. } = &mut stand.reading;
        (around.producer_slots, around.node_silences) = (None, vec![("head".into(), silence)]);
        (*has_busy_node, stand.reading.relayed) = (silence < 1.0, relayed);
    };
    hear(&mut stand, 0.5, vec![of_kind("dead_region"), of_kind("gpu_fallback")]);
    stand.play(Some(&beam.good), 20);
    hear(&mut stand, 9.0, Vec::new());
    for _ in 0..2 {
        stand.play(None, 700);
        assert_eq!(stand.lasting(), kinds(["dead_region", "gpu_fallback", "node_down"]));
        stand = stand.restarted();
    }
    hear(&mut stand, 0.5, Vec::new());
    stand.play(Some(&beam.good), PROMISED_SECONDS);
    assert_eq!(stand.lasting(), kinds([]));
}
