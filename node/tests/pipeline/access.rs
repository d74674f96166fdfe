//! Who can use a ring, a link and the live page.

use std::fs;
use std::io::{Read, Write};
use std::os::unix::fs::{MetadataExt, chown, lchown, symlink};

use crate::bench::{Bench, JUDGE};
use crate::loopback::{connect, listening};
use crate::process::Process;

const NOBODY: u32 = 65534;

#[test]
fn a_ring_that_all_can_read_or_write_is_refused_by_node_and_feed() {
    let bench = Bench::new();
    bench.node("--group-access").stop().ok();
    symlink("ring", bench.path("link")).unwrap();
    for (mode, name) in [(0o666, "link"), (0o604, "ring"), (0o602, "ring")] {
        bench.chmod("ring", mode);
        for command in [format!("run --out live {JUDGE}"), "feed beam.chunks".into()] {
            bench.start(&format!("{command} --ring {name}")).await_log_before("every user can", "running on");
        }
    }
    bench.chmod("ring", 0o660);
    let _node = bench.node("");
    bench.run("feed beam.chunks --ring link").ok();
}

#[test]
#[ignore = "needs root, to give files to another user; deploy/system-test checks the same"]
fn a_ring_of_another_user_is_taken_only_through_a_group() {
    let bench = Bench::new();
    bench.node("--group-access").stop().ok();
    let refused = |flags: &str, why| {
        bench.start(&format!("run --out live {JUDGE} {flags}")).await_log_before(why, "running on");
    };
    symlink("ring", bench.path("link")).unwrap();
    lchown(bench.path("link"), Some(NOBODY), None).unwrap();
    refused("--ring link", "symbolic link");
    chown(bench.path("ring"), Some(NOBODY), None).unwrap();
    refused("--ring ring", "belongs to another user");
    bench.node("--group-access").stop().ok();
    chown(bench.path("ring"), None, Some(NOBODY)).unwrap();
    refused("--ring ring --group-access", "belongs to another user");
}

#[test]
fn each_user_has_a_private_secret_by_default() {
    let (bench, stranger) = (Bench::new(), Bench::new());
    let (_node, address) = listening(&bench, &format!("run --out next {JUDGE}"));
    let head = format!("run --ring ring --out live --next {address} {JUDGE}");
    stranger.start(&head).await_log_before("the secrets differ", "is up");
    bench.start(&head).await_log("is up");

    let secret = ".config/thresher/secret";
    assert_eq!(fs::metadata(bench.path(secret)).unwrap().mode() & 0o777, 0o600);
    for (mode, flag) in [(0o644, String::new()), (0o602, format!("--secret-file {secret}"))] {
        bench.chmod(secret, mode);
        bench
            .start(&format!("collect --listen 0 --out kept {flag}"))
            .await_log_before("every user can", "listening");
    }
    bench.chmod(secret, 0o640);
    listening(&bench, "collect --out kept");
}

/// The port of a node's page, and what follows the slash.
fn page_of(node: &Process) -> (String, String) {
    let log = node.log();
    let (address, rest) = log.split_once("http://").unwrap().1.split_once('/').unwrap();
    (address.rsplit(':').next().unwrap().into(), rest.lines().next().unwrap().into())
}

fn status_of(port: &str, target: &str, header: &str) -> u16 {
    let (mut stream, mut response) = (connect(&format!("127.0.0.1:{port}")), String::new());
    write!(stream, "GET {target} HTTP/1.1\r\n{header}\r\n\r\n").unwrap();
    stream.read_to_string(&mut response).unwrap();
    response[9..12].parse().unwrap()
}

#[test]
fn on_loopback_a_request_for_another_host_is_refused() {
    let bench = Bench::new();
    let node = bench.node("--http 0");
    let (port, _) = page_of(&node);
    for (host, status) in [
        ("localhost:80", 200),
        ("LOCALHOST", 200),
        ("127.0.0.1:9464", 200),
        ("[::1]:9464", 200),
        ("[::1]", 200),
        ("site.example:9464", 403),
        ("localhost.site.example", 403),
        ("127.0.0.1.site.example", 403),
    ] {
        assert_eq!(status_of(&port, "/frames.json", &format!("host: {host}")), status, "{host}");
    }
}

#[test]
fn beyond_loopback_all_but_metrics_and_health_takes_a_token_that_is_not_the_secret() {
    let (bench, secret, host) = (Bench::new(), "what-the-whole-farm-knows", "Host: farm01");
    bench.write("secret", secret);
    let node = bench.node("--http 0.0.0.0:0 --secret-file secret");
    let (port, query) = page_of(&node);
    assert_eq!(["/metrics", "/healthz"].map(|path| status_of(&port, path, host)), [200; 2]);
    for path in ["/", "/frames.json", "/snapshot.json", "/histograms.json"] {
        for wrong in [String::new(), "?token=".into(), format!("?token={secret}")] {
            assert_eq!(status_of(&port, &format!("{path}{wrong}"), host), 401);
        }
        assert_eq!(status_of(&port, &format!("{path}{query}"), host), 200);
        assert_eq!(status_of(&port, path, &query.replace("?token=", "Authorization: Bearer ")), 200);
    }
    assert!(!node.log().contains(secret));
}
