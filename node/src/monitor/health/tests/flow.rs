//! Faults of the ring, the links, the disk and the run control.

use super::{BEAMS, PROMISED_SECONDS, assert_follows, kinds};
use crate::monitor::flow::DiskSpace;
use crate::monitor::health::Reading;
use crate::monitor::health::stand::TestRig;
use crate::monitor::run_control::RunState;
use crate::status::{LinkState, LinkStatus, Peer};

#[test]
fn a_fault_in_the_flow_is_raised_and_cleared_in_time() {
    fn link(reading: &mut Reading, is_down: bool) {
        let state = if is_down { LinkState::Down } else { LinkState::Up };
        reading.around.links = vec![LinkStatus { to: Peer::Next, address: "b:1".into(), state }];
    }
    fn disk(reading: &mut Reading, is_full: bool) {
        reading.moment.disk =
            Some(DiskSpace { free_bytes: if is_full { 1 << 30 } else { 1 << 39 }, size_bytes: 1 << 40 });
    }
    let beam = &BEAMS[0];
    let mut stand = beam.running();
    let mut check = |feed, kind, edit: fn(&mut Reading, bool)| {
        assert_follows(&mut stand, (&beam.good, feed), edit, &kinds([kind]))
    };
    let feed = Some(&beam.good);
    check(None, "no_frames", |_, _| {});
    check(None, "stalled", |reading, on| reading.moment.pending_chunks = on.into());
    check(feed, "ring_filling", |reading, on| reading.moment.pending_chunks = if on { 8 } else { 1 });
    check(feed, "data_lost", |reading, on| reading.moment.lost_chunks += u64::from(on));
    check(feed, "data_lost", |reading, on| reading.moment.gap_frames += u64::from(on));
    check(feed, "data_lost", |reading, on| reading.moment.conflicting_chunks += u64::from(on));
    check(feed, "damaged_data", |reading, on| reading.moment.damaged_chunks += u64::from(on));
    check(feed, "mixed_settings", |reading, on| reading.moment.unlike_peers += u64::from(on));
    check(feed, "node_down", |reading, on| {
        reading.around.node_silences = vec![("a".into(), if on { 9.0 } else { 0.5 })]
    });
    check(feed, "gpu_fallback", |reading, on| reading.around.gpu_fallbacks = on.into());
    check(feed, "settings_waiting", |reading, on| {
        reading.around.settings.waiting = vec!["a".into(); on.into()]
    });
    check(feed, "settings_refused", |reading, on| reading.around.settings.refusal = on.then(String::new));
    check(feed, "link_down", link);
    check(feed, "disk_filling", disk);
}

#[test]
fn a_disk_is_warned_of_hours_before_it_is_full_and_no_longer_once_the_writing_stops() {
    let mut stand = TestRig::new(&BEAMS[0].configuration, false, None);
    let mut free_bytes = 1 << 39;
    let mut write = |bytes_a_second: u64, seconds| {
        let second = |_| {
            free_bytes -= bytes_a_second;
            stand.reading.moment.disk = Some(DiskSpace { free_bytes, size_bytes: 1 << 40 });
            stand.second(None)
        };
        (0..seconds).map(second).last().unwrap()
    };
    assert_eq!(write(1 << 20, 400), kinds([]));
    assert_eq!(write(1 << 27, 20), kinds([]));
    assert_eq!(write(1 << 27, 200), kinds(["disk_filling"]));
    assert_eq!(write(0, PROMISED_SECONDS), kinds([]));
}

#[test]
fn a_spare_node_and_a_short_pause_between_runs_raise_nothing() {
    let beam = &BEAMS[0];
    let mut head = TestRig::new(&beam.configuration, false, None);
    let mut spare = TestRig::new(&beam.configuration, false, None);
    spare.reading.around.producer_slots = None;
    for (stand, pause) in [(&mut head, 5), (&mut spare, 600)] {
        for (feed, seconds) in [(None, 600), (Some(&beam.good), 1), (None, pause), (Some(&beam.good), 30)] {
            assert_eq!(stand.play(feed, seconds), kinds([]));
        }
    }
}

#[test]
fn the_data_are_held_against_the_run_control() {
    let beam = &BEAMS[0];
    let (mut stand, good) = (beam.running(), Some(&beam.good));
    let away = RunState::Unreachable("refused".into());
    for (state, run, feed, seconds, raised, lasting) in [
        (RunState::Stopped, 6, None, 60, kinds([]), kinds([])),
        // Frames come a little late, and the first are still of the last run.
        (RunState::Running(7), 6, None, 4, kinds([]), kinds([])),
        (RunState::Running(7), 6, good, 4, kinds([]), kinds([])),
        (RunState::Running(7), 7, good, 30, kinds([]), kinds([])),
        (RunState::Running(8), 7, good, 15, kinds(["wrong_run"]), kinds(["wrong_run"])),
        (away, 7, good, 30, kinds(["wrong_run", "midas_down"]), kinds(["wrong_run", "midas_down"])),
        (RunState::Running(8), 8, good, 5, kinds(["wrong_run", "midas_down"]), kinds([])),
        (RunState::Running(8), 8, None, 15, kinds(["run_without_frames"]), kinds(["run_without_frames"])),
        (RunState::Stopped, 8, None, 5, kinds(["run_without_frames"]), kinds([])),
    ] {
        (stand.reading.run_state, stand.reading.when.run) = (state, Some(run));
        assert_eq!(
            (stand.play(feed, seconds), stand.lasting()),
            (raised, lasting),
            "{:?}",
            stand.reading.run_state
        );
    }
}
