//! The HTTP side of a live node. ops/system-test covers Prometheus and the page.

use std::collections::HashMap;
use std::io::{Read, Write};
use std::net::TcpStream;

use crate::bench::{Bench, FRAMES, JUDGE, chunks_in};
use crate::loopback::connect;
use crate::process::Process;

const OUT: &str = r#"kept"\<b>"#;

struct Node {
    process: Process,
    address: String,
}

impl Node {
    fn start(bench: &Bench) -> Self {
        let mut process =
            bench.start(&format!("run --ring ring --out {OUT} --http 0 --summary live.json {JUDGE}"));
        process.await_log("running on");
        let address = process.log().split_once("http://").unwrap().1.split_once('/').unwrap().0.into();
        Self { process, address }
    }

    fn send(&self, request: &[u8]) -> TcpStream {
        let mut stream = connect(&self.address);
        stream.write_all(request).unwrap();
        stream
    }

    /// The status code and the body.
    fn ask(&self, request: impl AsRef<[u8]>) -> (u16, String) {
        let mut response = String::new();
        self.send(request.as_ref()).read_to_string(&mut response).unwrap();
        (response[9..12].parse().unwrap(), response.split_once("\r\n\r\n").unwrap().1.into())
    }

    fn metrics(&self) -> HashMap<String, f64> {
        let (_, text) = self.ask("GET /metrics HTTP/1.1\r\n\r\n");
        let samples =
            text.lines().filter(|line| !line.starts_with('#')).map(|line| line.rsplit_once(' ').unwrap());
        samples
            .map(|(series, value)| (series.replace("role=\"node\",", ""), value.parse().unwrap()))
            .collect()
    }
}

#[test]
fn counters_start_at_zero_end_at_the_summary_and_resume_from_there() {
    let bench = Bench::new();
    let mut node = Node::start(&bench);
    assert!(node.address.starts_with("127.0.0.1:"));
    let before = node.metrics();
    bench.run("feed beam.chunks --ring ring").ok();
    let after = node.metrics();
    node.process.stop().ok();

    for series in after.keys().filter(|series| series.contains("_total{") || series.contains("_bucket{")) {
        assert_eq!(before.get(series), Some(&0.0), "{series}");
    }
    let summary = bench.json("live.json");
    assert!(summary["frames"] == FRAMES && summary["kept"]["vertex"].as_u64() > Some(20));
    let verdicts =
        summary["kept"].as_object().unwrap().iter().map(|(reason, frames)| (reason.as_str(), frames));
    for (verdict, frames) in verdicts.chain([("dropped", &summary["dropped"])]) {
        assert_eq!(*frames, after[&format!("thresher_frames_total{{verdict=\"{verdict}\"}}")], "{verdict}");
    }
    let total =
        |metrics: &HashMap<_, f64>, name: &str| metrics[&format!("thresher_{name}_total{{role=\"node\"}}")];
    for name in
        ["kept_bytes", "chunks", "damaged_chunks", "lost_chunks", "repeated_chunks", "passed_on_chunks"]
    {
        assert_eq!(summary[name], total(&after, name), "{name}");
    }
    assert_eq!(summary["bytes"], total(&after, "input_bytes"));

    let hits = &summary["histograms"][0]["counts"];
    assert_eq!(hits[1], after["thresher_physics_hits_layer0_bucket{le=\"0\"}"]);
    assert_eq!(after["thresher_physics_hits_layer0_bucket{le=\"+Inf\"}"], FRAMES as f64);
    assert!(after[r#"thresher_disk_free_bytes{path="kept\"\\<b>"}"#] > 0.0);
    assert_eq!(summary["chunks"], total(&Node::start(&bench).metrics(), "chunks"));
}

#[test]
fn a_malformed_or_oversized_request_gets_a_4xx() {
    let bench = Bench::new();
    let node = Node::start(&bench);
    for (request, code) in [
        ("\x16\x03\x01 hello\r\n\r\n".into(), 400),
        ("GET / HTTP/9\r\n\r\n".into(), 400),
        ("GET / HTTP/1.1\r\nno colon\r\n\r\n".into(), 400),
        ("GET /../ring HTTP/1.1\r\n\r\n".into(), 404),
        (format!("POST /metrics HTTP/1.1\r\nContent-Length: 1000000\r\n\r\n{}", "x".repeat(1_000_000)), 405),
        (format!("GET /{} HTTP/1.1\r\n\r\n", "x".repeat(1_000_000)), 431),
        (format!("GET / HTTP/1.1\r\n{}\r\n", "a: b\r\n".repeat(100)), 431),
    ] {
        assert_eq!(node.ask(&request).0, code, "{request:.30}");
    }
    assert_eq!(node.ask("GET /healthz?probe=1 HTTP/1.0\r\n\r\n"), (200, "ok\n".into()));
    assert_eq!(node.ask("HEAD / HTTP/1.1\r\n\r\n"), (200, String::new()));
}

#[test]
fn clients_that_never_read_hold_up_neither_the_data_nor_a_scrape() {
    let bench = Bench::new();
    let mut node = Node::start(&bench);
    let requests = ["", "GET /met", "GET / HTTP/1.1\r\n\r\n", "GET /snapshot.json HTTP/1.1\r\n\r\n"];
    let idle: Vec<_> =
        requests.iter().cycle().take(100).map(|request| node.send(request.as_bytes())).collect();
    bench.run("feed beam.chunks --ring ring").ok();
    assert_eq!(node.metrics()["thresher_chunks_total{role=\"node\"}"], chunks_in(1) as f64);
    assert_eq!((&idle[0]).read(&mut [0]).unwrap(), 0, "the oldest gives way, before it can time out");
    node.process.stop().ok();
}

#[test]
fn the_first_and_the_last_record_name_the_run_as_midas_does() {
    let bench = Bench::new();
    bench.run(&format!("replay beam.chunks --run 77 --out kept.mid {JUDGE}")).ok();
    let (file, mut runs) = (bench.read("kept.mid"), Vec::new());
    let mut rest = &file[..];
    while let Some((head, after)) = rest.split_first_chunk::<16>() {
        let body;
        (body, rest) = after.split_at(u32::from_le_bytes(*head.last_chunk().unwrap()) as usize);
        if head[1] == 0x80 {
            let odb = serde_json::Deserializer::from_slice(body).into_iter::<serde_json::Value>().next();
            runs.push(odb.unwrap().unwrap()["Runinfo"]["Run number"].clone());
        }
    }
    assert_eq!(runs, [77, 77]);
}
