//! The ring file: producers of both kinds, foreign ones, and files that are no ring.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::process::Command;
use std::time::Duration;

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use thresher_layout::chunk::to_words;
use thresher_layout::ring::{RingSize, word};
use thresher_replay::recording::Record;
use zerocopy::IntoBytes;

use crate::bench::{BEAM, Bench, CHUNK_BYTES, JUDGE, beam, chunks_in};
use crate::gpu::emulated;
use crate::process::Process;
use crate::process::wait_until;

#[test]
fn the_example_producer_feeds_a_node() {
    let bench = Bench::new();
    bench.write("producer.c", include_str!("../../examples/producer.c"));
    bench.start_with(Command::new("cc"), "-O2 -Wall -Wextra -Werror -o producer producer.c").wait().ok();
    let mut node = bench.node("--slots 5");
    bench.start_with(Command::new(bench.path("producer")), "ring beam.chunks 12").wait().ok();
    node.stop().expect(0, &["run 12 is complete"]);
    bench.kept("live", "live.json").assert_equals(&bench.offline(&[(12, 1)]));
}

#[test]
fn a_free_running_producer_that_never_laps_the_node_loses_nothing() {
    let bench = Bench::new();
    let mut node = bench.node("--slots 1000");
    bench.run("feed beam.chunks --ring ring --run 1 --free-running").ok();
    bench.run("feed beam.chunks --ring ring --run 2").ok();
    node.stop().ok();
    bench.kept("live", "live.json").assert_equals(&bench.offline(&[(1, 1), (2, 1)]));
}

#[test]
fn a_node_that_is_overtaken_judges_nothing_torn_and_accounts_for_every_chunk() {
    let bench = Bench::new();
    overtake(&bench, bench.node("--slots 3 --record-every 1"));
}

/// A GPU reads chunks where the producer has put them.
#[test]
fn a_node_with_a_gpu_that_is_overtaken_judges_nothing_torn_either() {
    let bench = Bench::new();
    let flags = "--ring ring --out live --backend cuda --slots 16 --record-every 1";
    let mut node = emulated(&bench, &[], &format!("run {flags} {JUDGE}"));
    node.await_log("running on cuda");
    overtake(&bench, node);
}

fn overtake(bench: &Bench, mut node: Process) {
    const PASSES: u64 = 400;
    bench.run(&format!("feed {} --ring ring --free-running", beam(PASSES))).ok();
    let ended = node.stop().expect(3, &["is lost"]);
    assert_eq!(ended.total("chunks") + ended.total("lost chunks"), chunks_in(PASSES));
    assert!(!ended.log.contains("incomplete"));

    let sample = to_words(&BEAM);
    let mut judged = 0;
    for record in bench.records("live") {
        let Record::Outcome(outcome) = record else { continue };
        let Some(whole) = outcome.content.whole else { continue };
        let fed = sample.as_bytes().chunks(CHUNK_BYTES).cycle().nth(whole.label.sequence as usize).unwrap();
        assert!(
            whole.words.as_bytes() == thresher_layout::ChunkShape::POINTS.used_parts(fed).concat(),
            "{:?} is torn",
            whole.label
        );
        judged += 1;
    }
    assert_eq!(judged, ended.total("chunks"));
}

#[test]
fn what_is_overwritten_while_the_node_is_away_is_counted_under_its_own_run() {
    const SLOTS: u64 = 8;
    let (bench, flags) = (Bench::new(), format!("--slots {SLOTS}"));
    let mut node = bench.node(&flags);
    let first = "feed beam.chunks --ring ring --run 1 --free-running";
    let mut feed = bench.start(&format!("{first} --frames-per-second 100"));
    bench.await_released(1);
    feed.stop().ok();
    let stored = node.stop().ok().total("chunks");

    let mut feed = bench.start(first);
    wait_until("the first run", || bench.ring_word(word::PUBLISHED) == chunks_in(1));
    feed.kill();
    let mut feed = bench.start("feed beam.chunks --ring ring --run 2 --free-running");
    wait_until("the second run", || bench.ring_word(word::PUBLISHED) == chunks_in(2));
    let mut node = bench.node(&flags);
    feed.wait().ok();
    node.stop().expect(3, &[]);
    let runs = &bench.json("live.json")["runs"];
    assert_eq!(runs[0]["lost"], serde_json::json!([[stored, chunks_in(1)]]));
    assert_eq!(runs[1]["lost"], serde_json::json!([[0, chunks_in(1) - (SLOTS - 1)]]));
}

#[test]
fn a_producer_that_writes_nonsense_cannot_crash_the_node() {
    let shape = RingSize { slots: 4, chunk_bytes: CHUNK_BYTES };
    let (bench, mut random) = (Bench::new(), Pcg64::seed_from_u64(3));
    let mut node = bench.node("--slots 4");
    let ring = File::options().write(true).open(bench.path("ring")).unwrap();
    let put = |offset: usize, bytes: &[u8]| ring.write_all_at(bytes, offset as u64).unwrap();
    let nonsense = |random: &mut Pcg64| match random.random_range(0..5) {
        0 => random.random(),
        1 => u64::MAX - random.random_range(0..3),
        2 => CHUNK_BYTES as u64,
        _ => random.random_range(0..20_u64),
    };
    for _ in 0..400 {
        let slot = random.random_range(0..shape.slots);
        put(shape.slot_offset(slot), &BEAM[random.random_range(0..4) * CHUNK_BYTES / 2..][..CHUNK_BYTES]);
        put(shape.descriptor_offset(slot), [(); 4].map(|()| nonsense(&mut random)).as_bytes());
        put(word::PUBLISHED, bench.ring_word(word::PUBLISHED).wrapping_add(1).as_bytes());
        if random.random_bool(0.2) {
            let header = [word::PUBLISHED, word::FREE_RUNNING, word::RELEASED, word::RELEASED_SHIFT];
            put(header[random.random_range(0..header.len())], nonsense(&mut random).as_bytes());
        }
        std::thread::sleep(Duration::from_millis(2));
    }
    assert!(node.is_running());
    assert!(node.stop().expect(3, &[]).total("damaged chunks") > 0);
    bench.run("dump live").ok();
    let restarted = bench.node("--slots 4").stop();
    assert!(matches!(restarted.code, Some(0 | 3)), "{restarted:?}");
}

#[test]
fn a_file_that_is_no_sound_ring_is_refused_and_left_untouched() {
    let bench = Bench::new();
    bench.node("--slots 2").stop().ok();
    let sound = bench.read("ring");
    let changed = |place: usize| [&sound[..place], &[sound[place] + 1], &sound[place + 1..]].concat();
    for (bytes, cause) in [
        (Vec::new(), "not a thresher ring"),
        (BEAM.clone(), "not a thresher ring"),
        (changed(8), "version 2"),
        (changed(12), "damaged"),
        (sound[..RingSize { slots: 2, chunk_bytes: CHUNK_BYTES }.bytes() - 1].to_vec(), "cut short"),
    ] {
        bench.write("ring", &bytes);
        bench.launch_node("").wait().expect(1, &[cause]);
        bench.run("feed beam.chunks --ring ring").expect(1, &[cause]);
        assert!(bench.read("ring") == bytes);
    }
}

#[test]
fn a_ring_larger_than_its_file_system_is_refused() {
    let (bench, memory) = (Bench::new(), tempfile::tempdir_in("/dev/shm").unwrap());
    let shape = "--slots 65536 --chunk-bytes 67108864";
    bench
        .run(&format!("run --ring {}/ring --out live {shape}", memory.path().display()))
        .expect(1, &["space", "--slots"]);
    assert_eq!(fs::read_dir(&memory).unwrap().count(), 0);
}

#[test]
fn a_ring_has_one_node_and_one_producer_and_a_folder_one_writer() {
    let bench = Bench::new();
    let mut node = bench.node("");
    let mut feed = bench.start("feed beam.chunks --ring ring --loop --frames-per-second 2000");
    bench.await_released(1);
    bench.run(&format!("run --ring ring --out other {JUDGE}")).expect(1, &["another node"]);
    bench.run(&format!("run --ring second --out live {JUDGE}")).expect(1, &["another thresher"]);
    bench.run("feed beam.chunks --ring ring --run 9").expect(1, &["another producer"]);
    feed.stop().ok();
    assert_eq!(node.stop().ok().total("chunks"), bench.ring_word(word::PUBLISHED));
}

#[test]
fn a_ring_that_is_removed_or_cut_short_while_in_use_gets_a_message() {
    let bench = Bench::new();
    let mut node = bench.node("");
    fs::remove_file(bench.path("ring")).unwrap();
    node.wait().expect(1, &["has been removed"]);
    let mut node = bench.node("");
    bench.write("ring", []);
    node.wait().expect(1, &["has been cut short"]);
}
