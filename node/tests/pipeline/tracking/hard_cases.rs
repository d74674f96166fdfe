//! Odd events get a named result on every backend, and harm no neighbour.

use std::fmt::Write;

use super::{Points, agreed, number};
use crate::bench::Bench;

const ORIGIN: [f64; 3] = [0.0, 0.0, 100.0];

fn add_track(points: &mut Points, frame: usize) {
    points.track(frame, (20..32).step_by(2), ORIGIN, [0.1, 0.05]);
}

#[test]
fn odd_events_of_points_get_a_named_result() {
    let (bench, mut points) = (Bench::new(), Points::new());
    [0, 2, 3, 4, 5, 6, 7, 7, 8, 9].into_iter().for_each(|frame| add_track(&mut points, frame));
    points.0 += "1,,,,\n";
    points.hit(2, 5, [f64::NAN, 10.0, 50.0]);
    points.hit(3, 5, [10.0, 10.0, f64::INFINITY]);
    // Centimetres, and a layer that lies out of order.
    points.hit(4, 5, [1.0, 1.0, 5.0]);
    points.hit(5, 5, [10.0, 10.0, 500.0]);
    (0..100_000).for_each(|hit| points.hit(6, 40, [10.0, f64::from(hit % 30), 400.0]));
    // At the limit, and all in one bin.
    (0..4000).for_each(|_| points.hit(8, 40, [10.0, -20.0, 400.0]));
    bench.write("hits.csv", points.0);

    let found = agreed(&bench, "hits.csv --preset velo");
    let damaged = Some("damaged");
    let reasons = [None, None, damaged, damaged, damaged, damaged, Some("too_many_hits"), None, None, None];
    assert_eq!(std::array::from_fn(|frame| found.reason(frame)), reasons);
    assert_eq!(std::array::from_fn(|frame| found.tracks_in(frame).len()), [1, 0, 0, 0, 0, 0, 0, 1, 1, 1]);
    assert_eq!(found.repeated_hits, 6 + 3999);
    assert!(found.tracks.iter().all(|track| track["hits"] == "6"));
}

#[test]
fn an_event_in_which_every_hit_fits_every_track_is_given_up() {
    let (bench, mut points) = (Bench::new(), Points::new());
    for hit in 0..40 {
        points.track(0, 0..52, [10.0 + 1e-3 * f64::from(hit), 10.0, 0.0], [0.0; 2]);
    }
    add_track(&mut points, 1);
    bench.write("hits.csv", points.0);
    let found = agreed(&bench, "hits.csv --preset velo --set track.candidates=1");
    assert_eq!([found.reason(0), found.reason(1)], [Some("too_many_tracks"), None]);
    assert_eq!([0, 1].map(|frame| found.tracks_in(frame).len()), [0, 1]);
}

#[test]
fn a_track_is_found_and_fitted_at_every_azimuth() {
    let (bench, mut points) = (Bench::new(), Points::new());
    let slopes = |frame: usize| {
        let (sin, cos) = (frame as f64 * 15.0).to_radians().sin_cos();
        [cos, sin].map(|part| (1e3 * part).round() / 1e4)
    };
    for frame in 0..24 {
        points.track(frame, (20..32).step_by(2), ORIGIN, slopes(frame));
        // Enough others that the track's hits lie at the two ends of a window.
        for (layer, other) in (20..32).step_by(2).flat_map(|layer| (0..40).map(move |other| (layer, other))) {
            let (sin, cos) = (0.157 * other as f64).sin_cos();
            let radius = 25.0 + ((layer * layer * 7 + other * 13) % 29) as f64;
            points.hit(frame, layer, [radius * cos, radius * sin, 10.0 * layer as f64]);
        }
    }
    bench.write("hits.csv", points.0);
    let found = agreed(&bench, "hits.csv --preset velo");
    for frame in 0..24 {
        let track =
            found.tracks_in(frame).into_iter().find(|track| track["hits"] == "6").expect("it is found");
        let expected = [
            ("x_mm", 0.0),
            ("y_mm", 0.0),
            ("z_mm", ORIGIN[2]),
            ("tx", slopes(frame)[0]),
            ("ty", slopes(frame)[1]),
        ];
        assert!(
            expected.iter().all(|(column, value)| (number(track, column) - value).abs() < 1e-3),
            "{track:?}"
        );
    }
}

#[test]
fn odd_events_of_strips_get_a_named_result() {
    let bench = Bench::new();
    bench.run("simulate one --preset velo-strips --frames 1 --occupancy 0.3").ok();
    bench.run("replay one.chunks --preset velo-strips --set selection.prescale=1 --out one.mid").ok();
    let (hits, mut table) =
        (bench.run("dump one.mid --hits").rows(), String::from("frame,layer,strip\n1,,\n"));
    for frame in [0, 2, 2, 3, 4, 6] {
        hits.iter().for_each(|hit| writeln!(table, "{frame},{},{}", hit["layer"], hit["strip"]).unwrap());
    }
    (0..100_000).for_each(|hit| writeln!(table, "3,40,{}", hit % 2048).unwrap());
    (0..97).for_each(|strip| writeln!(table, "4,40,{strip}").unwrap());
    for (module, strip) in (0..42).flat_map(|module| (0..2048).step_by(16).map(move |strip| (module, strip)))
    {
        writeln!(table, "5,{},{strip}", 2 * module).unwrap();
    }
    bench.write("hits.csv", table);

    let found = agreed(&bench, "hits.csv --preset velo-strips --set limits.tracks=200");
    let too_many = Some("too_many_hits");
    let reasons = [None, None, None, too_many, too_many, Some("too_many_tracks"), None];
    assert_eq!(std::array::from_fn(|frame| found.reason(frame)), reasons);
    let tracks = found.tracks_in(0).len();
    assert!(tracks > 0);
    assert_eq!(
        std::array::from_fn(|frame| found.tracks_in(frame).len()),
        [tracks, 0, tracks, 0, 0, 0, tracks]
    );
    assert_eq!(found.repeated_hits, hits.len() as u64);

    // A table refuses a strip that does not exist, so this one is in a raw dump.
    let mut chunks = bench.read("one.chunks");
    chunks[..4].copy_from_slice(&2048_u32.to_le_bytes());
    bench.write("one.chunks", chunks);
    assert_eq!(agreed(&bench, "one.chunks --preset velo-strips").reason(0), Some("damaged"));
}
