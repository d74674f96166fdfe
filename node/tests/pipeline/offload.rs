//! `serve` and `ask`. What comes back is held against a replay.

use std::fs;
use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;
use std::process::Command;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::Signal;
use thresher_layout::FrameId;
use thresher_layout::offload::{Client, OffloadError};
use zerocopy::IntoBytes;

use crate::bench::{Bench, CHUNK_BYTES, FRAMES, JUDGE, beam};
use crate::loopback::connect;
use crate::process::{Process, wait_until};

const FIRST: FrameId = FrameId { run: 1, frame: 0 };

fn serve(bench: &Bench, flags: &str) -> Process {
    let mut server = bench.start(&format!("serve --socket socket {flags}"));
    server.await_log("serving");
    server
}

/// The kept frames, with their hits and their tracks.
fn listed(bench: &Bench, recording: &str) -> [String; 3] {
    ["", "--hits", "--tracks"].map(|table| bench.run(&format!("dump {recording} {table}")).ok().out)
}

#[track_caller]
fn assert_answers_as_a_replay(bench: &Bench, clients: usize) {
    bench.run(&format!("replay beam.chunks --run 7 --out replayed.mid --force {JUDGE}")).ok();
    let asked =
        format!("ask beam.chunks --socket socket --run 7 --clients {clients} --out asked.mid --force");
    assert_eq!(bench.run(&asked).ok().total("frames"), FRAMES);
    let expected = listed(bench, "replayed.mid");
    assert!(expected[2].lines().count() > 30 && listed(bench, "asked.mid") == expected, "the answers differ");
}

fn metric(server: &Process, name: &str) -> f64 {
    let log = server.log();
    let (mut stream, mut text) =
        (connect(log.split_once("http://").unwrap().1.split_once('/').unwrap().0), String::new());
    stream.write_all(b"GET /metrics HTTP/1.0\r\n\r\n").unwrap();
    stream.read_to_string(&mut text).unwrap();
    let name = format!("thresher_serve_{name}{{preset=\"default\"}} ");
    text.lines().find_map(|row| row.strip_prefix(&name)).unwrap().parse().unwrap()
}

/// One that has greeted the server, and is then on its own.
fn greeted(bench: &Bench) -> UnixStream {
    let stream = UnixStream::connect(bench.path("socket")).unwrap();
    Client::open(&stream, "").unwrap();
    stream
}

fn last_words(mut stream: UnixStream, bytes: &[u8]) -> String {
    let mut reply = Vec::new();
    stream.write_all(bytes).unwrap();
    stream.read_to_end(&mut reply).unwrap();
    assert_eq!(reply[..4], [1, 0, 0, 0]);
    String::from_utf8(reply.split_off(8)).unwrap()
}

#[test]
fn any_number_of_clients_gets_the_answers_of_a_replay_and_many_share_batches() {
    let bench = Bench::new();
    // A lone client that was made to wait for this deadline would take half an hour.
    let server = serve(&bench, &format!("{JUDGE} --http 0 --deadline-us 1000000"));
    assert_answers_as_a_replay(&bench, 1);
    assert_eq!(metric(&server, "batch_events_count"), FRAMES as f64);
    drop(server);

    let mut server = serve(&bench, &format!("{JUDGE} --http 0 --deadline-us 2000"));
    assert_answers_as_a_replay(&bench, 16);
    assert_answers_as_a_replay(&bench, 200);
    assert_eq!(metric(&server, "batch_events_sum"), 2.0 * FRAMES as f64);
    assert_eq!(metric(&server, "latency_seconds_count"), 2.0 * FRAMES as f64);
    assert!(metric(&server, "batch_events_count") < FRAMES as f64);
    assert!(server.stop().ok().out.starts_with("default: 4000 events answered and 0 refused"));
    assert!(!bench.path("socket").exists());
}

#[test]
fn tracks_come_back_as_a_replay_finds_them() {
    let bench = Bench::new();
    let _server = serve(&bench, "--preset velo --preset velo-strips --preset calorimeter --threads 1");
    for preset in ["velo", "velo-strips", "calorimeter"] {
        bench.run(&format!("simulate events --preset {preset} --frames 40 --force")).ok();
        let tracks = |command: &str| {
            bench.run(&format!("{command} events.chunks --preset {preset} --out tracks.mid --force")).ok();
            ["--tracks", "--track-hits"].map(|table| bench.run(&format!("dump tracks.mid {table}")).ok().out)
        };
        let expected = tracks("replay");
        assert!(expected[0].lines().count() > 40);
        for clients in [1, 16, 200] {
            assert!(
                tracks(&format!("ask --socket socket --clients {clients}")) == expected,
                "{preset}, {clients}"
            );
        }
    }

    bench.write("client.c", include_str!("../../examples/client.c"));
    bench.start_with(Command::new("cc"), "-O2 -Wall -Wextra -Werror -o client client.c").wait().ok();
    let out = bench.start_with(Command::new(bench.path("client")), "socket").wait().ok().out;
    assert_eq!(out, "a track of 5 hits, with slopes 0.100 and 0.050\n");
}

#[test]
fn a_selection_that_looks_across_frames_is_sent_whole_chunks() {
    let bench = Bench::of_pixels();
    let _server = serve(&bench, JUDGE);
    assert_answers_as_a_replay(&bench, 16);
}

#[test]
fn a_table_goes_to_the_preset_that_takes_it_and_pulses_come_back_as_a_replay_finds_them() {
    let (bench, xenon) = (Bench::new(), "--preset xenon --channels lz.channels.csv --threads 1");
    bench.run("simulate lz --preset xenon --frames 4").ok();
    let _server = serve(&bench, &format!("--preset velo {xenon}"));
    let [asked, replayed] =
        ["ask --socket socket --preset xenon".into(), format!("replay {xenon}")].map(|command| {
            bench.run(&format!("{command} lz.chunks --out pulses.mid --force")).ok();
            bench.run("dump pulses.mid --pulses").ok().out
        });
    assert!(replayed.contains(",s2,") && asked == replayed, "the pulses differ");
}

#[test]
fn a_client_names_one_of_several_presets() {
    let bench = Bench::new();
    let _server = serve(&bench, &format!("--preset thesis --preset commissioning {JUDGE}"));
    let hash = |summary: &str| bench.json(summary)["settings_hash"].clone();
    for (preset, same) in [("commissioning", "--preset commissioning"), ("default", "--config test.toml")] {
        bench
            .run(&format!("ask beam.chunks --socket socket --preset {preset} --summary a.json --force"))
            .ok();
        bench
            .run(&format!("replay beam.chunks --chunk-bytes {CHUNK_BYTES} {same} --summary r.json --force"))
            .ok();
        assert_eq!(
            (hash("a.json"), &bench.json("a.json")["kept"]),
            (hash("r.json"), &bench.json("r.json")["kept"])
        );
    }
    bench.run("ask beam.chunks --socket socket").expect(1, &["name one", "commissioning, default, thesis"]);
    bench.run("ask beam.chunks --socket socket --preset pixels").expect(1, &["has no preset \"pixels\""]);
    bench.run("serve --socket other --config test.toml --config test.toml").expect(1, &["second file"]);
}

#[test]
fn clients_that_stall_die_or_send_rubbish_harm_no_other() {
    let bench = Bench::new();
    let mut server = serve(&bench, &format!("{JUDGE} --http 0"));
    let raw = || UnixStream::connect(bench.path("socket")).unwrap();
    assert!(last_words(raw(), &[b'x'; 44]).contains("not how a client of thresher begins"));
    assert!(last_words(raw(), &[&b"THRSHASK\x02"[..], &[0; 35]].concat()).contains("speaks version 2"));
    for bytes in [u32::MAX - 3, 7] {
        assert!(last_words(greeted(&bench), [bytes, 0, 0, 0].as_bytes()).contains("at most 16384 bytes"));
    }

    let mut client = Client::open(raw(), "default").unwrap();
    let mut refusal = |first, words: &[u32]| match client.ask_packed(first, words) {
        Err(OffloadError::Refused(why)) => why,
        other => panic!("{other:?}"),
    };
    assert!(refusal(FIRST, &[9; 5]).contains("does not fit"));
    assert!(refusal(FIRST, &[0; CHUNK_BYTES]).contains("--chunk-bytes"));
    assert!(refusal(FrameId { frame: u64::MAX, ..FIRST }, &[0, 0, 0, 0, 0, 1]).contains("frame numbers"));
    assert!(matches!(client.ask(FIRST, &[[0; 3]; 5]), Err(OffloadError::Refused(_))));
    let not_a_number = client.ask(FIRST, &[[f32::NAN.to_bits(); 3]; 4]).unwrap();
    assert_eq!(not_a_number.kept[0].reason.name(), "damaged");

    let (_silent, mut stalled, mut deaf) = (raw(), greeted(&bench), greeted(&bench));
    stalled.write_all([4000_u32, 0, 0, 0, 1].as_bytes()).unwrap();
    deaf.set_nonblocking(true).unwrap();
    while deaf.write_all([24_u32, 0, 0, 0, 0, 0, 0, 0, 0, 1].as_bytes()).is_ok() {}
    let mut killed = bench.start(&format!("ask {} --socket socket --clients 16", beam(200)));
    wait_until("its clients", || metric(&server, "clients") >= 17.0);
    killed.kill();
    assert_answers_as_a_replay(&bench, 16);
    drop((client, stalled, deaf));
    wait_until("the clients to be forgotten", || metric(&server, "clients") == 0.0);
    assert_eq!(metric(&server, "refused_events_total"), 4.0);
    server.stop().ok();
}

#[test]
fn a_server_that_is_killed_stopped_or_frozen_hangs_nobody() {
    let bench = Bench::new();
    bench.run("ask beam.chunks --socket socket").expect(1, &["is `thresher serve` running"]);
    for (signal, why) in [(Signal::KILL, "has gone"), (Signal::TERM, ""), (Signal::STOP, "does not answer")] {
        // Each takes over the socket that the last has left.
        let server = serve(&bench, &format!("{JUDGE} --http 0"));
        let flags = "--socket socket --clients 16 --timeout 3 --out asked.mid --force";
        let mut asking = bench.start(&format!("ask {} {flags}", beam(500)));
        wait_until("some answers", || metric(&server, "latency_seconds_count") > 100.0);
        server.signal(signal);
        asking.wait().expect(1, &["cannot ask socket", why]);
        assert!(!bench.path("asked.mid").exists());
    }
}

#[test]
fn the_socket_is_its_owners_and_replaces_nothing_that_is_in_use() {
    let bench = Bench::new();
    for (flag, mode) in [("", 0o600), ("--group-access", 0o660)] {
        let mut server = serve(&bench, &format!("{JUDGE} {flag}"));
        bench.run("serve --socket socket").expect(1, &["another server is listening"]);
        assert_eq!(fs::metadata(bench.path("socket")).unwrap().permissions().mode() & 0o777, mode);
        server.stop().ok();
    }
    bench.run("serve --socket test.toml").expect(1, &["is no socket"]);
    assert!(bench.path("test.toml").exists());
}

#[test]
fn what_the_server_records_replays_to_the_same_under_the_clients_numbers() {
    let bench = Bench::new();
    let mut server = serve(&bench, &format!("{JUDGE} --record seen"));
    let ask = |run| {
        bench.start(&format!("ask beam.chunks --socket socket --clients 8 --run {run} --out {run}.mid"))
    };
    [3, 4].map(ask).into_iter().for_each(|mut asking| drop(asking.wait().ok()));
    server.stop().ok();
    assert_eq!(bench.list("seen"), ["default-run000003-000000000.mid", "default-run000004-000000000.mid"]);

    let compared = bench.run("replay seen --compare").ok();
    assert!(compared.out.contains(&format!("all {} verdicts agree", 2 * FRAMES)), "{compared:?}");
    bench.run("replay seen --compare --set score.threshold=1").expect(1, &["verdicts differ"]);
    let [seen, asked] = ["seen", "3.mid 4.mid"].map(|recordings| {
        let mut rows = Vec::from_iter(listed(&bench, recordings)[0].lines().map(String::from));
        rows.sort();
        rows
    });
    assert_eq!(seen, asked);
    bench.run("serve --socket socket --record seen").expect(1, &["is not empty"]);
}

#[test]
fn idle_clients_hold_no_memory() {
    const BYTES: usize = 2 << 20;
    let bench = Bench::new();
    let server = serve(&bench, "--threads 1");
    let (before, event) = (server.resident_bytes(), vec![0; BYTES / 4]);
    let _clients = [(); 50].map(|()| {
        let mut client = Client::open(UnixStream::connect(bench.path("socket")).unwrap(), "").unwrap();
        client.ask_packed(FIRST, &event).unwrap();
        client
    });
    wait_until("the buffers to go", || server.resident_bytes() < before + 10 * BYTES);
}

#[test]
fn a_client_that_never_reads_is_cut_off_after_one_time_out() {
    let bench = Bench::new();
    let _server = serve(&bench, "--threads 1 --set selection.prescale=1");
    // Each empty frame is kept, so that the reply is far larger than a socket holds.
    let (mut stream, frames) = (greeted(&bench), 50_000);
    let event = [vec![0; 4 * frames + 1], vec![frames as u32]].concat();
    stream.write_all([&[4 * event.len() as u32, 1, 0, 0], &event[..]].concat().as_bytes()).unwrap();
    poll(&mut [PollFd::new(&stream, PollFlags::IN)], None).unwrap();
    let began = Instant::now();
    poll(&mut [PollFd::new(&stream, PollFlags::HUP)], None).unwrap();
    assert!(began.elapsed() < Duration::from_secs(19), "{:?}", began.elapsed());
}
