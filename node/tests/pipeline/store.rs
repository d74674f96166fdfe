//! A slot is released only when its outcome can be read back, and a chunk is a repeat only if it is the same data.

use std::fs;
use std::os::unix::process::CommandExt;
use std::process::Command;

use thresher::ring::Ring;
use thresher_layout::chunk::to_words;
use thresher_layout::ring::{Descriptor, SlotContent};
use thresher_layout::{Chunk, ChunkShape, ChunkWriter, Label};
use zerocopy::IntoBytes;

use crate::bench::{BEAM, Bench, CHUNK_BYTES, FRAMES, JUDGE, THRESHER, beam};
use crate::loopback::listening;
use crate::process::{Ended, Process, wait_until};
use crate::seccomp::refuse;

type Labelled = (Label, Vec<u32>);

/// As run 9.
fn labelled(chunks: impl IntoIterator<Item = Vec<u32>>) -> Vec<Labelled> {
    let mut next = Label { run: 9, ..Label::default() };
    let label = |words: Vec<u32>| {
        let label = next;
        next.sequence += 1;
        next.first_frame += u64::from(words[words.len() - 1]);
        (label, words)
    };
    let mut all: Vec<_> = chunks.into_iter().map(label).collect();
    all.last_mut().unwrap().0.last = true;
    all
}

fn beam_chunks() -> impl DoubleEndedIterator<Item = Vec<u32>> {
    BEAM.chunks(CHUNK_BYTES).map(to_words)
}

/// Writes them into the ring, and waits for their release.
fn play<'a>(bench: &Bench, chunks: impl IntoIterator<Item = &'a Labelled>) {
    let mut ring = Ring::open_as_producer(&bench.path("ring")).unwrap();
    let (mut producer, _) = ring.producer();
    for (label, words) in chunks {
        let bytes = words.as_bytes();
        wait_until("a free slot", || !producer.free_slots(1).is_empty());
        producer.free_slots(1)[0][..bytes.len()].copy_from_slice(bytes);
        producer
            .publish(Descriptor { label: *label, holds: SlotContent::Chunk { bytes: bytes.len() as u64 } });
    }
    wait_until("their release", || producer.await_release() == 0);
}

/// Starts a node on a new ring, and returns it once it has released these chunks.
fn node_given<'a>(bench: &Bench, flags: &str, chunks: impl IntoIterator<Item = &'a Labelled>) -> Process {
    let _ = fs::remove_file(bench.path("ring"));
    let node = bench.node(flags);
    play(bench, chunks);
    node
}

/// Every frame is kept, so that the rows of `dump` count what is stored.
const KEEP_ALL: &str = "--set selection.prescale=1";

#[track_caller]
fn assert_stored(bench: &Bench, ended: &Ended, frames: u64) {
    assert_eq!([ended.total("frames"), bench.run("dump live").total_rows()], [frames; 2]);
}

#[test]
fn other_data_under_a_used_run_number_is_stored_and_flagged() {
    let empty = || [ChunkWriter::new(ChunkShape::POINTS).packed()].into_iter();
    let (first, second) = (labelled(beam_chunks()), labelled(beam_chunks().rev()));
    let chunk_0_last = [&second[1..], &second[..1]].concat();
    let after_empty = [labelled(empty().chain(beam_chunks())), labelled(empty().chain(beam_chunks().rev()))];
    // Neither the table nor the outermost hits tell these from the first. The last chunk has few hits.
    let nudged = |mut words: Vec<u32>| {
        let middle = Chunk::parse(words.as_bytes(), ChunkShape::POINTS).unwrap().points().len() / 2;
        words[3 * middle] ^= 1;
        words
    };
    let inner_hits_differ = labelled(beam_chunks().map(nudged));
    for [first, second] in [[first.clone(), chunk_0_last], after_empty, [first, inner_hits_differ]] {
        let bench = Bench::new();
        node_given(&bench, KEEP_ALL, &first).stop().ok();
        let ended =
            node_given(&bench, KEEP_ALL, &second).stop().expect(3, &["run 9 has two different chunks"]);
        assert_stored(&bench, &ended, 2 * FRAMES);
    }
}

#[test]
fn the_second_use_of_a_run_number_is_stored_once_when_it_is_sent_again_after_a_restart() {
    let (first, second) = (labelled(beam_chunks()), labelled(beam_chunks().rev()));
    // More than the totals themselves remember.
    let part = &second[..80];
    for kill in [false, true] {
        let bench = Bench::new();
        node_given(&bench, KEEP_ALL, &first).stop().ok();
        let mut node = node_given(&bench, KEEP_ALL, part);
        if kill {
            node.kill()
        } else {
            drop(node.stop())
        }
        let ended = node_given(&bench, KEEP_ALL, second.iter().chain(&first)).stop();
        assert_eq!(ended.total("repeated chunks"), (part.len() + first.len()) as u64);
        assert_stored(&bench, &ended, 2 * FRAMES);
    }
}

#[test]
fn what_a_failed_sync_has_left_in_the_page_cache_is_written_again_before_it_is_trusted() {
    let bench = Bench::new();
    bench.write("failing_sync.c", include_str!("failing_sync.c"));
    let flags = "-shared -fPIC -Wall -Wextra -Werror -o failing_sync.so failing_sync.c";
    bench.start_with(Command::new("cc"), flags).wait().ok();
    let node = || {
        let mut command = Command::new(THRESHER);
        command.env("LD_PRELOAD", bench.path("failing_sync.so"));
        // SAFETY: it makes two system calls, and allocates nothing.
        unsafe { command.pre_exec(|| refuse(libc::SYS_io_uring_setup)) };
        let mut node =
            bench.start_with(command, &format!("run --ring ring --out live --summary live.json {JUDGE}"));
        node.await_log("running on");
        node
    };
    let mut failing = node();
    play(&bench, &labelled(beam_chunks())[..10]);
    bench.write("fail", "");
    let mut feed = bench.start("feed beam.chunks --ring ring --run 9");
    failing.wait().expect(1, &["cannot write live/run000009-00000.mid.partial"]);
    let mut restarted = node();
    feed.wait().ok();
    restarted.stop().ok();
    bench.kept("live", "live.json").assert_equals(&bench.offline(&[(9, 1)]));

    // A failure makes Linux forget the writes before it. The first file is finished by the next two syncs.
    let log = String::from_utf8(bench.read("disk.log")).unwrap();
    let (before, after) = log.split_once("failure").unwrap();
    let written = |calls: &str| -> Vec<Vec<usize>> {
        let writes = calls.lines().filter_map(|call| call.strip_prefix("write "));
        writes.map(|range| range.split(' ').map(|offset| offset.parse().unwrap()).collect()).collect()
    };
    let (forgotten, again) =
        (written(before.rsplit_once("sync").unwrap().1), written(after.split_once("sync").unwrap().0));
    let mut bytes = forgotten.iter().flat_map(|range| range[0]..range[1]);
    assert!(
        !forgotten.is_empty()
            && bytes.all(|byte| again.iter().any(|range| (range[0]..range[1]).contains(&byte)))
    );
}

#[test]
fn an_open_file_or_a_folder_that_is_removed_stops_the_node_and_loses_nothing() {
    for removed in ["live/run000009-00000.mid.partial", "live"] {
        let bench = Bench::new();
        let mut node = node_given(&bench, "", &labelled(beam_chunks())[..10]);
        bench.start_with(Command::new("rm"), &format!("-r {removed}")).wait().ok();
        let mut feed = bench.start("feed beam.chunks --ring ring --run 9");
        node.wait().expect(1, &["has been removed"]);
        let mut node = bench.node("");
        feed.wait().ok();
        node.stop().ok();
        bench.kept("live", "live.json").assert_equals(&bench.offline(&[(9, 1)]));
    }
}

#[test]
fn finished_files_may_be_moved_away_in_the_middle_of_a_run() {
    let (bench, chunks, flags) = (Bench::new(), labelled(beam_chunks()), "--file-bytes 20000");
    node_given(&bench, flags, &chunks[..50]).stop().ok();
    let moved = bench.list("live");
    fs::create_dir(bench.path("tape")).unwrap();
    for name in &moved {
        fs::rename(bench.path("live").join(name), bench.path("tape").join(name)).unwrap();
    }
    let ended = node_given(&bench, flags, &chunks[40..]).stop().expect(0, &["run 9 is complete"]);
    assert!(!ended.log.contains("missing") && bench.list("live").iter().all(|name| !moved.contains(name)));
    bench.kept("tape live", "live.json").assert_equals(&bench.offline(&[(9, 1)]));
}

#[test]
fn histograms_that_a_kill_has_cut_short_say_how_many_frames_they_cover() {
    let (bench, chunks) = (Bench::new(), labelled(beam_chunks()));
    node_given(&bench, "", &chunks[..50]).kill();
    let ended = node_given(&bench, "", &chunks[50..]).stop();
    let covered =
        bench.histograms("live").iter().find(|histogram| histogram.name == "verdict").unwrap().entries();
    let coverage = format!("{covered} of {FRAMES} frames");
    assert!(covered < FRAMES && bench.json("live.json")["warnings"].to_string().contains(&coverage));
    ended.expect(0, &[&coverage]);
    assert!(bench.run("dump live --histograms").expect(0, &[&coverage]).out.contains(&coverage));
}

#[test]
fn a_collector_has_exact_histograms_wherever_repeats_fall_in_a_batch() {
    let (bench, chunks) = (Bench::new(), labelled(beam_chunks()));
    let (mut collector, address) = listening(&bench, "collect --out live --summary live.json");
    let mut node = bench.start(&format!("run --ring ring --collector {address} {JUDGE}"));
    node.await_log("running on");
    play(&bench, chunks.iter().step_by(3));
    play(&bench, &chunks);
    node.stop().ok();
    assert_eq!(collector.stop().ok().total("repeated chunks"), chunks.len().div_ceil(3) as u64);
    bench.offline(&[(9, 1)]);
    assert_eq!(bench.histograms("live"), bench.histograms("offline.mid"));
    assert_eq!(bench.json("live.json")["histograms"], bench.json("offline.json")["histograms"]);
}

#[test]
fn gaps_and_overlaps_in_the_frame_numbers_are_counted() {
    for (shift, key, fault) in
        [(7, "gap_frames", "7 missing frames"), (-3, "overlap_frames", "3 twice-numbered")]
    {
        let (bench, mut chunks) = (Bench::new(), labelled(beam_chunks()));
        for (label, _) in &mut chunks[20..] {
            label.first_frame = label.first_frame.strict_add_signed(shift);
        }
        chunks.swap(19, 40);
        let ended = node_given(&bench, "", &chunks).stop().expect(3, &[fault]);
        let summary = bench.json("live.json");
        assert_eq!([&summary[key], &summary["runs"][0][key]], [shift.abs(); 2]);
        assert!(!ended.log.contains("is complete"));
    }
}

#[test]
fn a_gap_in_imported_data_is_no_loss() {
    let bench = Bench::new();
    bench.write("hits.csv", "frame,layer,x,y,z\n5,0,23.3,0,0\n100000,0,23.3,0,0\n");
    bench.run("import hits.csv --out hits.mid --chunk-bytes 16384").ok();
    bench.run("replay hits.mid --summary offline.json").ok();
    let mut node = bench.node("");
    bench.run("feed hits.mid --ring ring").ok();
    node.stop().expect(0, &["run 0 is complete"]);
    for summary in ["offline.json", "live.json"].map(|name| bench.json(name)) {
        assert_eq!([&summary["gap_frames"], &summary["skipped_frames"]], [0, 99_994]);
    }
}

#[test]
fn a_run_that_has_lost_chunks_is_not_called_complete() {
    let bench = Bench::new();
    let mut node = bench.node("--slots 2");
    bench.run(&format!("feed {} --ring ring --run 9 --free-running", beam(50))).ok();
    let ended = node.stop().expect(3, &["is lost", "run 9 has ended with"]);
    assert!(!ended.log.contains("is complete"));
}
