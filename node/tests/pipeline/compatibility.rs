//! Files and functions of version 0.1, which every later version must serve. Never make the files anew: add a folder.

use thresher::summary::SummaryFlag;
use thresher_replay::input::{ensure_not_among, survey};
use thresher_replay::simulate::{Conditions, Simulation};

use crate::bench::Bench;

/// A live run of eight frames, with a whole chunk, a damaged one and a lost one.
const RECORDING: &[u8] = include_bytes!("version-0.1/run000001-00000.mid");
const FRAMES: &str = include_str!("version-0.1/frames.csv");
const SETTINGS: &str = include_str!("version-0.1/settings.toml");

fn with_old_run() -> Bench {
    let bench = Bench::new();
    std::fs::create_dir(bench.path("live")).unwrap();
    bench.write("live/run000001-00000.mid", RECORDING);
    bench
}

#[test]
fn an_old_recording_gives_its_frames_hits_and_histograms() {
    let bench = with_old_run();
    let dump = bench.run("dump live").ok().out;
    assert_eq!(dump.lines().count(), FRAMES.lines().count());
    // Columns may be added at the end.
    assert!(dump.lines().zip(FRAMES.lines()).all(|(row, old)| row.starts_with(old)), "{dump}");
    let hits = bench.run("dump live --hits").ok();
    assert_eq!((hits.total_rows(), hits.out.lines().nth(1)), (355, Some("1,0,0,-22.900053,9.75838,3.19")));
    assert!(bench.histograms("live").iter().any(|plot| plot.name == "verdict" && plot.entries() == 8));
}

#[test]
fn an_old_recording_is_replayed_with_its_settings_and_a_node_carries_on_from_its_books() {
    let bench = with_old_run();
    bench.run("replay live --summary again.json").expect(3, &["the settings recorded in"]);
    let again = bench.json("again.json");
    assert_eq!([&again["settings"]["selection"]["prescale"], &again["input_faults"]], [3, 0]);
    let books = bench.node("").stop().ok();
    assert_eq!(["frames", "kept", "damaged chunks", "lost chunks"].map(|row| books.total(row)), [8, 4, 1, 1]);
}

#[test]
fn an_old_configuration_file_keeps_every_value() {
    let bench = Bench::new();
    bench.write("old.toml", SETTINGS);
    let now: toml::Table = bench.run("config --config old.toml").ok().out.parse().unwrap();
    for (section, keys) in SETTINGS.parse::<toml::Table>().unwrap() {
        for (key, value) in keys.as_table().unwrap() {
            assert_eq!(&now[&section][key], value, "{section}.{key}");
        }
    }
}

#[test]
fn the_functions_that_only_other_programs_call_still_work() {
    let bench = Bench::new();
    let (beam, free) = (bench.path("beam.chunks"), bench.path("free"));
    let inputs = survey(std::slice::from_ref(&beam)).unwrap();
    for (path, is_free) in [(&beam, false), (&free, true)] {
        assert_eq!(ensure_not_among(path, &inputs).is_ok(), is_free);
        let summary = SummaryFlag { path: Some(path.clone()) };
        assert_eq!(summary.check_apart_from(&inputs, None).is_ok(), is_free);
        assert!(summary.check_apart_from(&[], Some(path)).is_err());
    }
    let chunk = Simulation::new(Conditions::default()).unwrap().chunk(5..8);
    assert_eq!(chunk.packed().last(), Some(&3));
}
