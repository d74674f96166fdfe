//! Writes events.

use std::convert::Infallible;

use zerocopy::IntoBytes;

use super::stored::*;
use crate::midas::{self, Bank, Kind, Stamp};
use crate::{Counts, Fate, Histogram, KeptFrame, Label, Outcome};

/// A product is cut into events of at most 4 MiB.
const PRODUCT_EVENT_WORDS: usize = 1 << 20;

/// Appends events to a buffer.
pub struct Encoder<'a> {
    pub out: &'a mut Vec<u8>,
    pub unix_time: u32,
}

impl Encoder<'_> {
    pub fn outcome(&mut self, outcome: &Outcome) {
        let Ok(()) = self.outcome_in_steps(outcome, |_| Ok::<_, Infallible>(()));
    }

    /// `drain` sees the buffer after each event, and may empty it: the events of an outcome can be
    /// many times the size of its chunk.
    pub fn outcome_in_steps<E>(
        &mut self,
        outcome: &Outcome,
        mut drain: impl FnMut(&mut Vec<u8>) -> Result<(), E>,
    ) -> Result<(), E> {
        outcome.each_event(|id, number, banks| {
            self.push(id, number, banks);
            drain(self.out)
        })
    }

    pub fn unjudged(&mut self, label: Label, words: &[u32]) {
        with_chunk_banks(label, words, |banks| self.push(UNJUDGED_CHUNK, label.sequence, banks));
    }

    pub fn histogram(&mut self, Histogram { name, axes, counts }: &Histogram) {
        let definition = Definition { name: name.clone(), axes: axes.clone() };
        let json = serde_json::to_vec(&definition).expect("names and numbers are valid JSON");
        let banks = [Bank(AXES_BANK, Kind::U8, &json), Bank(BINS_BANK, Kind::U64, counts.as_bytes())];
        self.push(HISTOGRAM, 0, &banks);
    }

    /// `id` is [`midas::OPENING`] or [`midas::CLOSING`].
    pub fn text(&mut self, id: u16, run: u32, object: &str) {
        midas::push_text(self.out, Stamp { id, serial: run, unix_time: self.unix_time }, object);
    }

    fn push(&mut self, id: u16, number: u64, banks: &[Bank]) {
        midas::push_banks(self.out, Stamp { id, serial: number as u32, unix_time: self.unix_time }, banks);
    }
}

impl Outcome {
    /// The size of its events.
    pub fn encoded_bytes(&self) -> usize {
        let mut bytes = 0;
        let Ok(()) = self.each_event(|_, _, banks| {
            bytes += midas::bytes_with_banks(banks);
            Ok::<_, Infallible>(())
        });
        bytes
    }

    /// Shows the id, the serial number and the banks of each.
    fn each_event<E>(&self, mut show: impl FnMut(u16, u64, &[Bank]) -> Result<(), E>) -> Result<(), E> {
        let sequence = self.counts.label.sequence;
        if let Some(whole) = &self.content.whole {
            with_chunk_banks(whole.label, &whole.words, |banks| {
                show(JUDGED_CHUNK, whole.label.sequence, banks)
            })?;
        }
        for kept in self.content.kept.iter() {
            with_frame_banks(kept, |banks| show(KEPT_FRAME, kept.id.frame, banks))?;
        }
        for words in self.content.product.chunks(PRODUCT_EVENT_WORDS) {
            show(PRODUCT, sequence, &[Bank(PRODUCT_BANK, Kind::U32, words.as_bytes())])?;
        }
        with_counts_banks(self, |banks| show(COUNTS, sequence, banks))
    }
}

fn with_chunk_banks<T>(label: Label, words: &[u32], show: impl FnOnce(&[Bank]) -> T) -> T {
    show(&[
        Bank(LABEL_BANK, Kind::U64, label_words(label).as_bytes()),
        Bank(CHUNK_BANK, Kind::U32, words.as_bytes()),
    ])
}

fn with_frame_banks<T>(kept: KeptFrame, show: impl FnOnce(&[Bank]) -> T) -> T {
    let common = kept.reason.as_common();
    let code = common.map_or(OWN_REASON, |reason| reason as u64);
    let mut verdict = [kept.id.run.into(), kept.id.frame, code, kept.prescaled.into(), 0, 0, 0];
    verdict[4..].as_mut_bytes().copy_from_slice(&kept.reason.to_bytes());
    let banks = [
        Bank(FRAME_BANK, Kind::U64, if common.is_some() { &verdict[..4] } else { &verdict }.as_bytes()),
        Bank(CHUNK_BANK, Kind::U32, kept.words.as_bytes()),
        Bank(CANDIDATE_BANK, Kind::U32, kept.candidate.as_bytes()),
    ];
    show(&banks[..if kept.candidate.is_empty() { 2 } else { 3 }])
}

fn with_counts_banks<T>(Outcome { counts, content }: &Outcome, show: impl FnOnce(&[Bank]) -> T) -> T {
    let Counts {
        label, fate, settings_hash, fingerprint, frames, bytes, kept, kept_bytes, prescaled, ..
    } = *counts;
    let (fate, chunks) = match fate {
        Fate::Judged => (0, 1),
        Fate::Damaged => (1, 1),
        Fate::Lost { chunks } => (2, chunks),
    };
    let has_whole_chunk = content.whole.is_some().into();
    let stored = StoredCounts {
        fate,
        chunks,
        settings_hash,
        fingerprint,
        frames,
        bytes,
        kept_bytes,
        prescaled,
        has_whole_chunk,
    };
    let product_words = content.product.len() as u64;
    let further = FurtherCounts { digest: counts.digest, sparse: counts.sparse.into(), product_words };
    let (label_words, stored) = (label_words(label), [stored.as_bytes(), further.as_bytes()].concat());
    let own = serde_json::to_vec(&counts.own).expect("names and numbers are valid JSON");
    let banks = [
        Bank(LABEL_BANK, Kind::U64, label_words.as_bytes()),
        Bank(COUNTS_BANK, Kind::U64, &stored),
        Bank(KEPT_BANK, Kind::U64, kept.as_bytes()),
        Bank(OWN_COUNTS_BANK, Kind::U8, &own),
    ];
    show(&banks[..if counts.own.is_empty() { 3 } else { 4 }])
}

fn label_words(label: Label) -> [u64; 4] {
    [label.run.into(), label.sequence, label.first_frame, label.last.into()]
}
