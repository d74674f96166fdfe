//! Turns a chunk into its outcome. One worker drives one CPU thread or one CUDA stream.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Instant;

use crossbeam_channel::Receiver;
use thresher_kernels::selection::{KeepDecision, SelectionOutput, Selector};
use thresher_layout::chunk::to_words;
use thresher_layout::ring::{Descriptor, SlotContent};
use thresher_layout::{
    Chunk, Content, Counts, Fate, FrameId, Histogram, KeptFrame, Label, Outcome, WholeChunk,
};
use thresher_replay::input::JoinedStretch;
use xxhash_rust::xxh3::xxh3_64;
use zerocopy::IntoBytes;

use super::dispatcher::{Dispatcher, Job};
use super::options::Pipeline;
use super::outlet::JudgedChunk;
use crate::bad_chunk;
use crate::ring::{Claim, Payload};
use crate::status::Timing;

pub(super) struct Worker<'a> {
    number: usize,
    /// `None` after a panic, which may have left it in any state.
    selector: Option<Box<dyn Selector>>,
    output: SelectionOutput,
    pipeline: &'a Pipeline<'a>,
    faults: u64,
}

impl<'a> Worker<'a> {
    pub fn new(number: usize, pipeline: &'a Pipeline) -> Self {
        let (selector, output) =
            (pipeline.selector(number), SelectionOutput::new(&pipeline.filter.configuration));
        Self { number, selector: Some(selector), output, pipeline, faults: 0 }
    }

    pub fn serve(mut self, jobs: &Receiver<Job>, dispatcher: &Dispatcher) {
        for Job { arrival, result } in jobs {
            if self.pipeline.stop.is_overdue() {
                continue;
            }
            let (ticket, arrived, started) = (arrival.ticket, arrival.at, Instant::now());
            let outcomes = self.outcomes_of(&arrival.claim);
            drop(arrival);
            let timing = Timing { arrived, started, finished: Instant::now() };
            let seal = |(mut outcome, histograms): (Outcome, Vec<Histogram>)| {
                outcome.counts.has_whole_chunk = outcome.content.whole.is_some();
                outcome.counts.digest = outcome.content.digest(&histograms);
                JudgedChunk { ticket, outcome: Arc::new(outcome), histograms, timing }
            };
            let judged = Vec::from_iter(outcomes.into_iter().map(seal));
            dispatcher.judged(judged.iter().map(JudgedChunk::bytes).sum());
            let _ = result.send(judged);
        }
    }

    /// A slot that holds several stretches has an outcome for each. The first takes the tallies of all.
    fn outcomes_of(&mut self, claim: &Claim) -> Vec<(Outcome, Vec<Histogram>)> {
        let (descriptor, sparse, stretches) = (claim.descriptor, claim.sparse, &claim.stretches);
        if stretches.is_empty() {
            return vec![self.outcome_of(descriptor, &claim.payload, sparse)];
        }
        let joined = claim.payload.parse(self.pipeline.filter.shape()).expect("it was joined here");
        let apart = taken_apart(&joined, descriptor.label, stretches);
        let each = apart.iter().map(|(label, chunk)| (label.first(), chunk.frame_count(), chunk.note()));
        if self.find(&joined, each).is_err() {
            let alone = |(label, chunk): (Label, Chunk)| {
                let words = chunk.packed();
                let holds = SlotContent::Chunk { bytes: words.as_bytes().len() as u64 };
                self.outcome_of(Descriptor { label, holds }, &Payload::Stable(words.as_bytes()), sparse)
            };
            return apart.into_iter().map(alone).collect();
        }
        let (mut kept, mut end) = (self.output.kept().peekable(), 0);
        let mut outcomes = Vec::from_iter(apart.iter().map(|(label, chunk)| {
            let (start, mut outcome) = (end, self.blank_outcome(*label, sparse));
            end += chunk.frame_count();
            let own = std::iter::from_fn(|| kept.next_if(|kept| kept.frame < end));
            enter_judged(
                chunk,
                own.map(|kept| KeepDecision { frame: kept.frame - start, ..kept }),
                &mut outcome,
            );
            (outcome, Vec::new())
        }));
        outcomes[0].0.counts.own.counters.clone_from(&self.output.counters);
        outcomes[0].1.clone_from(&self.output.histograms);
        self.pipeline.status.sampler.offer(&joined, descriptor.label, || false);
        outcomes
    }

    fn blank_outcome(&self, label: Label, sparse: bool) -> Outcome {
        let counts = Counts { label, settings_hash: self.pipeline.filter.hash, sparse, ..Counts::default() };
        Outcome { counts, content: Content::default() }
    }

    fn outcome_of(
        &mut self,
        Descriptor { label, holds }: Descriptor,
        payload: &Payload,
        sparse: bool,
    ) -> (Outcome, Vec<Histogram>) {
        let bytes = match holds {
            SlotContent::Loss { chunks } => return self.loss(label, chunks, sparse),
            SlotContent::Chunk { .. } if payload.is_torn() => return self.loss(label, 1, sparse),
            SlotContent::Chunk { bytes } => bytes,
        };
        let mut outcome = self.blank_outcome(label, sparse);
        let judged = self
            .judge(payload, bytes, &mut outcome)
            .inspect_err(|_| keep_damaged(payload.bytes(), &mut outcome));
        match judged {
            // Last, since all that went before has read from the slot.
            _ if payload.is_torn() => self.loss(label, 1, sparse),
            Ok(()) => (outcome, self.output.histograms.clone()),
            Err(why) => {
                self.log_fault(label, &format!("is damaged, and is stored whole: {why}"));
                (outcome, Vec::new())
            }
        }
    }

    fn loss(&mut self, label: Label, chunks: u64, sparse: bool) -> (Outcome, Vec<Histogram>) {
        self.log_fault(label, &format!("is lost ({chunks} in a row)"));
        let mut outcome = self.blank_outcome(label, sparse);
        outcome.counts.fate = Fate::Lost { chunks };
        (outcome, Vec::new())
    }

    /// Fills the output and the outcome, or says why the chunk cannot be judged.
    fn judge(&mut self, payload: &Payload, stated: u64, outcome: &mut Outcome) -> Result<(), String> {
        if stated != payload.size() as u64 {
            return Err(format!("{stated} bytes do not fit in a slot"));
        }
        let (label, shape) = (outcome.counts.label, self.pipeline.filter.shape());
        let chunk = payload.parse(shape).map_err(|broken| bad_chunk::describe(&broken, shape))?;
        self.find(&chunk, [(label.first(), chunk.frame_count(), chunk.note())])?;
        self.copy_out(&chunk, outcome);
        self.pipeline.status.sampler.offer(&chunk, label, || payload.is_torn());
        Ok(())
    }

    fn find<'r>(
        &mut self,
        chunk: &Chunk,
        stretches: impl IntoIterator<Item = (FrameId, usize, &'r [u32])>,
    ) -> Result<(), &'static str> {
        if self.pipeline.skip_selection {
            self.output.clear(chunk.frame_count());
            return Ok(());
        }
        // A chunk that crashed the node would be there again after every restart.
        let attempt = AssertUnwindSafe(|| {
            let mut selector = self.selector.take().unwrap_or_else(|| self.pipeline.selector(self.number));
            self.output.select_in_stretches(&mut *selector, chunk, stretches, false);
            self.selector = Some(selector);
        });
        catch_unwind(attempt).map_err(|_| bad_chunk::SELECTION_FAILED)
    }

    /// Copies out of the slot what is to be stored, and counts it.
    fn copy_out(&mut self, chunk: &Chunk, outcome: &mut Outcome) {
        enter_judged(chunk, self.output.kept(), outcome);
        let Outcome { counts, content } = outcome;
        let label = counts.label;
        counts.own.counters.clone_from(&self.output.counters);
        content.product = std::mem::take(&mut self.output.product);
        let recorded = self.pipeline.record_every.is_some_and(|every| label.sequence % every == 0);
        content.whole = recorded.then(|| WholeChunk { label, words: chunk.packed() });
    }

    fn log_fault(&mut self, label: Label, what: &str) {
        self.faults += 1;
        if bad_chunk::is_worth_logging(self.faults) {
            log::error!("chunk {} of run {} {what}", label.sequence, label.run);
        }
    }
}

/// Each stretch with the label that it would have had alone.
fn taken_apart<'c>(
    joined: &Chunk<'c>,
    label: Label,
    stretches: &'c [JoinedStretch],
) -> Vec<(Label, Chunk<'c>)> {
    let mut end = 0;
    let apart = |(place, &JoinedStretch { first_frame, frames, ref note }): (usize, &'c JoinedStretch)| {
        end += frames;
        let (sequence, last) = (label.sequence + place as u64, label.last && place + 1 == stretches.len());
        (Label { sequence, first_frame, last, ..label }, joined.stretch(end - frames..end).with_note(note))
    };
    stretches.iter().enumerate().map(apart).collect()
}

/// Counts a chunk, and copies its kept frames, into an outcome that has its label.
pub(crate) fn enter_judged<'f>(
    chunk: &Chunk,
    kept: impl Iterator<Item = KeepDecision<'f>>,
    Outcome { counts, content }: &mut Outcome,
) {
    let label = counts.label;
    counts.fingerprint = chunk.fingerprint();
    counts.frames = chunk.frame_count() as u64;
    counts.bytes = chunk.frame_bytes() as u64;
    let mut words = Vec::new();
    for KeepDecision { frame: place, reason, prescaled, candidate } in kept {
        let (frame, id) =
            (chunk.frame(place), FrameId { run: label.run, frame: label.first_frame + place as u64 });
        words.clear();
        frame.pack_into(&mut words);
        let kept = KeptFrame { id, reason, prescaled, words: &words, candidate };
        counts.count_kept(kept, frame.bytes());
        content.kept.push(kept);
    }
}

fn keep_damaged(bytes: &[u8], Outcome { counts, content }: &mut Outcome) {
    let mut padded = bytes.to_vec();
    padded.resize(bytes.len().next_multiple_of(size_of::<u32>()), u8::MAX);
    let (fingerprint, bytes) = (xxh3_64(&padded), padded.len() as u64);
    *counts = Counts { fate: Fate::Damaged, fingerprint, bytes, kept_bytes: bytes, ..counts.clone() };
    content.whole = Some(WholeChunk { label: counts.label, words: to_words(&padded) });
}
