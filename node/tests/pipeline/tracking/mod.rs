//! The selections that find straight tracks, on their own simulations and on events made by hand.

mod backends;
mod commands;
mod hard_cases;
mod physics;
mod telescopes;

use std::fmt::Write;

use crate::bench::Bench;
use crate::gpu::emulated;
use crate::process::{Ended, Row};

const PRESETS: [&str; 3] = ["velo", "velo-strips", "calorimeter"];

fn number(row: &Row, column: &str) -> f64 {
    row[column].parse().unwrap()
}

/// All that a replay has found.
#[derive(Debug, PartialEq)]
struct Found {
    frames: Vec<Row>,
    tracks: Vec<Row>,
    track_hits: Vec<Row>,
    histograms: String,
    repeated_hits: u64,
}

impl Found {
    fn of(bench: &Bench, replay: Ended) -> Self {
        assert!(matches!(replay.code, Some(0 | 3)) && !replay.log.contains("panicked"), "{replay:?}");
        let dump = |flag: &str| bench.run(&format!("dump out.mid {flag}"));
        Self {
            frames: dump("").rows(),
            tracks: dump("--tracks").rows(),
            track_hits: dump("--track-hits").rows(),
            histograms: dump("--histograms").out,
            repeated_hits: bench.json("out.json")["counters"]["repeated_hits"].as_u64().unwrap_or(0),
        }
    }

    fn tracks_in(&self, frame: usize) -> Vec<&Row> {
        self.tracks.iter().filter(|row| row["frame"] == frame.to_string()).collect()
    }

    fn reason(&self, frame: usize) -> Option<&str> {
        self.frames.iter().find(|row| row["frame"] == frame.to_string()).map(|row| &*row["reason"])
    }
}

fn replay(bench: &Bench, environment: &[(&str, &str)], arguments: &str) -> Ended {
    let outputs = "--out out.mid --summary out.json --force --threads 1 --set cuda.streams=1";
    emulated(bench, environment, &format!("replay {arguments} {outputs} --set selection.prescale=0")).wait()
}

/// The reference's answer, which every SIMD level of this CPU and the kernels must give too.
#[track_caller]
fn agreed(bench: &Bench, arguments: &str) -> Found {
    let expected = Found::of(bench, replay(bench, &[], &format!("{arguments} --backend reference")));
    let levels = thresher_kernels::SimdLevel::ALL.into_iter().filter(|level| level.is_available());
    for backend in levels.map(|level| format!("cpu --simd {level}")).chain(["cuda".into()]) {
        let ended = replay(bench, &[], &format!("{arguments} --backend {backend}"));
        assert!(!ended.log.contains("retired"), "the CPU stood in for the GPU: {ended:?}");
        assert!(Found::of(bench, ended) == expected, "{backend} differs from the reference on {arguments}");
    }
    expected
}

/// The rows of a table of points.
struct Points(String);

impl Points {
    fn new() -> Self {
        Self("frame,layer,x,y,z\n".into())
    }

    fn hit(&mut self, frame: usize, layer: usize, [x, y, z]: [f64; 3]) {
        writeln!(self.0, "{frame},{layer},{x},{y},{z}").unwrap();
    }

    /// A straight track from `origin`. Layer `n` lies at z = 10 n.
    fn track(
        &mut self,
        frame: usize,
        layers: impl IntoIterator<Item = usize>,
        [x, y, z]: [f64; 3],
        [tx, ty]: [f64; 2],
    ) {
        for layer in layers {
            let run = 10.0 * layer as f64 - z;
            self.hit(frame, layer, [x + tx * run, y + ty * run, z + run]);
        }
    }
}
