//! Removes repeats, finds gaps and sums outcomes: for replay, recovery, collecting and merging alike.

mod numbering;
mod run_totals;
mod signatures;

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;

use serde::Serialize;
use thresher_layout::{Counts, Fate};

pub use run_totals::RunTotals;
pub(crate) use signatures::signed_chunks;

use crate::totals::Totals;
use signatures::{Signature, Signatures};

/// As many as a ring has slots by default.
const SIGNATURES_IN_TOTALS: usize = 64;
/// How many stretches of lost or missing chunks [`Ledger::bound`] leaves a run.
const MAX_RANGES: usize = 10_000;

/// A hash as it is shown and as JSON holds it: as text, since many readers round large numbers.
pub fn hash_text(hash: u64) -> String {
    format!("{hash:016x}")
}

/// The sums over all runs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct ProcessTotals {
    #[serde(flatten)]
    pub totals: Totals,
    /// Those that this process has turned away.
    pub repeated_chunks: u64,
    /// Those that this process has met.
    pub conflicting_chunks: u64,
}

#[derive(Default)]
pub struct Ledger {
    runs: BTreeMap<u32, RunTotals>,
    process_totals: ProcessTotals,
    signatures: Signatures,
}

impl Ledger {
    /// Its signatures go into this folder, when [`Self::save_signatures`] is called, and are found there again.
    pub(crate) fn with_signatures_in(folder: PathBuf) -> Self {
        Self { signatures: Signatures::lasting_in(folder), ..Self::default() }
    }

    /// Carries on from stored totals.
    pub fn restore(&mut self, run: RunTotals) {
        self.process_totals.totals.add(&run.totals);
        self.runs.insert(run.run, run);
    }

    /// It stays in the sums.
    pub(crate) fn forget(&mut self, run: u32) {
        self.runs.remove(&run);
    }

    pub(crate) fn set_process_totals(&mut self, process_totals: ProcessTotals) {
        self.process_totals = process_totals;
    }

    /// The run is known to have had so many chunks. Those that have not been entered are missing.
    pub(crate) fn expect(&mut self, run: u32, chunks: u64) {
        self.runs.entry(run).or_insert_with(|| RunTotals { run, ..Default::default() }).reach(chunks);
    }

    /// Whether the totals have counted this part of the run, in whatever form.
    pub(crate) fn holds(&mut self, counts: &Counts) -> bool {
        let Some(run) = self.runs.get(&counts.label.run) else { return false };
        // See `bound`.
        let has_forgotten = run.missing.len() >= MAX_RANGES;
        run.is_complete()
            || run.has_heard_of(counts.sequences())
            || has_forgotten && self.signatures.contains(run.run, &Signature::of(counts))
    }

    /// Enters an outcome. Returns false for a repeat, which is counted and must not be stored.
    /// A chunk is a repeat only if it is known to be the same data. In doubt it is entered, and flagged.
    pub fn admit(&mut self, counts: &Counts) -> bool {
        let Counts { label, fate, .. } = *counts;
        let signature = Signature::of(counts);
        let Some(run) = self.runs.get_mut(&label.run).filter(|run| run.has_heard_of(counts.sequences()))
        else {
            return self.enter(counts);
        };
        let is_latest = run.latest_signatures.iter().any(|latest| latest.is_same_chunk(&signature));
        if !is_latest && !self.signatures.contains(label.run, &signature) {
            return self.enter(counts);
        }
        if label.last {
            run.announced_chunks.get_or_insert(counts.sequences().end);
        }
        self.process_totals.repeated_chunks += u64::from(!matches!(fate, Fate::Lost { .. }));
        false
    }

    /// Enters an outcome that is no repeat. Returns false if it tells of a loss that is none.
    pub(crate) fn enter(&mut self, counts: &Counts) -> bool {
        let Counts { label, fingerprint, settings_hash, .. } = *counts;
        let sequences = counts.sequences();
        let (number, signature) = (label.run, Signature::of(counts));
        let run = self.runs.entry(number).or_insert_with(|| RunTotals { run: number, ..Default::default() });
        let unheard = run.take_missing(sequences.clone());
        if label.last {
            run.announced_chunks = Some(sequences.end);
        } else if !unheard.is_empty() {
            run.announced_chunks.take_if(|&mut announced| announced < sequences.end);
        }
        let is_first_use = run.conflicting_chunks == 0;
        let is_wholly_new = unheard.first() == Some(&sequences);
        let gaps =
            if is_first_use && is_wholly_new { run.open_edges.join(counts) } else { Totals::default() };

        let mut counts = counts.clone();
        if let Fate::Lost { chunks } = &mut counts.fate {
            // A chunk may be stored, and overwritten before its slot is released. But once the run's number
            // has been used twice, what is stored under that id may be another chunk.
            if is_first_use {
                *chunks = unheard.iter().map(|gap| gap.end - gap.start).sum();
            }
            if *chunks == 0 {
                return false;
            }
            run.lost.extend(unheard);
        } else if run.lost.contains(&label.sequence) && is_first_use {
            // It had been passed on before the node that gave it up for lost was restarted.
            run.lost.remove(sequences);
            run.totals.lost_chunks -= 1;
            self.process_totals.totals.lost_chunks -= 1;
        } else if unheard.is_empty() {
            if is_first_use {
                log::error!(
                    "run {number} has two different chunks numbered {}, so its number was used twice. Both are \
                     kept; give each run a number of its own",
                    label.sequence
                );
            }
            run.conflicting_chunks += 1;
            self.process_totals.conflicting_chunks += 1;
        } else if label.sequence == 0 {
            run.first_fingerprint = Some(hash_text(fingerprint));
        }

        self.signatures.insert(number, signature);
        if run.latest_signatures.len() >= SIGNATURES_IN_TOTALS {
            run.latest_signatures.pop_front();
        }
        run.latest_signatures.push_back(signature);
        // No settings have judged a lost chunk.
        run.settings_hashes
            .extend((!matches!(counts.fate, Fate::Lost { .. })).then(|| hash_text(settings_hash)));
        run.totals.enter(&counts);
        self.process_totals.totals.enter(&counts);
        self.add(number, &gaps);
        true
    }

    /// Adds to the totals of a run that is in them.
    pub(crate) fn add(&mut self, run: u32, more: &Totals) {
        self.runs.entry(run).and_modify(|run| run.totals.add(more));
        self.process_totals.totals.add(more);
    }

    /// Whether telling this chunk from a repeat takes the signatures of its run.
    pub(crate) fn has_heard_of(&self, counts: &Counts) -> bool {
        self.run(counts.label.run).is_some_and(|run| run.has_heard_of(counts.sequences()))
    }

    /// For an outcome that is in the totals, and whose signature has been lost.
    pub(crate) fn signature(&mut self, counts: &Counts) {
        self.signatures.insert(counts.label.run, Signature::of(counts));
    }

    pub(crate) fn has_many_unsaved_signatures(&self) -> bool {
        self.signatures.is_crowded()
    }

    /// All that was entered for the chosen runs must be safe on disk.
    pub(crate) fn save_signatures(&mut self, chosen: impl Fn(u32) -> bool) -> io::Result<()> {
        self.signatures.save(chosen)
    }

    /// Forgets a run's oldest detail, so that a long run with many gaps takes bounded memory. It errs
    /// towards storing: a very late repeat may then be stored twice.
    pub fn bound(&mut self, run: u32) {
        let Some(run) = self.runs.get_mut(&run) else { return };
        if let Some(old) = run.lost.iter().nth_back(MAX_RANGES).cloned() {
            run.lost.remove(0..old.end);
        }
        if let (Some(first), Some(old)) = (run.missing.first(), run.missing.iter().nth_back(MAX_RANGES)) {
            run.missing.insert(first.start..old.end);
        }
    }

    pub fn run(&self, run: u32) -> Option<&RunTotals> {
        self.runs.get(&run)
    }

    pub fn runs(&self) -> impl Iterator<Item = &RunTotals> {
        self.runs.values()
    }

    pub fn process_totals(&self) -> &ProcessTotals {
        &self.process_totals
    }
}

#[cfg(test)]
mod tests;
