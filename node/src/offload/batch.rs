//! Judges the events of a batch as one chunk, and gives each its own part of what was found.

use std::panic::{AssertUnwindSafe, catch_unwind};

use thresher_kernels::selection::{KeepDecision, SelectionOutput, Selector};
use thresher_layout::offload::Answer;
use thresher_layout::{Chunk, ChunkWriter};

use super::metrics::PresetMetrics;
use super::queue::Event;
use crate::bad_chunk::SELECTION_FAILED;
use crate::filter::Filter;

pub(super) struct BatchWorker<'a> {
    number: usize,
    filter: &'a Filter,
    metrics: &'a PresetMetrics,
    /// `None` after a panic, which may have left it in any state.
    selector: Option<Box<dyn Selector>>,
    output: SelectionOutput,
    joined: ChunkWriter,
}

impl<'a> BatchWorker<'a> {
    pub fn new(number: usize, filter: &'a Filter, metrics: &'a PresetMetrics) -> Self {
        let (selector, output) = (Some(filter.selector(number)), SelectionOutput::new(&filter.configuration));
        Self { number, filter, metrics, selector, output, joined: ChunkWriter::new(filter.shape()) }
    }

    /// Where the selection fails on a batch, each event is tried alone, and only the culprit gets an error.
    pub fn answer(&mut self, batch: Vec<Event>) {
        let answers = match catch_unwind(AssertUnwindSafe(|| self.judge(&batch))) {
            Ok(answers) => {
                self.metrics.count_batch(batch.len(), &self.output.counters);
                answers.into_iter().map(Ok).collect()
            }
            Err(_) if batch.len() == 1 => vec![Err(SELECTION_FAILED.into())],
            Err(_) => return batch.into_iter().for_each(|alone| self.answer(vec![alone])),
        };
        for (Event { buffer, reply, .. }, answer) in batch.into_iter().zip(answers) {
            // First, so that the client's thread can use it again.
            drop(buffer);
            let _ = reply.send(answer);
        }
    }

    fn judge(&mut self, batch: &[Event]) -> Vec<Answer> {
        let shape = self.filter.shape();
        let parse = |bytes| Chunk::parse(bytes, shape).expect("it has been checked");
        let chunks = Vec::from_iter(batch.iter().map(|event| parse(&event.buffer[..event.bytes])));
        let events =
            batch.iter().zip(&chunks).map(|(event, chunk)| (event.first, chunk.frame_count(), chunk.note()));
        let mut selector = self.selector.take().unwrap_or_else(|| self.filter.selector(self.number));
        if let [alone] = &chunks[..] {
            self.output.select_in_stretches(&mut *selector, alone, events, true);
        } else {
            self.joined.clear();
            chunks.iter().flat_map(Chunk::frames).for_each(|frame| self.joined.push(frame.groups()));
            self.output.select_in_stretches(&mut *selector, &self.joined.as_chunk(), events, true);
        }
        self.selector = Some(selector);
        self.share_out(chunks.iter().map(Chunk::frame_count))
    }

    /// Among events with these numbers of frames.
    fn share_out(&self, events: impl Iterator<Item = usize>) -> Vec<Answer> {
        let frame_product = self.filter.configuration.description().frame_product;
        let (mut product, mut kept) = (&self.output.product[..], self.output.kept().peekable());
        let mut start = 0;
        let answer = |frames| {
            let words = frame_product.map_or(product.len(), |words_of_first| {
                (0..frames).fold(0, |words, _| words + words_of_first(&product[words..]))
            });
            let mut answer = Answer::default();
            answer.product.extend(product.split_off(..words).expect("every frame has its part"));
            while let Some(KeepDecision { frame, reason, prescaled, candidate }) =
                kept.next_if(|kept| kept.frame < start + frames)
            {
                answer.keep(frame - start, reason, prescaled, candidate);
            }
            start += frames;
            answer
        };
        events.map(answer).collect()
    }
}
