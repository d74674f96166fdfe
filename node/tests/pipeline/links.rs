//! Who is let in, and what becomes of a peer that misbehaves.

use std::io::{ErrorKind, Read, Write};
use std::net::TcpStream;

use hmac::{Hmac, Mac};
use sha2::Sha256;
use thresher_kernels::mu3e::settings::Settings;
use thresher_layout::ring::{Descriptor, SlotContent};
use thresher_layout::wire::{Head, Hello, Message, Payload};
use thresher_layout::{Label, Reason};
use zerocopy::{FromZeros, IntoBytes};

use crate::bench::{BEAM, Bench, CHUNK_BYTES, FRAMES, JUDGE, SETTINGS};
use crate::loopback::{connect, listening};

type Call = fn(&str) -> TcpStream;

fn hello() -> Hello {
    let mut settings = Settings::default().configuration();
    settings.apply_toml(SETTINGS).unwrap();
    Hello::new(Payload::Chunks, settings.hash(), CHUNK_BYTES)
}

const SECRET: &str = "what the whole farm knows";

/// The caller's part, as docs/formats.md describes it.
fn shake_hands(address: &str) -> TcpStream {
    let (mut stream, mut hellos) = (connect(address), [hello(); 2]);
    stream.write_all(hellos[0].as_bytes()).unwrap();
    stream.read_exact(hellos[1].as_mut_bytes()).unwrap();
    let proof = Hmac::<Sha256>::new_from_slice(SECRET.as_bytes())
        .unwrap()
        .chain_update("caller")
        .chain_update(hellos.as_bytes());
    stream.write_all(&proof.finalize().into_bytes()).unwrap();
    let mut answer = [1; 40];
    stream.read_exact(&mut answer).unwrap();
    assert_eq!(answer[..8], [0; 8]);
    stream
}

fn chunk_head(sequence: u64, bytes: usize) -> Head {
    let label = Label { run: 1, sequence, ..Label::default() };
    let descriptor = Descriptor { label, holds: SlotContent::Chunk { bytes: bytes as u64 } };
    Message::Chunk { ticket: 100 + sequence, descriptor }.head(bytes)
}

#[track_caller]
fn assert_hung_up(mut stream: TcpStream) {
    let ended = Read::take(&mut stream, 1 << 14).read_to_end(&mut Vec::new()).map_err(|error| error.kind());
    assert!(matches!(ended, Ok(0..16384) | Err(ErrorKind::ConnectionReset)), "{ended:?}");
}

#[test]
fn an_unknown_slow_or_oversized_peer_is_turned_away_and_the_next_is_served() {
    let bench = Bench::new();
    bench.write("secret", SECRET);
    let (mut node, address) = listening(
        &bench,
        &format!("run --out live --summary live.json --timeout 1 --secret-file secret {JUDGE}"),
    );
    let mut later_version = hello().as_bytes().to_vec();
    later_version[8] += 1;
    let (half, whole) = (chunk_head(0, CHUNK_BYTES), &BEAM[..CHUNK_BYTES]);
    let peers: [(Call, _); _] = [
        (connect, Vec::new()),
        (connect, b"GET / HTTP/1.1\r\n".repeat(9)),
        (connect, later_version),
        (shake_hands, chunk_head(0, CHUNK_BYTES + 4).as_bytes().to_vec()),
        (shake_hands, chunk_head(0, u32::MAX as usize).as_bytes().to_vec()),
        (shake_hands, [half.as_bytes(), &whole[..999]].concat()),
    ];
    for (call, bytes) in peers {
        let mut stream = call(&address);
        stream.write_all(&bytes).unwrap();
        assert_hung_up(stream);
    }

    let mut stream = shake_hands(&address);
    stream.write_all(&[chunk_head(3, CHUNK_BYTES).as_bytes(), whole].concat()).unwrap();
    let mut head = Head::new_zeroed();
    while Message::parse(head, 0, thresher_layout::ChunkShape::POINTS)
        != Ok((Message::Stored { ticket: 103 }, 0))
    {
        stream.read_exact(head.as_mut_bytes()).unwrap();
    }
    let ended = node.stop().expect(0, &["not a thresher", "versions differ", "over the limit", "timed out"]);
    assert_eq!((ended.total("chunks"), ended.total("damaged chunks")), (1, 0));
    assert_eq!(bench.json("live.json")["runs"][0]["missing"], serde_json::json!([[0, 3]]));
}

#[test]
fn nodes_that_differ_do_not_mix_and_both_say_why() {
    let bench = Bench::new();
    bench.write("secret", "what the whole farm knows");
    bench.write("saved-on-windows", "\u{feff}what the whole farm knows\r\n");
    bench.write("other", "what some other farm knows");
    let (mut next, address) = listening(&bench, &format!("run --out next --secret-file secret {JUDGE}"));
    for (flags, outcome) in [
        ("--secret-file other --chunk-bytes 16384", "the secrets differ"),
        ("--chunk-bytes 16384", "the secrets differ"),
        ("--secret-file secret --chunk-bytes 16384 --set selection.prescale=21", "settings differ"),
        ("--secret-file secret --chunk-bytes 32768", "--chunk-bytes"),
        ("--secret-file saved-on-windows --chunk-bytes 16384 --backend reference --threads 3", "is up"),
    ] {
        let mut node =
            bench.start(&format!("run --listen 0 --out live --next {address} --config test.toml {flags}"));
        node.await_log(outcome);
        node.stop().expect(0, &["listening on 127.0.0.1:"]);
    }
    next.stop().expect(0, &["the secrets differ", "settings differ"]);
}

#[test]
fn a_collector_takes_only_nodes_that_agree_with_it_or_with_each_other() {
    let bench = Bench::new();
    let node = |address: &str, flags: &str, outcome: &str| {
        let mut node = bench.start(&format!("run --listen 0 --collector {address} {flags}"));
        node.await_log(outcome);
        node
    };
    let (_collector, address) = listening(&bench, "collect --out live");
    let mut first = node(&address, "--preset thesis", "is up");
    let mut second = node(&address, "", "settings differ");
    first.stop().ok();
    second.await_log("is up");
    node(&address, &format!("--next {address}"), "--next must name a node");

    let (_collector, address) = listening(&bench, "collect --out strict --preset thesis");
    node(&address, "", "settings differ");
    node(&address, "--preset thesis", "is up");
}

#[test]
fn listening_beyond_loopback_needs_a_secret() {
    let bench = Bench::new();
    bench.write("empty", "\n");
    for command in ["run", "collect"] {
        bench.run(&format!("{command} --listen 0.0.0.0:0 --out live")).expect(1, &["--secret-file"]);
        bench
            .run(&format!("{command} --listen 0.0.0.0:0 --out live --secret-file empty"))
            .expect(1, &["is empty"]);
    }
}

#[test]
fn damaged_and_lost_chunks_travel_down_the_chain_and_every_frame_can_be_kept() {
    let bench = Bench::new();
    bench.write("bad.chunks", [&BEAM[..], &[0xFF; CHUNK_BYTES], &[0; 40]].concat());
    let selector = format!("{JUDGE} --set selection.prescale=1");
    let (mut collector, to_collector) = listening(&bench, "collect --out live --summary live.json");
    let (_last, to_last) =
        listening(&bench, &format!("run --collector {to_collector} --record-every 1 {selector}"));
    let _head = bench.start(&format!(
        "run --ring ring --pass-only --next {to_last} --collector {to_collector} {selector}"
    ));
    bench.run("feed bad.chunks --ring ring").expect(3, &["bad.chunks"]);
    collector.stop().expect(3, &["run 0 has ended with 1 lost chunk,"]);
    bench
        .run(&format!("replay bad.chunks --out offline.mid --summary offline.json {selector}"))
        .expect(3, &[]);

    let kept = bench.kept("live", "live.json");
    kept.assert_equals(&bench.kept("offline.mid", "offline.json"));
    assert_eq!((kept.totals.prescaled, kept.totals.damaged_chunks, kept.totals.lost_chunks), (FRAMES, 1, 1));
    assert!(kept.totals.kept[&Reason::Prescale] > 0);
    assert_eq!(bench.histograms("live"), bench.histograms("offline.mid"));
}

#[test]
fn the_totals_name_the_chunks_that_went_elsewhere_until_the_folders_are_merged() {
    let bench = Bench::new();
    let selector = format!("{JUDGE} --backend reference");
    let (mut collector, to_collector) = listening(&bench, "collect --out collected");
    let (mut last, to_last) = listening(&bench, &format!("run --collector {to_collector} {selector}"));
    let mut head = bench.node(&format!("--backend reference --next {to_last}"));
    head.await_log("is up");
    bench.run("feed beam.chunks beam.chunks --ring ring").ok();
    head.stop().ok();
    last.stop().ok();
    collector.stop().expect(0, &["run 0 is incomplete", " missing (0"]);
    assert!(
        !bench.run("merge live collected --out all.mid --summary all.json").ok().log.contains("incomplete")
    );
    bench.kept("all.mid", "all.json").sorted().assert_equals(&bench.offline(&[(0, 2)]).sorted());
}
