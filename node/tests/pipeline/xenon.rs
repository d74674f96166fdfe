//! The xenon monitor's commands, on its own simulation and on small tables.

use std::fs;

use crate::bench::{Bench, gzip};
use crate::process::{Ended, Row};

const CHANNELS: &str =
    "channel,array,gain,x,y\n0,top,0.01,-10,0\n1,top,0.01,10,0\n2,bottom,0.01,0,0\n3,bottom,0,0,0\n";
const SMALL: &str = "--preset xenon --channels channels.csv";

/// Of one photoelectron.
fn pod(frame: u64, channel: u32, start: u64) -> String {
    format!("{frame},{channel},{start},{}15950 15950{}\n", "16000 ".repeat(40), " 16000".repeat(20))
}

fn table(rows: impl IntoIterator<Item = String>) -> String {
    ["frame,channel,start,samples\n".into()].into_iter().chain(rows).collect()
}

fn small() -> Bench {
    let bench = Bench::new();
    bench.write("channels.csv", CHANNELS);
    bench
}

fn replay(bench: &Bench, pods: impl AsRef<[u8]>, more: &str) -> Ended {
    bench.write("pods.csv", pods);
    bench.run(&format!("replay pods.csv {SMALL} --out pulses.mid --summary pulses.json --force {more}"))
}

fn number(row: &Row, column: &str) -> f64 {
    row[column].parse().unwrap()
}

#[test]
fn the_simulation_is_found_named_located_and_stored_alike_by_any_backend() {
    let bench = Bench::new();
    bench.run("simulate lz --preset xenon --frames 150 --truth").ok();
    bench.run("validate lz --preset xenon --json physics.json").ok();
    let physics = bench.json("physics.json");
    for kind in ["s1", "s2"] {
        let figure = |name: &str| physics[kind]["headline"].pointer(name).unwrap().as_f64().unwrap();
        assert!(figure("/pulses") > 70.0 && figure("/named") >= 0.98 * figure("/pulses"), "{physics}");
        assert!(figure("/area_error/mean").abs() < 0.03 && physics[kind]["false_pulses"] == 0, "{physics}");
    }
    let largest = &physics["s2"]["by_area"].as_array().unwrap().last().unwrap();
    assert!(largest["area_error"]["rms"].as_f64().unwrap() < 0.01, "low gain mends saturation: {largest}");

    let dumps = ["reference --threads 1", "cpu --threads 3"].map(|backend| {
        let flags = "--preset xenon --channels lz.channels.csv --set selection.single_scatter=9 --force";
        let ended = bench.run(&format!("replay lz.chunks {flags} --out lz.mid --backend {backend}")).ok();
        assert!(ended.total("saturated pods") > 0 && !ended.log.contains("warning"), "{ended:?}");
        ["--pulses", "--events"].map(|rows| bench.run(&format!("dump lz.mid {rows}")).ok().out)
    });
    assert!(dumps[0] == dumps[1]);
    bench.run("replay lz.mid --compare").ok();

    // The kept frames' PODs are a table that gives their pulses again.
    bench.write("kept.csv", bench.run("dump lz.mid --pods").ok().out);
    bench.run("replay kept.csv --preset xenon --channels lz.channels.csv --out again.mid").ok();
    let again = bench.run("dump again.mid --pulses").ok().out;
    let all: std::collections::HashSet<_> = dumps[0][0].lines().collect();
    assert!(again.lines().count() > 500 && again.lines().all(|row| all.contains(row)));
}

/// The r.m.s. in x or y.
fn error_mm(truth: &[Row], found: &[Row]) -> f64 {
    assert!(truth.iter().map(|row| &row["frame"]).eq(found.iter().map(|row| &row["frame"])));
    let square = |(truth, found)| {
        ["x", "y"].map(|axis| (number(truth, axis) - number(found, &format!("{axis}_mm"))).powi(2))
    };
    (truth.iter().zip(found).flat_map(square).sum::<f64>() / (2 * truth.len()) as f64).sqrt()
}

#[test]
fn a_fitted_light_response_locates_other_flashes_near_the_bound_with_truth_or_without() {
    use rand::{RngExt, SeedableRng};
    let (bench, mut random) = (Bench::new(), rand_pcg::Pcg64Mcg::seed_from_u64(3));
    let places = Vec::from_iter((0..36).map(|id| [id % 6, id / 6].map(|step| f64::from(step) * 5.0 - 12.5)));
    let rows = places.iter().enumerate().map(|(id, [x, y])| format!("{id},top,1,{x},{y}\n"));
    bench.write("channels.csv", format!("channel,array,gain,x,y\n{}", String::from_iter(rows)));
    let mut flood = |truth: &str, flashes: u32| {
        let mut text = format!("frame,{truth}{}\n", String::from_iter((0..36).map(|id| format!(",s{id}"))));
        for frame in (0..flashes).rev() {
            let [x, y] = [(); 2].map(|()| random.random_range(-14.0..14.0_f64));
            let signal = |(id, place): (usize, &[f64; 2])| {
                let light = 60.0 * (-(x - place[0]).hypot(y - place[1]).powi(2) / 30.0).exp() + 0.5;
                let (mut time, light) = (0.0, light * if id % 5 == 0 { 0.7 } else { 1.0 });
                let arrives = |_: &u32| {
                    time -= random.random::<f64>().ln();
                    time < light
                };
                format!(",{}", (0..).take_while(arrives).count())
            };
            text += &format!("{frame},{x},{y}{}\n", String::from_iter(places.iter().enumerate().map(signal)));
        }
        text
    };
    let other = flood("x,y", 500);
    bench.write("other.csv", &other);
    bench.write("known.csv.gz", gzip(flood("x,y", 1500)));
    bench.write("unknown.csv", flood("a,b", 1500));
    let truth = Ended { code: None, out: other, log: String::new() }.rows();
    let error =
        |flags: &str| error_mm(&truth, &bench.run(&format!("locate other.csv {SMALL} {flags}")).ok().rows());

    let tuned = bench.run(&format!("tune known.csv.gz {SMALL}")).ok();
    let bound: f64 = tuned.log.split("bound is ").nth(1).unwrap().split(' ').next().unwrap().parse().unwrap();
    bench.write("known.toml", tuned.out);
    bench.write("unknown.toml", bench.run(&format!("tune unknown.csv {SMALL}")).ok().out);
    let flags = [
        "--config known.toml",
        "--config unknown.toml",
        "--config known.toml --set position.method=chi2",
        "--set position.method=centroid",
    ];
    let [known, unknown, chi2, centroid] = flags.map(error);
    let all = [bound, known, unknown, chi2, centroid];
    assert!(
        (0.9..1.1).contains(&(known / bound))
            && known < chi2
            && unknown < 1.5 * known
            && unknown < 0.8 * centroid,
        "{all:?}"
    );

    bench.write("channels.csv", CHANNELS);
    bench.write("few.csv", "frame,s0,s1\n7,0,0\n8,1,nan\n");
    bench.run(&format!("locate few.csv {SMALL}")).expect(1, &["line 3", "`s1`"]);
    bench.write("few.csv", "s1,s0\n0,0\n5,5\n");
    assert_eq!(
        bench
            .run(&format!("locate few.csv {SMALL} --set position.method=centroid"))
            .ok()
            .rows()
            .iter()
            .map(|row| format!("{} {}", row["frame"], row["x_mm"]))
            .collect::<Vec<_>>(),
        ["0 ", "1 0"]
    );
    bench.run(&format!("tune few.csv {SMALL}")).expect(1, &["a fit needs 100"]);
}

#[test]
fn pods_give_the_same_pulses_in_any_order_and_may_outrun_their_frame() {
    let bench = small();
    let rows = [pod(5, 0, 100), pod(5, 3, 900), pod(5, 1, 3_000_000_000), "6,,,\n".into(), pod(9, 2, 0)];
    let pulses = |text: String| {
        let ended = replay(&bench, gzip(text), "").ok();
        assert_eq!(["frames", "off channel pods", "kept"].map(|name| ended.total(name)), [3, 1, 0]);
        bench.run("dump pulses.mid --pulses").ok().rows()
    };
    let found = pulses(table(rows.clone()));
    let brief = |row: &Row| {
        format!("{} {} {} {:.2}", row["frame"], row["kind"], row["start_ns"], number(row, "area_phe"))
    };
    assert_eq!(
        Vec::from_iter(found.iter().map(brief)),
        ["5 spe 1370 1.00", "5 spe 30000000370 1.00", "9 spe 370 1.00"]
    );
    assert_eq!(pulses(table([4, 2, 3, 0, 1].map(|place| rows[place].clone())).replace('\n', "\r\n")), found);

    bench.run(&format!("import pods.csv {SMALL} --out pods.mid")).ok();
    let sums = bench.run("dump pods.mid --waveforms").ok().rows();
    let area =
        |row: &Row| row["samples_phe"].split(' ').map(|sample| sample.parse::<f64>().unwrap()).sum::<f64>();
    let arrays =
        Vec::from_iter(sums.iter().filter(|row| (area(row) - 1.0).abs() < 0.01).map(|row| &row["array"]));
    assert_eq!(arrays, ["top", "top", "bottom"]);
    bench.run("dump pods.mid --pulses").expect(1, &["have not been judged"]);
}

#[test]
fn mistakes_in_the_tables_are_named() {
    let bench = small();
    for (row, cause) in [(pod(0, 9, 500), "unknown_channel"), (pod(0, 0, 130), "overlapping_pods")] {
        replay(&bench, table([pod(0, 0, 100), row]), "").expect(3, &["skipped: 1 POD"]);
        assert!(
            bench.json("pulses.json")["problems"].as_array().unwrap().iter().any(|it| it["kind"] == cause)
        );
        assert_eq!(bench.run("dump pulses.mid --pods").ok().total_rows(), 2, "the frame is kept whole");
    }
    replay(&bench, table(["0,0,0,1 2 70000\n".into()]), "").expect(1, &["line 2", "\"70000\""]);
    replay(&bench, table(["0,0,-5,1 2\n".into()]), "").expect(1, &["line 2", "`start`"]);
    bench.run("replay pods.csv --preset xenon").expect(1, &["--channels"]);
    bench.run("replay pods.csv --channels channels.csv").expect(1, &["--preset xenon"]);
    for (row, cause) in [
        ("4,side,1,0,0", "top, bottom, skin or od"),
        ("0,top,1,0,0", "stands twice"),
        ("4,top,-1,0,0", "gain -1"),
    ] {
        bench.write("channels.csv", format!("{CHANNELS}{row}\n"));
        replay(&bench, table([pod(0, 0, 100)]), "").expect(1, &["channels.csv", cause]);
    }
}

#[test]
fn imported_chunks_grow_with_a_frame_up_to_the_limit() {
    let bench = small();
    let long = |place: u64| format!("0,{},{},{}0\n", place % 3, place / 3 * 100_000, "9 ".repeat(99_999));
    let pods = table((0..30).map(long));
    assert_eq!(replay(&bench, &pods, "").ok().total("samples"), 3_000_000);
    replay(&bench, &pods, "--chunk-bytes 4194304")
        .expect(1, &["frame 0 of run 0 does not fit", "raise --chunk-bytes"]);
}

#[test]
fn a_watched_folder_has_each_finished_file_played_once_even_across_a_restart() {
    let bench = small();
    fs::create_dir(bench.path("in")).unwrap();
    let file = |frames: std::ops::Range<u64>| table(frames.map(|frame| pod(frame, 0, 100)));
    bench.write("in/a.csv", file(0..3));
    bench.write("in/b.csv", table((0..4).map(|frame| pod(frame, 1, 100))));
    bench.write("in/bad.csv", "frame,channel\n0,0\n");
    bench.write("in/c.csv.partial", file(100..105));
    let mut node =
        bench.start(&format!("run --ring ring --out live --summary live.json {SMALL} --threads 1 --slots 4"));
    let mut feed = bench.start("feed --watch in --ring ring");
    feed.await_logs("played", 2);
    bench.run("feed --watch in --ring ring").expect(1, &["another"]);
    feed.await_log("passed over");
    feed.kill();

    fs::remove_file(bench.path("in/bad.csv")).unwrap();
    fs::rename(bench.path("in/c.csv.partial"), bench.path("in/c.csv")).unwrap();
    let mut feed = bench.start("feed --watch in --ring ring");
    feed.await_log("played \"c.csv\"");
    assert!(feed.stop().ok().out.starts_with("fed 5 frames"));
    assert!(!node.stop().ok().log.contains("incomplete"));
    let frames =
        bench.run("dump live --events").ok().rows().into_iter().map(|row| number(&row, "frame") as u64);
    assert_eq!(Vec::from_iter(frames), Vec::from_iter((0..7).chain(100..105)));
}

#[test]
fn the_demo_and_a_simulated_feed_need_no_files() {
    let bench = Bench::new();
    let demo = bench.run("demo --preset xenon --frames 20 --seconds 0.2").ok();
    assert!(demo.out.contains("S2s over 200 phe") && demo.total("single scatters") > 0, "{demo:?}");
    bench.run("simulate lz --preset xenon --frames 1").ok();
    let mut node =
        bench.start("run --ring ring --out live --preset xenon --channels lz.channels.csv --slots 4");
    bench.run("feed --simulate 10 --ring ring").ok();
    assert_eq!(node.stop().ok().total("frames"), 10);
}
