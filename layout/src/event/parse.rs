//! Reads one event, and refuses banks that contradict each other.

use zerocopy::FromBytes;

use super::stored::*;
use crate::chunk::to_words;
use crate::midas::{self, BadEvent, Checked};
use crate::{
    Counts, Fate, FrameId, Histogram, KeepReason, KeptFrame, KeptFrames, Label, OwnCounts, Reason, WholeChunk,
};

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

/// An outcome is its whole chunk, if that is stored, then its kept frames, its product and its counts.
#[derive(Clone, Debug, PartialEq)]
pub enum Part {
    Whole(WholeChunk),
    /// Holds one.
    Frame(KeptFrames),
    Product(Vec<u32>),
    Counts {
        counts: Counts,
        product_words: u64,
    },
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
            PRODUCT => event.bank(PRODUCT_BANK).map(to_words).map(Part::Product).map(Self::Part),
            COUNTS => counts(&event).map(Self::Part),
            HISTOGRAM => histogram(&event).map(Self::Histogram),
            _ => Some(Self::Unknown),
        };
        Ok((parsed.ok_or(BadEvent::Banks)?, event.bytes))
    }
}

/// The start of a bank, and the rest: later versions may add to its end.
fn fields<'a, T: FromBytes>(event: &Checked<'a>, name: [u8; 4]) -> Option<(T, &'a [u8])> {
    T::read_from_prefix(event.bank(name)?).ok()
}

fn label(event: &Checked) -> Option<Label> {
    let ([run, sequence, first_frame, last], _) = fields::<[u64; 4]>(event, LABEL_BANK)?;
    Some(Label { run: run.try_into().ok()?, sequence, first_frame, last: last != 0 })
}

fn whole_chunk(event: &Checked) -> Option<WholeChunk> {
    Some(WholeChunk { label: label(event)?, words: to_words(event.bank(CHUNK_BANK)?) })
}

fn kept_frame(event: &Checked) -> Option<KeptFrames> {
    let ([run, frame, reason, prescaled], name) = fields::<[u64; 4]>(event, FRAME_BANK)?;
    let kept = KeptFrame {
        id: FrameId { run: run.try_into().ok()?, frame },
        reason: match reason {
            OWN_REASON => KeepReason::from_bytes(*name.first_chunk()?)?,
            common => Reason::from_code(common.try_into().ok()?)?.into(),
        },
        prescaled: prescaled != 0,
        words: &to_words(event.bank(CHUNK_BANK)?),
        candidate: &to_words(event.bank(CANDIDATE_BANK).unwrap_or_default()),
    };
    // The rest of its table can be checked only by one who knows the shape.
    kept.words.ends_with(&[0, 1]).then(|| [kept].into_iter().collect())
}

fn counts(event: &Checked) -> Option<Part> {
    let (stored, rest) = fields::<StoredCounts>(event, COUNTS_BANK)?;
    let StoredCounts { settings_hash, fingerprint, frames, bytes, kept_bytes, prescaled, .. } = stored;
    let further = FurtherCounts::read_from_prefix(rest).map(|(further, _)| further).unwrap_or_default();
    let fate = match stored.fate {
        0 => Fate::Judged,
        1 => Fate::Damaged,
        2 => Fate::Lost { chunks: stored.chunks },
        _ => return None,
    };
    let (label, (kept, _)) = (label(event)?, fields(event, KEPT_BANK)?);
    let own = event.bank(OWN_COUNTS_BANK).map_or(Ok(OwnCounts::default()), serde_json::from_slice).ok()?;
    let counts = Counts {
        label,
        fate,
        settings_hash,
        fingerprint,
        frames,
        bytes,
        kept,
        kept_bytes,
        prescaled,
        own,
        digest: further.digest,
        has_whole_chunk: stored.has_whole_chunk != 0,
        // Version 0.1 did not say, and a loss must not be made up.
        sparse: further.sparse != 0 || rest.is_empty(),
    };
    (counts.kept_frames() <= frames && !counts.sequences().is_empty())
        .then_some(Part::Counts { counts, product_words: further.product_words })
}

fn histogram(event: &Checked) -> Option<Histogram> {
    let Definition { name, axes } = serde_json::from_slice(event.bank(AXES_BANK)?).ok()?;
    let counts: Vec<u64> =
        event.bank(BINS_BANK)?.as_chunks().0.iter().map(|bin| u64::from_le_bytes(*bin)).collect();
    let bins = axes.iter().try_fold(1_usize, |bins, axis| bins.checked_mul(axis.bins as usize + 2))?;
    (bins == counts.len()).then_some(Histogram { name, axes, counts })
}
