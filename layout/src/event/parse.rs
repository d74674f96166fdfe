//! Reads one event, and refuses banks that contradict each other.

use zerocopy::FromBytes;

use super::{
    AXES_BANK, BINS_BANK, CANDIDATE_BANK, CHUNK_BANK, COUNTS, COUNTS_BANK, Definition, Event, FRAME_BANK,
    HISTOGRAM, JUDGED_CHUNK, KEPT_BANK, KEPT_FRAME, LABEL_BANK, Part, StoredCounts, UNJUDGED_CHUNK,
};
use crate::chunk::to_words;
use crate::midas::{self, BadEvent, Checked};
use crate::{Counts, Fate, FrameId, Histogram, KeptFrame, Label, Reason, WholeChunk};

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
