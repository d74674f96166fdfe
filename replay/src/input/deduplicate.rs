//! Takes out of recordings what they hold twice: outcomes, imported chunks, and the histograms of those outcomes.

use std::collections::HashSet;

use rangemap::RangeSet;
use thresher_layout::{Counts, WholeChunk};
use xxhash_rust::xxh3::{xxh3_64, xxh3_128_with_seed};
use zerocopy::IntoBytes;

use crate::ledger::{Ledger, RunTotals};
use crate::recording::{Fault, Reader, Record};

/// Faults past this many are counted, but not logged one by one.
const LOGGED_FAULTS: u64 = 20;
/// So many imported chunks are known again. A copy of any later one passes.
const KNOWN_IMPORTS: usize = 1 << 19;

/// What was wrong with the inputs themselves.
#[derive(Clone, Copy, Debug, Default)]
pub struct InputFaults {
    pub faults: u64,
    pub repeated_chunks: u64,
    pub conflicting_chunks: u64,
}

impl InputFaults {
    pub fn report(&mut self, fault: &Fault) {
        self.faults += 1;
        if self.faults <= LOGGED_FAULTS {
            log::error!("{fault}");
        } else if self.faults == LOGGED_FAULTS + 1 {
            log::error!("further faults in the input are only counted");
        }
    }
}

#[derive(Default)]
pub(crate) struct Deduplicator {
    pub ledger: Ledger,
    /// The deduplicator counts repeats and conflicts, and leaves faults to its user.
    pub input_faults: InputFaults,
    imports: HashSet<u128>,
    /// Where the part being read begins in its file.
    part: Option<u64>,
    batch: Batch,
    /// The chunks whose histograms have passed.
    histogrammed: RangeSet<u128>,
}

/// Outcomes of one part, and the histograms that follow them.
#[derive(Default)]
struct Batch {
    /// Run and sequence number in one.
    chunks: RangeSet<u128>,
    has_new: bool,
    has_repeats: bool,
    /// Decided at the first of them.
    histograms_pass: Option<bool>,
}

impl Deduplicator {
    /// The next record that is no repeat.
    pub fn next(&mut self, reader: &mut Reader) -> Option<Record> {
        while let Some(record) = reader.next() {
            if self.part.replace(reader.part_offset()) != self.part {
                self.batch = Batch::default();
            }
            let passes = match &record {
                Record::Outcome(outcome) => self.admit(&outcome.counts),
                Record::Unjudged(chunk) => self.admit_import(chunk),
                Record::Histogram(_) => self.admit_histogram(reader),
                Record::Remains(_) | Record::Footer(_) | Record::Fault(_) => true,
            };
            if passes {
                return Some(record);
            }
        }
        self.part = None;
        if let events @ 1.. = reader.take_foreign_events() {
            log::info!("{}: {events} MIDAS events of other equipment are skipped", reader.path().display());
        }
        None
    }

    /// Names the runs of which chunks are missing.
    pub fn shortfalls(&self) -> impl Iterator<Item = String> {
        self.ledger.runs().filter_map(RunTotals::shortfall)
    }

    fn admit(&mut self, counts: &Counts) -> bool {
        let conflicts = self.ledger.process_totals().conflicting_chunks;
        let is_new = self.ledger.admit(counts);
        self.input_faults.conflicting_chunks += self.ledger.process_totals().conflicting_chunks - conflicts;
        self.input_faults.repeated_chunks += u64::from(!is_new);

        if self.batch.histograms_pass.is_some() {
            self.batch = Batch::default();
        }
        let (run, sequences) = (u128::from(counts.label.run) << u64::BITS, counts.sequences());
        self.batch.chunks.insert(run + u128::from(sequences.start)..run + u128::from(sequences.end));
        self.batch.has_new |= is_new;
        self.batch.has_repeats |= !is_new;
        is_new
    }

    fn admit_import(&mut self, WholeChunk { label, words }: &WholeChunk) -> bool {
        let place = xxh3_64([label.run.into(), label.first_frame].as_bytes());
        let hash = xxh3_128_with_seed(words.as_bytes(), place);
        let is_new = !self.imports.contains(&hash);
        if self.imports.len() < KNOWN_IMPORTS {
            self.imports.insert(hash);
        }
        self.input_faults.repeated_chunks += u64::from(!is_new);
        is_new
    }

    fn admit_histogram(&mut self, reader: &Reader) -> bool {
        let Batch { chunks, has_new, has_repeats, histograms_pass } = &mut self.batch;
        *histograms_pass.get_or_insert_with(|| {
            // The first copy may have been cut off before its histograms.
            let all_counted = chunks.iter().all(|chunks| self.histogrammed.gaps(chunks).next().is_none());
            if *has_repeats && !*has_new && all_counted {
                return false;
            }
            if *has_repeats && chunks.iter().any(|chunks| self.histogrammed.overlaps(chunks)) {
                log::warn!(
                    "{} repeats some chunks of another file, but not only those: sums of histograms count them twice",
                    reader.path().display()
                );
            }
            self.histogrammed.extend(chunks.iter().cloned());
            true
        })
    }
}
