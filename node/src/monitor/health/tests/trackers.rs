//! The layers of the straight-line trackers.

use thresher_kernels::selection::Configuration;
use thresher_replay::tracking::Detector;
use thresher_replay::tracking::simulate::events_with_faults;

use super::{PROMISED_SECONDS, kinds};
use crate::monitor::health::stand::{Sample, TestRig};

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
