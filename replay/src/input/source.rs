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

    /// Those that a chunk of the latest fill is made of, if any. Each has a sequence number of its own, from that of
    /// the label on.
    fn stretches(&self, _filled: &Filled) -> &[KeptStretch] {
        &[]
    }
}

/// Consecutive frames that were kept of a longer stream.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KeptStretch {
    pub first_frame: u64,
    pub frames: usize,
    /// What the selection stored with the first. It is empty if that is not known.
    pub candidate: Vec<u32>,
}

pub struct Filled {
    pub descriptor: Descriptor,
    pub frames: u64,
}

/// Where a chunk of the inputs is to be found.
pub enum Data {
    Raw { file: Arc<File>, offset: u64 },
    Recorded { first_frame: u64, words: Vec<u32>, judged: Option<Recorded> },
    Lost { chunks: u64 },
}

/// What a recording says came of a chunk when it was judged.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Recorded {
    /// The number of each kept frame, why it was kept, and whether the prescale chose it.
    pub verdicts: Vec<(u64, KeepReason, bool)>,
    /// `None` unless the chunk is the whole one that the product was made of.
    pub product: Option<Vec<u32>>,
    /// Empty unless the chunk is made of kept frames. See [`Source::stretches`].
    pub stretches: Vec<KeptStretch>,
}

impl Recorded {
    pub fn note(&mut self, kept: KeptFrame) {
        self.verdicts.push((kept.id.frame, kept.reason, kept.prescaled));
    }

    /// What it says of each stretch, if several are joined.
    pub fn apart(&self) -> Vec<Self> {
        let mut verdicts = &self.verdicts[..];
        let of_stretch = |&KeptStretch { frames, .. }: &KeptStretch| Self {
            verdicts: verdicts.split_off(..frames).expect("every frame is a kept one").into(),
            ..Self::default()
        };
        if self.stretches.len() < 2 {
            vec![self.clone()]
        } else {
            self.stretches.iter().map(of_stretch).collect()
        }
    }
}
