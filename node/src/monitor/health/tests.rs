use std::collections::BTreeSet;
use std::sync::LazyLock;

use thresher_kernels::mu3e::pixels::{MASK, PixelSettings, Sensor, Sensors};
use thresher_kernels::mu3e::points::POINTS;
use thresher_kernels::selection::Configuration;
use thresher_layout::Hit;
use thresher_replay::mu3e::simulate::{Conditions, Simulation};
use thresher_replay::tracking::Detector;
use thresher_replay::tracking::simulate::events_with_faults;

use super::Reading;
use super::stand::{Frame, Sample, TestRig};
use crate::monitor::flow::DiskSpace;
use crate::monitor::run_control::RunState;
use crate::problem::{Kind, Severity, Symptom};
use crate::status::{LinkState, LinkStatus, Peer};

/// Of the promised 30 s, Prometheus needs 5 to scrape and 5 to evaluate.
const PROMISED_SECONDS: u32 = 18;
const SAMPLE_FRAMES: usize = 50_000;

struct Beam {
    configuration: Configuration,
    /// Only raw hits have them.
    sensors: Option<Sensors>,
    frames: Vec<Frame>,
    good: Sample,
}

impl Beam {
    fn new(is_raw: bool, rate: f64, frames: usize) -> Self {
        let signal_share = if rate > 0.0 { 1e-3 } else { 0.0 };
        let simulation = Simulation::new(Conditions { rate, signal_share, ..Conditions::default() }).unwrap();
        let points = |number| {
            let words = |hits: Vec<Hit>| {
                hits.iter().flat_map(|hit| [hit.x, hit.y, hit.z]).map(f32::to_bits).collect()
            };
            Vec::from(simulation.event(number).layers.map(words))
        };
        let sensors = is_raw.then(|| simulation.sensors());
        let (configuration, frames): (_, Vec<Frame>) = match &sensors {
            Some(sensors) => (
                PixelSettings::default().configuration(sensors),
                simulation.stream(frames as u64).map(|frame| frame.words().map(Vec::from).into()).collect(),
            ),
            None => {
                (Configuration::preset(&POINTS, "default").unwrap(), (0..frames as u64).map(points).collect())
            }
        };
        Self { good: Sample::judge(&frames, &configuration), configuration, sensors, frames }
    }

    /// After two million good frames.
    fn running(&self) -> TestRig {
        let mut stand = TestRig::new(&self.configuration, false, None);
        assert_eq!(stand.play(Some(&self.good), 70), kinds([]));
        stand
    }

    /// `change` gets each frame with its number.
    fn changed(&self, change: impl Fn(usize, &mut Frame)) -> Sample {
        let mut frames = self.frames.clone();
        frames.iter_mut().enumerate().for_each(|(number, frame)| change(number, frame));
        Sample::judge(&frames, &self.configuration)
    }

    /// Without the hits of a layer at the phi, in degrees, and the z for which `is_dead`.
    fn without(&self, layer: usize, is_dead: impl Fn(f32, f32) -> bool) -> Sample {
        let words = self.configuration.description().shape.item_words();
        let is_alive = |hit: &&[u32]| {
            let [x, y, z] = match &self.sensors {
                Some(sensors) => sensors.position(hit[0]).unwrap(),
                None => [0, 1, 2].map(|axis| f32::from_bits(hit[axis])),
            };
            !is_dead(y.atan2(x).to_degrees(), z)
        };
        self.changed(|_, frame| {
            frame[layer] = frame[layer].chunks(words).filter(is_alive).flatten().copied().collect()
        })
    }

    fn with_setting(&self, setting: &str) -> (Configuration, Sample) {
        let mut configuration = self.configuration.clone();
        configuration.set(setting).unwrap();
        let sample = Sample::judge(&self.frames, &configuration);
        (configuration, sample)
    }
}

static BEAMS: LazyLock<[Beam; 2]> =
    LazyLock::new(|| [false, true].map(|is_raw| Beam::new(is_raw, 1e8, SAMPLE_FRAMES)));

fn kinds<const N: usize>(names: [&str; N]) -> BTreeSet<String> {
    names.map(String::from).into()
}

/// `during` is the feed while the fault lasts, and `edit` what else it changes in each reading.
fn assert_follows(
    stand: &mut TestRig,
    (good, during): (&Sample, Option<&Sample>),
    edit: impl Fn(&mut Reading, bool),
    expected: &BTreeSet<String>,
) {
    let (mut raised, known) = (BTreeSet::new(), stand.health.problems().len());
    for (is_faulty, feed, wanted) in [(true, during, expected), (false, Some(good), &kinds([]))] {
        for second in 1..=PROMISED_SECONDS + 4 {
            edit(&mut stand.reading, is_faulty);
            let lasting = stand.second(feed);
            assert!(
                second < PROMISED_SECONDS || lasting == *wanted,
                "{second} s: {:#?}",
                stand.health.problems()
            );
            raised.extend(lasting);
        }
    }
    assert_eq!(raised, *expected);
    assert_eq!(stand.health.problems().len() - known, expected.len(), "each begins and ends once");
}

#[test]
fn a_fault_in_the_data_is_raised_and_cleared_in_time_at_any_speed() {
    for beam in &*BEAMS {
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
                beam.changed(|number, frame| {
                    frame[1].extend(&hot_pixel[..words * usize::from(number % 4 == 0)])
                }),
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

/// The symptoms of the raw beam under a table that `change` has spoilt in these layers.
fn with_spoilt_table(beam: &Beam, layers: &[usize], change: fn(&mut Sensor)) -> Vec<Symptom> {
    let mut sensors = Vec::from_iter(beam.sensors.iter().flat_map(|sensors| sensors.iter().copied()));
    sensors.iter_mut().filter(|sensor| layers.contains(&sensor.layer())).for_each(change);
    let configuration = PixelSettings::default().configuration(&Sensors::new(sensors).unwrap());
    let mut stand = TestRig::new(&configuration, false, None);
    stand.play(Some(&Sample::judge(&beam.frames[..10_000], &configuration)), 3);
    stand.health.symptoms
}

#[test]
fn a_sensor_table_that_does_not_fit_is_found_and_reversed_columns_are_named_by_layer() {
    fn reverse(corner: &mut [f32; 3], step: &mut [f32; 3], pixels: f32) {
        *corner = std::array::from_fn(|axis| corner[axis] + pixels * step[axis]);
        *step = step.map(|part| -part);
    }
    for beam in [&BEAMS[1], &Beam::new(true, 1e7, 10_000), &Beam::new(true, 2e8, 10_000)] {
        for layers in [&[2, 3][..], &[0], &[3], &[0, 1, 2, 3]] {
            let symptoms = with_spoilt_table(beam, layers, |sensor| {
                reverse(&mut sensor.corner, &mut sensor.column, 256.0)
            });
            let named = symptoms.iter().find(|symptom| symptom.kind == "wrong_geometry");
            assert_eq!(
                named.map(|symptom| &symptom.figures["layers"]),
                Some(&serde_json::json!(layers)),
                "{symptoms:#?}"
            );
        }
    }
    let rows: fn(&mut Sensor) = |sensor| reverse(&mut sensor.corner, &mut sensor.row, 250.0);
    for (layers, change) in [(&[2, 3][..], rows), (&[2], |sensor| sensor.corner[2] += 3.0)] {
        let symptoms = with_spoilt_table(&BEAMS[1], layers, change);
        let blames_the_geometry = |symptom: &Symptom| symptom.to_string().contains("geometry");
        assert!(symptoms.iter().any(blames_the_geometry), "{layers:?}: {symptoms:#?}");
    }
}

#[test]
fn a_late_ladder_and_an_inefficient_layer_are_named_in_time_with_no_reference() {
    let beam = &BEAMS[1];
    let late = beam.changed(|number, frame| {
        let is_late = |hit: &[u32]| hit[0] >> 21 == 2 << 5 | 7;
        let own = frame[2].chunks(2).filter(|hit| !is_late(hit));
        let earlier = beam.frames[number.saturating_sub(2)][2].chunks(2).filter(|hit| is_late(hit));
        frame[2] = own.chain(earlier).flatten().copied().collect();
    });
    let inefficient = beam.changed(|number, frame| {
        let seen = frame[3].chunks(2).filter(|hit| (hit[0] as usize + number) % 5 < 3);
        frame[3] = seen.flatten().copied().collect();
    });
    let mut stand = TestRig::new(&beam.configuration, false, None);
    stand.play(Some(&beam.good), 12);
    for (faulty, kind, text) in [
        (late, "bad_timing", "layer 2 ladder 7 by +1"),
        (inefficient, "low_hit_efficiency", "layer 3 has a hit for only"),
    ] {
        assert_eq!(stand.play(Some(&faulty), PROMISED_SECONDS), kinds([kind]));
        let symptom = stand.health.symptoms[0].clone();
        assert!(symptom.text.contains(text), "{symptom}");
        assert!(
            symptom.figures.get("efficiency").is_none_or(|it| (0.53..0.67).contains(&it.as_f64().unwrap()))
        );
        stand.play(Some(&beam.good), PROMISED_SECONDS);
        assert_eq!(stand.lasting(), kinds([]));
    }
}

#[test]
fn a_layer_or_a_target_that_is_out_of_place_is_named() {
    let shifted = with_spoilt_table(&BEAMS[1], &[3], |sensor| sensor.corner[2] += 0.6);
    assert!(
        matches!(&shifted[..], [only] if only.kind == "misalignment" && only.text.contains("layer 3")),
        "{shifted:#?}"
    );
    let moved = with_spoilt_table(&BEAMS[1], &[0, 1, 2, 3], |sensor| sensor.corner[1] -= 2.5);
    assert!(matches!(&moved[..], [only] if only.kind == "target_off_centre"), "{moved:#?}");
    assert!((moved[0].figures["offset_mm"][1].as_f64().unwrap() + 2.5).abs() < 0.7, "{moved:#?}");
}

#[test]
fn thousands_of_faint_hot_pixels_are_all_proposed_and_make_no_sensor_look_dead() {
    let beam = &BEAMS[1];
    let ids = Vec::from_iter(
        beam.sensors.iter().flat_map(|sensors| sensors.iter().map(|sensor| u32::from(sensor.id))),
    );
    let pixel = |number: usize| {
        ids[number * 7 % ids.len()] << 16 | (number as u32 % 251) << 8 | (number as u32 % 241)
    };
    // Each fires in one frame in 156, which is 100 kHz.
    let faulty = beam.changed(|number, frame| {
        for id in (number % 156..2000).step_by(156).map(pixel) {
            frame[id as usize >> 26].extend([id, 0]);
        }
    });
    let mut stand = TestRig::new(&beam.configuration, false, None);
    stand.reading.when.run = Some(1);
    assert_eq!(stand.play(Some(&faulty), 6), kinds(["hot_region"]));
    let mask = serde_json::json!({ "sensors": [], "pixels": BTreeSet::from_iter((0..2000).map(pixel)) });
    assert_eq!(stand.health.runs.all()[&1].members["proposed_mask"], mask);
}

#[test]
fn each_run_proposes_the_mask_of_its_own_faults() {
    let (hot_chip, dead_chip, hot_pixel) =
        (1 << 10 | 2 << 5 | 3, 3 << 10 | 5 << 5 | 8, (2 << 10 | 4 << 5 | 8) << 16 | 0x1234);
    let beam = &BEAMS[1];
    let faulty = beam.changed(|number, frame| {
        let scattered = |hit: u32| {
            [
                hot_chip << 16
                    | ((number as u32 * 31 + hit * 57) % 256) << 8
                    | ((number as u32 + hit * 83) % 250),
                0,
            ]
        };
        frame[1].extend((0..4).flat_map(scattered));
        frame[2].extend([hot_pixel, 0].iter().filter(|_| number % 4 == 0));
        frame[3] = frame[3].chunks(2).filter(|hit| hit[0] >> 16 != dead_chip).flatten().copied().collect();
    });
    let mut stand = TestRig::new(&beam.configuration, false, None);
    for (run, feed) in (1..).zip([&beam.good, &faulty, &beam.good, &beam.good]) {
        stand.reading.when.run = Some(run);
        stand.play(Some(feed), 3);
    }
    let masks = Vec::from_iter(
        stand.health.runs.all().into_values().map(|noted| noted.members["proposed_mask"].clone()),
    );
    let (none, faults) = (
        serde_json::json!({ "sensors": [], "pixels": [] }),
        serde_json::json!({ "sensors": [hot_chip, dead_chip], "pixels": [hot_pixel] }),
    );
    assert_eq!(masks, [&none, &faults, &none, &none].map(Clone::clone));

    let mut masked = beam.configuration.clone();
    masked.attach(MASK, &faults);
    stand.health.configure(masked.into());
    stand.play(Some(&faulty), PROMISED_SECONDS);
    assert!(stand.lasting().is_disjoint(&kinds(["hot_region", "dead_region"])));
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

#[test]
fn a_dead_and_a_noisy_layer_of_each_tracker_are_named_with_and_without_a_reference() {
    for (detector, [dead, noisy], texts) in [
        (Detector::Pixels, [51, 17], ["module 51 is dead", "module 17 is noisy"]),
        (Detector::Strips, [40, 3], ["sensor 40 is dead", "sensor 3 is noisy"]),
        (Detector::Calorimeter, [0, 6], ["plane 0 is dead", "plane 6 is noisy"]),
    ] {
        let configuration =
            Configuration::preset(detector.description(), detector.description().presets[0]).unwrap();
        let sample = |seed, faults| {
            let events = events_with_faults(detector, &configuration, seed, 1.0, faults).take(60);
            let frames = events.map(|event| event.groups().into_iter().map(Vec::from).collect());
            Sample::judge(&Vec::from_iter(frames), &configuration)
        };
        let (good, faulty) = (sample(1, Default::default()), sample(2, [vec![dead], vec![noisy]]));
        let named = |reference: Option<&Sample>, feed| {
            let mut stand =
                TestRig::new(&configuration, false, reference.map(|it| it.as_reference(&configuration)));
            stand.frames_a_second = 100;
            stand.play(Some(reference.unwrap_or(&good)), 12);
            // The same few events come round again and again, so their hits do repeat.
            assert!(stand.lasting().is_subset(&kinds(["hot_hits"])), "{:?}", stand.lasting());
            stand.play(Some(feed), PROMISED_SECONDS);
            let of_layers =
                stand.health.symptoms.into_iter().filter(|symptom| symptom.kind.ends_with("_layer"));
            Vec::from_iter(of_layers.map(|symptom| symptom.text))
        };
        assert_eq!(named(None, &faulty), texts);
        assert_eq!(named(Some(&good), &faulty), texts);
        assert_eq!(named(Some(&faulty), &faulty), [""; 0]);
    }
}
