use std::collections::BTreeSet;

use thresher_kernels::mu3e::pixels::RawHit;
use thresher_replay::mu3e::simulate::{Conditions, Event, Faults, RawFrame, Simulation};

const FRAMES: u64 = 4000;

fn events(conditions: Conditions, frames: u64) -> Vec<Event> {
    let simulation = Simulation::new(conditions).unwrap();
    (0..frames).map(|frame| simulation.event(frame)).collect()
}

fn hits_a_frame(events: &[Event]) -> [f64; 4] {
    let hits = |layer: usize| events.iter().map(|event| event.layers[layer].len()).sum::<usize>();
    [0, 1, 2, 3].map(|layer| hits(layer) as f64 / events.len() as f64)
}

#[test]
fn hits_per_layer_are_within_a_quarter_of_those_of_geant4() {
    for (signal_share, geant4) in [(0.0, [11.4, 11.4, 19.5, 18.4]), (1.0, [18.0, 18.4, 32.1, 30.4])] {
        let found = hits_a_frame(&events(Conditions { signal_share, ..Conditions::default() }, FRAMES));
        let is_near = found.iter().zip(geant4).all(|(found, geant4)| (found / geant4 - 1.0).abs() < 0.25);
        assert!(is_near, "{found:?} against {geant4:?}");
    }
}

#[test]
fn loopers_leave_a_large_share_of_the_hits() {
    let events = events(Conditions::default(), 500);
    let legs: Vec<_> =
        events.iter().flat_map(|event| event.origins.concat()).map(|origin| origin.leg).collect();
    assert!(legs.iter().filter(|&&leg| leg >= 2).count() > legs.len() / 3);
}

#[test]
fn a_signal_decay_is_findable_and_conserves_charge_energy_and_momentum() {
    for event in events(Conditions { signal_share: 1.0, ..Conditions::default() }, 200) {
        let signal: Vec<_> = event.particles.iter().filter(|particle| particle.signal).collect();
        assert_eq!(
            Vec::from_iter(signal.iter().map(|one| (one.charge, one.findable))),
            [(1, true), (1, true), (-1, true)]
        );
        let energy = |momentum: [f64; 3]| momentum.iter().fold(0.511, |sum: f64, &part| sum.hypot(part));
        assert!((signal.iter().map(|one| energy(one.momentum)).sum::<f64>() - 105.658).abs() < 1e-6);
        assert!((0..3).all(|axis| signal.iter().map(|one| one.momentum[axis]).sum::<f64>().abs() < 1e-9));
    }
}

#[test]
fn the_seed_alone_decides_the_frames() {
    let with = |seed| events(Conditions { seed, ..Conditions::default() }, 20);
    assert_eq!(with(7), with(7));
    assert_ne!(with(7), with(8));
}

#[test]
fn a_dead_part_takes_its_share_of_its_layer_and_nothing_else() {
    let whole = hits_a_frame(&events(Conditions::default(), 1000));
    for (dead, lost) in [("1", 0.999..1.001), ("1:3", 0.07..0.13), ("1:3:2", 0.01..0.04)] {
        let left = hits_a_frame(&events(
            Conditions { dead: vec![dead.parse().unwrap()], ..Conditions::default() },
            1000,
        ));
        assert!(lost.contains(&(1.0 - left[1] / whole[1])), "{dead}: {left:?} of {whole:?}");
        assert_eq!([left[0], left[2], left[3]], [whole[0], whole[2], whole[3]]);
    }
}

#[test]
fn noise_and_clusters_add_the_hits_that_they_should() {
    let total = |conditions| hits_a_frame(&events(conditions, 1000)).iter().sum::<f64>();
    let noise = Conditions { rate: 0.0, noise: 10.0, ..Conditions::default() };
    // 1020 sensors of 64,000 pixels, for 64 ns.
    assert!((total(noise.clone()) / 41.8 - 1.0).abs() < 0.02);
    assert!((total(Conditions { clusters: 0.5, ..noise }) / 41.8 - 1.5).abs() < 0.03);
}

#[test]
fn misalignment_moves_hits_by_its_rms() {
    let hits = |misalign| {
        let events = events(
            Conditions { faults: Faults { misalign, ..Faults::default() }, ..Conditions::default() },
            300,
        );
        events.iter().flat_map(|event| event.layers.concat()).collect::<Vec<_>>()
    };
    let (true_hits, moved) = (hits(0.0), hits(0.05));
    let squares: f32 = true_hits.iter().zip(&moved).map(|(a, b)| (a.z - b.z).powi(2)).sum();
    assert!((0.04..0.06).contains(&(squares / moved.len() as f32).sqrt()));
}

#[test]
fn conditions_out_of_range_are_refused_by_name() {
    let error = Simulation::new(Conditions { rate: f64::NAN, ..Conditions::default() }).err().unwrap();
    assert!(error.to_string().contains("--rate"));
}

fn raw_hits(faults: Faults) -> (Simulation, Vec<(f64, RawHit)>) {
    let simulation = Simulation::new(Conditions { faults, ..Conditions::default() }).unwrap();
    let in_time = |(number, frame): (usize, RawFrame)| {
        frame.groups.concat().into_iter().map(move |hit| (64.0 * number as f64 + hit.time_ns() as f64, hit))
    };
    let hits = simulation.stream(500).enumerate().flat_map(in_time).collect();
    (simulation, hits)
}

#[test]
fn dead_sensors_take_their_share_and_hot_pixels_fire_at_their_rate() {
    let count = |faults| raw_hits(faults).1.len() as f64;
    let whole = count(Faults::default());
    assert!((0.73..0.87).contains(&(count(Faults { dead_share: 0.2, ..Faults::default() }) / whole)));
    // For 32 us.
    assert!((2900.0..3500.0).contains(&(count(Faults { hot: [100.0, 1e6], ..Faults::default() }) - whole)));
}

#[test]
fn a_late_ladder_has_late_stamps_and_the_true_table_says_so() {
    let (_, prompt) = raw_hits(Faults::default());
    let (simulation, late) = raw_hits(Faults { late_ladders: vec![[1.0, 3.0, 128.0]], ..Faults::default() });
    let table = simulation.true_sensors();
    let offset = |hit: &RawHit| table.iter().find(|it| it.id == hit.sensor()).unwrap().time_offset_ns;
    let inside = |hits: Vec<(f64, RawHit)>| {
        let hits = hits.into_iter().filter(|(time, _)| (500.0..30_000.0).contains(time));
        BTreeSet::from_iter(hits.map(|(time, hit)| (time as i64, hit.pixel_id)))
    };
    assert!(late.iter().filter(|(_, hit)| offset(hit) == 128.0).count() > 300);
    let corrected = late.into_iter().map(|(time, hit)| (time - f64::from(offset(&hit)), hit));
    assert!(inside(corrected.collect()) == inside(prompt));
}
