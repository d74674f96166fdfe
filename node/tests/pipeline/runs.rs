//! `thresher runs`: a row for each run, whatever has become of its files.

use std::fs;
use std::time::SystemTime;

use crate::bench::{Bench, FRAMES, JUDGE, gzip};
use crate::process::Row;

#[test]
fn each_run_has_a_row_while_the_node_runs_and_after_its_files_are_moved_away() {
    let bench = Bench::of_pixels();
    let before = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
    let mut node = bench.node("");
    bench.run("feed beam.chunks beam.chunks --ring ring --run 7").ok();
    let mut endless = bench.start("feed beam.chunks --ring ring --run 8 --loop --frames-per-second 5000");
    bench.await_released(bench.chunks_in(2) + 3);
    let so_far = bench.run("runs live").ok().rows();
    assert_eq!(
        Vec::from_iter(so_far.iter().map(|run| [&run["run"], &run["complete"]])),
        [["7", "1"], ["8", "0"]]
    );
    assert_ne!(so_far[1]["frames"], "0");

    node.kill();
    let mut node = bench.node("");
    endless.stop().ok();
    node.stop().ok();
    let (runs, summary) = (bench.run("runs live").ok().rows(), bench.json("live.json"));
    assert_eq!(runs[0]["frames"], (2 * FRAMES).to_string());
    for (run, totals) in runs.iter().zip(summary["runs"].as_array().unwrap()) {
        assert!(before <= run["started"] && run["started"] <= run["ended"], "{run:?}");
        assert_eq!([&run["frames"], &run["lost_chunks"]], [&totals["frames"].to_string(), "0"]);
        assert!(
            run["settings_hash"] == summary["settings_hash"] && run["build"] == summary["build"],
            "{run:?}"
        );
        let live_frames = totals["counters"]["live_frames"].as_f64().unwrap();
        assert!(live_frames > 0.0 && run["live_seconds"].parse() == Ok(live_frames * 64.0 / 1e9), "{run:?}");
        let counters = totals["counters"].as_object().unwrap();
        assert!(
            !counters.is_empty()
                && counters.iter().all(|(name, count)| run[name].parse().ok() == count.as_u64())
        );
    }

    fs::create_dir(bench.path("tape")).unwrap();
    for name in bench.list("live").iter().filter(|name| name.ends_with(".mid")) {
        fs::rename(bench.path("live").join(name), bench.path("tape").join(name)).unwrap();
    }
    assert_eq!(bench.run("runs live").ok().rows(), runs);
    for (mut moved, mut run) in bench.run("runs tape").ok().rows().into_iter().zip(runs) {
        // The totals and the events may be stamped on either side of a second.
        for row in [&mut moved, &mut run] {
            row.retain(|name, _| name != "started" && name != "ended");
        }
        assert_eq!(moved, run);
    }
}

#[test]
fn missing_chunks_are_counted_and_a_folder_with_no_run_is_refused() {
    let bench = Bench::new();
    fs::create_dir(bench.path("parts")).unwrap();
    bench.run("runs parts").expect(1, &["parts holds no judged run"]);
    let replay = |shard: u32| format!("replay beam.chunks {JUDGE} --shard {shard}/3 --out parts/{shard}.mid");
    let [first, last] = [0, 2].map(|shard| bench.run(&replay(shard)).ok().total("chunks"));
    let run = &bench.run("runs parts").ok().rows()[0];
    assert_eq!(
        [&run["complete"], &run["missing_chunks"]],
        ["0", &(bench.chunks_in(1) - first - last).to_string()]
    );
}

const FIRST_FILE: &str = "live/run000007-00000.mid";

/// Run 7, which has more chunks than the totals themselves remember.
fn stored_run() -> (Bench, Vec<Row>) {
    let bench = Bench::of_pixels();
    let mut node = bench.node("");
    bench.run("feed beam.chunks beam.chunks --ring ring --run 7").ok();
    node.stop().ok();
    assert!(bench.chunks_in(2) > 64);
    let rows = bench.run("runs live").ok().rows();
    (bench, rows)
}

#[test]
fn a_file_that_is_compressed_renamed_merged_or_replayed_in_place_changes_no_total() {
    let (bench, rows) = stored_run();
    let (file, mut name) = (bench.read(FIRST_FILE), FIRST_FILE);
    bench.run("merge live --out live/all.mid").ok();
    bench.run(&format!("replay {FIRST_FILE} --out live/again.mid")).ok();
    for next in [
        "live/run000007-00000.mid.gz",
        "live/good.mid",
        "live/run000007-00005.mid",
        "live/run000008-00000.mid",
    ] {
        fs::remove_file(bench.path(std::mem::replace(&mut name, next))).unwrap();
        bench.write(name, if name.ends_with(".gz") { gzip(&file) } else { file.clone() });
        assert_eq!(bench.run("runs live").ok().rows(), rows, "{name}");
        assert_eq!(bench.node("").stop().ok().total("frames"), 2 * FRAMES, "{name}");
        assert_eq!(bench.run("runs live").ok().rows(), rows, "{name}");
    }
}

#[test]
fn a_changed_digit_in_the_books_is_not_believed() {
    let (bench, rows) = stored_run();
    let books = "live/.books/run000007.json";
    let json = String::from_utf8(bench.read(books)).unwrap();
    let changed = json.replace("\"live_frames\":", "\"live_frames\":1");
    fs::rename(bench.path(FIRST_FILE), bench.path("moved.mid")).unwrap();
    bench.write(books, &changed);
    bench.write("live/.books/run000007-0.marks", [1; 99_999]);
    assert_eq!(bench.run("runs live").ok().rows(), rows);

    // As version 0.1 left it, with no checksum and no copy.
    fs::rename(bench.path("moved.mid"), bench.path(FIRST_FILE)).unwrap();
    fs::remove_file(bench.path("live/.books/run000007-00001.copy")).unwrap();
    bench.write(books, format!("{}}}", changed.rsplit_once(",\"xxh3\"").unwrap().0));
    assert_eq!(bench.run("runs live").ok().rows(), rows);
}

#[test]
fn no_name_is_given_twice_whatever_becomes_of_the_books() {
    for has_copy in [true, false] {
        let (bench, rows) = stored_run();
        fs::rename(bench.path(FIRST_FILE), bench.path("moved.mid")).unwrap();
        bench.write("live/.books/run000007.json", "");
        if has_copy {
            assert_eq!(bench.run("runs live").ok().rows(), rows);
        } else {
            fs::remove_file(bench.path("live/.books/run000007-00001.copy")).unwrap();
            let row = &bench.run("runs live").expect(3, &["run 7 are damaged"]).rows()[0];
            assert_eq!([&row["complete"], &row["missing_chunks"]], ["0", &bench.chunks_in(2).to_string()]);
        }
        fs::remove_file(bench.path("ring")).unwrap();
        let mut node = bench.node("");
        bench.run("feed beam.chunks beam.chunks beam.chunks --ring ring --run 7").ok();
        node.stop().ok();
        assert!(bench.list("live").len() == 1 && !bench.path(FIRST_FILE).exists());
    }
}
