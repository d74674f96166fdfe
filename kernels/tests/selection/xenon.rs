//! The xenon monitor on every backend, against sums that are worked out by hand.

use std::sync::LazyLock;

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use thresher_kernels::selection::{Configuration, Devices, SelectionOutput};
use thresher_kernels::xenon::{
    Array, Channel, Channels, Class, Kind, Locator, LowGain, Plan, Pod, Pulse, SHAPE, XENON, XenonSettings,
    events_in, pods_in,
};
use thresher_kernels::{Backend, BackendOptions, SimdLevel};
use thresher_layout::{Chunk, ChunkWriter, FrameId};
use zerocopy::IntoBytes;

use crate::backends::EMULATOR;

const BASELINE: f32 = 16_000.0;
/// A count is 1/128 phe, and with low gain 1/16.
const GAIN: f32 = 0.007_812_5;
const LOW: u32 = 1000;
const OFF: u32 = 44;

/// 0 to 35 are a square on top, 10 mm apart. Then come four below, two in each veto, and one that is off.
fn configuration(assignments: &[&str]) -> Configuration {
    let channel = |id: u16| Channel {
        id,
        array: [Array::Top, Array::Bottom, Array::Skin, Array::Od]
            [[36, 40, 42].partition_point(|&first| first <= id)],
        gain: if u32::from(id) == OFF { 0.0 } else { GAIN },
        x: f32::from(id % 6) * 10.0 - 25.0,
        y: f32::from(id / 6) * 10.0 - 25.0,
        group: None,
        low: id.is_multiple_of(2).then_some(LowGain { id: id + LOW as u16, gain: 8.0 * GAIN }),
    };
    let mut configuration =
        XenonSettings::default().configuration(&Channels::new((0..=44).map(channel).collect()).unwrap());
    assignments.iter().for_each(|assignment| configuration.set(assignment).unwrap());
    configuration.check().unwrap();
    configuration
}

/// `light` is in phe a sample, and has 40 samples of baseline before it and 20 after.
fn pod(frame: &mut Vec<u32>, channel: u32, time: u32, light: &[f32]) {
    let gain = if channel >= LOW { 8.0 * GAIN } else { GAIN };
    let heights = [&[0.0; 40], light, &[0.0; 20]].concat();
    let samples = Vec::from_iter(heights.iter().map(|height| (BASELINE - height / gain) as u16));
    Pod { channel, start: time - 40, samples: &samples }.append_to(frame);
}

/// What `work` gives with the reference, which every SIMD level of this CPU and the CUDA kernels must give too.
#[track_caller]
fn on_all<T, K: PartialEq>(
    configuration: &Configuration,
    work: impl Fn(&Devices) -> T,
    key: impl Fn(&T) -> K,
) -> T {
    LazyLock::force(&EMULATOR);
    let on = |backend, simd| {
        let devices =
            Devices::open(configuration, BackendOptions { backend, simd, threads: Some(1) }).unwrap();
        let result = work(&devices);
        assert_eq!(devices.gpu_fallbacks(), 0, "the CPU stood in for the GPU");
        result
    };
    let (expected, levels) =
        (on(Backend::Reference, None), SimdLevel::ALL.into_iter().filter(|level| level.is_available()));
    for (backend, simd) in levels.map(|level| (Backend::Cpu, Some(level))).chain([(Backend::Cuda, None)]) {
        assert!(key(&on(backend, simd)) == key(&expected), "{backend} {simd:?} differs from the reference");
    }
    expected
}

#[track_caller]
fn agreed(frames: &[Vec<u32>], configuration: &Configuration) -> SelectionOutput {
    let mut writer = ChunkWriter::new(SHAPE);
    frames.iter().for_each(|frame| writer.push([&frame[..]]));
    let words = writer.packed();
    let selector = |devices: &Devices| {
        let (mut selector, mut output) =
            ((XENON.selector)(configuration, devices.device(0)), SelectionOutput::new(configuration));
        // What a selector has seen before must not matter.
        for _ in 0..2 {
            output.select(
                &mut *selector,
                &Chunk::parse(words.as_bytes(), SHAPE).unwrap(),
                FrameId::default(),
            );
        }
        output
    };
    on_all(configuration, selector, |it| {
        (
            it.product.clone(),
            it.counters.clone(),
            it.histograms.clone(),
            format!("{:?}", Vec::from_iter(it.kept())),
        )
    })
}

#[track_caller]
fn pulses_of(frame: Vec<u32>) -> Vec<Pulse> {
    pulses_with(frame, &[])
}

#[track_caller]
fn pulses_with(frame: Vec<u32>, assignments: &[&str]) -> Vec<Pulse> {
    let output = agreed(&[frame], &configuration(assignments));
    events_in(&output.product).unwrap().into_iter().flat_map(|(_, pulses, _)| pulses).copied().collect()
}

#[test]
fn a_square_pulse_has_the_figures_that_follow_from_its_sides() {
    let mut frame = Vec::new();
    for channel in [0, 1, 2, 36] {
        pod(&mut frame, channel, 1000, &[[0.5; 20].as_slice(), &[-0.125; 2]].concat());
    }
    let [pulse] = pulses_of(frame)[..] else { panic!("there is one pulse") };
    // It has 3 samples before the 20 of 2 phe, and 10 after.
    assert_eq!((pulse.kind(), pulse.start, pulse.samples, pulse.channels), (Kind::S1, 997, 33, 4));
    assert_eq!([pulse.area_phe, pulse.positive_phe, pulse.negative_phe], [39.0, 40.0, -1.0]);
    assert_eq!([pulse.height_phe, pulse.peak_ns, pulse.asymmetry], [2.0, 30.0, 0.5]);
    assert_eq!(pulse.fixed_phe, [4.0, 14.0, 34.0, 39.0]);
    assert!((pulse.rms_phe - (80.5 / 33.0 - (39.0_f32 / 33.0).powi(2)).sqrt()).abs() < 1e-5);
    for (time, percent) in pulse.fraction_ns.iter().zip(thresher_kernels::xenon::FRACTIONS) {
        assert!((time - (30.0 + 2.0 * percent as f32)).abs() < 0.01, "{percent} % at {time}");
    }
}

#[test]
fn low_gain_stands_in_only_for_a_saturated_pod_and_only_where_it_has_samples() {
    let area = |channel, height, low: &[f32]| {
        let mut frame = Vec::new();
        pod(&mut frame, channel, 1000, &[height; 100]);
        pod(&mut frame, LOW, 1000, low);
        let pulses = pulses_of(frame);
        (pulses.iter().map(|pulse| pulse.area_phe).sum::<f32>(), pulses[0].saturated_channels)
    };
    assert_eq!(area(0, 400.0, &[400.0; 100]), (40_000.0, 1));
    assert_eq!(area(0, 100.0, &[400.0; 100]), (10_000.0, 0));
    assert_eq!(area(1, 400.0, &[400.0; 100]), (12_500.0, 1));
    // The low-gain POD ends after 50 samples, of which 20 are at its baseline.
    assert_eq!(area(0, 400.0, &[400.0; 30]), (12_000.0 + 50.0 * 125.0, 1));
}

#[test]
fn a_pulse_is_split_at_a_deep_valley_and_at_the_foot_of_a_steep_rise() {
    let starts = |parts: &[(usize, f32)]| {
        let (mut frame, light) =
            (Vec::new(), Vec::from_iter(parts.iter().flat_map(|&(samples, height)| vec![height; samples])));
        (0..3).for_each(|channel| pod(&mut frame, channel, 1000, &light));
        Vec::from_iter(pulses_of(frame).iter().map(|pulse| pulse.start))
    };
    assert_eq!(starts(&[(104, 20.0), (16, 4.0), (100, 20.0)]), [997]);
    assert_eq!(starts(&[(104, 20.0), (16, 1.0), (100, 20.0)]), [997, 1112]);
    assert_eq!(starts(&[(24, 1.0), (160, 0.5), (100, 20.0)]), [997]);
    assert_eq!(starts(&[(24, 1.0), (800, 0.5), (100, 20.0)]), [997, 1824]);
}

#[test]
fn an_event_is_named_by_its_scatters_and_has_its_drift_time_position_and_veto() {
    let event = |scatters: &[u32], veto: u32| {
        let mut frame = Vec::new();
        (36..40).for_each(|channel| pod(&mut frame, channel, 1000, &[1.0; 4]));
        pod(&mut frame, 42, veto, &[2.0; 4]);
        pod(&mut frame, 5, 50_000, &[0.25; 4]);
        for (&time, channel) in
            scatters.iter().flat_map(|time| [14, 15, 20, 21].map(|channel| (time, channel)))
        {
            pod(&mut frame, channel, time, &[2.0; 104]);
        }
        frame
    };
    let frames = [event(&[10_950], 1010), Vec::new(), event(&[10_950, 11_130], 9000), event(&[], 1010)];
    let output =
        agreed(&frames, &configuration(&["selection.single_scatter=0", "selection.multiple_scatter=1"]));
    let events = events_in(&output.product).unwrap();
    let names =
        Vec::from_iter(events.iter().map(|(event, ..)| (event.place, event.class(), event.is_vetoed())));
    assert_eq!(
        names,
        [(0, Class::SingleScatter, true), (2, Class::MultipleScatter, false), (3, Class::S1Only, true)]
    );
    assert_eq!(Vec::from_iter(output.kept().map(|kept| kept.frame)), [2]);

    let (event, pulses, _) = events[0];
    assert_eq!(Vec::from_iter(pulses.iter().map(Pulse::kind)), [Kind::S1, Kind::S2, Kind::Spe, Kind::Veto]);
    assert_eq!(event.drift_ns(pulses, &pulses[1], 10.0), Some(100_000.0));
    assert!(pulses[1].position.x_mm.hypot(pulses[1].position.y_mm) < 0.1, "{:?}", pulses[1].position);
}

#[test]
fn bad_pods_are_counted_by_name_and_only_a_channel_that_is_off_is_no_damage() {
    let with = |channel, time| {
        let mut frame = Vec::new();
        pod(&mut frame, 3, 1000, &[0.25; 4]);
        pod(&mut frame, channel, time, &[0.25; 4]);
        frame
    };
    let mut cut_short = with(4, 5000);
    cut_short.pop();
    let output = agreed(
        &[with(OFF, 5000), with(77, 5000), with(3, 1063), cut_short, with(3, 1065)],
        &configuration(&[]),
    );
    assert_eq!(
        Vec::from_iter(output.kept().map(|kept| (kept.frame, kept.reason.to_string()))),
        [1, 2, 3].map(|frame| (frame, "damaged".into()))
    );
    let counters =
        ["off_channel_pods", "unknown_channel_pods", "overlapping_pods", "broken_pod_frames", "pods"];
    assert_eq!(counters.map(|name| output.counters[name]), [1, 1, 1, 1, 6]);
}

/// A Gaussian of light: its centre and r.m.s. in ns, its phe, and each channel's share of them.
type Flash<'a> = (f32, f32, f32, &'a dyn Fn(u32) -> f32);

const EVENLY: &dyn Fn(u32) -> f32 = &|channel| if channel.is_multiple_of(5) { 0.125 } else { 0.0 };

/// On top, as the rough response has it for light at (7, -4).
fn spot(channel: u32) -> f32 {
    let [x, y] = [channel % 6, channel / 6].map(|place| place as f32 * 10.0 - 25.0);
    let light = (1.0 + 6.0 * ((x - 7.0).powi(2) + (y + 4.0).powi(2)) / 400.0).powf(-1.5) + 0.003;
    if channel < 36 { light / 3.3 } else { 0.0 }
}

/// A POD for each channel of the TPC with light, over these ns, with noise. `sample_ns` leaves the gain as it is.
fn digitised(flashes: &[Flash], times_ns: std::ops::Range<f32>, sample_ns: f32) -> Vec<u32> {
    let (mut frame, mut random) = (Vec::new(), Pcg64Mcg::seed_from_u64(7));
    let places = (times_ns.start / sample_ns) as u32..(times_ns.end / sample_ns) as u32;
    for channel in (0..40).filter(|&channel| flashes.iter().any(|flash| flash.3(channel) > 0.0)) {
        let sample = |place: u32| {
            let light = flashes.iter().map(|&(centre, rms, phe, share)| {
                phe * share(channel) * sample_ns / (2.5066 * rms)
                    * (-0.5 * ((place as f32 * sample_ns - centre) / rms).powi(2)).exp()
            });
            (BASELINE + 0.5 + random.random_range(-0.2..0.2) * sample_ns - light.sum::<f32>() / GAIN) as u16
        };
        Pod { channel, start: places.start, samples: &Vec::from_iter(places.clone().map(sample)) }
            .append_to(&mut frame);
    }
    frame
}

#[track_caller]
fn assert_pulses(found: &[Pulse], expected: &[(Kind, f32)], tolerance: f32) {
    let fits = |(pulse, &(kind, phe)): (&Pulse, &(Kind, f32))| {
        pulse.kind() == kind && (pulse.area_phe / phe - 1.0).abs() < tolerance
    };
    let listed = Vec::from_iter(found.iter().map(|pulse| (pulse.kind(), pulse.area_phe)));
    assert!(
        found.len() == expected.len() && found.iter().zip(expected).all(fits),
        "{listed:?} for {expected:?}"
    );
}

#[test]
fn records_that_adjoin_give_the_pulses_of_the_whole_pod_in_any_order() {
    let mut whole =
        digitised(&[(5000.0, 30.0, 200.0, EVENLY), (9000.0, 400.0, 9e4, &spot)], 4000.0..12_000.0, 10.0);
    pod(&mut whole, LOW + 20, 800, &[300.0; 200]);
    let expected = pulses_of(whole.clone());
    assert!(expected[1].saturated_channels > 0);
    for length in [1, 17, 110] {
        let (mut cut, pods) = (Vec::new(), Vec::from_iter(pods_in(&whole)));
        for pod in pods.into_iter().rev() {
            for (place, samples) in pod.samples.chunks(length).enumerate().rev() {
                Pod { start: pod.start + (place * length) as u32, samples, ..pod }.append_to(&mut cut);
            }
        }
        assert_eq!(pulses_of(cut).as_bytes(), expected.as_bytes(), "records of {length}");
    }
}

#[test]
fn light_among_the_first_samples_leaves_the_baseline_as_it_is() {
    let s2: Flash = (5000.0, 400.0, 8000.0, EVENLY);
    // A flash before the S2, too few samples before an S1, and a POD that starts within its S2.
    let found = pulses_of(digitised(&[(1200.0, 30.0, 80.0, EVENLY), s2], 1000.0..7500.0, 10.0));
    assert_pulses(&found, &[(Kind::S1, 80.0), (Kind::S2, 8000.0)], 0.02);
    let found = pulses_of(digitised(&[(1120.0, 30.0, 900.0, EVENLY)], 1000.0..1700.0, 10.0));
    assert_pulses(&found, &[(Kind::S1, 900.0)], 0.01);
    assert_pulses(&pulses_of(digitised(&[s2], 4600.0..7500.0, 10.0)), &[(Kind::S2, 0.844 * 8000.0)], 0.01);
}

#[test]
fn another_polarity_and_sample_time_give_the_same_event_once_they_are_set() {
    let flashes: [Flash; 2] = [(5000.0, 30.0, 300.0, EVENLY), (55_000.0, 500.0, 2e4, &spot)];
    let frame = |sample_ns| {
        [
            digitised(&flashes[..1], 4000.0..6000.0, sample_ns),
            digitised(&flashes[1..], 52_000.0..58_000.0, sample_ns),
        ]
        .concat()
    };
    let mut upwards = Vec::new();
    for pod in pods_in(&frame(10.0)) {
        Pod { samples: &Vec::from_iter(pod.samples.iter().map(|count| 16_383 - count)), ..pod }
            .append_to(&mut upwards);
    }
    let count =
        |frame: &Vec<u32>, name| agreed(std::slice::from_ref(frame), &configuration(&[])).counters[name];
    assert_eq!([count(&upwards, "inverted_pods"), count(&frame(10.0), "inverted_pods")], [44, 0]);
    assert_eq!([count(&frame(2.0), "misnamed_events"), count(&frame(10.0), "misnamed_events")], [1, 0]);
    for (frame, setting, sample_ns) in [
        (upwards, "pods.polarity=positive", 10.0),
        (frame(2.0), "pods.sample_ns=2", 2.0),
        (frame(16.0), "pods.sample_ns=16", 16.0),
    ] {
        let found = pulses_with(frame, &[setting]);
        assert_pulses(&found, &[(Kind::S1, 300.0), (Kind::S2, 2e4)], 0.02);
        assert!((found[1].time_ns(sample_ns) - found[0].time_ns(sample_ns) - 5e4).abs() < 5.0, "{setting}");
    }
}

#[test]
fn channels_that_saturate_or_miss_their_light_do_not_pull_the_position() {
    for (phe, dead) in [(2e4, None), (3e5, None), (2e4, Some(15)), (600.0, Some(15))] {
        let share = |channel| if Some(channel) == dead { 0.0 } else { spot(channel) };
        let found = pulses_of(digitised(&[(5000.0, 500.0, phe, &share)], 2000.0..8000.0, 10.0));
        let s2 = found.iter().find(|pulse| pulse.kind() == Kind::S2).unwrap();
        assert_eq!(s2.saturated_channels > 0, phe > 1e5);
        assert!(
            (s2.position.x_mm - 7.0).hypot(s2.position.y_mm + 4.0) < 0.3,
            "{phe} {dead:?}: {:?}",
            s2.position
        );
    }
}

#[test]
fn a_spot_that_is_narrower_than_the_light_response_keeps_its_dark_neighbours() {
    let found = |lit: [u32; 4]| {
        let share = |channel| f32::from(u8::from(lit.contains(&channel))) / 4.0;
        let found = pulses_of(digitised(&[(5000.0, 500.0, 1e4, &share)], 2000.0..8000.0, 10.0));
        found.iter().find(|pulse| pulse.kind() == Kind::S2).unwrap().position
    };
    let [here, a_pitch_on] = [found([7, 8, 13, 14]), found([8, 9, 14, 15])];
    let step = (here.x_mm - a_pitch_on.x_mm).hypot(here.y_mm - a_pitch_on.y_mm);
    assert!((step - 10.0).abs() < 3.0 && here.chi2 > 10.0, "{here:?} {a_pitch_on:?}");
}

#[test]
fn a_flash_is_split_from_its_neighbours_and_an_s2_is_not_cut_between_its_electrons() {
    let one: &dyn Fn(u32) -> f32 = &|channel| f32::from(u8::from(channel == 5));
    let flash = |ns, phe| (ns, 25.0, phe, EVENLY);
    let electron = |ns| (ns, 200.0, 40.0, EVENLY);
    for (flashes, expected) in [
        (vec![flash(2000.0, 30.0), (2600.0, 25.0, 12.0, one)], vec![(Kind::S1, 30.0), (Kind::Other, 12.0)]),
        (vec![flash(2000.0, 30.0), (2220.0, 25.0, 12.0, one)], vec![(Kind::S1, 30.0), (Kind::Other, 12.0)]),
        (vec![(2000.0, 25.0, 12.0, one), flash(2500.0, 20.0)], vec![(Kind::Other, 12.0), (Kind::S1, 20.0)]),
        (vec![flash(2000.0, 30.0), flash(2450.0, 30.0), flash(2900.0, 30.0)], vec![(Kind::S1, 30.0); 3]),
        (vec![flash(2000.0, 30.0), (4000.0, 400.0, 9e3, EVENLY)], vec![(Kind::S1, 30.0), (Kind::S2, 9e3)]),
        (vec![flash(2000.0, 30.0), electron(2900.0)], vec![(Kind::S1, 30.0), (Kind::SingleElectron, 40.0)]),
        (vec![electron(2500.0), electron(3900.0)], vec![(Kind::S2, 80.0)]),
    ] {
        assert_pulses(&pulses_of(digitised(&flashes, 1000.0..6500.0, 10.0)), &expected, 0.15);
    }
}

#[test]
fn the_backends_agree_on_random_frames() {
    let mut random = Pcg64Mcg::seed_from_u64(19);
    let mut frame = |pods: u32, span: u32| {
        let mut words = Vec::new();
        for _ in 0..pods {
            let (length, height) =
                (random.random_range(0..300_u32), 10_f32.powf(random.random_range(-1.5..2.8)));
            let (centre, width) = (random.random_range(30.0..150.0), random.random_range(1.0..60.0_f32));
            let is_wild = random.random_bool(0.01);
            let sample = |at: u32| match is_wild {
                true => random.random(),
                false => {
                    let light = height * (-((at as f32 - centre) / width).powi(2)).exp();
                    (BASELINE + random.random_range(-3.0..3.0) - light / GAIN) as u16
                }
            };
            let samples = Vec::from_iter((0..length).map(sample));
            let channel = random.random_range(0..46) + LOW * u32::from(random.random_bool(0.3));
            Pod { channel, start: random.random_range(0..span), samples: &samples }.append_to(&mut words);
        }
        words
    };
    let frames = [(0, 1), (1, 1), (60, 50), (200, 3000), (300, 40_000), (40, 3_000_000_000), (90, 400)]
        .map(|(pods, span)| frame(pods, span));
    for assignments in [
        &[][..],
        &[
            "position.method=chi2",
            "position.reach_mm=22",
            "pulses.valley_ratio=2",
            "pulses.split_phe=1",
            "pods.baseline_samples=7",
        ],
        &[
            "position.method=centroid",
            "pulses.tail_ratio=5",
            "pulses.lead_ns=0",
            "pulses.trail_ns=0",
            "pods.saturation_counts=9000",
        ],
        &[
            "pods.sample_ns=2.5",
            "pulses.flash_gap_ns=10",
            "pulses.break_variance=0.6",
            "kinds.max_s1_width_ns=30",
        ],
    ] {
        let output = agreed(&frames, &configuration(assignments));
        assert!(
            output.counters["s2_pulses"] > 3 && output.counters["saturated_pods"] > 3,
            "{:?}",
            output.counters
        );
    }
}

#[test]
fn the_backends_agree_on_any_pattern_and_a_dark_one_has_no_position() {
    let mut random = Pcg64Mcg::seed_from_u64(20);
    let mut patterns = vec![0.0; 36];
    patterns.extend(
        (0..40 * 36).map(|_| random.random::<f32>().powi(12) * 10_f32.powi(random.random_range(0..5)) - 0.01),
    );
    for method in ["poisson", "chi2", "centroid"] {
        let configuration = configuration(&[&format!("position.method={method}"), "position.reach_mm=35"]);
        let plan = Plan::of(&configuration).unwrap();
        let locate = |devices: &Devices| Locator::new(&plan, devices.device(0)).locate(&patterns);
        let positions = on_all(&configuration, locate, |positions| positions.as_bytes().to_vec());
        assert!(!positions[0].exists());
        assert!(
            positions[1..].iter().all(|it| it.x_mm.abs() <= 30.0 && it.y_mm.abs() <= 30.0),
            "{positions:?}"
        );
    }
}
