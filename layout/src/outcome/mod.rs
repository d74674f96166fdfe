//! What becomes of a chunk: its counts, its kept frames and its product.

mod counts;
mod kept;
mod label;
mod reason;

use xxhash_rust::xxh3::Xxh3;
use zerocopy::IntoBytes;

pub use counts::{Counts, Fate, OwnCounts};
pub use kept::{KeptFrame, KeptFrames};
pub use label::{FrameId, Label};
pub use reason::{KeepReason, Reason};

use crate::Histogram;

/// What became of a chunk. Every chunk yields one, even an empty, damaged or lost one.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Outcome {
    pub counts: Counts,
    pub content: Content,
}

/// A chunk without its unused middle, or all of a broken one.
#[derive(Clone, Debug, PartialEq)]
pub struct WholeChunk {
    pub label: Label,
    pub words: Vec<u32>,
}

/// The data that an outcome stores.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Content {
    pub whole: Option<WholeChunk>,
    pub kept: KeptFrames,
    /// What the selection has made of the whole chunk, such as tracks or pulses, in its own layout.
    pub product: Vec<u32>,
}

impl Content {
    pub fn is_empty(&self) -> bool {
        self.whole.is_none() && self.kept.is_empty() && self.product.is_empty()
    }

    /// A hash of all that a chunk has given. Two chunks with one fingerprint are told apart by it.
    pub fn digest(&self, histograms: &[Histogram]) -> u64 {
        let mut hash = Xxh3::new();
        hash.update(self.whole.as_ref().map_or(&[], |whole| whole.words.as_bytes()));
        for kept in self.kept.iter() {
            hash.update(kept.id.frame.as_bytes());
            hash.update(kept.words.as_bytes());
        }
        hash.update(self.product.as_bytes());
        histograms.iter().for_each(|histogram| hash.update(histogram.counts.as_bytes()));
        hash.digest()
    }
}
