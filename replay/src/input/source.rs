//! What writes chunks into slots, and what it says of each.

use std::fs::File;
use std::sync::Arc;

use anyhow::Result;
use thresher_layout::ring::Descriptor;
use thresher_layout::{KeepReason, KeptFrame};

/// Something that writes chunks into slots.
pub trait Source {
    /// Fills some of `slots`, from the first on. It fills none only at its end.
    fn fill(&mut self, slots: &mut [&mut [u8]]) -> Result<Vec<Filled>>;

    /// Passes over a chunk, and says which it was. `scratch` is the size of a slot.
    fn skip(&mut self, scratch: &mut [u8]) -> Result<Option<Filled>> {
        Ok(self.fill(&mut [scratch])?.pop())
    }

    /// Whether it leaves frames out on purpose, so that a gap between its chunks is no loss.
    fn is_sparse(&self) -> bool {
        false
    }
}

/// Consecutive frames of a stream that has gaps, in a chunk that joins several such.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct JoinedStretch {
    pub first_frame: u64,
    pub frames: usize,
    /// See [`thresher_layout::Chunk::note`].
    pub note: Vec<u32>,
}

pub struct Filled {
    pub descriptor: Descriptor,
    pub frames: u64,
    /// Empty unless the chunk is a joined one. Each has a sequence number of its own, from that of the label on.
    pub stretches: Vec<JoinedStretch>,
}

/// Where a chunk of the inputs is to be found.
pub enum Data {
    Raw {
        file: Arc<File>,
        offset: u64,
    },
    Recorded {
        first_frame: u64,
        words: Vec<u32>,
        judged: Option<Recorded>,
    },
    /// `judged` has an entry for each stretch.
    Joined {
        words: Vec<u32>,
        stretches: Vec<JoinedStretch>,
        judged: Vec<Option<Recorded>>,
    },
    Lost {
        chunks: u64,
    },
}

/// What a recording says came of a chunk when it was judged.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Recorded {
    /// The number of each kept frame, why it was kept, and whether the prescale chose it.
    pub verdicts: Vec<(u64, KeepReason, bool)>,
    /// `None` unless the chunk is the whole one that the product was made of.
    pub product: Option<Vec<u32>>,
}

impl Recorded {
    pub fn note(&mut self, kept: KeptFrame) {
        self.verdicts.push((kept.id.frame, kept.reason, kept.prescaled));
    }
}
