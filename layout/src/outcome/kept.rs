//! The kept frames of one outcome.

use zerocopy::IntoBytes;

use super::label::FrameId;
use super::reason::KeepReason;
use crate::{BrokenChunk, Chunk, ChunkShape};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct KeptFrame<'a> {
    pub id: FrameId,
    pub reason: KeepReason,
    /// The prescale chose it, whatever the reason.
    pub prescaled: bool,
    /// A packed chunk of this one frame.
    pub words: &'a [u32],
    /// What the selection found, in the selection's own layout. Empty if nothing.
    pub candidate: &'a [u32],
}

impl<'a> KeptFrame<'a> {
    pub fn chunk(&self, shape: ChunkShape) -> Result<Chunk<'a>, BrokenChunk> {
        Chunk::parse(self.words.as_bytes(), shape)
    }
}

/// They lie in one allocation, since a chunk can hold millions of frames and all may be kept.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct KeptFrames {
    heads: Vec<Head>,
    /// Each frame's words, and then its candidate.
    words: Vec<u32>,
    /// One for each stretch of frames that share them.
    spans: Vec<Span>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Head {
    frame: u64,
    words: u32,
    candidate_words: u32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Span {
    /// The place of the first frame that it holds for.
    from: usize,
    run: u32,
    reason: KeepReason,
    prescaled: bool,
}

impl KeptFrames {
    pub fn push(&mut self, KeptFrame { id, reason, prescaled, words, candidate }: KeptFrame) {
        let span = Span { from: self.len(), run: id.run, reason, prescaled };
        if self.spans.last().is_none_or(|last| *last != Span { from: last.from, ..span }) {
            self.spans.push(span);
        }
        let candidate_words = candidate.len() as u32;
        self.heads.push(Head { frame: id.frame, words: words.len() as u32, candidate_words });
        self.words.extend(words);
        self.words.extend(candidate);
    }

    pub fn len(&self) -> usize {
        self.heads.len()
    }

    pub fn is_empty(&self) -> bool {
        self.heads.is_empty()
    }

    /// The memory that they take.
    pub fn bytes(&self) -> usize {
        size_of_val(&self.heads[..]) + size_of_val(&self.words[..]) + size_of_val(&self.spans[..])
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = KeptFrame<'_>> {
        let (mut rest, mut spans) = (&self.words[..], &self.spans[..]);
        self.heads.iter().enumerate().map(move |(place, head)| {
            if spans.get(1).is_some_and(|next| next.from == place) {
                spans = &spans[1..];
            }
            let Span { run, reason, prescaled, .. } = spans[0];
            let [words, candidate] = [head.words, head.candidate_words]
                .map(|count| rest.split_off(..count as usize).expect("they were pushed"));
            KeptFrame { id: FrameId { run, frame: head.frame }, reason, prescaled, words, candidate }
        })
    }
}

impl<'a> Extend<KeptFrame<'a>> for KeptFrames {
    fn extend<I: IntoIterator<Item = KeptFrame<'a>>>(&mut self, frames: I) {
        frames.into_iter().for_each(|frame| self.push(frame));
    }
}

impl<'a> FromIterator<KeptFrame<'a>> for KeptFrames {
    fn from_iter<I: IntoIterator<Item = KeptFrame<'a>>>(frames: I) -> Self {
        let mut all = Self::default();
        all.extend(frames);
        all
    }
}
