//! Files of format version 2, which every later release must open. Never make them anew: add a folder.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use thresher_layout::ring::word;

use crate::bench::Bench;

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/pipeline/format-2");
const PRESETS: [&str; 5] = ["pixels", "velo", "velo-strips", "calorimeter", "xenon"];

fn text(name: &str) -> String {
    fs::read_to_string(format!("{FOLDER}/{name}")).unwrap()
}

fn copy(bench: &Bench, name: &str, to: &str) {
    bench.write(to, fs::read(format!("{FOLDER}/{name}")).unwrap());
    fs::set_permissions(bench.path(to), Permissions::from_mode(0o600)).unwrap();
}

/// Columns may be added at the end.
#[track_caller]
fn assert_begins_as(table: &str, old: &str) {
    assert!(table.lines().count() >= old.lines().count(), "{table}");
    assert!(table.lines().zip(old.lines()).all(|(row, old)| row.starts_with(old)), "{table}");
}

#[test]
fn a_recording_of_each_selection_gives_its_frames_and_products_and_is_replayed() {
    let bench = Bench::new();
    for preset in PRESETS {
        let name = format!("{preset}.mid{}", if ["pixels", "xenon"].contains(&preset) { ".lz4" } else { "" });
        copy(&bench, &format!("recordings/{name}"), &name);
        let product = if preset == "xenon" { "events" } else { "tracks" };
        for (flag, table) in [("", "frames"), (&format!("--{product}"), product)] {
            let (now, old) = (
                bench.run(&format!("dump {name} {flag}")).ok(),
                text(&format!("recordings/{preset}.{table}.csv")),
            );
            assert_eq!(now.out.lines().count(), old.lines().count());
            assert_begins_as(&now.out, &old);
        }
        assert!(bench.histograms(&name).iter().any(|plot| plot.name == "verdict" && plot.entries() > 0));
        let kept = text(&format!("recordings/{preset}.frames.csv")).lines().count() as u64 - 1;
        assert_eq!(bench.run(&format!("replay {name}")).ok().total("frames"), kept, "{preset}");
    }
}

#[test]
fn verdicts_of_an_older_revision_are_compared_and_their_differences_are_no_fault() {
    let bench = Bench::new();
    copy(&bench, "recordings/pixels.mid.lz4", "old.mid.lz4");
    let compare = "replay old.mid.lz4 --compare --set score.threshold=1";
    let ended = bench.run(compare).expect(0, &["judged by revision 1", "no fault"]);
    assert!(ended.out.contains("of another revision of the selection differ"), "{}", ended.out);
}

/// A node was killed after 3 of the 8 chunks in its ring, with 2 of them in a finished file.
#[test]
fn a_node_carries_on_from_a_ring_and_a_folder_whose_finished_file_may_have_been_moved_away() {
    // With 0, the chunks that it has stored all come again.
    for (released, is_moved) in [(3_u64, false), (0, false), (0, true)] {
        let bench = Bench::new();
        fs::create_dir_all(bench.path("live/.books")).unwrap();
        copy(&bench, "killed/ring", "ring");
        let mut ring = bench.read("ring");
        ring[word::RELEASED..][..8].copy_from_slice(&released.to_le_bytes());
        bench.write("ring", ring);
        let finished = if is_moved { "moved.mid" } else { "live/run000003-00000.mid" };
        copy(&bench, "killed/run000003-00000.mid", finished);
        copy(&bench, "killed/unfinished.mid", "live/run000003-00001.mid.partial");
        for name in ["run000003.json", "run000003-0.marks"] {
            copy(&bench, &format!("killed/books/{name}"), &format!("live/.books/{name}"));
        }
        let mut node =
            bench.start("run --ring ring --out live --preset calorimeter --set selection.prescale=3");
        bench.await_released(8);
        let ended = node.stop().expect(0, &["recovered", "run 3 is complete, with 60 frames"]);
        assert_eq!(ended.total("repeated chunks"), 3 - released);
        let tracks = bench.run(if is_moved { "dump moved.mid live --tracks" } else { "dump live --tracks" });
        assert_begins_as(&tracks.ok().out, &text("killed/tracks.csv"));
    }
}

#[test]
fn a_configuration_file_of_each_selection_keeps_every_value() {
    let bench = Bench::new();
    for preset in PRESETS {
        copy(&bench, &format!("settings/{preset}.toml"), "old.toml");
        let now: toml::Table = bench.run("config --config old.toml").ok().out.parse().unwrap();
        for (name, old) in text(&format!("settings/{preset}.toml")).parse::<toml::Table>().unwrap() {
            match old.as_table() {
                Some(keys) => {
                    keys.iter().for_each(|(key, value)| assert_eq!(&now[&name][key], value, "{name}.{key}"))
                }
                None => assert_eq!(now[&name], old),
            }
        }
    }
}

#[test]
fn a_farm_file_gives_its_members_their_preset_and_tables() {
    let bench = Bench::new();
    copy(&bench, "farm.toml", "farm.toml");
    let commands = bench.run("farm farm.toml show").ok().out;
    let flags = [
        "--preset pixels",
        "--config /etc/thresher/settings.toml",
        "--sensors /etc/thresher/sensors.csv",
        "--mask /etc/thresher/mask.csv",
    ];
    let nodes = commands
        .lines()
        .filter(|line| line.contains("thresher run") && flags.iter().all(|flag| line.contains(flag)));
    assert_eq!(nodes.count(), 2, "{commands}");
}
