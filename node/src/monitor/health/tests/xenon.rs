//! The problems of a xenon detector's channels and rates outlast a restart.

use std::collections::BTreeSet;

use thresher_kernels::selection::Configuration;
use thresher_kernels::xenon::{Array, CHANNELS, Channel, Channels, Pod, XENON, pods_in};
use thresher_replay::xenon::{Conditions, Simulation};

use super::kinds;
use crate::monitor::health::stand::{Sample, TestRig};

/// Also of a second. Each channel has about 300 lone PODs in them.
const FRAMES: u64 = 200;

struct Detector {
    configuration: Configuration,
    frames: Vec<Vec<u32>>,
}

impl Detector {
    fn new() -> Self {
        let channel = |id: u16| {
            let (array, x) = ([Array::Top, Array::Bottom][usize::from(id / 6)], f32::from(id % 6) * 70.0);
            Channel { id, array, gain: 0.005, x, y: 0.0, group: None, low: None }
        };
        let channels = Channels::new((0..12).map(channel).collect()).unwrap();
        let simulation =
            Simulation::new(&channels, Conditions { occupancy: 0.0, dark_hz: 1500.0, seed: 5 }).unwrap();
        let mut configuration = Configuration::preset(&XENON, "xenon").unwrap();
        configuration.attach(CHANNELS, &channels);
        Self { configuration, frames: (0..FRAMES).map(|number| simulation.frame(number).words).collect() }
    }

    /// `send` says what is sent in place of each POD.
    fn sample(&self, send: impl Fn(Pod, &mut Vec<u32>)) -> Sample {
        let frame = |good: &Vec<u32>| {
            let mut words = Vec::new();
            pods_in(good).for_each(|pod| send(pod, &mut words));
            vec![words]
        };
        Sample::judge(&Vec::from_iter(self.frames.iter().map(frame)), &self.configuration)
    }

    fn sending_copies(&self, copies: fn(u32) -> u32) -> Sample {
        self.sample(|pod, frame| {
            let starts = (0..copies(pod.channel)).map(|copy| pod.start + 200_000 * copy);
            starts.for_each(|start| Pod { start, ..pod }.append_to(frame));
        })
    }

    /// After good data, and then long enough of the faulty.
    fn failed(&self, faulty: &Sample) -> TestRig {
        let mut stand = TestRig::new(&self.configuration, false, None);
        stand.frames_a_second = FRAMES;
        assert_eq!(stand.play(Some(&self.sending_copies(|_| 1)), 40), kinds([]));
        stand.play(Some(faulty), 25);
        stand
    }
}

fn restarted(stand: &TestRig) -> TestRig {
    let mut next = stand.restarted();
    next.frames_a_second = FRAMES;
    next
}

fn has_any_ended(stand: &TestRig) -> bool {
    stand.health.problems().iter().any(|problem| problem.ended.is_some())
}

#[test]
fn a_fault_outlasts_restarts_until_the_data_show_it_mended() {
    let detector = Detector::new();
    let weak = detector.sample(|pod, frame| {
        let scale = if pod.channel == 3 { 0.85 } else { 1.0 };
        let samples =
            pod.samples.iter().map(|&count| (16_000.5 - scale * (16_000.0 - f32::from(count))) as u16);
        Pod { samples: &Vec::from_iter(samples), ..pod }.append_to(frame);
    });
    let good = detector.sending_copies(|_| 1);
    for (kind, faulty) in [
        ("gain_drift", weak),
        ("noisy_channel", detector.sending_copies(|channel| if channel == 3 { 10 } else { 1 })),
        ("rate_change", detector.sending_copies(|channel| if channel < 6 { 2 } else { 1 })),
        ("dead_channel", detector.sending_copies(|channel| (channel != 3).into())),
    ] {
        let mut stand = detector.failed(&faulty);
        for seconds in [0, 1, 40] {
            stand = restarted(&stand);
            stand.play(Some(&faulty), seconds);
            assert_eq!((stand.lasting(), has_any_ended(&stand)), (kinds([kind]), false));
        }
        // The return to the old value is no change either.
        stand = restarted(&stand);
        stand.play(Some(&good), 40);
        assert_eq!(stand.lasting(), BTreeSet::new(), "{kind}");
        assert_eq!(stand.health.problems().len(), 1, "{kind}");
    }
}

#[test]
fn new_settings_accept_a_new_rate_but_a_dead_channel_must_be_heard_or_turned_off() {
    let detector = Detector::new();
    let faulty = detector.sending_copies(|channel| if channel < 6 { 2 } else { (channel != 9).into() });
    let mut stand = detector.failed(&faulty);
    assert_eq!(stand.lasting(), kinds(["dead_channel", "rate_change"]));

    let mut changed = detector.configuration.clone();
    changed.set("selection.prescale=5000").unwrap();
    stand.health.configure(changed.clone().into());
    // Too few PODs to tell a silence anew.
    let faint = Sample::judge(&vec![vec![Vec::new()]; FRAMES as usize], &changed);
    stand.play(Some(&faint), 20);
    assert_eq!(stand.lasting(), kinds(["dead_channel"]));
    assert!(stand.health.problems()[0].held);

    let mut channels: Vec<Channel> = changed.table(CHANNELS).unwrap().unwrap();
    channels[9].gain = 0.0;
    changed.attach(CHANNELS, &channels);
    stand.health.configure(changed.into());
    stand.play(Some(&faint), 20);
    assert_eq!(stand.lasting(), kinds([]));
}
