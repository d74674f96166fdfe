//! The masks that the runs propose.

use std::collections::BTreeSet;

use thresher_kernels::mu3e::pixels::MASK;

use super::{BEAMS, PROMISED_SECONDS, kinds};
use crate::monitor::health::stand::TestRig;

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
