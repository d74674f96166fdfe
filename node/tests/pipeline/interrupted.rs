//! What an offline command leaves when a signal ends it.

use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::process::Signal;

use crate::bench::{Bench, JUDGE, THRESHER, beam};
use crate::process::{Process, wait_until};

fn begun(bench: &Bench, command: &str, output: &str) -> Process {
    let mut thresher = Command::new(THRESHER);
    // SAFETY: it is one system call. Tests that run as a background job would pass on that SIGINT is ignored.
    unsafe {
        thresher.pre_exec(|| {
            libc::signal(libc::SIGINT, libc::SIG_DFL);
            Ok(())
        })
    };
    let job = bench.start_with(thresher, command);
    wait_until("its output to begin", || bench.path(&format!("{output}.partial")).exists());
    job
}

#[test]
fn no_partial_file_is_in_the_way_of_the_next_try() {
    let replay = |passes, output| format!("replay {} {JUDGE} --backend reference {output}", beam(passes));
    for (long, short, output) in [
        (replay(3000, "--report r.html"), replay(1, "--report r.html"), "r.html"),
        (replay(3000, "--out kept.mid"), replay(1, "--out kept.mid"), "kept.mid"),
        ("simulate s --frames 2000000 --truth".into(), "simulate s --frames 9 --truth".into(), "s.chunks"),
    ] {
        for signal in [Signal::INT, Signal::TERM, Signal::KILL] {
            let bench = Bench::new();
            let mut job = begun(&bench, &long, output);
            job.signal(signal);
            assert_eq!(job.wait().code, None);
            assert!(
                signal == Signal::KILL || bench.list(".") == ["beam.chunks", "test.toml"],
                "{:?}",
                bench.list(".")
            );
            bench.run(&short).ok();
            assert!(
                bench.path(output).exists() && bench.list(".").iter().all(|name| !name.ends_with(".partial"))
            );
        }
    }
}

#[test]
fn a_partial_file_that_is_being_written_or_is_a_nodes_is_not_replaced() {
    let bench = Bench::new();
    let replay = |passes, out| format!("replay {} {JUDGE} --backend reference --out {out}", beam(passes));
    let _first = begun(&bench, &replay(3000, "kept.mid"), "kept.mid");
    bench.run(&replay(1, "kept.mid --force")).expect(1, &["another thresher is writing"]);

    bench.node("").stop().ok();
    bench.write("live/run000001-00000.mid.partial", "what a crash has left");
    bench.run(&replay(1, "live/run000001-00000.mid")).expect(1, &["exists already"]);
}
