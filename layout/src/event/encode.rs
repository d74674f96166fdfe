//! Writes events.

use zerocopy::IntoBytes;

use super::{
    AXES_BANK, BINS_BANK, CANDIDATE_BANK, CHUNK_BANK, COUNTS, COUNTS_BANK, Definition, FRAME_BANK, HISTOGRAM,
    JUDGED_CHUNK, KEPT_BANK, KEPT_FRAME, LABEL_BANK, StoredCounts, UNJUDGED_CHUNK,
};
use crate::midas::{self, Bank, Kind, Stamp};
use crate::{Counts, Fate, Histogram, Label, Outcome};

/// Appends events to a buffer.
pub struct Encoder<'a> {
    pub out: &'a mut Vec<u8>,
    pub unix_time: u32,
}

impl Encoder<'_> {
    pub fn outcome(&mut self, Outcome { counts, content }: &Outcome) {
        if let Some(whole) = &content.whole {
            self.chunk(JUDGED_CHUNK, whole.label, &whole.words);
        }
        for kept in &content.kept {
            let verdict = [kept.id.run.into(), kept.id.frame, kept.reason as u64, kept.prescaled.into()];
            let banks = [
                Bank(FRAME_BANK, Kind::U64, verdict.as_bytes()),
                Bank(CHUNK_BANK, Kind::U32, kept.words.as_bytes()),
                Bank(CANDIDATE_BANK, Kind::U32, kept.candidate.as_bytes()),
            ];
            self.push(KEPT_FRAME, kept.id.frame, &banks[..if kept.candidate.is_empty() { 2 } else { 3 }]);
        }
        let (fate, chunks) = match counts.fate {
            Fate::Judged => (0, 1),
            Fate::Damaged => (1, 1),
            Fate::Lost { chunks } => (2, chunks),
        };
        let &Counts { label, settings_hash, fingerprint, frames, bytes, kept_bytes, prescaled, .. } = counts;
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
        self.push(
            COUNTS,
            label.sequence,
            &[
                Bank(LABEL_BANK, Kind::U64, label_words(label).as_bytes()),
                Bank(COUNTS_BANK, Kind::U64, stored.as_bytes()),
                Bank(KEPT_BANK, Kind::U64, counts.kept.as_bytes()),
            ],
        );
    }

    pub fn unjudged(&mut self, label: Label, words: &[u32]) {
        self.chunk(UNJUDGED_CHUNK, label, words);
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

    fn chunk(&mut self, id: u16, label: Label, words: &[u32]) {
        let stored = label_words(label);
        let banks =
            [Bank(LABEL_BANK, Kind::U64, stored.as_bytes()), Bank(CHUNK_BANK, Kind::U32, words.as_bytes())];
        self.push(id, label.sequence, &banks);
    }

    fn push(&mut self, id: u16, number: u64, banks: &[Bank]) {
        midas::push_banks(self.out, Stamp { id, serial: number as u32, unix_time: self.unix_time }, banks);
    }
}

fn label_words(label: Label) -> [u64; 4] {
    [label.run.into(), label.sequence, label.first_frame, label.last.into()]
}
