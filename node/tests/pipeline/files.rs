//! Tables, names and descriptions as people have them.

use std::fs;
use std::process::Command;

use crate::bench::{BEAM, Bench, JUDGE, THRESHER, gzip};

const HITS: &str = "frame,layer,x,y,z\n3,0,1.5,23.25,-4\n3,2,72,0.125,9\n9,1,-30,2,0.5\n";
const SENSOR: &str = "30,-10,5,0,0.5,0,0,0,-0.25";

/// The rows of `dump --hits` after an import.
fn imported(bench: &Bench, text: impl AsRef<[u8]>, flags: &str) -> String {
    bench.write("hits.txt", text);
    bench.run(&format!("import hits.txt --out hits.mid --force {flags}")).ok();
    bench.run("dump hits.mid --hits").ok().out
}

#[test]
fn a_table_may_be_compressed_or_have_spaces_units_or_other_names() {
    let bench = Bench::new();
    let (expected, (top, rest)) = (imported(&bench, HITS, ""), HITS.split_at(25));
    for variant in [
        [gzip(top), gzip(rest)].concat(),
        HITS.replace(',', " ").into(),
        format!("The hits of each frame\n\n{}", HITS.replace(',', " \t  ").replace('\n', " \r\n  ")).into(),
        format!("# {}", HITS.replace(',', " ")).into(),
        HITS.replace("z\n", "z\n-,-,mm,mm,mm\n").into(),
        HITS.replace("z\n", "z\n,,[mm],[mm],[mm]\n").into(),
        HITS.replace("frame", "frameNumber").into(),
    ] {
        assert_eq!(imported(&bench, &variant, ""), expected, "{}", String::from_utf8_lossy(&variant));
    }
    for (text, cause) in [
        (HITS.replace("z\n", "z\n-,-,cm,cm,cm\n").into(), "`x` is in cm"),
        (HITS.replace("frame", "slice").into(), "slice, layer, x, y, z"),
        (gzip(HITS)[..40].to_vec(), "cannot read hits.txt"),
    ] {
        bench.write("hits.txt", text);
        bench.run("replay hits.txt").expect(1, &[cause]);
    }
}

#[test]
fn a_column_that_looks_like_a_run_number_is_used_or_named() {
    let bench = Bench::new();
    let table = |name: &str| format!("frame,layer,x,y,z,{name}\n0,0,23,0,0,1\n0,0,23,0,0,2\n");
    for name in ["runId", "Run Number"] {
        bench.write("hits.csv", table(name));
        assert_eq!(bench.run("replay hits.csv").ok().total("frames"), 2);
    }
    bench.write("hits.csv", table("mc_run"));
    bench.run("replay hits.csv").expect(1, &["`mc_run` is not used", "runs would mix"]);
}

#[test]
fn a_sensor_table_may_have_a_blank_line_above_or_both_id_and_sensor() {
    let bench = Bench::new();
    let pixels = format!("frameNumber,hitIndex\n1,{}\n", 1025 << 16 | 3 << 8 | 7);
    for sensors in [
        format!("\n1025,{SENSOR}\n"),
        format!("sensor,id,vx,vy,vz,rowx,rowy,rowz,colx,coly,colz\n0,1025,{SENSOR}\n"),
    ] {
        bench.write("sensors.csv", sensors);
        assert!(imported(&bench, &pixels, "--sensors sensors.csv").ends_with("\n0,1,1,30,-6.25,4.125\n"));
    }
}

#[test]
fn a_file_is_known_by_its_content_and_else_refused_by_its_kind() {
    let bench = Bench::new();
    let kept = bench.run(&format!("replay beam.chunks --out a.mid {JUDGE}")).ok().total("kept");
    for (name, content, frames) in [
        ("a.mid.gz", gzip(bench.read("a.mid")), kept),
        ("hits.csv.gz", gzip(HITS), 2),
        ("hits.dat", HITS.into(), 2),
        ("beam.dat", BEAM.clone(), 2000),
    ] {
        bench.write(name, content);
        assert_eq!(bench.run(&format!("replay {name} {JUDGE}")).ok().total("frames"), frames);
    }
    bench.run("explain hits.dat --frame 9").ok();
    bench.run("feed hits.dat --ring ring").expect(1, &["hits.dat is a text table"]);
    for (name, content, command, kind) in [
        ("a.mid.zst", b"\x28\xB5\x2F\xFD\0\0".to_vec(), "replay", "zstd"),
        ("beam.chunks.gz", gzip(&BEAM[..4096]), "replay", "unpack a raw dump"),
        ("sim.root.1", b"root\0\0\0\0".to_vec(), "dump", "is a ROOT file"),
    ] {
        bench.write(name, content);
        bench.run(&format!("{command} {name}")).expect(1, &[name, kind]);
    }

    fs::create_dir(bench.path("runs")).unwrap();
    for name in ["a.mid.gz", "a.mid.zst"] {
        bench.write(&format!("runs/{name}"), bench.read(name));
    }
    assert_eq!(bench.run("dump runs").expect(0, &["a.mid.zst is left out"]).total_rows(), kept);
}

#[test]
fn a_recording_gets_no_name_of_another_format_or_of_an_input() {
    let bench = Bench::new();
    for name in ["kept.root", "kept.mid.gz", "kept.CSV"] {
        bench.run(&format!("replay beam.chunks --out {name} {JUDGE}")).expect(1, &["would be a MIDAS"]);
    }
    let two_runs = "run,frame,layer,x,y,z\n1,0,0,23,0,0\n2,0,0,23,0,0\n";
    bench.write("hits.1", two_runs);
    bench.run("import hits.1 --out hits --force").expect(1, &["hits.1 is an input"]);
    assert_eq!(bench.read("hits.1"), two_runs.as_bytes());
}

#[test]
fn differing_verdicts_fail_even_if_nobody_reads_them() {
    let bench = Bench::new();
    bench.run(&format!("replay beam.chunks --out a.mid {JUDGE}")).ok();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut replay = Command::new(THRESHER);
    replay.arg("replay").arg(bench.path("a.mid")).args(["--compare", "--set", "selection.prescale=0"]);
    assert_eq!(replay.stdout(writer).output().unwrap().status.code(), Some(1));
}

#[test]
fn a_configuration_file_that_sets_nothing_gets_a_note() {
    let bench = Bench::new();
    bench.write("empty.toml", "# nothing\n[detector]\n");
    bench.run("config --config empty.toml").expect(0, &["empty.toml sets nothing"]);
    assert_eq!(bench.run("config --config test.toml").ok().log, "");
}

#[test]
fn the_paths_of_a_farm_start_at_its_description_or_at_home() {
    let bench = Bench::new();
    fs::create_dir(bench.path("etc")).unwrap();
    let show = |keys: &str| {
        bench.write("etc/farm.toml", format!("nodes = ['localhost']\ncollector = 'localhost'\n{keys}"));
        let mut command = Command::new(THRESHER);
        command.env("HOME", "/home/a b");
        bench.start_with(command, "farm etc/farm.toml show").wait()
    };
    let shown = show("config = 'settings.toml'\nout = '~/kept'").ok().out;
    assert!(
        shown.contains("--config etc/settings.toml") && shown.contains("--out '/home/a b/kept'"),
        "{shown}"
    );
    assert!(show("config = 'test.toml'").expect(0, &["working folder"]).out.contains("--config test.toml"));
    show("out = '~other/kept'").expect(1, &["~other/kept"]);
}

#[test]
fn truth_may_be_saved_by_pandas_and_compressed() {
    let bench = Bench::new();
    bench.run("simulate s --frames 20 --signal --truth").ok();
    let expected = bench.run("validate s").ok().out;
    let in_words = |line: &str| {
        let word = |(column, field)| match (column, field) {
            (3 | 4, "0") => "False",
            (3 | 4, "1") => "True",
            _ => field,
        };
        Vec::from_iter(line.split(',').enumerate().map(word)).join(",") + "\n"
    };
    let particles = String::from_utf8(bench.read("s.particles.csv")).unwrap();
    bench.write("s.particles.csv.gz", gzip(String::from_iter(particles.lines().map(in_words))));
    fs::remove_file(bench.path("s.particles.csv")).unwrap();
    assert_eq!(bench.run("validate s").ok().out, expected);
    bench.run("tune s --threads 1").expect(1, &["too few"]);
}
