//! The latest kept frames.

use std::collections::VecDeque;
use std::sync::Arc;

use thresher_layout::KeptFrames;

pub(crate) const KEPT_FRAMES_HELD: usize = 256;
/// Beyond those of the latest chunk.
const MAX_BYTES: usize = 8 << 20;

/// Each entry holds the last frames of one chunk. They are shared, so that a copy is quick.
#[derive(Clone, Default)]
pub(super) struct RecentFrames {
    chunks: VecDeque<Arc<KeptFrames>>,
    /// Of the settings that have judged them all. Drawn with others, their tracks would miss their hits.
    pub settings_hash: u64,
}

impl RecentFrames {
    pub fn extend(&mut self, kept: &KeptFrames, settings_hash: u64) {
        if kept.is_empty() {
            return;
        }
        if std::mem::replace(&mut self.settings_hash, settings_hash) != settings_hash {
            self.chunks.clear();
        }
        self.chunks
            .push_back(Arc::new(kept.iter().skip(kept.len().saturating_sub(KEPT_FRAMES_HELD)).collect()));
        let (mut frames, mut bytes) = (0, 0);
        let oldest = self.chunks.iter().rposition(|some| {
            (frames, bytes) = (frames + some.len(), bytes + some.bytes());
            frames >= KEPT_FRAMES_HELD || bytes >= MAX_BYTES
        });
        self.chunks.drain(..oldest.unwrap_or(0));
    }

    /// Oldest first.
    pub fn latest(&self, most: usize) -> KeptFrames {
        let held: usize = self.chunks.iter().map(|some| some.len()).sum();
        self.chunks.iter().flat_map(|some| some.iter()).skip(held.saturating_sub(most)).collect()
    }
}
