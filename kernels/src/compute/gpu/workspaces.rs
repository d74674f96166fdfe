//! The workspaces that all launches on a GPU share. `workspaces.cuh` lends them to warps.
//!
//! A frame at the work limits needs a hundred times the memory of an ordinary one. So every resident warp has a
//! usual workspace, and a frame that outgrows it borrows one of a few large ones.

use std::sync::{Arc, PoisonError};

use super::error::GpuError;
use super::memory::Buffer;
use super::stream::Stream;

/// The fields of the struct `Workspaces`.
const HEAD_WORDS: u32 = 5;
/// The first workspace starts on a cache line.
const ALIGNMENT_WORDS: u32 = 32;
/// For so many resident warps there is one large workspace.
const WARPS_PER_LARGE: u32 = 16;
/// The warps of the largest block.
const MIN_LARGE: u32 = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct WorkspaceWords {
    usual: u32,
    large: u32,
}

impl WorkspaceWords {
    const USUAL_AT_FIRST: u32 = 1 << 13;

    /// For frames that need no more than `large`.
    pub fn at_first(large: u32) -> Self {
        Self { usual: large.min(Self::USUAL_AT_FIRST), large }
    }

    /// Twice the room, if so many of a launch's frames outgrew theirs that warps may have waited. A few crowded
    /// frames say nothing of the rest.
    pub fn grown_for(self, outgrown: u32, frames: u32) -> Option<Self> {
        let is_short = outgrown > MIN_LARGE.max(frames / WARPS_PER_LARGE);
        is_short.then_some(Self { usual: self.large.min(2 * self.usual), ..self })
    }

    fn serves_for(self, wanted: Self) -> bool {
        self.large == wanted.large && self.usual >= wanted.usual
    }
}

pub(crate) struct Workspaces {
    pub usual: Buffer<u32>,
    pub large: Buffer<u32>,
    pub words: WorkspaceWords,
    /// How many warps can hold a usual one at once.
    pub warps: u32,
}

impl Workspaces {
    /// At least so many and so large. The streams of a GPU share them, however many they are.
    pub fn shared(stream: &mut Stream, warps: u32, words: WorkspaceWords) -> Result<Arc<Self>, GpuError> {
        let gpu = stream.gpu.clone();
        let mut shared = gpu.shared.lock().unwrap_or_else(PoisonError::into_inner);
        let held = shared.as_ref().and_then(|held| held.upgrade()?.downcast::<Self>().ok());
        if let Some(held) = held.filter(|held| held.warps >= warps && held.words.serves_for(words)) {
            return Ok(held);
        }
        let large = pool(stream, MIN_LARGE.max(warps / WARPS_PER_LARGE), words.large)?;
        let made = Arc::new(Self { usual: pool(stream, warps, words.usual)?, large, words, warps });
        *shared = Some(Arc::<Self>::downgrade(&made));
        Ok(made)
    }
}

fn pool(stream: &mut Stream, count: u32, words: u32) -> Result<Buffer<u32>, GpuError> {
    let cells = count.next_power_of_two();
    let first_word = (HEAD_WORDS + cells).next_multiple_of(ALIGNMENT_WORDS);
    let mut start = Vec::from_iter([0, count, cells - 1, first_word, words].into_iter().chain(1..=count));
    start.resize(first_word as usize, 0);
    let mut memory = stream.allocate(start.len() + count as usize * words as usize)?;
    stream.upload(&mut memory, &start)?;
    stream.finish().map(|()| memory)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn workspaces_grow_only_when_many_frames_need_it_and_never_past_the_limits() {
        let words = WorkspaceWords::at_first(20_000);
        assert_eq!([words.grown_for(8, 8), words.grown_for(100, 4000)], [None, None]);
        let sizes = std::iter::successors(Some(words), |words| words.grown_for(300, 4000));
        assert_eq!(Vec::from_iter(sizes.take(4).map(|words| words.usual)), [8192, 16_384, 20_000, 20_000]);
    }
}
