//! A folder with a small beam sample, in which commands run as a user would type them.

use std::collections::BTreeMap;
use std::fs::{self, File, Permissions};
use std::io::{Read, Write};
use std::os::unix::fs::{FileExt, OpenOptionsExt, PermissionsExt};
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use serde_json::{Value, json};
use tempfile::TempDir;
use thresher_layout::ring::word;
use thresher_layout::{Histogram, KeepReason, histogram};
use thresher_replay::input;
use thresher_replay::recording::{Reader, Record};
use thresher_replay::totals::Totals;

use crate::process::{Ended, Process, wait_until};

pub const THRESHER: &str = env!("CARGO_BIN_EXE_thresher");
pub const CHUNK_BYTES: usize = 16384;
pub const FRAMES: u64 = 2000;
/// For every command that judges. The prescale keeps many frames, whatever the selection does.
pub const JUDGE: &str = "--config test.toml --chunk-bytes 16384 --threads 1";
pub const SETTINGS: &str = "[selection]\nprescale = 20\n";

pub static BEAM: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let bench = Bench { folder: TempDir::new().unwrap() };
    bench
        .run(&format!("simulate beam --frames {FRAMES} --signal-share 0.02 --chunk-bytes {CHUNK_BYTES}"))
        .ok();
    bench.read("beam.chunks")
});

/// The chunks and the sensor table.
static RAW_BEAM: LazyLock<[Vec<u8>; 2]> = LazyLock::new(|| {
    let bench = Bench { folder: TempDir::new().unwrap() };
    let beam = format!("--frames {FRAMES} --signal-share 0.02 --chunk-bytes {CHUNK_BYTES}");
    bench.run(&format!("simulate beam --preset pixels {beam}")).ok();
    ["beam.chunks", "beam.sensors.csv"].map(|name| bench.read(name))
});

pub fn chunks_in(passes: u64) -> u64 {
    passes * (BEAM.len() / CHUNK_BYTES) as u64
}

/// The sample so many times over, as arguments.
pub fn beam(passes: u64) -> String {
    "beam.chunks ".repeat(passes as usize)
}

pub fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut packed = Vec::new();
    flate2::read::GzEncoder::new(bytes.as_ref(), Default::default()).read_to_end(&mut packed).unwrap();
    packed
}

pub struct Bench {
    folder: TempDir,
}

/// What a job has kept: its totals, and its frames and their hits as `dump` prints them.
#[derive(Debug, Default, PartialEq)]
pub struct Kept {
    pub totals: Totals,
    frames: Vec<String>,
    hits: Vec<String>,
}

impl Kept {
    pub fn and(mut self, mut more: Self) -> Self {
        self.totals.add(&more.totals);
        self.frames.append(&mut more.frames);
        self.hits.append(&mut more.hits);
        self
    }

    /// For a collector, which writes in order of arrival.
    pub fn sorted(mut self) -> Self {
        self.frames.sort();
        self.hits.sort();
        self
    }

    #[track_caller]
    pub fn assert_equals(&self, expected: &Self) {
        assert_eq!(self.totals, expected.totals);
        assert_eq!(self.frames.len() as u64, self.totals.kept_frames());
        assert!(self.totals.kept_frames() > 0 && self == expected, "the kept frames differ");
    }
}

impl Bench {
    pub fn new() -> Self {
        let bench = Self { folder: TempDir::new().unwrap() };
        bench.write("beam.chunks", &*BEAM);
        bench.write("test.toml", SETTINGS);
        bench
    }

    /// The sample is raw hits, and the settings say so.
    pub fn of_pixels() -> Self {
        let bench = Self { folder: TempDir::new().unwrap() };
        bench.write("beam.chunks", &RAW_BEAM[0]);
        bench.write("beam.sensors.csv", &RAW_BEAM[1]);
        bench.write("test.toml", format!("preset = 'pixels'\nsensors = 'beam.sensors.csv'\n{SETTINGS}"));
        bench
    }

    pub fn chunks_in(&self, passes: u64) -> u64 {
        passes * fs::metadata(self.path("beam.chunks")).unwrap().len() / CHUNK_BYTES as u64
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// A new file is private, as a ring or a secret must be.
    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        let file = File::options().write(true).create(true).truncate(true).mode(0o600).open(self.path(name));
        file.unwrap().write_all(bytes.as_ref()).unwrap();
    }

    pub fn chmod(&self, name: &str, mode: u32) {
        fs::set_permissions(self.path(name), Permissions::from_mode(mode)).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// As `cat` would.
    pub fn join(&self, names: &str) -> Vec<u8> {
        names.split_whitespace().flat_map(|name| self.read(name)).collect()
    }

    pub fn json(&self, name: &str) -> Value {
        serde_json::from_slice(&self.read(name)).unwrap()
    }

    /// As `ls` would.
    pub fn list(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(folder)).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.retain(|name| !name.starts_with('.'));
        names.sort();
        names
    }

    pub fn start_with(&self, mut command: Command, arguments: &str) -> Process {
        command.args(arguments.split_whitespace());
        Process::start(command, self.folder.path())
    }

    pub fn start(&self, arguments: &str) -> Process {
        self.start_with(Command::new(THRESHER), arguments)
    }

    #[track_caller]
    pub fn run(&self, arguments: &str) -> Ended {
        self.start(arguments).wait()
    }

    /// A node that stands alone on `ring`, and writes `live/` and `live.json`. It may not be ready yet.
    pub fn launch_node(&self, more: &str) -> Process {
        self.start(&format!("run --ring ring --out live --summary live.json {JUDGE} {more}"))
    }

    pub fn node(&self, more: &str) -> Process {
        let mut node = self.launch_node(more);
        node.await_log("running on");
        node
    }

    pub fn ring_word(&self, offset: usize) -> u64 {
        let mut word = [0; 8];
        File::open(self.path("ring")).unwrap().read_exact_at(&mut word, offset as u64).unwrap();
        u64::from_le_bytes(word)
    }

    #[track_caller]
    pub fn await_released(&self, chunks: u64) {
        wait_until("chunks to be released", || self.ring_word(word::RELEASED) >= chunks);
    }

    pub fn kept(&self, recordings: &str, summary: &str) -> Kept {
        let rows = |table| {
            let dump = self.run(&format!("dump {recordings} {table}")).ok().out;
            dump.lines().skip(1).map(String::from).collect()
        };
        let mut summary = self.json(summary);
        let mut kept: BTreeMap<KeepReason, u64> = serde_json::from_value(summary["kept"].take()).unwrap();
        summary["kept"] =
            json!(BTreeMap::from_iter(kept.extract_if(.., |reason, _| reason.as_common().is_some())));
        kept.retain(|_, count| *count > 0);
        summary["own_kept"] = json!(kept);
        // These depend on how the chunks came, and not on what was kept.
        let totals = Totals {
            skipped_frames: 0,
            unhistogrammed_frames: 0,
            ..serde_json::from_value(summary).unwrap()
        };
        Kept { totals, frames: rows(""), hits: rows("--hits") }
    }

    /// What an offline replay keeps of the sample, in runs of these numbers and passes.
    pub fn offline(&self, runs: &[(u32, u64)]) -> Kept {
        let mut all = Kept::default();
        for &(run, passes) in runs {
            let output = "--out offline.mid --summary offline.json --force";
            self.run(&format!("replay {} --run {run} {output} {JUDGE}", beam(passes))).ok();
            all = all.and(self.kept("offline.mid", "offline.json"));
        }
        all
    }

    /// Of a recording, or of all in a folder.
    pub fn records(&self, name: &str) -> impl Iterator<Item = Record> + use<> {
        let files = input::survey(&[self.path(name)]).unwrap();
        files.into_iter().flat_map(|file| Reader::open(&file.path).unwrap())
    }

    pub fn histograms(&self, name: &str) -> Vec<Histogram> {
        let mut sums = Vec::new();
        for record in self.records(name) {
            if let Record::Histogram(more) = record {
                histogram::accumulate(&mut sums, more).unwrap();
            }
        }
        assert!(sums.iter().any(|sum| sum.entries() > 0), "{name} has no histograms");
        sums
    }
}
