//! `simulate`, `validate`, `explain`, `tune` and `profile` on raw hits, and their physics table.

use std::fs;

use serde_json::Value;

use crate::bench::Bench;

const SAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../benches/geant4/sample");
const RAW: &str = "--preset pixels --chunk-bytes 65536";

fn geant4() -> Bench {
    let bench = Bench::new();
    for name in ["raw.chunks", "raw.sensors.csv", "raw.decays.csv", "raw.decay_hits.csv"] {
        bench.write(name, fs::read(format!("{SAMPLE}/{name}")).unwrap());
    }
    bench
}

fn validate(bench: &Bench, arguments: &str) -> (String, Value) {
    (bench.run(&format!("validate {arguments} --json table.json --force")).ok().out, bench.json("table.json"))
}

fn percent(share: &Value) -> f64 {
    share["percent"].as_f64().unwrap()
}

/// The cause that loses most decays, and how many.
fn worst_loss(json: &Value) -> (&str, u64) {
    let lost = json["signal"]["lost_at"].as_array().unwrap().iter();
    lost.map(|it| (it[0].as_str().unwrap(), it[1]["count"].as_u64().unwrap())).max_by_key(|it| it.1).unwrap()
}

fn rewrite(bench: &Bench, name: &str, change: impl Fn(&str) -> String) {
    let text = String::from_utf8(bench.read(name)).unwrap();
    bench.write(name, text.lines().map(|line| change(line) + "\n").collect::<String>());
}

#[test]
fn the_raw_physics_table_is_the_one_checked_in() {
    let ((table, json), path) =
        (validate(&geant4(), &format!("raw {RAW}")), format!("{SAMPLE}/raw.table.txt"));
    if std::env::var_os("THRESHER_BLESS").is_some() {
        fs::write(&path, &table).unwrap();
    }
    assert!(
        table == fs::read_to_string(path).unwrap(),
        "if this is meant, run with THRESHER_BLESS=1:\n{table}"
    );
    assert!(percent(&json["signal"]["true_candidate"]) > 94.0 && percent(&json["across_frames"]) > 30.0);
}

#[test]
fn a_decay_is_kept_only_if_all_its_frames_are_stored() {
    let bench = geant4();
    let kept = validate(&bench, &format!("raw {RAW}")).1["signal"]["kept"].clone();
    // The least that truth can be.
    fs::remove_file(bench.path("raw.decay_hits.csv")).unwrap();
    rewrite(&bench, "raw.decays.csv", |row| row.split(',').take(3).collect::<Vec<_>>().join(","));
    assert_eq!(validate(&bench, &format!("raw {RAW}")).1["signal"]["kept"], kept);

    rewrite(&bench, "raw.decays.csv", |row| {
        let (start, last) = row.rsplit_once(',').unwrap();
        last.parse::<u64>().map_or(row.into(), |last| format!("{start},{}", last + 2))
    });
    assert!(percent(&validate(&bench, &format!("raw {RAW}")).1["signal"]["kept"]) < 10.0);
}

#[test]
fn a_tight_cut_and_missing_hits_take_the_blame_and_a_wrong_resolution_loses_nothing() {
    let bench = geant4();
    let json = validate(&bench, &format!("raw {RAW} --set time.resolution_ns=2")).1;
    assert!(percent(&json["signal"]["kept"]) > 97.0, "{:?}", worst_loss(&json));
    let json = validate(&bench, &format!("raw {RAW} --set time.hit_sigmas=1.5")).1;
    assert!(matches!(worst_loss(&json), ("time.hit_sigmas", 30..)), "{:?}", worst_loss(&json));
    assert!((json["time_resolution_ns"].as_f64().unwrap() - 8.0).abs() < 0.5);

    for (preset, frames, cause, expected) in [
        ("default", 200, "a track has no hit in some layer", 45..95),
        ("pixels", 1600, "two hits or more are missing", 7..25),
    ] {
        bench
            .run(&format!(
                "simulate {preset} --preset {preset} --frames {frames} --signal --truth --hit-efficiency 0.96"
            ))
            .ok();
        let json = validate(&bench, &format!("{preset} --preset {preset}")).1;
        let (worst, lost) = worst_loss(&json);
        assert!(worst == cause && expected.contains(&lost), "{worst}: {lost}");
    }
}

#[test]
fn validate_dump_and_explain_say_which_hit_is_missing() {
    let (bench, raw) = (Bench::new(), "it.chunks --preset pixels --sensors it.sensors.csv");
    bench.run("simulate it --preset pixels --frames 800 --signal --truth --dead 2:3 --dead 2:11").ok();
    let json = validate(&bench, "it --preset pixels").1;
    let without = [0, 2].map(|layer| json["kept_without_a_hit"][layer]["count"].as_u64().unwrap());
    assert!(percent(&json["signal"]["kept"]) > 90.0 && without[0] < 3 && without[1] > 10, "{json}");

    bench.run(&format!("replay {raw} --out kept.mid")).ok();
    let tracks = bench.run("dump kept.mid --tracks").ok().rows();
    for (track, layer) in tracks.iter().flat_map(|track| ["0", "1", "2", "3"].map(|layer| (track, layer))) {
        let blanks = ["hit", "frame", "pixel_id"].map(|name| track[&format!("{name}{layer}")].is_empty());
        assert_eq!(blanks, [track["missing_layer"] == layer; 3]);
    }
    let frame = &tracks.iter().find(|track| track["missing_layer"] == "2").unwrap()["frame"];
    let text = bench.run(&format!("explain kept.mid --frame {frame}")).ok().out;
    assert!(text.contains("no hit in layer 2"), "{text}");
}

#[test]
fn whoever_chooses_small_chunks_is_told_what_they_cost() {
    let bench = geant4();
    bench.run(&format!("validate raw {RAW}")).expect(0, &["chunks of 65536 bytes lose about 0.5"]);
    assert!(!bench.run("simulate usual --preset pixels --frames 10").ok().log.contains("lose"));
}

#[test]
fn truth_that_is_not_the_samples_is_refused() {
    let bench = geant4();
    bench.run("validate raw --chunk-bytes 65536").expect(1, &["--preset pixels"]);
    bench.run(&format!("simulate other {RAW} --frames 1600 --misalign 0.1")).ok();
    bench.run(&format!("validate raw other {RAW}")).expect(1, &["differ", "--sensors"]);
    bench.write("raw.chunks", &bench.read("raw.chunks")[..65536]);
    bench.run(&format!("validate raw {RAW}")).expect(1, &["raw.decays.csv goes on with frame"]);
    bench.write("raw.chunks", bench.read("other.chunks"));
    bench.run(&format!("validate raw {RAW}")).expect(1, &["this sample's truth"]);
    fs::remove_file(bench.path("raw.sensors.csv")).unwrap();
    bench.run(&format!("validate raw {RAW}")).expect(1, &["--sensors"]);
}

#[test]
fn explain_finds_a_stored_candidate_again_that_crosses_frames() {
    let (bench, raw) = (geant4(), format!("raw.chunks {RAW} --sensors raw.sensors.csv"));
    bench.run(&format!("replay {raw} --out kept.mid")).ok();
    let [whole, stored] =
        [&raw, "kept.mid"].map(|input| bench.run(&format!("explain {input} --frame 76")).ok().out);
    // The names of hits count from the first frame that is there.
    let without_names = |text: &str| text.rsplit_once(", at ").unwrap().1.to_owned();
    assert_eq!(without_names(&stored), without_names(&whole));
    for text in [&whole, &stored] {
        let tracks = text.split_once("The best candidate is ").unwrap().1.split_once(',').unwrap().0;
        assert!(text.split_once("\nCandidates\n").unwrap().1.contains(&format!("    {tracks}  penalties")));
        assert!(text.contains("ended by time.hit_sigmas") && text.ends_with("Line signal keeps it.\n"));
    }
    assert!(bench.run("explain kept.mid --frame 77").ok().out.ends_with("Kept as neighbour.\n"));
    assert!(bench.run(&format!("explain {raw} --frame 72")).ok().out.ends_with("Dropped.\n"));
    assert!(bench.run(&format!("profile {raw} --backend cpu")).ok().out.contains("track_fit"));
}

#[test]
fn tune_mends_a_spoilt_score_at_another_resolution_and_keeps_the_lines() {
    let (bench, simulate) = (Bench::new(), "--preset pixels --resolution 15 --truth");
    bench.run(&format!("simulate fit {simulate} --frames 8400 --signal --seed 5")).ok();
    bench.run(&format!("simulate beam {simulate} --frames 4000 --seed 6 --force")).ok();
    bench.run(&format!("simulate check {simulate} --frames 2400 --signal --seed 7")).ok();
    let spoilt =
        "--preset pixels --set time.resolution_ns=15 --set score.threshold=5 --set time.vertex_weight=0";
    let kept = |settings: &str| percent(&validate(&bench, &format!("check {settings}")).1["signal"]["kept"]);
    assert!(kept(spoilt) < 60.0);

    let tuned = bench.run(&format!("tune fit beam --beam-share 0.02 --price-of-time 0 {spoilt}")).ok().out;
    assert!(
        tuned.contains("name = \"alignment\"")
            && tuned.contains("prescale = 100000  # 0 to 4000000000\n\n# The central")
    );
    bench.write("tuned.toml", tuned);
    assert!(kept("--config tuned.toml") > 97.0);
}

#[test]
fn a_moved_target_is_followed_and_missing_energy_fires_its_line() {
    let bench = Bench::new();
    bench
        .run("simulate moved --preset pixels --frames 4000 --rate 1e7 --signal --truth --target -3,1,4")
        .ok();
    let [told, untold] = ["[-3,1,4]", "[0,0,0]"].map(|centre| {
        validate(&bench, &format!("moved --preset pixels --set target.centre_mm={centre}")).1["signal"]
            .clone()
    });
    assert!(percent(&told["kept"]) > 98.0 && percent(&untold["kept"]) > 97.0, "{}", untold["kept"]);
    let misses = told["vertex_resolution_mm"].as_array().unwrap().iter();
    assert!(misses.map(|axis| axis["median"].as_f64().unwrap().abs()).all(|miss| miss < 0.1));

    let fired = |energy: u32| {
        bench
            .run(&format!(
                "simulate it --preset pixels --frames 1600 --signal --missing-energy {energy} --force"
            ))
            .ok();
        bench.run("replay it.chunks --preset pixels --sensors it.sensors.csv --summary it.json --force").ok();
        bench.json("it.json")["counters"]["line_missing_energy_fired"].as_u64().unwrap()
    };
    assert!(fired(20) > 140 && fired(0) < 70, "{} and {} of 200", fired(20), fired(0));
}
