//! Xenon data as other digitisers and their programs write them.

use std::fmt::Write;

use zerocopy::IntoBytes;

use crate::bench::Bench;
use crate::process::{Ended, Row};

const FLAGS: &str = "--preset xenon --channels channels.csv --out out.mid --summary out.json --force";
const GAIN: f64 = 0.01;

fn bench() -> Bench {
    let (bench, row) = (Bench::new(), |id| format!("{id},top,{GAIN},{},{}\n", id % 2 * 20, id / 2 * 20));
    bench.write("channels.csv", format!("channel,array,gain,x,y\n{}", String::from_iter((0..4).map(row))));
    bench
}

/// One channel's quarter of some light, each part with its first sample, its length and its phe.
fn waveform(samples: usize, light: &[(usize, usize, f64)]) -> Vec<u16> {
    let mut counts = vec![8000; samples];
    for &(first, length, phe) in light {
        counts[first..first + length].fill(8000 - (phe / 4.0 / GAIN / length as f64).round() as u16);
    }
    counts
}

fn joined(samples: &[u16], by: &str) -> String {
    Vec::from_iter(samples.iter().map(u16::to_string)).join(by)
}

/// An S1 of 40 phe at the sample 100, and an S2 whose middle comes `drift` samples after the S1's.
fn event(frame: usize, drift: usize, s2_phe: f64) -> String {
    let pods = [(50, waveform(100, &[(50, 4, 40.0)])), (2 + drift, waveform(200, &[(50, 100, s2_phe)]))];
    let rows = (0..4).flat_map(|channel| pods.iter().map(move |(start, samples)| (channel, start, samples)));
    rows.map(|(channel, start, samples)| format!("{frame},{channel},{start},{}\n", joined(samples, " ")))
        .collect()
}

fn replay(bench: &Bench, rows: &str, more: &str) -> Ended {
    bench.write("pods.csv", format!("frame,channel,start,samples\n{rows}"));
    bench.run(&format!("replay pods.csv {FLAGS} {more}"))
}

fn events(bench: &Bench, columns: &[&str]) -> Vec<String> {
    let shown = |row: Row| Vec::from_iter(columns.iter().map(|&column| row[column].clone())).join(" ");
    bench.run("dump out.mid --events").ok().rows().into_iter().map(shown).collect()
}

fn problems(bench: &Bench) -> Vec<String> {
    let summary = bench.json("out.json");
    summary["problems"].as_array().unwrap().iter().map(|it| it["kind"].as_str().unwrap().into()).collect()
}

#[test]
fn an_event_has_its_depth_and_its_time_from_the_setting_or_the_data() {
    let (bench, rows) = (bench(), event(3, 5000, 4000.0));
    let columns = ["class", "drift_ns", "depth_mm", "time_ns"];
    replay(&bench, &rows, "--set pods.frame_us=2000 --set events.drift_mm_per_us=1.2").ok();
    assert_eq!(events(&bench, &columns), ["single_scatter 50000.0 60.00 6001020"]);
    replay(&bench, &rows, "--set pods.sample_ns=4").ok();
    assert_eq!(events(&bench, &columns), ["single_scatter 20000.0 30.00 "]);
    bench.write(
        "timed.csv",
        format!("frame,channel,start,samples,frame_time_ns\n{}", rows.replace('\n', ",77000000000\n")),
    );
    bench.run(&format!("replay timed.csv {FLAGS}")).ok();
    assert_eq!(events(&bench, &["time_ns"]), ["77000001020"]);
}

#[test]
fn data_that_contradict_the_settings_are_a_problem_with_its_own_name() {
    let (bench, rows) = (bench(), event(0, 5000, 4000.0));
    for (flags, expected) in [
        ("", &[][..]),
        ("--set pods.polarity=positive", &["wrong_polarity"]),
        ("--set pods.sample_ns=2", &["wrong_sample_time"]),
        ("--set pulses.threshold_phe=500", &["no_pulses"]),
    ] {
        replay(&bench, &rows, flags).ok();
        assert_eq!(problems(&bench), expected, "{flags}");
    }
    replay(&bench, "0,1,50,\n0,2,50,\n", "").expect(1, &["`samples` is blank in every row"]);
    let in_ns = String::from_iter(
        (1..40)
            .map(|place| format!("0,1,{},{}\n", 1010 * place, joined(&waveform(60, &[(45, 2, 4.0)]), " "))),
    );
    replay(&bench, &in_ns, "").expect(0, &["must count samples"]);
}

#[test]
fn records_of_strax_lose_their_padding_and_must_have_the_set_time_between_samples() {
    let (bench, mut table) = (bench(), String::from("frame,channel,start,length,dt,samples\n"));
    for (channel, (place, record)) in (0..4).flat_map(|channel| {
        Vec::from_iter(
            waveform(250, &[(60, 100, 4000.0)])
                .chunks(110)
                .map(<[_]>::to_vec)
                .enumerate()
                .map(|it| (channel, it)),
        )
    }) {
        let padded = [&record[..], &vec![0; 110 - record.len()]].concat();
        writeln!(table, "0,{channel},{},{},10,{}", 110 * place, record.len(), joined(&padded, " ")).unwrap();
    }
    bench.write("records.csv", table);
    bench.run(&format!("replay records.csv {FLAGS}")).ok();
    let [pulse] = &bench.run("dump out.mid --pulses").ok().rows()[..] else { panic!("there is one pulse") };
    assert!((pulse["area_phe"].parse::<f64>().unwrap() - 4000.0).abs() < 1.0, "{pulse:?}");
    bench
        .run(&format!("replay records.csv {FLAGS} --set pods.sample_ns=2"))
        .expect(1, &["10 ns apart", "pods.sample_ns"]);
}

#[test]
fn the_files_of_wavedump_join_into_events_across_a_wrap_of_its_counters() {
    let (bench, samples) = (bench(), waveform(1500, &[(100, 4, 40.0), (1052, 100, 4000.0)]));
    for channel in 0..4 {
        let (mut binary, mut text) = (Vec::new(), String::new());
        for (event, tag) in [(0xff_ffff, 0x7fff_ff00), (0, 0x100)] {
            binary.extend([24 + 2 * samples.len() as u32, 31, 0, channel, event, tag].as_bytes());
            binary.extend(samples.as_bytes());
            let head = format!(
                "Record Length: 1500\nBoardID: 31\nChannel: {channel}\nEvent Number: {event}\nPattern: 0x0000"
            );
            writeln!(
                text,
                "{head}\nTrigger Time Stamp: {tag}\nDC offset (DAC): 0x1999\n{}",
                joined(&samples, "\n")
            )
            .unwrap();
        }
        bench.write(&format!("wave{channel}.dat"), binary);
        bench.write(&format!("wave{channel}.txt"), text.replace('\n', "\r\n"));
    }
    for suffix in ["dat", "txt"] {
        let files = String::from_iter((0..4).map(|channel| format!("wave{channel}.{suffix} ")));
        bench.run(&format!("replay {files} {FLAGS}")).ok();
        let expected =
            ["16777215 single_scatter 10000.0 17179868156", "16777216 single_scatter 10000.0 17179872252"];
        assert_eq!(events(&bench, &["frame", "class", "drift_ns", "time_ns"]), expected);
        bench.run(&format!("import {files} --preset xenon --out all.mid --force")).ok();
        assert_eq!(bench.run("dump all.mid --pods").ok().rows().len(), 8);
    }
    bench.run("replay wave0.dat").expect(1, &["WaveDump", "--preset xenon"]);
    bench.write("wave0.dat", &bench.read("wave0.dat")[..5000]);
    bench.run(&format!("replay wave0.dat {FLAGS}")).expect(1, &["record 2", "cut short"]);
    bench.write("wave0.dat", samples.as_bytes());
    bench.write("wave0.txt", joined(&samples, "\n"));
    for file in ["wave0.dat", "wave0.txt"] {
        bench.run(&format!("replay {file} {FLAGS}")).expect(1, &["OUTPUT_FILE_HEADER"]);
    }
}

#[test]
fn the_records_of_compass_are_built_into_events_by_their_times() {
    let (bench, mut binary) = (bench(), Vec::from(0xCAED_u16.to_le_bytes()));
    let mut text = String::from("BOARD;CHANNEL;TIMETAG;ENERGY;ENERGYSHORT;FLAGS;PROBE_CODE;SAMPLES\n");
    let records =
        [(500_000, waveform(100, &[(50, 4, 40.0)])), (50_020_000, waveform(200, &[(50, 100, 4000.0)]))];
    for (channel, start_ps) in
        (0..4_u16).flat_map(|channel| [9e12 as u64, 1e9 as u64].map(|start| (channel, start)))
    {
        for (time_ps, samples) in records.iter().map(|(time_ps, samples)| (start_ps + time_ps, samples)) {
            writeln!(text, "0;{channel};{time_ps};100;80;0x4000;1;{}", joined(samples, ";")).unwrap();
            let length = samples.len() as u32;
            binary.extend(
                [[0, channel].as_bytes(), time_ps.as_bytes(), &[0; 9], length.as_bytes(), samples.as_bytes()]
                    .concat(),
            );
        }
    }
    bench.write("saved.csv", format!("Run 7\r{}\r,,,", text.replace(';', ", ").replace('\n', "\r")));
    bench.write("run.csv", text);
    bench.write("run.bin", binary);
    for file in ["run.csv", "saved.csv", "run.bin"] {
        bench.run(&format!("replay {file} {FLAGS}")).ok();
        let expected = ["0 single_scatter 50000.0 1001020", "1 single_scatter 50000.0 9000001020"];
        assert_eq!(events(&bench, &["frame", "class", "drift_ns", "time_ns"]), expected);
    }
    bench.write("run.csv", "BOARD;CHANNEL;TIMETAG;ENERGY;ENERGYSHORT;FLAGS\n0;0;1;2;3;0x0\n");
    bench.run(&format!("replay run.csv {FLAGS}")).expect(1, &["CoMPASS", "no waveforms"]);
}

#[test]
fn the_page_gives_the_electron_lifetime_in_spite_of_a_background() {
    let bench = bench();
    let lifetime = |us: f64| {
        let rows = (0..600).map(|frame| {
            let (drift, spread) = (2000 + frame * 150, 1.0 + 0.1 * (frame as f64).sin());
            let background = if frame % 10 == 0 { 0.5 + (frame % 7) as f64 / 5.0 } else { 1.0 };
            event(frame, drift, 1e4 * spread * background * (-(drift as f64) / 100.0 / us).exp())
        });
        replay(&bench, &String::from_iter(rows), "--report page.html").ok();
        let page = String::from_utf8(bench.read("page.html")).unwrap();
        let json = page.split_once("\"lifetime\":").unwrap().1;
        serde_json::Deserializer::from_str(json).into_iter::<serde_json::Value>().next().unwrap().unwrap()
    };
    let found = lifetime(600.0);
    assert!((found["us"][0].as_f64().unwrap() - 600.0).abs() < 20.0, "{found}");
    let found = lifetime(f64::INFINITY);
    assert!(found["us"].is_null() && found["at_least_us"].as_f64().unwrap() > 5000.0, "{found}");
}
