//! The latest kept frames.

use std::collections::VecDeque;
use std::sync::Arc;

use thresher_layout::KeptFrames;

pub(crate) const KEPT_FRAMES_HELD: usize = 256;
/// Beyond those of the latest chunk.
const MAX_BYTES: usize = 8 << 20;

/// Each entry holds the last frames of one chunk. They are shared, so that a copy is quick.
#[derive(Clone, Default)]
pub(super) struct RecentFrames(VecDeque<Arc<KeptFrames>>);

impl RecentFrames {
    pub fn extend(&mut self, kept: &KeptFrames) {
        if kept.is_empty() {
            return;
        }
        self.0.push_back(Arc::new(kept.iter().skip(kept.len().saturating_sub(KEPT_FRAMES_HELD)).collect()));
        let (mut frames, mut bytes) = (0, 0);
        let oldest = self.0.iter().rposition(|some| {
            (frames, bytes) = (frames + some.len(), bytes + some.bytes());
            frames >= KEPT_FRAMES_HELD || bytes >= MAX_BYTES
        });
        self.0.drain(..oldest.unwrap_or(0));
    }

    /// Oldest first.
    pub fn latest(&self, most: usize) -> KeptFrames {
        let held: usize = self.0.iter().map(|some| some.len()).sum();
        self.0.iter().flat_map(|some| some.iter()).skip(held.saturating_sub(most)).collect()
    }
}
