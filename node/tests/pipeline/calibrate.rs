//! `calibrate` on Mu3e's raw hits.

use std::collections::{BTreeSet, HashMap};

use crate::bench::{Bench, CHUNK_BYTES};
use crate::process::Row;

#[test]
fn the_folder_masks_what_is_dead_may_be_moved_and_is_not_replaced_unasked() {
    let bench = Bench::of_pixels();
    bench.run("simulate dead --preset pixels --frames 3000 --dead 1:2:3").ok();
    let calibrate = "calibrate dead.chunks --preset pixels --sensors dead.sensors.csv --out first";
    bench.run(calibrate).ok();
    bench.run(calibrate).expect(1, &["exists already", "--force"]);
    std::fs::rename(bench.path("first"), bench.path("moved")).unwrap();
    assert_eq!(
        bench.list("moved"),
        ["constants.csv", "mask.csv", "report.html", "sensors.csv", "settings.toml"]
    );
    assert_eq!(
        bench.read("moved/mask.csv"),
        format!("sensor,column,row\n{},,\n", 1 << 10 | 2 << 5 | 3).as_bytes()
    );
    bench.run("replay dead.chunks --config moved/settings.toml").ok();
    bench
        .run("calibrate dead.chunks --config moved/settings.toml --out moved --force")
        .expect(1, &["is an input"]);
}

const FAULTS: &str = "--detector 5 --offsets 25 --walk 10 --late-ladder 2,4,130 --misalign-ladders 0.3 \
                      --shift-layer 1,0,1.5,-1 --turn-layer 3,4 --target 0,-2,3 --hot 30,2e5";

fn table(bench: &Bench, name: &str) -> Vec<HashMap<String, String>> {
    let text = String::from_utf8(bench.read(name)).unwrap();
    let (header, rows) = text.split_once('\n').unwrap();
    let fields = |line: &str| Vec::from_iter(line.split(',').map(String::from));
    rows.lines().map(|row| fields(header).into_iter().zip(fields(row)).collect()).collect()
}

/// The number of frames with a candidate, and the kinds of the problems.
fn replayed(bench: &Bench, arguments: &str) -> (u64, Vec<String>) {
    bench.run(&format!("replay {arguments} --summary summary.json --force")).ok();
    let summary = bench.json("summary.json");
    let kinds = summary["problems"].as_array().unwrap().iter().map(|it| it["kind"].as_str().unwrap().into());
    (summary["kept"]["vertex"].as_u64().unwrap_or(0), kinds.collect())
}

#[test]
fn all_faults_at_once_are_measured_within_their_errors_from_stored_frames_and_the_signal_is_found_again() {
    let bench = Bench::of_pixels();
    bench.run(&format!("simulate rough --preset pixels --frames 24000 --truth {FAULTS}")).ok();
    let believed = "rough.chunks --preset pixels --sensors rough.sensors.csv";
    let (_, problems) = replayed(&bench, &format!("{believed} --set selection.prescale=12 --out kept.mid"));
    assert!(
        ["bad_timing", "misalignment"].iter().all(|&kind| problems.contains(&kind.into())),
        "{problems:?}"
    );
    bench.run("calibrate kept.mid --out c").ok();

    let (truth, constants) = (table(&bench, "rough.true-sensors.csv"), table(&bench, "c/constants.csv"));
    let number = |row: &HashMap<String, String>, name: &str| row[name].parse::<f64>().unwrap();
    for (name, most_error) in [("time_offset_ns", 4.0), ("vx", 0.4), ("vy", 0.4), ("vz", 0.4)] {
        let own = constants.iter().filter(|row| row["part"] == "sensor" && row["name"] == name).zip(&truth);
        let known = own.filter(|(row, _)| !row["error"].is_empty());
        let misses = Vec::from_iter(
            known.map(|(row, truth)| (number(row, "after") - number(truth, name), number(row, "error"))),
        );
        let mean = |of: &dyn Fn(&(f64, f64)) -> f64| misses.iter().map(of).sum::<f64>() / misses.len() as f64;
        let common = if name == "time_offset_ns" { mean(&|it| it.0) } else { 0.0 };
        let (pull, error) =
            (mean(&|(miss, error)| ((miss - common) / error).powi(2)).sqrt(), mean(&|it| it.1));
        assert!(
            misses.len() > 400 && pull < 2.0 && error < most_error,
            "{name}: {}, {pull}, {error}",
            misses.len()
        );
    }
    let centre = constants.iter().filter(|row| row["id"] == "target").map(|row| number(row, "after"));
    assert!(centre.zip([0.0, -2.0, 3.0]).all(|(found, truly)| (found - truly).abs() < 0.6));
    assert_eq!(table(&bench, "c/mask.csv").len(), 30);

    let signal = "--preset pixels --frames 2400 --signal --seed 9";
    bench.run(&format!("simulate perfect {signal}")).ok();
    bench.run(&format!("simulate signal {signal} {FAULTS}")).ok();
    let (most, _) = replayed(&bench, "perfect.chunks --preset pixels --sensors perfect.sensors.csv");
    let (found, problems) = replayed(&bench, "signal.chunks --config c/settings.toml --out signal.mid");
    assert!(100 * found >= 96 * most && problems.is_empty(), "{found} of {most}: {problems:?}");
    bench.run("replay signal.mid --compare").ok();
}

#[test]
fn what_the_data_are_too_few_to_determine_is_said_and_left_as_it_was() {
    let bench = Bench::of_pixels();
    bench.run("simulate few --preset pixels --frames 10 --misalign-ladders 0.3").ok();
    let said = bench.run("calibrate few.chunks --preset pixels --sensors few.sensors.csv --out c").ok().out;
    assert!(
        ["places of layers", "target's centre", "time resolution"].iter().all(|it| said.contains(it)),
        "{said}"
    );
    let constants = table(&bench, "c/constants.csv");
    let mut places = constants.iter().filter(|row| !row["name"].ends_with("_ns")).peekable();
    assert!(
        places.peek().is_some() && places.all(|row| row["before"] == row["after"] && row["error"].is_empty())
    );
}

#[test]
fn each_frame_that_a_line_of_tracks_keeps_has_its_tracks_listed() {
    let bench = Bench::of_pixels();
    bench.write("line.toml", "[[line]]\nname = 'stiff'\nkind = 'track'\nmin_momentum_mev = 48\nprescale = 7");
    let flags = format!("--preset pixels --sensors beam.sensors.csv --chunk-bytes {CHUNK_BYTES}");
    bench.run(&format!("replay beam.chunks {flags} --config line.toml --out kept.mid")).ok();
    let of_line = |table: &str| {
        let rows = bench.run(&format!("dump kept.mid {table}")).ok().rows();
        Vec::from_iter(rows.into_iter().filter(|row| row["lines"].contains("stiff")))
    };
    let (frames, tracks) = (of_line(""), of_line("--tracks"));
    let numbers = |rows: &[Row]| BTreeSet::from_iter(rows.iter().map(|row| row["frame"].clone()));
    assert!(frames.len() > 5 && numbers(&frames) == numbers(&tracks));
    let squared =
        |row: &Row| ["px_mev", "py_mev", "pz_mev"].map(|name| row[name].parse::<f32>().unwrap().powi(2));
    assert!(tracks.iter().all(|track| squared(track).iter().sum::<f32>().sqrt() > 47.9));
}

#[test]
fn a_recording_of_an_uncalibrated_detector_replays_to_the_same_verdicts_and_explains_them() {
    let bench = Bench::of_pixels();
    bench
        .run("simulate rough --preset pixels --frames 3000 --signal --offsets 15 --misalign-ladders 0.2")
        .ok();
    bench.run("replay rough.chunks --preset pixels --sensors rough.sensors.csv --out kept.mid").ok();
    bench.run("replay kept.mid --compare --out again.mid").ok();
    let [kept, again] =
        ["kept.mid", "again.mid"].map(|name| bench.run(&format!("dump {name} --tracks")).ok().out);
    assert!(kept.lines().count() > 900 && kept == again);

    let frames = bench.run("dump kept.mid").ok().out;
    let frame = frames.lines().find(|row| row.contains(",vertex,")).unwrap().split(',').nth(1).unwrap();
    let text = bench.run(&format!("explain kept.mid --frame {frame}")).ok().out;
    assert!(
        ["Kept as vertex", "a time resolution of 1", "a misalignment of 0."]
            .iter()
            .all(|it| text.contains(it)),
        "{text}"
    );
}

#[test]
fn a_late_ladder_among_sensors_that_are_all_in_time_is_measured_finer_than_a_step() {
    let bench = Bench::of_pixels();
    bench.run("simulate late --preset pixels --frames 8000 --late-ladder 1,3,60").ok();
    bench.run("calibrate late.chunks --preset pixels --sensors late.sensors.csv --out c").ok();
    let constants = table(&bench, "c/constants.csv");
    let known = constants.iter().filter(|row| row["name"] == "time_offset_ns" && !row["error"].is_empty());
    for row in known.filter(|row| row["part"] == "sensor") {
        let [id, after, error] = ["id", "after", "error"].map(|column| row[column].parse::<f64>().unwrap());
        let truly = if id as u32 >> 5 == 1 << 5 | 3 { 60.0 } else { 0.0 };
        assert!((after - truly).abs() < (5.0 * error).max(1.0), "{row:?}");
    }
}
