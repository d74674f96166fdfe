//! Ledger and store together, under random crashes, power cuts, failed syncs, reordering, repeats, run numbers that
//! are used again, files that are moved, removed, renamed, compressed or merged in place, and damage to `.books`. All is
//! held against a plain set of what has been released.
//!
//! `THRESHER_SEEDS=10000` tries more seeds than the test command does.

mod disk;
#[path = "../pipeline/seccomp.rs"]
mod seccomp;

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::thread;

use anyhow::Result;
use flate2::write::GzEncoder;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use thresher_kernels::mu3e::points::POINTS;
use thresher_kernels::selection::Configuration;
use thresher_layout::histogram::{VERDICT, frames_covered};
use thresher_layout::{Axis, Content, Counts, FrameId, Histogram, KeepReason, KeptFrame, Label, Outcome};
use thresher_replay::paths::{Existing, is_partial};
use thresher_replay::recording::{Header, Reader, Record, Series};
use thresher_replay::store::{Store, overview};
use thresher_replay::{input, merge};

const QUICK_SEEDS: u64 = 200;
const FRAMES: u64 = 10;

static HEADER: LazyLock<Header> =
    LazyLock::new(|| Header::judged(&Configuration::preset(&POINTS, "default").unwrap(), 0, 1024));

/// Its one kept frame has one hit, whose x is its `number`, which no other chunk has.
fn outcome(number: usize, label: Label, fingerprint: u64) -> Outcome {
    let (id, words) =
        (FrameId { run: label.run, frame: label.first_frame }, &[number as u32, 0, 0, 1, 1, 1, 1, 0, 1]);
    let kept = KeptFrame { id, reason: KeepReason::PRESCALE, prescaled: true, words, candidate: &[] };
    let content = Content { kept: [kept].into_iter().collect(), ..Content::default() };
    let counts = Counts { label, fingerprint, frames: FRAMES, ..Counts::default() };
    let mut counts = Counts { digest: content.digest(&[]), ..counts };
    counts.count_kept(kept, size_of_val(words));
    Outcome { counts, content }
}

fn histograms() -> [Histogram; 1] {
    let axes = vec![Axis { label: String::new(), bins: 1, low: 0.0, high: 1.0 }];
    [Histogram { name: VERDICT.into(), axes, counts: vec![0, FRAMES, 0] }]
}

/// A few runs, whose numbers collide. Some are longer than the totals themselves remember, and some have the
/// fingerprints of others.
fn chunks(random: &mut Pcg64) -> Vec<Outcome> {
    let mut all = Vec::new();
    // Now and then, more than a store keeps in memory.
    let runs = if random.random_bool(0.1) { 20 } else { random.random_range(1..5) };
    for _ in 0..runs {
        let (run, fingerprint) = (random.random_range(1..=runs.max(3)), random.random_range(0..2));
        let length = if random.random_bool(0.1) { 90 } else { random.random_range(1..12) };
        for sequence in 0..length {
            let label = Label { run, sequence, first_frame: sequence * FRAMES, last: sequence + 1 == length };
            all.push(outcome(all.len(), label, fingerprint));
        }
    }
    all
}

fn recordings(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> = paths.filter(|path| path.is_file()).collect();
    files.sort();
    files
}

fn is_a_repeat(path: &Path) -> bool {
    path.file_name().unwrap().to_str().unwrap().starts_with("also")
}

struct World {
    random: Pcg64,
    chunks: Vec<Outcome>,
    out: PathBuf,
    tape: PathBuf,
    file_bytes: u64,
    /// Chunks, by number. Those in the ring come again after a restart.
    unsent: Vec<usize>,
    ring: Vec<usize>,
    released: BTreeSet<usize>,
    /// Every name that a finished file has been seen under.
    names: BTreeSet<PathBuf>,
}

impl World {
    /// One process, from its start to a crash, an error or an orderly end.
    fn live(&mut self) -> Result<()> {
        let mut store = Store::open(&self.out, self.file_bytes)?;
        self.ring.iter().try_for_each(|&number| self.enter(&mut store, number))?;
        loop {
            match self.random.random_range(0..100) {
                0..55 if !self.unsent.is_empty() => {
                    let place = self.random.random_range(0..self.unsent.len().min(4));
                    self.ring.push(self.unsent.remove(place));
                    self.enter(&mut store, self.ring[self.ring.len() - 1])?;
                }
                55..65 if !self.released.is_empty() => {
                    let repeat = *Vec::from_iter(&self.released).choose(&mut self.random).unwrap();
                    self.enter(&mut store, *repeat)?;
                }
                65..85 => {
                    store.sync()?;
                    self.released.extend(self.ring.drain(..));
                }
                85..88 => self.move_finished_files(),
                88..90 => self.rework_finished_files(),
                90..91 if self.remove_an_open_file() => store.sync()?,
                91..97 => return Ok(()),
                97.. => return store.close().map(|_| self.released.extend(self.ring.drain(..))),
                _ => {}
            }
        }
    }

    fn enter(&self, store: &mut Store, number: usize) -> Result<()> {
        store.enter(&HEADER, &self.chunks[number], &histograms()).map(drop)
    }

    fn move_finished_files(&mut self) {
        for path in recordings(&self.out) {
            if !is_partial(&path) && self.random.random_bool(0.8) {
                self.retire(&path);
                fs::rename(&path, self.tape.join(path.file_name().unwrap())).unwrap();
            }
        }
    }

    fn retire(&mut self, path: &Path) {
        assert!(self.names.insert(path.into()), "{} has been used twice", path.display());
    }

    /// What people do to files in place. Those whose names begin with `also` repeat others.
    fn rework_finished_files(&mut self) {
        let mut finished = recordings(&self.out);
        finished.retain(|path| path.extension().unwrap() == "mid" && !is_a_repeat(path));
        let Some(path) = finished.choose(&mut self.random) else { return };
        let [renamed, also] =
            ["zz", "also"].map(|stem| self.out.join(format!("{stem}{}.mid", self.random.random::<u64>())));
        disk::fail_sync_after(None);
        match self.random.random_range(0..4) {
            0 => fs::copy(path, also).map(drop).unwrap(),
            1 => {
                let mut series = Series::new(&also, Existing::Refuse).unwrap();
                let parts = merge::arrange(input::survey(&finished).unwrap()).unwrap();
                merge::merge(&parts, Some(&mut series), |_| ()).unwrap();
                series.finish().unwrap();
            }
            2 => {
                self.retire(path);
                fs::rename(path, renamed).unwrap();
            }
            _ => {
                self.retire(path);
                let mut packed = GzEncoder::new(
                    File::create(path.with_added_extension("gz")).unwrap(),
                    Default::default(),
                );
                packed.write_all(&fs::read(path).unwrap()).unwrap();
                packed.finish().unwrap();
                fs::remove_file(path).unwrap();
            }
        }
        recordings(&self.out).iter().filter(|path| !is_partial(path)).for_each(|path| disk::keep(path));
    }

    /// Damages the checkpoints, or their copies, of a store that has just written both.
    fn damage_books(&mut self, suffix: &str) {
        for path in recordings(&self.out.join(".books")) {
            let mut bytes = fs::read(&path).unwrap();
            let digits = Vec::from_iter((0..bytes.len()).filter(|&place| bytes[place].is_ascii_digit()));
            match self.random.random_range(0..4) {
                _ if path.extension().unwrap() != suffix => continue,
                0 => bytes[*digits.choose(&mut self.random).unwrap()] ^= 1,
                1 => bytes.truncate(self.random.random_range(0..bytes.len())),
                2 => bytes.clear(),
                _ => {
                    fs::remove_file(&path).unwrap();
                    continue;
                }
            }
            fs::write(&path, bytes).unwrap();
            disk::keep(&path);
        }
    }

    /// The frames of each run, as `thresher runs` lists them.
    fn listed(&self) -> BTreeMap<u32, u64> {
        let (runs, input) = overview(&self.out).unwrap();
        assert_eq!(input.faults, 0);
        runs.iter().map(|(run, _)| (run.run, run.totals.frames)).collect()
    }

    fn frames_of(&self, chunks: &BTreeSet<usize>) -> BTreeMap<u32, u64> {
        let mut frames = BTreeMap::new();
        chunks
            .iter()
            .for_each(|&number| *frames.entry(self.chunks[number].counts.label.run).or_default() += FRAMES);
        frames
    }

    /// The process then holds the only copy, so nothing could help if it crashed before it noticed.
    fn remove_an_open_file(&mut self) -> bool {
        let open: Vec<_> = recordings(&self.out).into_iter().filter(|path| is_partial(path)).collect();
        disk::fail_sync_after(None);
        open.choose(&mut self.random).inspect(|path| fs::remove_file(path).unwrap()).is_some()
    }

    /// The chunks that can be read back, and how many frames the histograms cover.
    fn read_back(&self) -> (BTreeSet<usize>, u64) {
        let (mut stored, mut covered) = (BTreeSet::new(), 0);
        for path in [&self.out, &self.tape].map(|folder| recordings(folder)).concat() {
            if is_a_repeat(&path) {
                continue;
            }
            for record in Reader::open(&path).into_iter().flatten() {
                match record {
                    Record::Outcome(outcome) => {
                        let number = outcome.content.kept.iter().next().unwrap().words[0] as usize;
                        assert!(
                            outcome == self.chunks[number] && stored.insert(number),
                            "chunk {number} is doubled"
                        );
                    }
                    Record::Histogram(histogram) => covered += frames_covered(&[histogram]),
                    Record::Fault(fault) => assert!(is_partial(&path), "{fault}"),
                    _ => {}
                }
            }
        }
        (stored, covered)
    }
}

/// Returns how many of its processes have ended with an error.
fn try_seed(seed: u64) -> u64 {
    disk::replace();
    let (folder, mut random) = (tempfile::tempdir_in("/dev/shm").unwrap(), Pcg64::seed_from_u64(seed));
    let [out, tape] = ["out", "tape"].map(|name| folder.path().join(name));
    fs::create_dir(&tape).unwrap();
    let (chunks, file_bytes) = (chunks(&mut random), *[1, 6000, 1 << 30].choose(&mut random).unwrap());
    let (unsent, (ring, released, names)) = ((0..chunks.len()).collect(), Default::default());
    let (mut world, mut errors) =
        (World { random, chunks, out, tape, file_bytes, unsent, ring, released, names }, 0);

    while world.released.len() < world.chunks.len() {
        disk::fail_sync_after(world.random.random_bool(0.4).then(|| world.random.random_range(0..12)));
        if let Err(error) = world.live() {
            let error = format!("{error:#}");
            assert!(error.contains("os error 5") || error.contains("has been written back"), "{error}");
            errors += 1;
        }
        if world.random.random_bool(0.4) {
            disk::cut_power(&world.out, &mut world.random);
        }
        let stored = world.read_back().0;
        let lost: Vec<_> = world.released.difference(&stored).copied().collect();
        assert!(lost.is_empty(), "the released chunks {lost:?} are lost");
        if world.random.random_bool(0.3) {
            disk::fail_sync_after(None);
            Store::open(&world.out, file_bytes).unwrap();
            let suffix = *["json", "copy"].choose(&mut world.random).unwrap();
            world.damage_books(suffix);
        }
        if !stored.is_empty() {
            assert_eq!(world.listed(), world.frames_of(&stored), "{:#?}", recordings(&world.out));
        }
    }

    disk::fail_sync_after(None);
    let ledger = Store::open(&world.out, file_bytes).unwrap().close().unwrap();
    world.move_finished_files();
    disk::cut_power(folder.path(), &mut world.random);
    let ((stored, covered), totals) = (world.read_back(), &ledger.process_totals().totals);
    assert_eq!((&stored, totals.chunks), (&world.released, world.chunks.len() as u64));
    assert_eq!(covered + ledger.process_totals().totals.unhistogrammed_frames, totals.frames);
    assert!(ledger.runs().all(|run| run.missing.is_empty()));
    let frames = BTreeMap::from_iter(ledger.runs().map(|run| (run.run, run.totals.frames)));
    assert_eq!([&frames, &world.listed()], [&world.frames_of(&stored); 2]);

    // Even with all of `.books` emptied, no name is given twice.
    recordings(&world.out.join(".books")).iter().for_each(|path| fs::write(path, "").unwrap());
    let mut store = Store::open(&world.out, file_bytes).unwrap();
    let label = Label { sequence: 1000, ..world.chunks[0].counts.label };
    store.enter(&HEADER, &outcome(usize::MAX, label, 0), &histograms()).unwrap();
    store.close().unwrap();
    recordings(&world.out).iter().for_each(|path| world.retire(path));
    errors
}

#[test]
fn nothing_that_was_released_is_lost_or_doubled() {
    // So that every write and sync meets the disk of this test.
    seccomp::refuse(libc::SYS_io_uring_setup).unwrap();
    let seeds = std::env::var("THRESHER_SEEDS").map_or(QUICK_SEEDS, |seeds| seeds.parse().unwrap());
    let named = |seed| {
        std::panic::catch_unwind(|| try_seed(seed)).unwrap_or_else(|_| panic!("seed {seed} has failed"))
    };
    // Each thread has a disk of its own.
    let threads = thread::available_parallelism().unwrap().get();
    let errors: u64 = thread::scope(|scope| {
        let start = |first| scope.spawn(move || (first..seeds).step_by(threads).map(named).sum::<u64>());
        Vec::from_iter((0..threads as u64).map(start)).into_iter().map(|it| it.join().unwrap()).sum()
    });
    assert!(
        errors > seeds / 2,
        "only {errors} syncs have failed: does the store still reach this test's disk?"
    );
    println!("{seeds} seeds, with {errors} processes that ended in an error");
}
