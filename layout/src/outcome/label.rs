//! Which frame, and which chunk.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct FrameId {
    pub run: u32,
    pub frame: u64,
}

/// What travels beside a chunk.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Label {
    pub run: u32,
    /// Counts the run's chunks from 0.
    pub sequence: u64,
    pub first_frame: u64,
    /// No chunk follows in this run. This is how a run's end and chunk count are announced.
    pub last: bool,
}

impl Label {
    pub fn first(&self) -> FrameId {
        FrameId { run: self.run, frame: self.first_frame }
    }
}
