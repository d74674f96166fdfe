//! Removes repeats, finds gaps and sums outcomes: for replay, recovery, collecting and merging alike.

mod run_books;

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use serde::Serialize;
use thresher_layout::{Counts, Fate, Label};

pub use run_books::RunBooks;

use crate::books::Books;

/// How many of the latest chunks can be told from a different chunk under the same id.
const FINGERPRINTS: usize = 1 << 14;
/// How many stretches of lost or missing chunks [`Ledger::bound`] leaves a run.
const STRETCHES: usize = 10_000;

/// A hash as it is shown and as JSON holds it: as text, since many readers round large numbers.
pub fn hash_text(hash: u64) -> String {
    format!("{hash:016x}")
}

/// The sums over all runs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Accounts {
    #[serde(flatten)]
    pub books: Books,
    /// Those that this process has turned away.
    pub repeated_chunks: u64,
    /// Those that this process has met.
    pub conflicting_chunks: u64,
}

#[derive(Default)]
pub struct Ledger {
    runs: BTreeMap<u32, RunBooks>,
    accounts: Accounts,
    /// Run, sequence and fingerprint of the latest chunks: to look up, and in order of arrival.
    known: BTreeSet<(u32, u64, u64)>,
    arrivals: VecDeque<(u32, u64, u64)>,
}

impl Ledger {
    /// Carries on from stored books.
    pub fn restore(&mut self, run: RunBooks) {
        self.accounts.books.add(&run.books);
        self.runs.insert(run.run, run);
    }

    /// Enters an outcome. Returns false for a repeat, which is counted and must not be stored.
    pub fn admit(&mut self, counts: &Counts) -> bool {
        let Label { run: number, sequence, last, .. } = counts.label;
        let run = self.runs.entry(number).or_insert_with(|| RunBooks { run: number, ..Default::default() });
        let unheard = run.take_missing(counts.sequences());
        if last {
            run.announced_chunks = Some(counts.sequences().end);
        }

        let mut entry = *counts;
        if let Fate::Lost { chunks } = &mut entry.fate {
            // A chunk may be stored, and overwritten before its slot is released.
            *chunks = unheard.iter().map(|gap| gap.end - gap.start).sum();
            if *chunks == 0 {
                return false;
            }
            run.lost.extend(unheard);
        } else {
            let key = (number, sequence, counts.fingerprint);
            if run.lost.contains(&sequence) {
                // It had been passed on before the node that gave it up for lost was restarted.
                run.lost.remove(counts.sequences());
                run.books.lost_chunks -= 1;
                self.accounts.books.lost_chunks -= 1;
            } else if unheard.is_empty() {
                if !differs(&self.known, run, key) {
                    self.accounts.repeated_chunks += 1;
                    return false;
                }
                if run.conflicting_chunks == 0 {
                    log::error!(
                        "run {number} has two different chunks numbered {sequence}, so its number was used \
                         twice. Both are kept; give each run a number of its own"
                    );
                }
                run.conflicting_chunks += 1;
                self.accounts.conflicting_chunks += 1;
            }
            if sequence == 0 {
                run.first_fingerprint.get_or_insert_with(|| hash_text(counts.fingerprint));
            }
            self.known.insert(key);
            self.arrivals.push_back(key);
            if self.arrivals.len() > FINGERPRINTS {
                self.known.remove(&self.arrivals.pop_front().expect("it is not empty"));
            }
        }
        run.settings_hashes.insert(hash_text(counts.settings_hash));
        run.books.enter(&entry);
        self.accounts.books.enter(&entry);
        true
    }

    /// Forgets a run's oldest detail, so that a long run with many gaps takes bounded memory. It errs
    /// towards storing: a very late repeat may then be stored twice.
    pub fn bound(&mut self, run: u32) {
        let Some(run) = self.runs.get_mut(&run) else { return };
        if let Some(old) = run.lost.iter().nth_back(STRETCHES).cloned() {
            run.lost.remove(0..old.end);
        }
        if let (Some(first), Some(old)) = (run.missing.first(), run.missing.iter().nth_back(STRETCHES)) {
            run.missing.insert(first.start..old.end);
        }
    }

    pub fn run(&self, run: u32) -> Option<&RunBooks> {
        self.runs.get(&run)
    }

    pub fn runs(&self) -> impl Iterator<Item = &RunBooks> {
        self.runs.values()
    }

    pub fn accounts(&self) -> &Accounts {
        &self.accounts
    }
}

/// Whether a chunk whose id is taken is another chunk, as far as can still be told.
fn differs(known: &BTreeSet<(u32, u64, u64)>, run: &RunBooks, key: (u32, u64, u64)) -> bool {
    let (number, sequence, fingerprint) = key;
    if known.range((number, sequence, 0)..=(number, sequence, u64::MAX)).next().is_some() {
        !known.contains(&key)
    } else if sequence == 0 {
        run.first_fingerprint != Some(hash_text(fingerprint))
    } else {
        run.conflicting_chunks > 0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chunk(sequence: u64) -> Counts {
        let label = Label { run: 7, sequence, ..Default::default() };
        Counts { label, fingerprint: sequence, frames: 10, ..Default::default() }
    }

    fn lost(sequence: u64, chunks: u64) -> Counts {
        Counts { fate: Fate::Lost { chunks }, frames: 0, ..chunk(sequence) }
    }

    #[test]
    fn repeats_are_counted_once_and_gaps_are_named() {
        let mut ledger = Ledger::default();
        assert_eq!([5, 0, 2, 5].map(|n| ledger.admit(&chunk(n))), [true, true, true, false]);
        let run = ledger.run(7).unwrap();
        assert_eq!(Vec::from_iter(run.missing.clone()), [1..2, 3..5]);
        assert_eq!(
            run.shortfall().unwrap(),
            "run 7 is incomplete: 3 chunks are missing (1, 3 to 4), and its end is unknown"
        );
        assert_eq!(
            (run.books.frames, run.announced_chunks, ledger.accounts().repeated_chunks),
            (30, None, 1)
        );
    }

    #[test]
    fn a_run_is_complete_once_all_chunks_up_to_the_last_have_come() {
        let mut ledger = Ledger::default();
        let mut last = chunk(1);
        last.label.last = true;
        ledger.admit(&last);
        assert!(!ledger.run(7).unwrap().is_complete());
        ledger.admit(&chunk(0));
        assert!(ledger.run(7).unwrap().is_complete());
    }

    #[test]
    fn a_chunk_is_lost_only_if_it_is_never_stored() {
        let mut ledger = Ledger::default();
        assert!([chunk(1), lost(0, 4), chunk(3)].iter().all(|counts| ledger.admit(counts)));
        assert!(!ledger.admit(&lost(0, 4)));
        assert_eq!((ledger.accounts().books.chunks, ledger.accounts().books.lost_chunks), (2, 2));
        assert_eq!(Vec::from_iter(ledger.run(7).unwrap().lost.clone()), [0..1, 2..3]);
    }

    #[test]
    fn two_different_chunks_under_one_id_are_both_admitted_once() {
        let mut ledger = Ledger::default();
        let other = Counts { fingerprint: 99, ..chunk(3) };
        assert_eq!([chunk(3), other, other].map(|counts| ledger.admit(&counts)), [true, true, false]);
        assert_eq!(ledger.accounts().conflicting_chunks, 1);
    }

    #[test]
    fn restored_books_tell_a_repeat_from_a_run_number_used_again() {
        let mut before = Ledger::default();
        assert!((0..3).all(|n| before.admit(&chunk(n))));
        let mut after = Ledger::default();
        after.restore(serde_json::from_value(serde_json::json!(before.run(7))).unwrap());
        assert!((0..3).all(|n| !after.admit(&chunk(n))));
        assert!((0..3).all(|n| after.admit(&Counts { fingerprint: 99, ..chunk(n) })));
    }

    #[test]
    fn bounded_books_still_admit_every_missing_chunk() {
        let mut ledger = Ledger::default();
        let chunks = 4 * STRETCHES as u64;
        assert!((0..chunks).step_by(2).all(|n| ledger.admit(&chunk(n))));
        ledger.bound(7);
        assert_eq!(ledger.run(7).unwrap().missing.len(), STRETCHES + 1);
        assert!((1..chunks).step_by(2).all(|n| ledger.admit(&chunk(n))));
    }
}
