//! The selection on raw hits widens itself on a detector that is worse than its settings say.

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use thresher_kernels::Backend;
use thresher_kernels::mu3e::pixels::{Annotation, Sensor, Tolerances};
use thresher_kernels::selection::Configuration;

use crate::raw_frames::{
    Found, RawFrame, agreed, agreed_on_each, configured, delayed, judged_with, on, on_cpu, piled, replayed,
    sensors, stored_runs, stored_whole, stream, with_sensors,
};

/// Values of this r.m.s.
fn errors(count: usize, size: f32) -> Vec<f32> {
    let mut random = Pcg64::seed_from_u64(1);
    Vec::from_iter((0..count).map(|_| size * (0..3).map(|_| random.random_range(-1.0..1.0f32)).sum::<f32>()))
}

fn with_offsets(frames: &[RawFrame], ns: f32) -> Vec<RawFrame> {
    let offsets = errors(1 << 16, ns);
    delayed(frames, |hit| offsets[usize::from(hit.sensor())].round() as i64)
}

/// Each ladder is shifted.
fn misaligned(mm: f32) -> Vec<Sensor> {
    let (mut sensors, shifts) = (sensors(), errors(3 << 7, mm));
    for Sensor { id, corner, .. } in &mut sensors {
        corner.iter_mut().zip(&shifts[3 * usize::from(*id >> 5)..]).for_each(|(part, shift)| *part += shift);
    }
    sensors
}

fn tolerances(found: &Found) -> Tolerances {
    Annotation::of(&found.stored.values().next().unwrap().words).survey.unwrap().0
}

#[track_caller]
fn assert_stores(found: &Found, frames: usize, share: f64) {
    let (whole, all) = stored_whole(found, frames);
    assert!(whole as f64 >= share * all as f64, "{whole} of {all} with {:?}", tolerances(found));
}

#[test]
fn a_detector_that_is_as_good_as_its_settings_is_not_widened_at_any_rate() {
    let frames = stream();
    for (frames, changes) in [
        (&frames, &[][..]),
        (&piled(&frames, 4, 100), &[]),
        (&frames, &["time.resolution_ns=20", "detector.misalignment_mm=0.2"]),
    ] {
        let found = on_cpu(frames, &configured(changes));
        assert_eq!((tolerances(&found), found.counters["widened_frames"]), (Tolerances::default(), 0));
    }
}

#[test]
fn a_spread_of_times_is_measured_whatever_the_setting_claims() {
    let frames = with_offsets(&stream(), 20.0);
    for claim in ["time.resolution_ns=8", "time.resolution_ns=0"] {
        let found = on_cpu(&frames, &configured(&[claim]));
        assert!((20..=23).contains(&tolerances(&found).resolution_ns), "{:?}", tolerances(&found));
        assert_eq!(found.counters["widened_frames"], found.counters["live_frames"]);
        assert_stores(&found, frames.len(), 0.96);
    }
}

#[test]
fn misalignment_is_measured_and_changes_neither_the_signal_nor_the_count_of_positrons() {
    let frames = stream();
    let michels = on_cpu(&frames, &configured(&[])).counters["michel_tracks"] as f64;
    for (mm, share) in [(0.1, 0.96), (0.3, 0.9)] {
        let found = on_cpu(&frames, &with_sensors(misaligned(mm), &[]));
        assert!((tolerances(&found).misalignment_mm() / mm - 1.0).abs() < 0.25, "{:?}", tolerances(&found));
        assert_stores(&found, frames.len(), share);
        assert!(
            (found.counters["michel_tracks"] as f64 / michels - 1.0).abs() < 0.04,
            "{:?}",
            found.counters
        );
    }
}

#[test]
fn a_target_that_is_not_where_it_is_said_to_be_is_noticed() {
    let frames = stream();
    for centre in ["target.centre_mm=[0, -4, 0]", "target.centre_mm=[0, 0, 8]"] {
        let found = on_cpu(&frames, &configured(&[centre]));
        assert!(tolerances(&found).target_offset_mm() > 2.0, "{:?}", tolerances(&found));
        assert_stores(&found, frames.len(), 0.96);
    }
}

#[test]
fn chance_tracks_are_no_reason_to_widen() {
    let mut frames = stream();
    assert_eq!(on_cpu(&frames, &configured(&["detector.field_tesla=1"])).counters["widened_frames"], 0);
    let mut reversed = frames.clone();
    reversed
        .iter_mut()
        .flat_map(|frame| frame[2..4].iter_mut().flatten())
        .for_each(|hit| hit.pixel_id ^= 0xff00);
    assert_eq!(on_cpu(&reversed, &configured(&[])).counters["widened_frames"], 0);
    for frame in 0..frames.len() - 100 {
        frames[frame][2] = frames[frame + 100][2].clone();
    }
    assert_eq!(on_cpu(&frames, &configured(&[])).counters["widened_frames"], 0);
}

fn rough() -> (Vec<RawFrame>, Configuration) {
    (with_offsets(&stream(), 14.0), with_sensors(misaligned(0.2), &["target.centre_mm=[3, 0, 0]"]))
}

#[test]
fn backends_agree_on_chunks_that_are_each_widened_in_their_own_way() {
    let ((frames, configuration), timely) = (rough(), stream());
    let found =
        agreed_on_each(&[(0, &frames[..100]), (0, &timely[..100]), (0, &timely[..5])], &configuration);
    let [late, timely] = [&found[0], &found[1]].map(tolerances);
    assert!(
        late.resolution_ns > 0 && timely.resolution_ns == 0 && timely.misalignment > 0,
        "{late:?} {timely:?}"
    );
}

#[test]
fn widening_stops_where_a_track_would_reach_too_far() {
    let found = agreed(&with_offsets(&stream()[..90], 30.0), &configured(&["time.hit_sigmas=10"]));
    assert_eq!(tolerances(&found).resolution_ns, 17);

    // A recording may have been made with other cuts, or be damaged.
    let (frames, calibration) = (stream(), *found.stored.values().next().unwrap().words.last().unwrap());
    let (words, configuration) = ([0, u32::MAX, calibration], configured(&["time.hit_sigmas=10"]));
    let again = judged_with([&[(0, &frames[..10])][..]], |_| Some(&words), &configuration, on(Backend::Cpu));
    assert_eq!(tolerances(&again[0]), Tolerances::new(17.0, 0.6, 8.0));
}

#[test]
fn stored_frames_replay_with_what_their_chunk_showed_until_the_detector_is_calibrated() {
    let (frames, configuration) = rough();
    let found = on_cpu(&frames, &configuration);
    assert_eq!(replayed(&frames, &found, &configuration), found.stored);

    let runs = stored_runs(&frames, &found);
    let joined = |recorded: bool, configuration, backend| {
        let words = |first| Some(if recorded { &*found.stored[&first].words } else { &[] });
        judged_with([&runs[..]], words, configuration, on(backend)).remove(0)
    };
    assert_eq!(joined(true, &configuration, Backend::Cuda).stored, found.stored);
    // Hits that were taken out of their recording are surveyed together.
    let bare = joined(false, &configuration, Backend::Cpu);
    assert!(100 * bare.count("vertex") > 93 * found.count("vertex"), "{}", bare.count("vertex"));
    let aligned = tolerances(&joined(true, &configured(&[]), Backend::Cpu));
    assert!(aligned.resolution_ns > 0 && aligned.misalignment == 0, "{aligned:?}");
}
