//! A selector, and what it finds in one chunk.

use std::collections::BTreeMap;
use std::ops::Range;

use thresher_layout::histogram::VERDICT;
use thresher_layout::{Axis, Chunk, FrameId, Histogram, KeepReason, Reason};

use super::prescale::Prescale;
use crate::compute::profile::StageProfile;

/// A flag beside a frame's code.
const PRESCALED: u8 = 0x80;
const VERDICT_BINS: usize = 64;

/// Judges chunks, one at a time, on the thread that calls it. A GPU has a selector and a thread for each of its
/// streams, and so has many chunks in flight. A selector that has panicked is not called again.
pub trait Selector: Send {
    /// `first` is the chunk's first frame. What it finds may depend on the chunk, its stretches and the settings alone.
    fn select(&mut self, chunk: &Chunk, first: FrameId, output: &mut SelectionOutput);

    /// What each stage has done since the last call, if the backend can tell. Nothing is noted before the first.
    fn take_profile(&mut self) -> Vec<StageProfile> {
        Vec::new()
    }
}

/// It takes a byte a frame, so that a chunk of millions of kept frames costs little.
pub struct SelectionOutput {
    /// The code of a reason is its place here, plus 1. 0 is for a dropped frame.
    reasons: Vec<KeepReason>,
    prescale: Prescale,
    stretches: Vec<Stretch>,
    codes: Vec<u8>,
    candidates: BTreeMap<usize, Range<usize>>,
    candidate_words: Vec<u32>,
    blank_counters: BTreeMap<String, u64>,
    /// In the order of the description. They are empty when the selector is called.
    pub histograms: Vec<Histogram>,
    /// Those of the description are always there. A selector may add more.
    pub counters: BTreeMap<String, u64>,
    /// What the selection makes of the whole chunk, such as tracks or pulses, in its own layout.
    pub product: Vec<u32>,
}

/// Frames of a chunk whose numbers follow each other.
#[derive(Clone, Debug, PartialEq)]
pub struct Stretch {
    pub first: FrameId,
    /// In the chunk.
    pub places: Range<usize>,
    /// See [`Chunk::note`].
    pub note: Vec<u32>,
    /// Its verdicts must owe nothing to the other stretches, which may be from anywhere.
    pub is_independent: bool,
}

/// A frame that is to be kept.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct KeepDecision<'a> {
    /// Its place in the chunk.
    pub frame: usize,
    pub reason: KeepReason,
    /// The prescale chose it, whatever the reason.
    pub prescaled: bool,
    pub candidate: &'a [u32],
}

impl SelectionOutput {
    pub(super) fn blank(
        own_reasons: &[KeepReason],
        blank_counters: BTreeMap<String, u64>,
        mut histograms: Vec<Histogram>,
        prescale: Prescale,
    ) -> Self {
        histograms.retain(|histogram| histogram.name != VERDICT);
        let label = "verdict: 0 dropped, then the reasons in order".into();
        let axes = vec![Axis { label, bins: VERDICT_BINS as u32, low: 0.0, high: VERDICT_BINS as f32 }];
        histograms.push(Histogram { name: VERDICT.into(), axes, counts: vec![0; VERDICT_BINS + 2] });
        let reasons: Vec<_> = Reason::ALL.map(KeepReason::from).iter().chain(own_reasons).copied().collect();
        assert!(reasons.len() < VERDICT_BINS, "each reason has a bin");
        Self {
            reasons,
            prescale,
            stretches: Vec::new(),
            codes: Vec::new(),
            candidates: BTreeMap::new(),
            candidate_words: Vec::new(),
            histograms,
            counters: blank_counters.clone(),
            blank_counters,
            product: Vec::new(),
        }
    }

    /// Replaces what was found with what `judge` and the prescale find in `chunk`.
    pub fn select(&mut self, selector: &mut dyn Selector, chunk: &Chunk, first: FrameId) {
        self.select_in_stretches(selector, chunk, [(first, chunk.frame_count(), chunk.note())], true);
    }

    /// For a chunk that is joined from stretches. Each is given by its first frame, its number of frames and its note.
    pub fn select_in_stretches<'a>(
        &mut self,
        selector: &mut dyn Selector,
        chunk: &Chunk,
        stretches: impl IntoIterator<Item = (FrameId, usize, &'a [u32])>,
        is_independent: bool,
    ) {
        self.clear(chunk.frame_count());
        for (first, frames, note) in stretches {
            let start = self.stretches.last().map_or(0, |before| before.places.end);
            self.stretches.push(Stretch {
                first,
                places: start..start + frames,
                note: note.into(),
                is_independent,
            });
        }
        selector.select(chunk, self.stretches.first().map_or_else(FrameId::default, |it| it.first), self);
        for Stretch { first, places, .. } in &self.stretches {
            for frame in self.prescale.chosen(*first, places.len()) {
                let code = &mut self.codes[places.start + frame];
                *code = if *code == 0 { Reason::Prescale as u8 } else { *code } | PRESCALED;
            }
        }
        let verdicts = &mut self.histograms.last_mut().expect("it is that of the verdicts").counts[1..];
        for (_, code) in not_dropped(&self.codes) {
            verdicts[usize::from(code & !PRESCALED)] += 1;
        }
        verdicts[0] = self.codes.len() as u64 - verdicts.iter().sum::<u64>();
    }

    /// Those of the chunk being judged. There is one, unless the description lets chunks be joined.
    pub fn stretches(&self) -> &[Stretch] {
        &self.stretches
    }

    /// As for so many frames, of which nothing is known.
    pub fn clear(&mut self, frames: usize) {
        self.stretches.clear();
        self.codes.clear();
        self.codes.resize(frames, 0);
        self.candidates.clear();
        self.candidate_words.clear();
        self.product.clear();
        self.histograms.iter_mut().for_each(|histogram| histogram.counts.fill(0));
        self.counters.clone_from(&self.blank_counters);
    }

    /// Keeps the frame at this place, in any order and any number of times. The common reasons go before the
    /// selection's own. Panics if the description has no such reason.
    pub fn keep(&mut self, frame: usize, reason: impl Into<KeepReason>) {
        let reason = reason.into();
        let code =
            1 + self.reasons.iter().position(|&known| known == reason).expect("the reason is described")
                as u8;
        let held = &mut self.codes[frame];
        if *held == 0 || code < *held {
            *held = code;
        }
    }

    /// Stores these words, in the selection's own layout, with the frame if it is kept.
    pub fn describe(&mut self, frame: usize, candidate: &[u32]) {
        let start = self.candidate_words.len();
        self.candidate_words.extend(candidate);
        self.candidates.insert(frame, start..self.candidate_words.len());
    }

    /// For a selector that knows only verdicts and products: empty histograms and counts of 0 would mislead.
    pub fn forgo_tallies(&mut self) {
        self.histograms.retain(|histogram| histogram.name == VERDICT);
        self.counters.clear();
    }

    pub fn count(&mut self, counter: &str, more: u64) {
        match self.counters.get_mut(counter) {
            Some(sum) => *sum += more,
            None => drop(self.counters.insert(counter.into(), more)),
        }
    }

    /// In frame order.
    pub fn kept(&self) -> impl Iterator<Item = KeepDecision<'_>> {
        not_dropped(&self.codes).map(|(frame, code)| KeepDecision {
            frame,
            reason: self.reasons[usize::from(code & !PRESCALED) - 1],
            prescaled: code & PRESCALED != 0,
            candidate: self.candidates.get(&frame).map_or(&[], |words| &self.candidate_words[words.clone()]),
        })
    }
}

/// The places and codes of the kept frames. They are rare, so it passes over whole blocks.
fn not_dropped(codes: &[u8]) -> impl Iterator<Item = (usize, u8)> {
    const BLOCK: usize = 64;
    let blocks = (0..).step_by(BLOCK).zip(codes.chunks(BLOCK));
    let busy = blocks.filter(|(_, block)| block.iter().fold(0, |any, code| any | code) != 0);
    busy.flat_map(|(first, block)| (first..).zip(block.iter().copied())).filter(|&(_, code)| code != 0)
}
