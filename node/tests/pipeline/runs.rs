//! `thresher runs`: a row for each run, whatever has become of its files.

use std::fs;
use std::time::SystemTime;

use crate::bench::{Bench, FRAMES, JUDGE};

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
