//! Outcomes, chunks and histograms as MIDAS events. The same bytes go to disk and over the wire.

use serde::{Deserialize, Serialize};
use zerocopy::{FromBytes, Immutable, IntoBytes};

use crate::chunk::to_words;
use crate::midas::{self, BadEvent, Bank, Checked, Kind, Stamp};
use crate::{Axis, Content, Counts, Fate, FrameId, Histogram, KeptFrame, Label, Outcome, Reason, WholeChunk};

const UNJUDGED_CHUNK: u16 = 1;
const JUDGED_CHUNK: u16 = 2;
const KEPT_FRAME: u16 = 3;
const COUNTS: u16 = 4;
const HISTOGRAM: u16 = 5;

const LABEL_BANK: [u8; 4] = *b"LABL";
const CHUNK_BANK: [u8; 4] = *b"CHNK";
const FRAME_BANK: [u8; 4] = *b"FRAM";
const CANDIDATE_BANK: [u8; 4] = *b"CAND";
const COUNTS_BANK: [u8; 4] = *b"CNTS";
const KEPT_BANK: [u8; 4] = *b"KEPT";
const AXES_BANK: [u8; 4] = *b"HDEF";
const BINS_BANK: [u8; 4] = *b"HBIN";

#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct StoredCounts {
    fate: u64,
    chunks: u64,
    settings_hash: u64,
    fingerprint: u64,
    frames: u64,
    bytes: u64,
    kept_bytes: u64,
    prescaled: u64,
    has_whole_chunk: u64,
}

#[derive(Serialize, Deserialize)]
struct Definition {
    name: String,
    axes: Vec<Axis>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    /// The JSON that opens a file.
    Opening(Vec<u8>),
    /// The JSON that closes it.
    Closing(Vec<u8>),
    /// A chunk that awaits judging, as an import writes it.
    Unjudged(WholeChunk),
    Part(Part),
    Histogram(Histogram),
    /// From a later version.
    Unknown,
}

/// An outcome is its whole chunk, if that is stored, then its kept frames, then its counts.
#[derive(Clone, Debug, PartialEq)]
pub enum Part {
    Whole(WholeChunk),
    Frame(KeptFrame),
    Counts { counts: Counts, has_whole_chunk: bool },
}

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

impl Event {
    /// The event that `bytes` begin with, and its size.
    pub fn parse(bytes: &[u8]) -> Result<(Self, usize), BadEvent> {
        let event = Checked::parse(bytes)?;
        let parsed = match event.id {
            midas::OPENING => Some(Self::Opening(event.text().to_vec())),
            midas::CLOSING => Some(Self::Closing(event.text().to_vec())),
            UNJUDGED_CHUNK => whole_chunk(&event).map(Self::Unjudged),
            JUDGED_CHUNK => whole_chunk(&event).map(Part::Whole).map(Self::Part),
            KEPT_FRAME => kept_frame(&event).map(Part::Frame).map(Self::Part),
            COUNTS => counts(&event).map(Self::Part),
            HISTOGRAM => histogram(&event).map(Self::Histogram),
            _ => Some(Self::Unknown),
        };
        Ok((parsed.ok_or(BadEvent::Banks)?, event.bytes))
    }
}

/// The start of a bank: later versions may add to its end.
fn fields<T: FromBytes>(event: &Checked, name: [u8; 4]) -> Option<T> {
    Some(T::read_from_prefix(event.bank(name)?).ok()?.0)
}

fn label(event: &Checked) -> Option<Label> {
    let [run, sequence, first_frame, last] = fields::<[u64; 4]>(event, LABEL_BANK)?;
    Some(Label { run: run.try_into().ok()?, sequence, first_frame, last: last != 0 })
}

fn whole_chunk(event: &Checked) -> Option<WholeChunk> {
    Some(WholeChunk { label: label(event)?, words: to_words(event.bank(CHUNK_BANK)?) })
}

fn kept_frame(event: &Checked) -> Option<KeptFrame> {
    let [run, frame, reason, prescaled] = fields::<[u64; 4]>(event, FRAME_BANK)?;
    let kept = KeptFrame {
        id: FrameId { run: run.try_into().ok()?, frame },
        reason: Reason::from_code(reason.try_into().ok()?)?,
        prescaled: prescaled != 0,
        words: to_words(event.bank(CHUNK_BANK)?),
        candidate: to_words(event.bank(CANDIDATE_BANK).unwrap_or_default()),
    };
    (kept.chunk().ok()?.frame_count() == 1).then_some(kept)
}

fn counts(event: &Checked) -> Option<Part> {
    let stored: StoredCounts = fields(event, COUNTS_BANK)?;
    let StoredCounts { settings_hash, fingerprint, frames, bytes, kept_bytes, prescaled, .. } = stored;
    let fate = match stored.fate {
        0 => Fate::Judged,
        1 => Fate::Damaged,
        2 => Fate::Lost { chunks: stored.chunks },
        _ => return None,
    };
    let (label, kept) = (label(event)?, fields(event, KEPT_BANK)?);
    let counts =
        Counts { label, fate, settings_hash, fingerprint, frames, bytes, kept, kept_bytes, prescaled };
    (counts.kept_frames() <= frames && !counts.sequences().is_empty())
        .then_some(Part::Counts { counts, has_whole_chunk: stored.has_whole_chunk != 0 })
}

fn histogram(event: &Checked) -> Option<Histogram> {
    let Definition { name, axes } = serde_json::from_slice(event.bank(AXES_BANK)?).ok()?;
    let counts: Vec<u64> =
        event.bank(BINS_BANK)?.as_chunks().0.iter().map(|bin| u64::from_le_bytes(*bin)).collect();
    let bins = axes.iter().try_fold(1_usize, |bins, axis| bins.checked_mul(axis.bins as usize + 2))?;
    (bins == counts.len()).then_some(Histogram { name, axes, counts })
}

/// Puts outcomes together from their parts.
#[derive(Default)]
pub struct Assembler {
    pending: Content,
}

impl Assembler {
    /// Gives an outcome once it is complete, or what is left of one that never will be.
    pub fn push(&mut self, part: Part) -> Option<Result<Outcome, Content>> {
        match part {
            Part::Frame(frame) => {
                self.pending.kept.push(frame);
                None
            }
            Part::Whole(whole) => {
                let remains = self.take_remains();
                self.pending.whole = Some(whole);
                remains.map(Err)
            }
            Part::Counts { counts, has_whole_chunk } => {
                let content = std::mem::take(&mut self.pending);
                let Label { run, first_frame, .. } = counts.label;
                let belongs =
                    |id: FrameId| id.run == run && id.frame.wrapping_sub(first_frame) < counts.frames;
                let complete = content.kept.len() as u64 == counts.kept_frames()
                    && content.kept.iter().all(|kept| belongs(kept.id))
                    && content.whole.as_ref().map(|whole| whole.label)
                        == has_whole_chunk.then_some(counts.label);
                Some(if complete { Ok(Outcome { counts, content }) } else { Err(content) })
            }
        }
    }

    /// The parts that no counts have followed.
    pub fn take_remains(&mut self) -> Option<Content> {
        (!self.pending.is_empty()).then(|| std::mem::take(&mut self.pending))
    }
}
