//! `feed --watch`: whatever arrives in a folder is stored once, under its own run.

use std::fs::{self, File};
use std::io::Write;
use std::ops::Range;
use std::thread::sleep;
use std::time::Duration;

use rustix::process::Signal;
use thresher_layout::ring::word;

use crate::bench::{BEAM, Bench, CHUNK_BYTES, FRAMES, JUDGE, gzip};
use crate::process::{Process, side_by_side, wait_until};

pub const HEAD: &str = "run,frame,layer,x,y,z\n";

/// Two hits in each frame.
pub fn rows(run: u32, frames: Range<u64>) -> String {
    frames
        .map(|frame| format!("{run},{frame},0,23.3,0,{}\n{run},{frame},1,30,0,1.25\n", frame % 50))
        .collect()
}

fn table(run: u32, frames: Range<u64>) -> String {
    HEAD.to_owned() + &rows(run, frames)
}

fn raw(chunks: Range<usize>) -> &'static [u8] {
    &BEAM[chunks.start * CHUNK_BYTES..chunks.end * CHUNK_BYTES]
}

fn frames_in(chunks: Range<usize>) -> u64 {
    raw(chunks)
        .chunks(CHUNK_BYTES)
        .map(|chunk| u64::from(u32::from_le_bytes(*chunk.last_chunk().unwrap())))
        .sum()
}

pub fn append(bench: &Bench, name: &str, bytes: impl AsRef<[u8]>) {
    File::options()
        .create(true)
        .append(true)
        .open(bench.path(name))
        .unwrap()
        .write_all(bytes.as_ref())
        .unwrap();
}

fn start() -> (Bench, Process) {
    let bench = Bench::new();
    fs::create_dir(bench.path("in")).unwrap();
    let node = bench.node("");
    (bench, node)
}

fn watch(bench: &Bench, flags: &str) -> Process {
    bench.start(&format!("feed --watch in --ring ring {flags}"))
}

/// The frames of each run. All must be complete, with nothing lost or in conflict.
#[track_caller]
fn stored(bench: &Bench, mut node: Process) -> Vec<(u32, u64)> {
    node.stop().ok();
    let runs = bench.run("runs live").ok().rows();
    assert!(runs.iter().all(|run| run["complete"] == "1"), "{runs:?}");
    runs.iter().map(|run| (run["run"].parse().unwrap(), run["frames"].parse().unwrap())).collect()
}

/// A last file is played after all others, and so tells that the feed has dealt with those.
fn finish(bench: &Bench, mut feed: Process, status: i32) {
    bench.write("in/zz.csv", table(99, 0..1));
    feed.await_log("played \"zz.csv\"");
    feed.stop().expect(status, &[]);
}

#[test]
fn what_is_appended_or_put_under_a_played_name_is_stored() {
    let (bench, node) = start();
    bench.write("in/a.chunks", raw(0..5));
    bench.write("in/b.chunks", raw(5..10));
    bench.write("in/c.csv", table(3, 0..10));
    let mut feed = watch(&bench, "--run 1");
    feed.await_logs("played", 3);
    append(&bench, "in/a.chunks", raw(10..20));
    bench.write("in/b.chunks", raw(20..25));
    append(&bench, "in/c.csv", rows(3, 10..30));
    finish(&bench, feed, 0);
    assert_eq!(stored(&bench, node), [(1, frames_in(0..25) + 31)]);
}

#[test]
fn a_slow_writer_loses_nothing() {
    let (bench, node) = start();
    bench.write("t.csv", table(5, 0..3000));
    bench.run("import t.csv --out t.mid --chunk-bytes 16384").ok();
    let (mid_line, mid_frame) = (table(6, 0..10), table(7, 0..10));
    let files = [
        ("in/a.chunks", BEAM.clone(), 10 * CHUNK_BYTES + 1000),
        ("in/b.mid.gz", gzip(bench.read("t.mid")), gzip(bench.read("t.mid")).len() / 2),
        ("in/c.csv", mid_line.clone().into(), table(6, 0..5).len() - 2),
    ];
    files.iter().for_each(|(name, bytes, cut)| bench.write(name, &bytes[..*cut]));
    let (mut open, cut) = (File::create(bench.path("in/d.csv")).unwrap(), mid_frame.find("7,5,1").unwrap());
    open.write_all(&mid_frame.as_bytes()[..cut]).unwrap();
    let feed = watch(&bench, "--run 1");
    bench.await_released(10);
    // The other files are as old, and so have had their turn by then.
    sleep(Duration::from_secs(1));
    files.iter().for_each(|(name, bytes, cut)| append(&bench, name, &bytes[*cut..]));
    { open }.write_all(&mid_frame.as_bytes()[cut..]).unwrap();
    finish(&bench, feed, 0);
    assert_eq!(stored(&bench, node), [(1, FRAMES + 3000 + 21)]);
}

#[test]
fn data_that_are_compressed_renamed_copied_imported_or_overlap_are_stored_once() {
    let (bench, node) = start();
    bench.write("in/a.csv", table(4, 0..302));
    bench.write("in/r.chunks", raw(0..8));
    let mut feed = watch(&bench, "--run 1");
    feed.await_logs("played", 2);
    bench.run("import in/a.csv --out in/a.mid --chunk-bytes 4096").ok();
    bench.write("in/a.csv.gz", gzip(bench.read("in/a.csv")));
    fs::rename(bench.path("in/a.csv"), bench.path("in/b.csv")).unwrap();
    bench.write("in/c.csv", table(4, 200..400));
    bench.write("in/s.chunks", raw(4..12));
    bench.write("in/r.chunks", raw(0..3));
    finish(&bench, feed, 0);
    assert_eq!(stored(&bench, node), [(1, 401 + frames_in(0..12))]);
}

#[test]
fn each_run_is_stored_under_its_own_number_in_whatever_order_it_comes() {
    let (bench, node) = start();
    bench.write("in/run9.csv", table(9, 50..59));
    bench.write("in/run10.csv", table(10, 0..10));
    bench.write("in/two.csv", table(11, 0..11) + &rows(12, 0..12));
    bench.write("in/while-later.csv", table(9, 0..20));
    finish(&bench, watch(&bench, ""), 0);
    assert_eq!(stored(&bench, node), [(9, 29), (10, 10), (11, 11), (12, 12), (99, 1)]);
}

#[test]
fn a_file_that_is_removed_after_an_interruption_leaves_its_chunk_numbers_used() {
    let (bench, node) = start();
    bench.write("in/a.chunks", raw(0..40));
    let mut feed = watch(&bench, "--run 1 --frames-per-second 100");
    bench.await_released(2);
    feed.stop().expect(0, &["interrupted"]);
    let played = bench.ring_word(word::PUBLISHED) as usize;
    fs::remove_file(bench.path("in/a.chunks")).unwrap();
    bench.write("in/b.chunks", raw(40..50));
    finish(&bench, watch(&bench, "--run 1"), 0);
    assert_eq!(stored(&bench, node), [(1, frames_in(0..played) + frames_in(40..50) + 1)]);
}

#[test]
fn a_run_goes_on_when_its_command_is_repeated_and_one_of_another_feed_is_refused() {
    let (bench, node) = start();
    bench.run("feed beam.chunks --ring ring --run 6").ok();
    watch(&bench, "--run 6 --seconds 3").wait().expect(1, &["run 6 has been fed"]);
    for (place, flags) in ["--run 5", "--run 5", ""].into_iter().enumerate() {
        bench.write(&format!("in/{place}.chunks"), raw(place..place + 1));
        let mut feed = watch(&bench, flags);
        feed.await_log("played");
        feed.stop().ok();
    }
    assert_eq!(stored(&bench, node), [(5, frames_in(0..2)), (6, FRAMES), (7, frames_in(2..3))]);
}

#[test]
fn chunks_that_were_in_a_ring_that_is_gone_are_sent_again() {
    let (bench, mut node) = start();
    bench.write("in/a.csv", table(4, 0..20_000));
    let mut feed = watch(&bench, "--frames-per-second 5000");
    bench.await_released(2);
    node.signal(Signal::STOP);
    wait_until("pending chunks", || bench.ring_word(word::PUBLISHED) > bench.ring_word(word::RELEASED) + 2);
    feed.kill();
    node.kill();
    fs::remove_file(bench.path("ring")).unwrap();
    fs::remove_file(bench.path("in/a.csv")).unwrap();
    bench.write("a.csv", table(4, 0..20_000));
    bench.run("import a.csv --out in/other-chunks.mid --chunk-bytes 5000").ok();
    let node = bench.node("");
    finish(&bench, watch(&bench, ""), 0);
    assert_eq!(stored(&bench, node), [(4, 20_000), (99, 1)]);
}

#[test]
fn a_file_that_stays_cut_short_or_gains_rows_in_a_played_frame_is_a_fault() {
    side_by_side(
        [
            ("in/a.chunks", raw(0..3).to_vec(), vec![1; 100]),
            ("in/a.csv", table(1, 0..3).into(), b"1,2,2,70,0,0\n".into()),
            ("in/a.csv", table(1, 0..3).into(), b"1,0,2,70,0,0\n".into()),
        ],
        |(name, first, more)| {
            let (bench, _node) = start();
            bench.write(name, first);
            let mut feed = watch(&bench, "");
            feed.await_log("played");
            append(&bench, name, more);
            finish(&bench, feed, 3);
        },
    );
}

#[test]
fn a_table_whose_last_line_has_no_end_is_played_when_the_feed_ends() {
    let (bench, node) = start();
    bench.write("in/a.csv", table(1, 0..3).trim_end());
    finish(&bench, watch(&bench, ""), 0);
    assert_eq!(stored(&bench, node), [(1, 3), (99, 1)]);
}

#[test]
fn the_list_of_version_0_1_is_taken_over() {
    let bench = Bench::new();
    fs::create_dir(bench.path("in")).unwrap();
    let line = |step: &str, sequence, frame| {
        format!("{{\"step\":{step},\"run\":0,\"sequence\":{sequence},\"frame\":{frame}}}\n")
    };
    let frames = frames_in(0..3);
    let list = [
        line(r#"{"began":"a.chunks"}"#, 0, 0),
        line(r#"{"played":"a.chunks"}"#, 3, frames),
        line(r#"{"began":"b.csv"}"#, 3, frames),
        line(r#"{"played":"b.csv"}"#, 4, frames + 10),
        line(r#""new_run""#, 0, 0).replace("\"run\":0", "\"run\":1"),
    ];
    bench.write("in/.fed", list.concat());
    bench.write("in/0-copy.chunks", raw(0..3));
    bench.write("in/a.chunks", raw(0..5));
    bench.write("in/b.csv", table(0, 0..14));
    let node = bench.start(&format!("run --ring ring --out live {JUDGE}"));
    finish(&bench, watch(&bench, ""), 0);
    assert_eq!(stored(&bench, node), [(1, frames_in(3..5) + 4), (99, 1)]);
}

#[test]
fn a_raw_dump_is_stored_as_a_replay_stores_it_however_often_its_feed_is_killed() {
    let (bench, mut node) = start();
    // The same chunks twice in one file are no copy.
    bench.write("in/0.chunks", BEAM.repeat(2));
    for kill in 0..4 {
        let mut feed = watch(&bench, "--run 1 --frames-per-second 2000");
        bench.await_released(bench.ring_word(word::PUBLISHED) + 5);
        feed.kill();
        fs::rename(bench.path(&format!("in/{kill}.chunks")), bench.path(&format!("in/{}.chunks", kill + 1)))
            .unwrap();
    }
    let mut feed = watch(&bench, "");
    feed.await_log("played");
    feed.stop().ok();
    node.stop().expect(0, &["run 1 is complete"]);
    let mut kept = bench.kept("live", "live.json");
    // An empty chunk ends the run.
    kept.totals.chunks -= 1;
    kept.assert_equals(&bench.offline(&[(1, 2)]));
}
