//! Records each event whole, with its answer, under the run and frame that its client gave.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use thresher_kernels::selection::KeepDecision;
use thresher_layout::offload::Answer;
use thresher_layout::{Chunk, FrameId, Label, Outcome, WholeChunk};
use thresher_replay::paths::Existing;
use thresher_replay::recording::{Context, Header, Writer};

use crate::pipeline::enter_judged;

/// A file holds one run, and clients may be in different ones. Past so many, all files are finished.
const MAX_OPEN_FILES: usize = 8;

pub(super) struct Recorder {
    /// The folder, and the start of the files' names.
    prefix: PathBuf,
    header: Header,
    settings_hash: u64,
    open: BTreeMap<u32, Writer>,
    /// How many events each run has had.
    events: BTreeMap<u32, u64>,
}

impl Recorder {
    pub fn new(folder: &Path, preset: &str, header: Header, settings_hash: u64) -> Self {
        let (open, events) = Default::default();
        Self { prefix: folder.join(preset), header, settings_hash, open, events }
    }

    pub fn record(&mut self, first: FrameId, chunk: &Chunk, answer: &Answer) -> Result<()> {
        let (run, events) = (first.run, self.events.entry(first.run).or_default());
        let label = Label { run, sequence: *events, first_frame: first.frame, last: false };
        *events += 1;
        if !self.open.contains_key(&run) {
            if self.open.len() == MAX_OPEN_FILES {
                self.finish_files()?;
            }
            let path = format!("{}-run{run:06}-{:09}.mid", self.prefix.display(), label.sequence);
            self.open.insert(run, Writer::begin(path.as_ref(), self.header.of_run(run), Existing::Refuse)?);
        }

        let mut outcome = Outcome::default();
        (outcome.counts.label, outcome.counts.settings_hash) = (label, self.settings_hash);
        (outcome.counts.sparse, outcome.counts.has_whole_chunk) = (true, true);
        let kept = answer.kept.iter().map(|kept| KeepDecision {
            frame: kept.frame,
            reason: kept.reason,
            prescaled: kept.prescaled,
            candidate: &kept.candidate,
        });
        enter_judged(chunk, kept, &mut outcome);
        outcome.content.product.clone_from(&answer.product);
        outcome.content.whole = Some(WholeChunk { label, words: chunk.packed() });
        outcome.counts.digest = outcome.content.digest(&[]);
        self.open.get_mut(&run).expect("it has been opened").write(&outcome)
    }

    pub fn sync(&mut self) -> Result<()> {
        self.open.values_mut().try_for_each(Writer::sync)
    }

    pub fn finish_files(&mut self) -> Result<()> {
        let finish = |writer: Writer| writer.seal(Context::default())?.publish().map(drop);
        std::mem::take(&mut self.open).into_values().try_for_each(finish)
    }
}
