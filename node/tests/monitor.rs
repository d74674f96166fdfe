//! The HTTP side of a live node. ops/system-test covers Prometheus and the page.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::TempDir;

const OUT: &str = "kept\"\\<b>";

fn thresher(folder: &TempDir, line: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_thresher"));
    command.current_dir(folder).args(line.split(' ')).stdout(Stdio::null());
    command
}

fn run(folder: &TempDir, line: &str) {
    assert!(thresher(folder, line).status().unwrap().success(), "{line}");
}

struct Node {
    process: Child,
    address: String,
}

impl Node {
    fn start(folder: &TempDir) -> Self {
        let line =
            format!("run --ring ring --slots 4 --threads 1 --out {OUT} --http 0 --summary summary.json");
        let mut process = thresher(folder, &line).stderr(Stdio::piped()).spawn().unwrap();
        let mut log = BufReader::new(process.stderr.as_mut().unwrap()).lines().map(Result::unwrap);
        let address =
            log.find_map(|line| Some(line.split_once("http://")?.1.trim_end_matches('/').to_owned()));
        Self { process, address: address.expect("it names its page") }
    }

    fn send(&self, request: &[u8]) -> TcpStream {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(30))).unwrap();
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

    fn stop(mut self) {
        kill_process(Pid::from_child(&self.process), Signal::TERM).unwrap();
        assert!(self.process.wait().unwrap().success());
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

#[test]
fn counters_start_at_zero_end_at_the_summary_and_resume_from_there() {
    let folder = TempDir::new().unwrap();
    run(&folder, "simulate beam --frames 4000 --signal-share 0.01");
    let node = Node::start(&folder);
    assert!(node.address.starts_with("127.0.0.1:"));
    let before = node.metrics();
    run(&folder, "feed beam.chunks --ring ring");
    let after = node.metrics();
    node.stop();

    for series in after.keys().filter(|series| series.contains("_total{") || series.contains("_bucket{")) {
        assert_eq!(before.get(series), Some(&0.0), "{series}");
    }
    let summary: Value =
        serde_json::from_slice(&std::fs::read(folder.path().join("summary.json")).unwrap()).unwrap();
    assert!(summary["frames"] == 4000 && summary["kept"]["vertex"].as_u64() > Some(20));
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
    assert_eq!(after["thresher_physics_hits_layer0_bucket{le=\"+Inf\"}"], 4000.0);
    assert!(after[r#"thresher_disk_free_bytes{path="kept\"\\<b>"}"#] > 0.0);
    assert_eq!(summary["chunks"], total(&Node::start(&folder).metrics(), "chunks"));
}

#[test]
fn a_malformed_or_oversized_request_gets_a_4xx() {
    let folder = TempDir::new().unwrap();
    let node = Node::start(&folder);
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
    let folder = TempDir::new().unwrap();
    run(&folder, "simulate beam --frames 1000");
    let node = Node::start(&folder);
    let requests = ["", "GET /met", "GET / HTTP/1.1\r\n\r\n", "GET /snapshot.json HTTP/1.1\r\n\r\n"];
    let idle: Vec<_> =
        requests.iter().cycle().take(100).map(|request| node.send(request.as_bytes())).collect();
    run(&folder, "feed beam.chunks --ring ring");
    assert_eq!(node.metrics()["thresher_chunks_total{role=\"node\"}"], 1.0);
    let threads = std::fs::read_dir(format!("/proc/{}/task", node.process.id())).unwrap().count();
    assert!(threads < 64, "{threads} threads");
    node.stop();
    drop(idle);
}
