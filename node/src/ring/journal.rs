//! What `feed` notes in the ring, so that it can resume after a crash and never uses a run twice.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;

use anyhow::{Result, bail};
use thresher_layout::ring::{Descriptor, word};

use super::memory::Ring;
use super::producer::Producer;

/// The identity of the unfinished job, or 0.
const JOB: usize = 0;
/// The ring's position when that job began.
const START: usize = 1;
/// How many runs have been noted. The latest of them follow.
const RUN_COUNT: usize = 2;
const RUNS: usize = 3;
const REMEMBERED_RUNS: u64 = 500;

pub struct Journal<'r> {
    ring: &'r Ring,
}

impl Ring {
    /// The end of a ring file that `feed` holds.
    pub fn producer(&mut self) -> (Producer<'_>, Journal<'_>) {
        (Producer::new(self), Journal { ring: self })
    }
}

impl Journal<'_> {
    /// Begins a job, or takes it up again. Returns how many of its chunks are published already.
    pub fn begin(&self, identity: u64, runs: &[u32]) -> Result<u64> {
        let (job, published) = (identity.max(1), self.ring.counters().published());
        if self.note(JOB).load(SeqCst) != job {
            if let Some(run) = runs.iter().find(|&&run| self.is_used(run)) {
                bail!("run {run} has been fed into this ring already: give another number with --run");
            }
            // In this order, a crash at any point leaves notes that are true.
            self.finish();
            self.note(START).store(published, SeqCst);
            self.note(JOB).store(job, SeqCst);
        }
        runs.iter().for_each(|&run| self.note_run(run));
        Ok(published.saturating_sub(self.note(START).load(SeqCst)))
    }

    pub fn note_run(&self, run: u32) {
        if !self.is_used(run) {
            let count = self.note(RUN_COUNT).load(SeqCst);
            self.run(count).store(run.into(), SeqCst);
            self.note(RUN_COUNT).store(count.saturating_add(1), SeqCst);
        }
    }

    pub fn finish(&self) {
        self.note(JOB).store(0, SeqCst);
    }

    /// That of the chunk which was published last.
    pub fn latest(&self) -> Option<Descriptor> {
        Some(self.ring.descriptor(self.ring.counters().published().checked_sub(1)?))
    }

    pub fn is_used(&self, run: u32) -> bool {
        let remembered = self.note(RUN_COUNT).load(SeqCst).min(REMEMBERED_RUNS);
        (0..remembered).any(|index| self.run(index).load(SeqCst) == u64::from(run))
    }

    fn run(&self, index: u64) -> &AtomicU64 {
        self.note(RUNS + (index % REMEMBERED_RUNS) as usize)
    }

    fn note(&self, index: usize) -> &AtomicU64 {
        self.ring.word(word::NOTES + index * size_of::<u64>())
    }
}
