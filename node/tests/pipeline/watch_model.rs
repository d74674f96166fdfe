//! A watched folder that feeds a head, a second node and a collector. Files come, grow, overlap and are reworked, while
//! any process is killed and the settings are edited. What is stored is held against a plain set of what has arrived.
//!
//! `THRESHER_SEEDS=100` tries more seeds than the test command does.

use std::collections::BTreeSet;
use std::fs;
use std::thread::sleep;
use std::time::Duration;

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use rustix::process::Signal;

use crate::bench::{Bench, gzip};
use crate::changes::set_prescale;
use crate::farm::Farm;
use crate::process::Process;
use crate::watch::{HEAD, append, rows};

const QUICK_SEEDS: u64 = 3;
const SEEDS_AT_ONCE: usize = 3;
const STEPS: usize = 16;

struct World {
    random: Pcg64,
    farm: Farm,
    feed: Process,
    /// The tables that can be appended to, each with its run.
    tables: Vec<(String, u32)>,
    files: usize,
    /// Run and frame.
    arrived: BTreeSet<(u32, u64)>,
}

fn watch(bench: &Bench) -> Process {
    // So slowly that a file takes a while.
    bench.start("feed --watch in --ring ring --frames-per-second 4000")
}

impl World {
    /// Frames that may have come before.
    fn rows_of(&mut self, run: u32) -> String {
        let first = self.random.random_range(0..3000);
        let frames = first..first + self.random.random_range(1..2000);
        self.arrived.extend(frames.clone().map(|frame| (run, frame)));
        rows(run, frames)
    }

    fn new_name(&mut self) -> String {
        self.files += 1;
        format!("in/{}-{}.csv", self.random.random_range(0..10), self.files)
    }

    fn add_a_file(&mut self, run: u32) {
        let (name, text) = (self.new_name(), HEAD.to_owned() + &self.rows_of(run));
        self.farm.bench.write(&name, text);
        self.tables.push((name, run));
    }

    fn rework_a_file(&mut self) {
        let place = self.random.random_range(0..self.tables.len());
        let ((name, run), other) = (self.tables.swap_remove(place), self.new_name());
        let bytes = self.farm.bench.read(&name);
        match self.random.random_range(0..4) {
            0 => self.farm.bench.write(&format!("{other}.gz"), gzip(bytes)),
            1 => {
                drop(self.farm.bench.run(&format!("import {name} --out {other}.mid --chunk-bytes 9000")).ok())
            }
            2 => {
                fs::rename(self.farm.bench.path(&name), self.farm.bench.path(&other)).unwrap();
                return self.tables.push((other, run));
            }
            // Frames past all that the file has.
            _ => {
                let first = 5000 + 100 * self.files as u64;
                self.arrived.extend((first..first + 100).map(|frame| (run, frame)));
                append(&self.farm.bench, &name, rows(run, first..first + 100));
            }
        }
        self.tables.push((name, run));
    }

    fn step(&mut self, runs: &[u32]) {
        match self.random.random_range(0..10) {
            0..2 => {
                let run = *runs.choose(&mut self.random).unwrap();
                self.add_a_file(run);
            }
            2..4 => self.rework_a_file(),
            4 => {
                self.feed.kill();
                self.feed = watch(&self.farm.bench);
            }
            5 | 6 => {
                set_prescale(&self.farm.bench, &self.random.random_range(2..100).to_string());
                // A head that has only just started does not catch it yet.
                self.farm.members[0].await_log("running on");
                self.farm.members[0].signal(Signal::HUP);
            }
            7 | 8 => self.farm.restart(0),
            _ => self.farm.restart(self.random.random_range(1..3)),
        }
        sleep(Duration::from_millis(self.random.random_range(0..900)));
    }

    /// Waits until the feed has dealt with all that has come, by a last file of this run.
    fn settle(&mut self, run: u32) {
        let (name, text) = (format!("zz{run}.csv"), HEAD.to_owned() + &self.rows_of(run));
        self.farm.bench.write(&format!("in/{name}"), text);
        self.feed.await_log(&format!("played {name:?}"));
    }
}

fn try_seed(seed: u64) {
    let farm = Farm::on(Bench::new(), 2, "--config test.toml");
    fs::create_dir(farm.bench.path("in")).unwrap();
    let (random, feed, (tables, files, arrived)) =
        (Pcg64::seed_from_u64(seed), watch(&farm.bench), Default::default());
    let mut world = World { random, farm, feed, tables, files, arrived };
    // A run that goes on after another has come between may meet other settings. So each of these has its time.
    for run in [20, 10] {
        world.tables.clear();
        world.add_a_file(run);
        (0..STEPS / 2).for_each(|_| world.step(&[run]));
        world.settle(run);
    }
    world.tables.clear();
    world.add_a_file(3);
    (0..STEPS / 2).for_each(|_| world.step(&[1, 2, 3]));
    world.settle(3);
    world.feed.stop().ok();
    for member in &mut world.farm.members {
        member.stop().ok();
    }

    let runs = world.farm.bench.run("runs live").ok().rows();
    assert_eq!(runs.len(), BTreeSet::from_iter(world.arrived.iter().map(|(run, _)| run)).len());
    for row in runs {
        let run: u32 = row["run"].parse().unwrap();
        let frames = world.arrived.range((run, 0)..(run + 1, 0)).count().to_string();
        assert_eq!(
            [&row["frames"], &row["complete"], &row["conflicting_chunks"]],
            [&frames, "1", "0"],
            "run {run}"
        );
        assert!(run < 10 || row["settings_hash"].len() == 16, "{row:?}");
    }
    let kept = world.farm.bench.run("dump live").ok().rows();
    let kept =
        Vec::from_iter(kept.iter().map(|row| (row["run"].parse().unwrap(), row["frame"].parse().unwrap())));
    let distinct = BTreeSet::from_iter(kept.iter().copied());
    assert!(!kept.is_empty() && distinct.len() == kept.len() && distinct.is_subset(&world.arrived));
}

#[test]
fn every_frame_is_stored_once_under_its_own_run_and_one_set_of_settings() {
    let seeds = std::env::var("THRESHER_SEEDS").map_or(QUICK_SEEDS, |seeds| seeds.parse().unwrap());
    for seeds in Vec::from_iter(0..seeds).chunks(SEEDS_AT_ONCE) {
        std::thread::scope(|scope| {
            for &seed in seeds {
                std::thread::Builder::new()
                    .name(format!("seed {seed}"))
                    .spawn_scoped(scope, move || try_seed(seed))
                    .unwrap();
            }
        });
    }
}
