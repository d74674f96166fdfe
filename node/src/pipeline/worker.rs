//! Turns a chunk into its outcome. One worker drives one CPU thread or one CUDA stream.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Instant;

use crossbeam_channel::Receiver;
use thresher_kernels::{Kept, Selector, Tally};
use thresher_layout::chunk::{to_words, used_parts};
use thresher_layout::ring::{Descriptor, Holds};
use thresher_layout::{
    Chunk, ChunkWriter, Content, Counts, Fate, FrameId, KeptFrame, Label, Outcome, Reason, WholeChunk,
};
use thresher_replay::recording;
use xxhash_rust::xxh3::xxh3_64;
use zerocopy::IntoBytes;

use super::board::{Job, Ticket};
use super::{Board, Pipeline};
use crate::ring::Claim;

/// Damaged and lost chunks past this many are logged only now and then.
const ALWAYS_LOGGED: u64 = 8;

pub struct Judged {
    pub ticket: Ticket,
    pub counts: Counts,
    pub kept: Vec<KeptFrame>,
    /// The whole outcome, as it goes to disk or over the wire.
    pub events: Vec<u8>,
    pub tally: Tally,
    pub arrived: Instant,
    pub started: Instant,
    pub finished: Instant,
}

pub(super) struct Worker<'a> {
    selector: Selector,
    pipeline: &'a Pipeline<'a>,
    mishaps: u64,
}

impl<'a> Worker<'a> {
    pub fn new(selector: Selector, pipeline: &'a Pipeline) -> Self {
        Self { selector, pipeline, mishaps: 0 }
    }

    pub fn serve(mut self, jobs: &Receiver<Job>, board: &Board) {
        for Job { arrival, result } in jobs {
            if self.pipeline.stop.is_overdue() {
                continue;
            }
            let (ticket, arrived, started) = (arrival.ticket, arrival.at, Instant::now());
            let mut tally = Tally::default();
            let outcome = self.judge(&arrival.claim, &mut tally);
            drop(arrival);
            let events = recording::encode(&outcome);
            let (counts, kept, finished) = (outcome.counts, outcome.content.kept, Instant::now());
            board.judged(events.len());
            let _ = result.send(Judged { ticket, counts, kept, events, tally, arrived, started, finished });
        }
    }

    fn judge(&mut self, claim: &Claim, tally: &mut Tally) -> Outcome {
        let Descriptor { label, holds } = claim.descriptor;
        let mut counts = Counts { label, settings_hash: self.pipeline.selection.hash, ..Counts::default() };
        let bytes = claim.bytes();
        let chunk = match holds {
            Holds::Loss { chunks } => {
                self.log_mishap(label, &format!("is lost ({chunks} in a row)"));
                counts.fate = Fate::Lost { chunks };
                return Outcome { counts, content: Content::default() };
            }
            Holds::Chunk { bytes: stated } if stated != bytes.len() as u64 => {
                return self.damaged(counts, bytes, &format!("{stated} bytes do not fit in a slot"));
            }
            Holds::Chunk { .. } => match Chunk::parse(bytes) {
                Ok(chunk) => chunk,
                Err(broken) => return self.damaged(counts, bytes, &broken.to_string()),
            },
        };

        // A chunk that crashed the node would be there again after every restart.
        let Ok(verdicts) = catch_unwind(AssertUnwindSafe(|| self.select(&chunk, label, tally))) else {
            tally.clear();
            return self.damaged(counts, bytes, "the selection failed on it; please report this");
        };
        counts.fingerprint = chunk.fingerprint();
        counts.frames = chunk.frame_count() as u64;
        counts.bytes = chunk.frame_bytes() as u64;
        let kept = verdicts.into_iter().map(|verdict| keep(&chunk, verdict, &mut counts)).collect();

        let pack = || to_words(&used_parts(bytes).concat());
        self.pipeline.status.offer_sample(pack);
        let recorded = self.pipeline.record_every.is_some_and(|every| label.sequence % every == 0);
        Outcome {
            counts,
            content: Content { whole: recorded.then(|| WholeChunk { label, words: pack() }), kept },
        }
    }

    fn select(&mut self, chunk: &Chunk, label: Label, tally: &mut Tally) -> Vec<Kept> {
        if self.pipeline.skip_selection {
            Vec::new()
        } else {
            self.selector.select(chunk, label.first(), tally)
        }
    }

    fn damaged(&mut self, counts: Counts, bytes: &[u8], why: &str) -> Outcome {
        let label = counts.label;
        self.log_mishap(label, &format!("is damaged, and is stored whole: {why}"));
        let mut padded = bytes.to_vec();
        padded.resize(bytes.len().next_multiple_of(size_of::<u32>()), u8::MAX);
        let (fingerprint, bytes) = (xxh3_64(&padded), padded.len() as u64);
        Outcome {
            counts: Counts { fate: Fate::Damaged, fingerprint, bytes, kept_bytes: bytes, ..counts },
            content: Content {
                whole: Some(WholeChunk { label, words: to_words(&padded) }),
                kept: Vec::new(),
            },
        }
    }

    fn log_mishap(&mut self, label: Label, what: &str) {
        self.mishaps += 1;
        if self.mishaps <= ALWAYS_LOGGED || self.mishaps.is_power_of_two() {
            log::error!("chunk {} of run {} {what}", label.sequence, label.run);
        }
    }
}

/// Copies a kept frame out of its slot, and counts it.
fn keep(chunk: &Chunk, Kept { index, reason, prescaled, candidate }: Kept, counts: &mut Counts) -> KeptFrame {
    let frame = chunk.frame(index);
    counts.kept[Reason::ALL.partition_point(|&earlier| earlier < reason)] += 1;
    counts.kept_bytes += frame.bytes() as u64;
    counts.prescaled += u64::from(prescaled);
    let mut alone = ChunkWriter::default();
    alone.push(frame);
    KeptFrame {
        id: FrameId { run: counts.label.run, frame: counts.label.first_frame + index as u64 },
        reason,
        prescaled,
        words: alone.packed(),
        candidate: candidate.map(|candidate| to_words(candidate.as_bytes())).unwrap_or_default(),
    }
}
