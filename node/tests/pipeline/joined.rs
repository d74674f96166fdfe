//! Recordings that have been compressed, copied, joined with `cat`, or cut.

use std::fs;

use thresher_layout::midas;

use crate::bench::{Bench, JUDGE, gzip};

const KEPT_FRAME: u8 = 3;
const COUNTS: u8 = 4;

fn record(bench: &Bench, flags: &str, out: &str) {
    bench.run(&format!("replay beam.chunks {JUDGE} {flags} --out {out}")).ok();
}

fn events(mut recording: &[u8]) -> Vec<&[u8]> {
    std::iter::from_fn(|| recording.split_off(..midas::event_bytes(recording).ok()?)).collect()
}

/// Three recordings: of different settings, runs out of order, and the second with larger chunks.
fn three_recordings(bench: &Bench) {
    record(bench, "--run 7", "a.mid");
    bench.run("simulate large --frames 300 --chunk-bytes 65536").ok();
    bench
        .run("replay large.chunks --chunk-bytes 65536 --run 9 --set selection.prescale=3 --out b.mid.lz4")
        .ok();
    record(bench, "--run 8 --set selection.prescale=50", "c.mid");
    bench.write("c.mid.gz", gzip(bench.read("c.mid")));
}

#[test]
fn joined_recordings_are_read_as_if_named_one_by_one() {
    let bench = Bench::new();
    three_recordings(&bench);
    bench.run("merge b.mid.lz4 --out b.mid").ok();
    let apart = "a.mid b.mid c.mid";
    let results = |input: &str| {
        let compared = bench.run(&format!("replay {input} --compare --out again.mid --force")).ok();
        bench.run(&format!("merge {input} --out merged.mid --force")).ok();
        let dump = |what: &str| bench.run(&format!("dump {what}")).ok().out;
        [
            compared.out.lines().last().unwrap().into(),
            dump(input),
            dump(&format!("{input} --histograms")),
            dump("again.mid again.1.mid again.2.mid"),
            dump("merged.2.mid"),
            dump("merged.1.mid --histograms"),
        ]
    };
    let expected = results(apart);
    assert!(expected[0].contains("verdicts agree"));
    for joined in [bench.join(apart), bench.join("a.mid b.mid.lz4 c.mid.gz"), gzip(bench.join(apart))] {
        bench.write("joined.mid", joined);
        assert_eq!(results("joined.mid"), expected);
    }

    let frame = expected[4].lines().nth(1).unwrap().split(',').nth(1).unwrap();
    let [joined, alone] = ["joined.mid", "b.mid"].map(|input| {
        let ended = bench.run(&format!("explain {input} --run 9 --frame {frame}")).ok();
        (ended.log.rsplit("hash").next().map(String::from), ended.out)
    });
    assert_eq!(joined, alone);
}

#[test]
fn a_joined_file_is_fed_run_by_run() {
    let bench = Bench::new();
    three_recordings(&bench);
    bench.write("joined.mid", bench.join("b.mid.lz4 a.mid c.mid.gz"));
    let mut node = bench.node("");
    bench.run("feed joined.mid --ring ring").ok();
    bench.run("feed beam.chunks --ring ring --run 8").expect(1, &["run 8"]);
    let ended = node.stop().expect(0, &["run 7 is complete", "run 8 is complete", "run 9 is complete"]);
    assert_eq!(ended.total("frames"), bench.run("dump joined.mid").ok().total_rows());
}

#[test]
fn shards_joined_in_any_order_merge_into_the_whole() {
    let bench = Bench::new();
    record(&bench, "", "whole.mid");
    (0..3).for_each(|index| record(&bench, &format!("--shard {index}/3"), &format!("{index}.mid")));
    bench.write("joined.mid.gz", gzip(bench.join("2.mid 0.mid 1.mid")));
    bench.run("merge joined.mid.gz --out merged.mid").ok();
    assert_eq!(bench.run("dump merged.mid").ok().out, bench.run("dump whole.mid").ok().out);
    bench.write("short.mid", bench.join("2.mid 0.mid"));
    bench.run("merge short.mid").expect(1, &["shard 1/3 is missing"]);
}

#[test]
fn a_recording_may_be_split_anywhere_among_compressed_members() {
    let bench = Bench::new();
    record(&bench, "", "a.mid");
    bench.write("split.mid.gz", bench.read("a.mid").chunks(1001).flat_map(gzip).collect::<Vec<_>>());
    assert_eq!(bench.run("dump split.mid.gz").ok().out, bench.run("dump a.mid").ok().out);
    bench.write("cut.mid.gz", &bench.read("split.mid.gz")[..20_000]);
    assert!(bench.run("dump cut.mid.gz").expect(3, &["cut.mid.gz, at byte offset"]).total_rows() > 0);
}

#[test]
fn a_copy_counts_once_and_a_conflict_twice() {
    let bench = Bench::new();
    record(&bench, "", "a.mid");
    let sound = bench.read("a.mid");
    fs::create_dir_all(bench.path("runs/.books")).unwrap();
    bench.write("runs/a.mid", &sound);
    bench.write("runs/a.mid.gz", gzip([&sound[..], &sound].concat()));
    // It comes first, and has no histograms.
    bench.write("runs/0.mid.partial", &sound[..sound.len() / 2]);
    for table in ["", "--hits", "--histograms"] {
        let ended = bench.run(&format!("dump runs {table}")).ok();
        assert!(ended.out == bench.run(&format!("dump a.mid {table}")).ok().out, "{table}");
        assert!(!ended.log.contains("warning"), "{}", ended.log);
    }
    bench.run("merge runs --out merged.mid").ok();
    assert_eq!(bench.histograms("merged.mid"), bench.histograms("a.mid"));

    bench.run("simulate other --frames 200 --seed 5 --chunk-bytes 16384").ok();
    bench.run(&format!("replay other.chunks {JUDGE} --out other.mid")).ok();
    let [a, other, both] = ["a.mid", "other.mid", "a.mid other.mid a.mid"]
        .map(|files| bench.run(&format!("dump {files}")).total_rows());
    assert_eq!(both, a + other);

    record(&bench, "--shard 0/2", "half.mid");
    bench.run("dump half.mid a.mid --histograms").expect(0, &["count them twice"]);
}

#[test]
fn a_copy_of_an_import_counts_once() {
    let bench = Bench::new();
    bench.write("hits.csv", "frame,layer,x,y,z\n1,0,23,0,0\n5,0,23,0,0\n");
    bench.run("import hits.csv --out a.mid").ok();
    assert_eq!(bench.run("replay a.mid a.mid").ok().total("frames"), 2);
    assert_eq!(bench.run("dump a.mid a.mid --hits").ok().total_rows(), 2);
}

#[test]
fn a_missing_file_of_a_run_is_named() {
    let bench = Bench::new();
    (0..3).for_each(|index| record(&bench, &format!("--shard {index}/3"), &format!("{index}.mid")));
    for command in ["dump", "replay --compare"] {
        bench.run(&format!("{command} 0.mid 2.mid")).expect(0, &["run 0 is incomplete", " missing ("]);
        assert!(!bench.run(&format!("{command} 0.mid 1.mid 2.mid")).ok().log.contains("incomplete"));
    }
}

#[test]
fn an_event_that_is_cut_out_is_reported() {
    let bench = Bench::new();
    record(&bench, "", "a.mid");
    let (sound, rows) = (bench.read("a.mid"), bench.run("dump a.mid").ok().total_rows());
    let all = events(&sound);
    let place_of =
        |ids: [u8; 2]| all.windows(2).position(|pair| [pair[0][0], pair[1][0]] == ids).unwrap() + 1;
    // A kept frame, the counts of one, and a whole outcome that keeps nothing.
    for (cut, lost) in [([KEPT_FRAME; 2], 1), ([KEPT_FRAME, COUNTS], 0), ([COUNTS; 2], 0)] {
        let place = place_of(cut);
        bench.write("cut.mid", [&all[..place], &all[place + 1..]].concat().concat());
        assert_eq!(bench.run("dump cut.mid").expect(3, &["cut out"]).total_rows(), rows - lost);
        assert_eq!(
            bench.run("replay cut.mid --compare").expect(3, &["cut out"]).total("faults in the input"),
            1
        );
        bench.run("merge cut.mid --out merged.mid --force").expect(1, &["cut out"]);
    }
    let unclosed = all[..all.len() - 1].concat();
    bench.write("cut.mid", [unclosed, sound.clone()].concat());
    assert_eq!(bench.run("dump cut.mid").expect(3, &["ends before its totals"]).total_rows(), rows);
}

#[test]
fn events_of_other_equipment_are_skipped_and_counted() {
    let event = |id: u16, data: &[u8]| {
        [&id.to_le_bytes()[..], &[0; 10], &(data.len() as u32).to_le_bytes(), data].concat()
    };
    let with_bank = |id, flags: u32, type_and_size: &[u8]| {
        let bank = [b"ADC0", type_and_size, b"12345\0\0\0"].concat();
        event(id, &[&(bank.len() as u32).to_le_bytes()[..], &flags.to_le_bytes(), &bank].concat())
    };
    let foreign = [
        with_bank(1, 1, &[1, 0, 5, 0]),
        with_bank(3, 17, &[1, 0, 0, 0, 5, 0, 0, 0]),
        with_bank(40, 49, &[1, 0, 0, 0, 5, 0, 0, 0, 0, 0, 0, 0]),
        event(0x8002, b"[Logger,INFO] started\0"),
    ];
    let bench = Bench::new();
    record(&bench, "", "a.mid");
    let sound = bench.read("a.mid");
    let mut all = events(&sound);
    foreign.iter().enumerate().for_each(|(index, event)| all.insert(1 + 3 * index, event));
    bench.write("mixed.mid", all.concat());
    let note = ["4 MIDAS events of other equipment"];
    assert_eq!(bench.run("dump mixed.mid").expect(0, &note).out, bench.run("dump a.mid").ok().out);
    bench.run("replay mixed.mid --compare").expect(0, &note);
    bench.run("merge mixed.mid").expect(0, &note);
}
