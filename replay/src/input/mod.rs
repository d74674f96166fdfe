//! Turns raw dumps, recordings and folders of them into one stream of labelled chunks.

mod files;
mod pieces;
mod records;
mod stream;
mod walk;

use std::str::FromStr;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use thresher_layout::ring::Descriptor;
use thresher_layout::{KeptFrame, Reason};

pub use crate::released::ensure_not_among;
pub use files::{InputFile, list, survey, total_bytes};
pub use pieces::Blemishes;
pub use records::{ensure_recordings, read_records};
pub use stream::{Options, Stream};
pub use walk::Walk;

/// Something that writes chunks into slots.
pub trait Source {
    /// Fills some of `slots`, from the first on. It fills none only at its end.
    fn fill(&mut self, slots: &mut [&mut [u8]]) -> Result<Vec<Filled>>;

    /// Passes over a chunk, and says which it was. `scratch` is the size of a slot.
    fn skip(&mut self, scratch: &mut [u8]) -> Result<Option<Filled>> {
        Ok(self.fill(&mut [scratch])?.pop())
    }
}

pub struct Filled {
    pub descriptor: Descriptor,
    pub frames: u64,
    /// The frames of this chunk that a recording says were kept, if it has been judged before.
    pub recorded: Option<Vec<Verdict>>,
}

/// That a frame was kept, and why.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Verdict {
    pub frame: u64,
    pub reason: Reason,
    pub prescaled: bool,
}

impl From<&KeptFrame> for Verdict {
    fn from(kept: &KeptFrame) -> Self {
        Self { frame: kept.id.frame, reason: kept.reason, prescaled: kept.prescaled }
    }
}

/// One of `count` consecutive stretches of an input, of about equal size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    pub index: u32,
    pub count: u32,
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let shard = text.split_once('/').and_then(|(index, count)| {
            Some(Self { index: index.trim().parse().ok()?, count: count.trim().parse().ok()? })
        });
        shard.filter(|shard| shard.index < shard.count).ok_or("write I/N, with I from 0 to N - 1")
    }
}
