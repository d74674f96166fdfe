//! A sensor table, times or a target that do not fit the data are named.

use thresher_kernels::mu3e::pixels::{PixelSettings, Sensor, Sensors};

use super::{BEAMS, Beam, PROMISED_SECONDS, kinds};
use crate::monitor::health::stand::{Sample, TestRig};
use crate::problem::Symptom;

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
fn stamps_that_count_clock_ticks_are_named_and_nothing_else_is_blamed() {
    let beam = &BEAMS[1];
    let ticks = beam.changed(|_, frame| {
        let words = frame.iter_mut().flat_map(|group| group.iter_mut().skip(1).step_by(2));
        words.for_each(|word| *word = *word & !0xff | ((*word & 0xff) / 8));
    });
    for is_job in [false, true] {
        let mut stand = TestRig::new(&beam.configuration, is_job, None);
        assert_eq!(stand.play(Some(&ticks), 5), kinds(["wrong_time_unit"]));
        stand.play(Some(&beam.good), 2 * PROMISED_SECONDS);
        assert_eq!(stand.lasting(), kinds([]));
    }
}
