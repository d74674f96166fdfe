//! `replay --shard` and `merge`.

use crate::bench::{BEAM, Bench, CHUNK_BYTES, JUDGE, beam};

fn shard(bench: &Bench, input: &str, index: u32, count: u32, out: &str) {
    bench.run(&format!("replay {input} --shard {index}/{count} --out {out} {JUDGE}")).ok();
}

#[test]
fn merged_shards_equal_a_single_replay() {
    let bench = Bench::new();
    bench.write("short.chunks", &BEAM[..3 * CHUNK_BYTES]);
    bench.offline(&[(4, 1)]);
    bench.run(&format!("replay beam.chunks --run 5 --out five.mid {JUDGE}")).ok();
    // More shards than chunks leave some empty; two runs give a shard two files.
    for (input, count) in [(&*beam(2), 3), ("short.chunks --run 9", 5), ("offline.mid five.mid", 3)] {
        let [single, shards, merged] = ["single", "shards", "merged"].map(|name| {
            let _ = std::fs::remove_dir_all(bench.path(name));
            std::fs::create_dir(bench.path(name)).map(|()| name).unwrap()
        });
        bench.run(&format!("replay {input} --out {single}/kept.mid --summary single.json {JUDGE}")).ok();
        for index in 0..count {
            let suffix = if index == 1 { "mid.lz4" } else { "mid" };
            shard(&bench, input, index, count, &format!("{shards}/{}.{suffix}", count - index));
        }
        let ended = bench.run(&format!("merge {shards} --out {merged}/kept.mid --summary merged.json")).ok();
        assert!(!ended.log.contains("incomplete"), "{}", ended.log);
        bench.kept(merged, "merged.json").assert_equals(&bench.kept(single, "single.json"));
        assert_eq!(bench.list(merged), bench.list(single));
        assert_eq!(bench.histograms(merged), bench.histograms(single));
        for key in ["histograms", "runs"] {
            assert_eq!(bench.json("merged.json")[key], bench.json("single.json")[key]);
        }
    }
}

#[test]
fn a_shard_that_is_missing_doubled_unfinished_or_foreign_is_refused() {
    let bench = Bench::new();
    (0..3).for_each(|index| shard(&bench, "beam.chunks", index, 3, &format!("{index}.mid")));
    shard(&bench, "beam.chunks --set selection.prescale=5", 1, 3, "settings.mid");
    shard(&bench, &beam(2), 1, 3, "input.mid");
    bench.offline(&[(0, 1)]);
    let sound = bench.read("1.mid");
    bench.write("cut.mid", &sound[..sound.len() / 2]);
    for (files, cause) in [
        ("0.mid 2.mid", "shard 1/3 is missing"),
        ("0.mid 1.mid", "shard 2/3 is missing"),
        ("0.mid 1.mid 2.mid 2.mid", "shard 2/3 is there twice"),
        ("0.mid cut.mid 2.mid", "cut.mid is unfinished"),
        ("0.mid settings.mid 2.mid", "other inputs, settings"),
        ("0.mid input.mid 2.mid", "other inputs, settings"),
        ("0.mid 1.mid 2.mid offline.mid", "offline.mid is not a shard"),
        ("beam.chunks", "not a sound recording"),
    ] {
        bench.run(&format!("merge {files} --out merged.mid")).expect(1, &[cause]);
        assert!(!bench.path("merged.mid").exists() && !bench.path("merged.mid.partial").exists());
    }
    bench.run("replay beam.chunks --shard 3/3").expect(2, &["I/N"]);
}
