//! A selection that the node has never heard of goes through ring, chain, recording, `/metrics` and a kill.
//!
//! This program is also that node: it starts itself with `AS_THRESHER` set.

mod commands;
#[allow(dead_code)]
#[path = "../pipeline/process.rs"]
mod process;
mod selection;

use std::collections::BTreeMap;
use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::{Command, ExitCode};

use libtest_mimic::{Arguments, Trial};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use serde_json::{Value, json};
use tempfile::TempDir;
use thresher_layout::ChunkWriter;
use thresher_replay::input::{read_distinct, survey};
use thresher_replay::recording::Record;

use process::{Ended, Process, wait_until};
use selection::{POISON, SHAPE};

const AS_THRESHER: &str = "AS_THRESHER";
const CHUNK_BYTES: usize = 8192;
const CHUNKS: usize = 200;
const CHUNK_FRAMES: usize = 25;
const JUDGE: &str = "--preset toy --chunk-bytes 8192 --threads 1";
const TOY_SHAPE: &str = "3 groups of 4-byte items";
const POINTS_SHAPE: &str = "4 groups of 12-byte items";

fn main() -> ExitCode {
    if std::env::var_os(AS_THRESHER).is_some() {
        return thresher::commands::main_with(&[&commands::Toy]);
    }
    let trial = |name: &str, test: fn(&Bench)| {
        Trial::test(name, move || {
            test(&Bench::new(None));
            Ok(())
        })
    };
    let trials = vec![
        trial("it_is_replayed_recorded_and_compared", replayed),
        trial("it_runs_through_a_chain_whose_members_are_killed", chained),
        trial("it_gets_every_command_and_the_page", commanded),
        trial("another_shape_is_refused_by_name", refused),
        trial("a_selector_that_has_panicked_is_replaced", |_| poisoned()),
        trial("a_server_gives_each_event_of_a_batch_its_own_product_or_its_own_error", |_| served()),
    ];
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

/// A folder with `toy.chunks`, and what is in that.
struct Bench {
    folder: TempDir,
    /// The highest sample of each frame, by its number.
    heights: BTreeMap<u64, u32>,
    traces: u64,
}

impl Bench {
    fn new(poisoned_frame: Option<u64>) -> Self {
        let mut bench = Self { folder: TempDir::new().unwrap(), heights: BTreeMap::new(), traces: 0 };
        let (mut random, mut dump) = (Pcg64::seed_from_u64(1), vec![0; CHUNKS * CHUNK_BYTES]);
        for chunk in dump.chunks_mut(CHUNK_BYTES) {
            let mut writer = ChunkWriter::new(SHAPE);
            for _ in 0..CHUNK_FRAMES {
                let (frame, mut groups, mut highest) =
                    (bench.heights.len() as u64, [const { Vec::new() }; 3], 0);
                for _ in 0..random.random_range(0..5) {
                    let samples: Vec<u32> =
                        (0..random.random_range(0..10)).map(|_| random.random_range(0..1000)).collect();
                    highest = highest.max(samples.iter().copied().max().unwrap_or(0));
                    groups[random.random_range(0..3)].extend([samples.len() as u32].iter().chain(&samples));
                    bench.traces += 1;
                }
                groups[0].extend([1, POISON].iter().filter(|_| poisoned_frame == Some(frame)));
                writer.push(groups.iter().map(Vec::as_slice));
                bench.heights.insert(frame, highest);
            }
            writer.write_to(chunk);
        }
        fs::write(bench.folder.path().join("toy.chunks"), dump).unwrap();
        bench
    }

    fn start(&self, arguments: &str) -> Process {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.env(AS_THRESHER, "1").args(arguments.split_whitespace());
        Process::start(command, self.folder.path())
    }

    fn run(&self, arguments: &str) -> Ended {
        self.start(arguments).wait()
    }

    /// The process, and the address that it was given.
    fn listening(&self, arguments: &str) -> (Process, String) {
        let mut process = self.start(&format!("{arguments} --listen 0"));
        let address = word_after(&mut process, "listening on ");
        (process, address)
    }

    /// Holds the products and the kept frames of some recordings against these frames.
    #[track_caller]
    fn assert_recorded(&self, recordings: &str, heights: &BTreeMap<u64, u32>) {
        let (mut products, mut spikes) = (Vec::new(), Vec::new());
        let take = |record, _: Option<&_>| {
            if let Record::Outcome(outcome) = record {
                products.extend((outcome.counts.label.first_frame..).zip(outcome.content.product));
                spikes.extend(outcome.content.kept.iter().map(|kept| (kept.id.frame, kept.candidate[0])));
            }
            Ok(())
        };
        let input_faults =
            read_distinct(&survey(&[self.folder.path().join(recordings)]).unwrap(), |_| {}, take).unwrap();
        assert_eq!((input_faults.faults, input_faults.repeated_chunks), (0, 0));
        products.sort();
        spikes.sort();
        let mut expected = Vec::from_iter(heights.clone());
        assert!(products == expected, "the products differ");
        expected.retain(|&(_, height)| height >= 990);
        assert!(!spikes.is_empty() && spikes == expected, "the kept frames differ");
    }

    #[track_caller]
    fn assert_summed(&self, summary: &str) {
        let summary: Value =
            serde_json::from_slice(&fs::read(self.folder.path().join(summary)).unwrap()).unwrap();
        let spikes = self.heights.values().filter(|&&height| height >= 990).count();
        for totals in [&summary, &summary["runs"][0]] {
            let sums = json!([
                totals["frames"],
                totals["dropped"],
                totals["kept"]["spike"],
                totals["counters"]["traces"]
            ]);
            assert_eq!(sums, json!([self.heights.len(), self.heights.len() - spikes, spikes, self.traces]));
        }
    }
}

fn word_after(process: &mut Process, text: &str) -> String {
    process.await_log(text);
    wait_until("the end of the line", || process.log().ends_with('\n'));
    process.log().split_once(text).unwrap().1.split(['/', '\n']).next().unwrap().into()
}

fn metrics(process: &mut Process) -> String {
    get(process, "/metrics")
}

fn get(process: &mut Process, route: &str) -> String {
    let (mut stream, mut response) =
        (TcpStream::connect(word_after(process, "http://")).unwrap(), String::new());
    write!(stream, "GET {route} HTTP/1.0\r\n\r\n").unwrap();
    stream.read_to_string(&mut response).unwrap();
    response
}

fn replayed(bench: &Bench) {
    bench.run(&format!("replay toy.chunks --out kept.mid --summary kept.json {JUDGE}")).ok();
    bench.assert_recorded("kept.mid", &bench.heights);
    bench.assert_summed("kept.json");
    // The recording names its selection.
    bench.run("replay kept.mid --compare").ok();
    bench.run("replay kept.mid --compare --set spike.height=995").expect(1, &["verdicts differ"]);
    bench.run("merge kept.mid --out merged.mid --summary merged.json").ok();
    bench.assert_recorded("merged.mid", &bench.heights);
    bench.assert_summed("merged.json");
}

fn commanded(bench: &Bench) {
    let (path, out) = (|name: &str| bench.folder.path().join(name), |line: &str| bench.run(line).ok().out);
    out("simulate sample --preset toy --frames 500");
    let kept =
        bench.run("replay sample.chunks --preset toy --out kept.mid --report page.html").ok().total("kept");
    let page = fs::read_to_string(path("page.html")).unwrap();
    assert!(
        ["SCRIPTS.toy", r#""script":"toy","traces":1500"#, r#""height":99"#]
            .iter()
            .all(|part| page.contains(part))
    );
    assert!(kept > 0 && out("validate sample.chunks --preset toy") == format!("{kept} frames are kept\n"));
    assert!(out("tune sample.chunks --preset toy").contains("height = 99"));
    assert!(out("config --preset toy").contains("height = 990"));
    assert!(out("profile sample.chunks --preset toy").contains("ns a frame"));
    assert!(out("runs kept.mid").contains("traces_a_channel"));

    let (frames, words) = (out("dump kept.mid"), out("dump kept.mid --words"));
    assert_eq!(words.lines().count() as u64, 1 + 6 * kept);
    bench.run("dump kept.mid --hits").expect(1, &["`toy`", "--words"]);
    fs::write(path("words.csv"), &words).unwrap();
    out("import words.csv --preset toy --out words.mid");
    assert_eq!(out("dump words.mid --words"), words);
    out("export kept.mid --out exported");
    assert_eq!(fs::read_to_string(path("exported")).unwrap(), frames);
    let first = frames.lines().nth(1).unwrap().split(',').nth(1).unwrap();
    assert!(out(&format!("explain kept.mid --frame {first}")).contains("Kept as spike."));

    assert!(out("demo --preset toy --seconds 0.1").contains("1000 different frames"));
    let mut node = bench.start("run --preset toy --ring ring --out live --slots 2 --http 0");
    out("feed --simulate 500 --ring ring");
    wait_until("the live page", || {
        get(&mut node, "/snapshot.json").contains(r#""script":"toy","traces":1500"#)
    });
    assert_eq!(node.stop().ok().total("kept"), kept);
}

fn chained(bench: &Bench) {
    let collect = "collect --out live --summary live.json --http 0";
    let (mut collector, to_collector) = bench.listening(collect);
    let selector = format!("run --collector {to_collector} --record-every 1 {JUDGE}");
    let (mut last, to_last) = bench.listening(&selector);
    let pass_on = format!("{selector} --ring ring --slots 8 --pass-only --next {to_last}");
    let mut head = bench.start(&pass_on);
    let mut feed = bench.start("feed toy.chunks --ring ring --frames-per-second 1000");
    wait_until("some frames", || {
        metrics(&mut collector)
            .lines()
            .any(|row| row.starts_with("thresher_chunks_total") && !row.ends_with(" 0"))
    });
    collector.kill();
    last.kill();
    head.kill();
    assert!(feed.is_running(), "the kills must fall within the feed");
    let mut collector = bench.start(&format!("{collect} --listen {to_collector}"));
    let _restarted = [bench.start(&format!("{selector} --listen {to_last}")), bench.start(&pass_on)];
    feed.wait().ok();

    let spikes = bench.heights.values().filter(|&&height| height >= 990).count();
    for expected in
        [format!("verdict=\"spike\"}} {spikes}\n"), format!("counter=\"traces\"}} {}\n", bench.traces)]
    {
        wait_until(&expected, || metrics(&mut collector).contains(&expected));
    }
    assert!(metrics(&mut collector).contains("trace_length"));
    collector.stop().expect(0, &["recovered", "run 0 is complete"]);
    bench.assert_recorded("live", &bench.heights);
    bench.assert_summed("live.json");
    // Whole chunks have their products compared too.
    bench.run("replay live --compare").ok();
}

fn refused(bench: &Bench) {
    let both = [TOY_SHAPE, POINTS_SHAPE];
    bench.run(&format!("replay toy.chunks --out toy.mid {JUDGE}")).ok();
    bench.run("replay toy.mid --preset default").expect(1, &["toy.mid", "`toy`", TOY_SHAPE, "--preset"]);
    bench.run("replay toy.chunks --chunk-bytes 8192").expect(1, &[POINTS_SHAPE, "--preset toy"]);

    let mut node = bench.start("run --ring ring --out points --slots 2");
    node.await_log("running on");
    bench.run("feed toy.mid --ring ring").expect(1, &both);
    node.stop().ok();
    bench.run(&format!("run --ring ring --out live {JUDGE}")).expect(1, &both);

    let (next, to_next) = bench.listening("run --out points --slots 2");
    let (collector, to_collector) = bench.listening("collect --out collected --preset default");
    let mut head =
        bench.start(&format!("run --ring toy.ring --next {to_next} --collector {to_collector} {JUDGE}"));
    head.await_logs(&format!("is refused: the peer is for chunks of {POINTS_SHAPE}"), 2);
    for mut peer in [next, collector] {
        peer.await_log(&format!("is refused: the peer is for chunks of {TOY_SHAPE} (--preset toy)"));
    }
}

/// The selector that panics is left holding the heights of ten frames, and would add them to its next product.
fn poisoned() {
    let first = 3 * CHUNK_FRAMES as u64;
    let bench = Bench::new(Some(first + 10));
    let ended = bench.run(&format!("replay toy.chunks --out kept.mid {JUDGE}"));
    assert_eq!((ended.code, ended.total("damaged chunks")), (Some(3), 1), "{ended:?}");
    let mut others = bench.heights.clone();
    others.retain(|frame, _| !(first..first + CHUNK_FRAMES as u64).contains(frame));
    bench.assert_recorded("kept.mid", &others);
}

fn served() {
    let bench = Bench::new(Some(85));
    let mut server = bench.start(&format!("serve --socket socket --deadline-us 2000 {JUDGE}"));
    server.await_log("serving");
    let asked = bench.run("ask toy.chunks --socket socket --clients 16 --out asked.mid");
    let asked = asked.expect(3, &["frame 85 of run 0 is stored as damaged: the selection failed on it"]);
    assert_eq!(asked.total("  damaged"), 1);

    let mut products = Vec::new();
    let take = |record, _: Option<&_>| {
        if let Record::Outcome(outcome) = record {
            products.extend(outcome.content.product);
        }
        Ok(())
    };
    read_distinct(&survey(&[bench.folder.path().join("asked.mid")]).unwrap(), |_| {}, take).unwrap();
    let heights = bench.heights.iter().map(|(&frame, &height)| if frame == 85 { 0 } else { height });
    assert!(products == Vec::from_iter(heights), "the products differ");
}
