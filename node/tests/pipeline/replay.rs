//! `replay` and `dump`, on sound input and on bad.

use std::fs::File;

use rustix::process::Signal;
use thresher_layout::chunk::to_words;
use thresher_layout::{Chunk, ChunkShape, ChunkWriter, Fate, Hit, LAYERS, PointFrame};
use thresher_replay::recording::Record;
use zerocopy::IntoBytes;

use crate::bench::{BEAM, Bench, CHUNK_BYTES, FRAMES, JUDGE, beam, chunks_in};
use crate::process::{Ended, wait_until};

fn replay(bench: &Bench, input: &str) -> Ended {
    bench.run(&format!("replay {input} --out kept.mid --summary kept.json --force {JUDGE}"))
}

/// The sample with each frame changed, in chunks of the given size.
fn rewritten(chunk_bytes: usize, mut change: impl FnMut(u64, &mut [Vec<Hit>; LAYERS])) -> Vec<u8> {
    let words = to_words(&BEAM);
    let chunks: Vec<_> = words
        .as_bytes()
        .chunks(CHUNK_BYTES)
        .map(|chunk| Chunk::parse(chunk, ChunkShape::POINTS).unwrap())
        .collect();
    let mut writers = vec![ChunkWriter::new(ChunkShape::POINTS)];
    for (number, frame) in (0..).zip(chunks.iter().flat_map(Chunk::frames)) {
        let mut layers = frame.points().layers.map(<[Hit]>::to_vec);
        change(number, &mut layers);
        if !writers.last().unwrap().has_room_for(3 * PointFrame::of(&layers).hit_count(), chunk_bytes) {
            writers.push(ChunkWriter::new(ChunkShape::POINTS));
        }
        writers.last_mut().unwrap().push(PointFrame::of(&layers));
    }
    let mut bytes = vec![0xEE; writers.len() * chunk_bytes];
    writers.iter().zip(bytes.chunks_mut(chunk_bytes)).for_each(|(writer, chunk)| writer.write_to(chunk));
    bytes
}

#[test]
fn the_result_does_not_depend_on_threads_backend_chunk_size_or_compression() {
    let bench = Bench::new();
    let expected = bench.offline(&[(0, 1)]);
    assert_eq!((expected.totals.frames, expected.totals.chunks), (FRAMES, chunks_in(1)));
    bench.write("large.chunks", rewritten(100_004, |_, _| ()));
    for (input, out) in [
        ("beam.chunks --chunk-bytes 16384 --threads 5", "a.mid"),
        ("beam.chunks --chunk-bytes 16384 --backend reference", "b.mid.lz4"),
        ("large.chunks --chunk-bytes 100004", "c.mid"),
    ] {
        bench.run(&format!("replay {input} --config test.toml --out {out} --summary kept.json")).ok();
        let mut kept = bench.kept(out, "kept.json");
        kept.totals.chunks = expected.totals.chunks;
        kept.assert_equals(&expected);
        assert_eq!(bench.histograms(out), bench.histograms("offline.mid"));
    }
}

#[test]
fn a_recording_is_replayed_with_its_own_settings_and_differences_are_listed() {
    let bench = Bench::new();
    let kept = replay(&bench, "beam.chunks").ok().total("kept");
    let again = bench.run("replay kept.mid --compare").expect(0, &["the settings recorded in kept.mid"]);
    assert!(again.out.contains(&format!("all {kept} verdicts agree")));
    let changed = bench.run("replay kept.mid --compare --set selection.prescale=0").expect(1, &["differ"]);
    assert!(changed.out.contains("recorded prescale (prescaled), now dropped"));
}

#[test]
fn nothing_is_overwritten_without_force_and_an_input_never() {
    let bench = Bench::new();
    replay(&bench, "beam.chunks").ok();
    let before = bench.read("kept.mid");
    bench.run(&format!("replay beam.chunks --out kept.mid {JUDGE}")).expect(1, &["kept.mid", "--force"]);
    bench.run(&format!("replay beam.chunks --summary kept.mid {JUDGE}")).expect(1, &["not a summary"]);
    replay(&bench, "kept.mid").expect(1, &["is an input"]);
    bench.run("replay kept.mid --summary kept.mid --force").expect(1, &["of its own"]);
    bench.run("replay kept.mid --out new.mid --summary ./new.mid").expect(1, &["of its own"]);
    assert_eq!(bench.read("kept.mid"), before);
}

#[test]
fn the_file_of_a_second_run_never_replaces_an_input() {
    let bench = Bench::new();
    bench.run(&format!("replay beam.chunks --run 1 --out kept.1.mid {JUDGE}")).ok();
    bench.run(&format!("replay beam.chunks --run 2 --out other.mid {JUDGE}")).ok();
    let before = bench.read("kept.1.mid");
    for command in ["replay", "merge"] {
        bench
            .run(&format!("{command} kept.1.mid other.mid --out kept.mid --force"))
            .expect(1, &["kept.1.mid is an input"]);
        assert_eq!(bench.read("kept.1.mid"), before);
        assert!(!bench.path("kept.mid").exists());
    }
}

#[test]
fn a_chunk_with_a_broken_table_is_stored_whole_and_counted() {
    let bench = Bench::new();
    let mut words = to_words(&BEAM);
    let mut chunks: Vec<_> = words.chunks_mut(CHUNK_BYTES / 4).collect();
    let last = CHUNK_BYTES / 4 - 1;
    let lost: u32 = chunks[1..=4].iter().map(|chunk| chunk[last]).sum();
    chunks[1][last] = 5000;
    chunks[2][last - 2] = 900;
    let end = last - 4 * chunks[3][last] as usize - 1;
    chunks[3][end] = 1365;
    chunks[4].fill(u32::MAX);
    bench.write("bad.chunks", words.as_bytes());

    let ended = replay(&bench, "bad.chunks").expect(3, &["does not fit", "decrease", "run into the table"]);
    assert_eq!((ended.total("damaged chunks"), ended.total("frames")), (4, FRAMES - u64::from(lost)));
    let stored = bench.records("kept.mid").filter_map(|record| match record {
        Record::Outcome(outcome) if outcome.counts.fate == Fate::Damaged => outcome.content.whole,
        _ => None,
    });
    assert!(
        stored.flat_map(|whole| whole.words).eq(words[CHUNK_BYTES / 4..5 * CHUNK_BYTES / 4].iter().copied())
    );
}

#[test]
fn a_frame_with_an_impossible_hit_is_kept_as_damaged() {
    let bench = Bench::new();
    let bad = [[f32::NAN, 0.0, 0.0], [30.0, 0.0, f32::INFINITY], [50.0, 0.0, 0.0], [85.0, 0.0, 900.0]];
    bench.write(
        "bad.chunks",
        rewritten(CHUNK_BYTES, |number, layers| {
            if let Some(&[x, y, z]) = bad.get(number as usize) {
                layers[number as usize].push(Hit { x, y, z });
            }
        }),
    );
    assert_eq!(replay(&bench, "bad.chunks").expect(3, &[]).total("  damaged"), 4);
    let dump = bench.run("dump kept.mid").ok().out;
    assert!(
        (0..4).zip(dump.lines().skip(1)).all(|(frame, row)| row.starts_with(&format!("0,{frame},damaged,")))
    );
}

#[test]
fn a_wrong_chunk_size_or_unit_gets_a_message_that_names_both() {
    let bench = Bench::new();
    let shrink = |hit: &mut Hit| *hit = Hit { x: hit.x / 10.0, y: hit.y / 10.0, z: hit.z / 10.0 };
    bench
        .write("cm.chunks", rewritten(CHUNK_BYTES, |_, layers| layers.iter_mut().flatten().for_each(shrink)));
    bench.write("even.chunks", &BEAM[..64 * CHUNK_BYTES]);
    for input in [
        "cm.chunks --chunk-bytes 16384",
        "even.chunks --chunk-bytes 8192",
        "even.chunks --chunk-bytes 10000",
        "even.chunks --chunk-bytes 32768",
        "even.chunks --chunk-bytes 1048576",
    ] {
        bench.run(&format!("replay {input}")).expect(3, &["--chunk-bytes", "centimetres"]);
    }
}

#[test]
fn a_wrong_field_sign_or_a_silent_layer_gets_a_warning_and_a_sound_run_none() {
    let bench = Bench::new();
    replay(&bench, "beam.chunks").ok();
    assert_eq!(bench.json("kept.json")["warnings"], serde_json::json!([]));
    replay(&bench, "beam.chunks --set detector.field_tesla=1").expect(0, &["warning", "sign of the field"]);
    bench.write("blind.chunks", rewritten(CHUNK_BYTES, |_, layers| layers[2].clear()));
    replay(&bench, "blind.chunks").expect(0, &["warning: layer 2 has no hits"]);
}

#[test]
fn all_that_is_whole_is_used_and_the_message_names_file_and_offset() {
    let bench = Bench::new();
    bench.write("empty.chunks", []);
    replay(&bench, "empty.chunks").expect(3, &["empty.chunks, at byte offset 0", "empty"]);
    assert_eq!(replay(&bench, "empty.chunks beam.chunks").expect(3, &[]).total("frames"), FRAMES);

    bench.write("half.chunks", &BEAM[..3 * CHUNK_BYTES + CHUNK_BYTES / 2]);
    let ended = replay(&bench, "half.chunks").expect(3, &["half.chunks, at byte offset 49152"]);
    assert_eq!((ended.total("chunks"), ended.total("lost chunks")), (3, 1));

    replay(&bench, "beam.chunks").ok();
    let sound = bench.run("dump kept.mid").ok().total_rows();
    let mut bytes = bench.read("kept.mid");
    let middle = bytes.len() / 2;
    bytes[middle] ^= 4;
    bench.write("flipped.mid", bytes);
    let message = ["flipped.mid, at byte offset"];
    assert!(bench.run("dump flipped.mid").expect(3, &message).total_rows() >= sound - 1);
    assert!(replay(&bench, "flipped.mid").expect(3, &message).total("frames") >= sound - 1);
}

#[test]
fn a_file_that_is_cut_short_while_it_is_read_is_reported() {
    let bench = Bench::new();
    bench.write("last.chunks", &*BEAM);
    let mut job =
        bench.start(&format!("replay {} last.chunks --out kept.mid --backend reference {JUDGE}", beam(30)));
    wait_until("the replay to begin", || bench.path("kept.mid.partial").exists());
    job.signal(Signal::STOP);
    File::options().write(true).open(bench.path("last.chunks")).unwrap().set_len(20_000).unwrap();
    job.signal(Signal::CONT);
    let ended = job.wait().expect(3, &["last.chunks, at byte offset 16384", "cut short"]);
    assert_eq!((ended.total("chunks"), ended.total("lost chunks")), (chunks_in(30) + 1, chunks_in(1) - 1));
}

#[test]
fn a_bad_setting_is_refused_by_name_before_any_input_is_opened() {
    let bench = Bench::new();
    bench.write("bad.toml", "[detector]\nfeild_tesla = 1\n");
    for (flags, name) in [
        ("--config bad.toml", "feild_tesla"),
        ("--set detector.field_tesla=nan", "detector.field_tesla"),
        ("--set detector.field_tesla=400", "detector.field_tesla"),
    ] {
        bench.run(&format!("replay absent.chunks --out kept.mid {flags}")).expect(1, &[name]);
    }
    bench.run("replay beam.chunks --chunk-bytes 1001").expect(2, &["multiple of 4"]);
    assert_eq!(bench.list("."), ["bad.toml", "beam.chunks", "test.toml"]);
}
