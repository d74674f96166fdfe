//! Files of version 0.1, which every later version must serve. Never make the files anew: add a folder.

use thresher_layout::ring::word;

use crate::bench::Bench;

/// A live run of eight frames, with a whole chunk, a damaged one and a lost one.
const RECORDING: &[u8] = include_bytes!("version-0.1/run000001-00000.mid");
const FRAMES: &str = include_str!("version-0.1/frames.csv");
const SETTINGS: &str = include_str!("version-0.1/settings.toml");

/// Columns may be added at the end.
#[track_caller]
fn assert_rows_begin_as(table: &str, old: &str) {
    assert_eq!(table.lines().count(), old.lines().count());
    assert!(table.lines().zip(old.lines()).all(|(row, old)| row.starts_with(old)), "{table}");
}

fn with_old_run() -> Bench {
    let bench = Bench::new();
    std::fs::create_dir(bench.path("live")).unwrap();
    bench.write("live/run000001-00000.mid", RECORDING);
    bench
}

#[test]
fn an_old_recording_gives_its_frames_hits_and_histograms() {
    let bench = with_old_run();
    assert_rows_begin_as(&bench.run("dump live").ok().out, FRAMES);
    let hits = bench.run("dump live --hits").ok();
    assert_eq!((hits.total_rows(), hits.out.lines().nth(1)), (355, Some("1,0,0,-22.900053,9.75838,3.19")));
    assert!(bench.histograms("live").iter().any(|plot| plot.name == "verdict" && plot.entries() == 8));
}

#[test]
fn an_old_recording_is_replayed_with_its_settings_and_a_node_carries_on_from_its_totals() {
    let bench = with_old_run();
    bench.run("replay live --summary again.json").expect(3, &["the settings recorded in"]);
    let again = bench.json("again.json");
    assert_eq!([&again["settings"]["selection"]["prescale"], &again["input_faults"]], [3, 0]);
    let totals = bench.node("").stop().ok();
    assert_eq!(
        ["frames", "kept", "damaged chunks", "lost chunks"].map(|row| totals.total(row)),
        [8, 4, 1, 1]
    );
}

/// A node was killed after 5 of the 10 chunks in its ring. `frames.csv` is what all 10 give.
#[test]
fn a_node_carries_on_from_the_ring_and_the_folder_of_an_old_one_that_was_killed() {
    // With 0, the chunks that it has stored all come again.
    for released in [5_u64, 0] {
        let (bench, mut ring) = (Bench::new(), include_bytes!("version-0.1/killed/ring").to_vec());
        ring[word::RELEASED..][..8].copy_from_slice(&released.to_le_bytes());
        bench.write("ring", ring);
        std::fs::create_dir(bench.path("live")).unwrap();
        bench.write("live/run000002-00000.mid", include_bytes!("version-0.1/killed/finished.mid"));
        bench.write("live/run000002-00001.mid.partial", include_bytes!("version-0.1/killed/unfinished.mid"));
        let mut node = bench.node("--set selection.prescale=3");
        bench.await_released(10);
        let ended = node.stop().expect(0, &["recovered", "run 2 is complete, with 40 frames"]);
        assert_eq!(ended.total("repeated chunks"), 5 - released);
        assert_rows_begin_as(&bench.run("dump live").ok().out, include_str!("version-0.1/killed/frames.csv"));
        bench.run("replay live --compare").ok();
    }
}

#[test]
fn an_old_farm_file_gives_the_same_commands() {
    let bench = Bench::new();
    bench.write("farm.toml", include_str!("version-0.1/farm.toml"));
    // But for HTTP, which was served on all addresses.
    let own = |command: &str| {
        command.replace("--http 0.0.0.0", &format!("--http {}", command.split(':').next().unwrap())) + "\n"
    };
    let commands = String::from_iter(include_str!("version-0.1/farm-commands.txt").lines().map(own));
    assert_eq!(bench.run("farm farm.toml show").ok().out, commands);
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
