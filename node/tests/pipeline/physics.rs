//! `validate`, `explain` and `tune`, and the physics table of the Geant4 sample.

use std::fs;

use serde_json::Value;

use crate::bench::Bench;

const SAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../benches/geant4/sample");
const RAW: &str = "--chunk-bytes 65536";

fn geant4() -> Bench {
    let bench = Bench::new();
    for name in ["beam.chunks", "signal.chunks", "signal.hits.csv", "signal.particles.csv"] {
        bench.write(name, fs::read(format!("{SAMPLE}/{name}")).unwrap());
    }
    bench
}

fn validate(bench: &Bench, more: &str) -> (String, Value) {
    let table = bench.run(&format!("validate signal beam {RAW} --json table.json --force {more}")).ok().out;
    (table, bench.json("table.json"))
}

fn count(share: &Value) -> u64 {
    share["count"].as_u64().unwrap()
}

#[test]
fn the_physics_table_is_the_one_checked_in() {
    let (table, json) = validate(&geant4(), "");
    let path = format!("{SAMPLE}/table.txt");
    if std::env::var_os("THRESHER_BLESS").is_some() {
        fs::write(&path, &table).unwrap();
    }
    assert!(
        table == fs::read_to_string(path).unwrap(),
        "if this is meant, run with THRESHER_BLESS=1:\n{table}"
    );
    assert!(json["signal"]["true_candidate"]["percent"].as_f64().unwrap() >= 98.0);
    assert!(json["beam"]["kept"]["percent"].as_f64().unwrap() <= 0.2);
}

#[test]
fn a_cut_broken_on_purpose_changes_the_table_and_takes_the_blame() {
    let bench = geant4();
    for (broken, blamed) in [
        ("seed.max_chord_mm=7", "seed.max_chord_mm"),
        ("seed.window_mm=0.5", "layer 2 window in z"),
        ("track.max_chi2=2", "track.max_chi2"),
        ("vertex.min_centre_distance_mm=90", "vertex.min_centre_distance_mm"),
        ("vertex.max_pz_mev=1", "sums of energy and momentum, with penalties"),
        ("vertex.max_chi2=1", "vertex.max_chi2"),
        ("score.threshold=8", "score.threshold"),
    ] {
        let (table, json) = validate(&bench, &format!("--set {broken}"));
        assert_ne!(table, fs::read_to_string(format!("{SAMPLE}/table.txt")).unwrap());
        let lost = json["signal"]["lost_at"].as_array().unwrap();
        let worst = lost.iter().max_by_key(|entry| count(&entry[1])).unwrap();
        assert!(worst[0] == blamed && count(&worst[1]) > 30, "{broken}: {worst}");
        assert_eq!(
            lost.iter().map(|entry| count(&entry[1])).sum::<u64>() + count(&json["signal"]["kept"]),
            300
        );
    }
}

#[test]
fn truth_that_is_not_the_samples_is_refused_with_its_place() {
    let bench = geant4();
    type Damage = fn(&mut Vec<String>);
    let cases: [(&str, Damage, &[&str]); 7] = [
        ("hits", |rows| drop(rows.remove(500)), &["signal.hits.csv, line 501", "another hit"]),
        ("hits", |rows| rows.swap(7, 8), &["signal.hits.csv, line 8", "frame 0"]),
        ("hits", |rows| rows.truncate(900), &["signal.hits.csv", "the truth ends here"]),
        ("hits", |rows| rows.push("300,0,1,2,3,0,0".into()), &["goes on with frame 300"]),
        ("hits", |rows| rows[0] = rows[0].replace("leg", "pass"), &["no column is named `leg`"]),
        ("particles", |rows| rows.retain(|row| !row.starts_with("4,")), &["no particle", "frame 4"]),
        (
            "particles",
            |rows| rows.retain(|row| !row.contains(",11,1,1,")),
            &["particles.csv", "frame 0 is not two"],
        ),
    ];
    for (table, damage, causes) in cases {
        let name = format!("signal.{table}.csv");
        let whole = String::from_utf8(bench.read(&name)).unwrap();
        let mut rows = whole.lines().map(String::from).collect();
        damage(&mut rows);
        bench.write(&name, rows.join("\n"));
        bench.run(&format!("validate signal {RAW} --json table.json")).expect(1, causes);
        assert!(!bench.list(".").iter().any(|name| name.starts_with("table.json")));
        bench.write(&name, whole);
    }
    bench.run("validate signal --chunk-bytes 32768").expect(1, &["signal"]);
    bench.run(&format!("validate beam {RAW}")).expect(1, &["no sample has truth"]);
    fs::remove_file(bench.path("signal.hits.csv")).unwrap();
    bench.run(&format!("validate signal {RAW}")).expect(1, &["signal.hits.csv", "missing"]);
}

#[test]
fn explain_gives_the_verdict_of_replay_and_the_cut_that_ended_each_combination() {
    let bench = geant4();
    bench.run(&format!("replay signal.chunks {RAW} --out kept.mid --set score.threshold=30")).ok();
    let raw =
        bench.run(&format!("explain signal.chunks {RAW} --frame 200 --set score.threshold=30")).ok().out;
    assert!(
        ["Seeds", "Tracks", "Candidates", "ended by ", "Kept as vertex"]
            .iter()
            .all(|part| raw.contains(part))
    );
    assert_eq!(bench.run("explain kept.mid --frame 200").ok().out, raw);

    let dropped = bench.run("explain kept.mid --frame 200 --set score.threshold=0").ok().out;
    assert!(dropped.contains("ended by score.threshold") && dropped.ends_with("Dropped.\n"));
    let listed = ": ended by seed.max_chord_mm";
    assert!(
        bench.run("explain kept.mid --frame 200 --all").ok().out.contains(listed) && !raw.contains(listed)
    );
    bench.run("explain kept.mid --frame 300").expect(1, &["has no frame 300"]);
}

#[test]
fn tune_mends_spoilt_settings_and_they_hold_on_other_frames() {
    let bench = Bench::new();
    bench.run("simulate fit --frames 6000 --signal-share 0.25 --truth --seed 5").ok();
    bench.run(&format!("simulate signal --frames 1000 --signal --truth --seed 6 {RAW}")).ok();
    bench.run(&format!("simulate beam --frames 4000 --seed 7 --force {RAW}")).ok();
    let spoilt = "--set seed.window_mm=1 --set score.electron_looper=0 --set score.threshold=3";
    let kept = |settings: &str| {
        let json = validate(&bench, settings).1;
        ["signal", "beam"].map(|kind| json[kind]["kept"]["percent"].as_f64().unwrap())
    };
    assert!(kept(spoilt)[0] < 50.0);

    bench.write("tuned.toml", bench.run(&format!("tune fit --beam-share 0.005 {spoilt}")).ok().out);
    let [signal, beam] = kept("--config tuned.toml");
    assert!(signal > 98.0 && beam < 1.0, "{signal} % and {beam} %");
    bench.run("tune fit").expect(1, &["beam frames are too few"]);
}
