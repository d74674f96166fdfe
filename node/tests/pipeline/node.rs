//! A node that stands alone.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::process::{Resource, Rlimit, Signal, geteuid, setrlimit};
use thresher_layout::ring::word;
use thresher_replay::recording::{self, Reader};

use crate::bench::{BEAM, Bench, CHUNK_BYTES, FRAMES, JUDGE, THRESHER, beam, chunks_in};
use crate::process::wait_until;
use crate::seccomp::refuse;

#[test]
fn each_run_gets_files_that_roll_and_hold_what_a_replay_keeps() {
    let bench = Bench::new();
    let mut feed = bench.start(&format!("feed {} --ring ring --run 7", beam(3)));
    feed.await_log("waiting for a node");
    let mut node = bench.node("--file-bytes 200000");
    feed.wait().ok();
    bench.run("feed beam.chunks --ring ring --run 8").ok();
    assert!(bench.list("live").iter().all(|name| name.ends_with(".mid")), "a run that has ended is closed");
    assert!(!node.stop().ok().log.contains("incomplete"));
    bench.kept("live", "live.json").assert_equals(&bench.offline(&[(7, 3), (8, 1)]));

    let files = bench.list("live");
    assert_eq!(files[..2], ["run000007-00000.mid", "run000007-00001.mid"]);
    for path in files.iter().map(|name| bench.path("live").join(name)) {
        let header = Reader::open(&path).unwrap().header().unwrap().clone();
        assert_eq!(
            (header.build, &header.settings.unwrap()["selection"]["prescale"]),
            (recording::build(), &20.into())
        );
        assert!(path.metadata().unwrap().len() < 230_000);
    }
    for name in ["ring", "live", "live/run000008-00000.mid"] {
        assert_eq!(bench.path(name).metadata().unwrap().permissions().mode() & 0o077, 0, "{name} is open");
    }
}

#[test]
fn a_live_run_is_replayed_from_its_whole_chunks_to_the_same_verdicts() {
    for every in [1, 4] {
        let bench = Bench::new();
        let mut node = bench.node(&format!("--record-every {every}"));
        bench.run("feed beam.chunks --ring ring").ok();
        let kept = node.stop().ok().total("kept");
        let replay = bench.run("replay live --compare --out again.mid").ok();
        assert_eq!(replay.total("kept"), kept);
        if every == 1 {
            assert!(replay.out.contains(&format!("all {FRAMES} verdicts agree")));
            assert_eq!(bench.histograms("again.mid"), bench.histograms("live"));
        } else {
            assert!((FRAMES / 5..FRAMES / 2).contains(&replay.total("frames")));
        }
    }
}

#[test]
fn feed_plays_recordings_and_the_simulation_and_ends_a_loop_when_told() {
    let bench = Bench::new();
    let kept = bench.offline(&[(3, 1)]).totals.kept_frames();
    let mut node = bench.node("");
    bench.run("feed offline.mid --ring ring").ok();
    bench.run("feed --simulate 300 --ring ring --run 4").ok();
    bench.run("feed --simulate 100 --ring ring --run 5 --loop --seconds 1 --frames-per-second 5000").ok();
    assert!(!node.stop().ok().log.contains("incomplete"));
    let runs = &bench.json("live.json")["runs"];
    assert_eq!([&runs[0]["run"], &runs[0]["frames"], &runs[1]["frames"]], [3, kept, 300]);
    assert!((101..=5100).contains(&runs[2]["frames"].as_u64().unwrap()), "{}", runs[2]);
}

#[test]
fn sighup_applies_good_settings_in_a_new_file_with_no_gap_and_refuses_bad_ones() {
    let bench = Bench::new();
    let mut node = bench.node("");
    let mut feed = bench.start("feed beam.chunks --ring ring --loop");
    bench.await_released(50);
    bench.write("test.toml", "[selection]\nprescael = 1\n");
    node.signal(Signal::HUP);
    node.await_log("prescael");
    bench.write("test.toml", "[selection]\nprescale = 3\n");
    node.signal(Signal::HUP);
    node.await_logs("running on", 2);
    bench.await_released(bench.ring_word(word::PUBLISHED) + 50);
    feed.stop().ok();

    assert_eq!(node.stop().ok().total("chunks"), bench.ring_word(word::PUBLISHED));
    let files = bench.list("live");
    let prescale_in = |name| {
        bench.run(&format!("replay live/{name} --compare")).ok();
        let reader = Reader::open(&bench.path("live").join(name)).unwrap();
        reader.header().unwrap().settings.as_ref().unwrap()["selection"]["prescale"].clone()
    };
    assert_eq!(Vec::from_iter(files.iter().map(prescale_in)), [20, 3]);
    assert_eq!(bench.json("live.json")["runs"][0]["missing"], serde_json::json!([]));
}

#[test]
fn a_run_number_is_used_once() {
    let bench = Bench::new();
    bench.write("other.chunks", &BEAM[CHUNK_BYTES..]);
    let mut node = bench.node("");
    bench.run("feed beam.chunks --ring ring --run 1").ok();
    bench.run("feed beam.chunks --ring ring --run 2").ok();
    for input in ["beam.chunks", "other.chunks"] {
        bench.run(&format!("feed {input} --ring ring --run 1")).expect(1, &["run 1", "--run"]);
    }
    assert_eq!(node.stop().ok().total("frames"), 2 * FRAMES);

    // A new ring knows no runs, so it falls to the totals to notice.
    fs::remove_file(bench.path("ring")).unwrap();
    let mut node = bench.node("");
    bench.run("feed beam.chunks --ring ring --run 1").ok();
    bench.run("feed other.chunks --ring ring --run 2").ok();
    let ended = node.stop().expect(3, &["run 2 has two different chunks"]);
    assert_eq!(
        [ended.total("repeated chunks"), ended.total("conflicting chunks")],
        [chunks_in(1), chunks_in(1) - 1]
    );
}

#[test]
fn chunks_of_the_last_run_that_wait_in_the_ring_are_filed_under_it() {
    let bench = Bench::new();
    bench.node("--slots 1000").stop().ok();
    let mut first = bench.start("feed beam.chunks --ring ring --run 1");
    wait_until("the first run", || bench.ring_word(word::PUBLISHED) == chunks_in(1));
    first.kill();
    let mut second = bench.start("feed beam.chunks --ring ring --run 2");
    wait_until("the second run", || bench.ring_word(word::PUBLISHED) == chunks_in(2));
    let mut node = bench.node("--slots 1000");
    second.wait().ok();
    node.stop().ok();
    assert_eq!(bench.list("live"), ["run000001-00000.mid", "run000002-00000.mid"]);
    bench.kept("live", "live.json").assert_equals(&bench.offline(&[(1, 1), (2, 1)]));
}

fn limited(program: impl AsRef<std::ffi::OsStr>, resource: Resource, bytes: u64) -> Command {
    let mut command = Command::new(program);
    let limit = Rlimit { current: Some(bytes), maximum: Some(bytes) };
    // SAFETY: it makes one system call, and allocates nothing.
    unsafe { command.pre_exec(move || Ok(setrlimit(resource, limit)?)) };
    command
}

#[test]
fn a_disk_that_fills_is_an_error_that_releases_nothing_unsafe() {
    let bench = Bench::new();
    let arguments = format!("run --ring ring --out live --slots 8 {JUDGE}");
    let mut node = bench.start_with(limited(THRESHER, Resource::Fsize, 300_000), &arguments);
    let mut feed = bench.start(&format!("feed {} --ring ring", beam(5)));
    node.wait().expect(1, &["cannot write live/run000000-00000.mid.partial"]);
    assert!(bench.run("dump live").ok().total_rows() > 0);

    let mut node = bench.node("--slots 8");
    feed.wait().ok();
    node.stop().expect(0, &["recovered"]);
    bench.kept("live", "live.json").assert_equals(&bench.offline(&[(0, 5)]));
}

/// As on Linux 5.1 to 5.5, whose ring cannot be asked for its operations.
#[test]
fn a_ring_that_may_lack_the_operations_is_not_used() {
    let (bench, mut command) = (Bench::new(), Command::new(THRESHER));
    // SAFETY: it makes two system calls, and allocates nothing.
    unsafe { command.pre_exec(|| refuse(libc::SYS_io_uring_register)) };
    let arguments = format!("replay beam.chunks --out old.mid --summary old.json {JUDGE}");
    bench.start_with(command, &arguments).wait().expect(0, &["io_uring is refused"]);
    bench.kept("old.mid", "old.json").assert_equals(&bench.offline(&[(0, 1)]));
}

#[test]
fn it_works_without_root_locked_memory_or_io_uring_and_says_so_once() {
    const NOBODY: u32 = 65534;
    let bench = Bench::new();
    // Another user may not be able to reach the build.
    bench.start_with(Command::new("install"), &format!("-m755 {THRESHER} thresher")).wait().ok();
    let confined = |arguments: &str| {
        let mut command = limited(bench.path("thresher"), Resource::Memlock, 64 << 10);
        if geteuid().is_root() {
            for name in [".", "beam.chunks", "test.toml"] {
                std::os::unix::fs::chown(bench.path(name), Some(NOBODY), None).unwrap();
            }
            command.uid(NOBODY).gid(NOBODY);
        }
        // SAFETY: it makes two system calls, and allocates nothing.
        unsafe { command.pre_exec(|| refuse(libc::SYS_io_uring_setup)) };
        bench.start_with(command, arguments)
    };
    let mut node =
        confined(&format!("run --ring ring --out live --summary live.json --file-bytes 50000 {JUDGE}"));
    confined("feed beam.chunks --ring ring").wait().ok();
    assert_eq!(node.stop().ok().log.matches("io_uring is refused").count(), 1);
    bench.kept("live", "live.json").assert_equals(&bench.offline(&[(0, 1)]));
}
