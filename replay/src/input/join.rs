//! Joins short stretches of frames into one chunk. Alone, each would cost a GPU a launch, leave most of a
//! vector empty, and have too few tracks to tell what the detector is like.

use thresher_layout::{Chunk, ChunkShape, ChunkWriter};
use zerocopy::IntoBytes;

use super::source::{Data, JoinedStretch, Recorded};

/// Enough for a launch, and few enough to leave every worker something.
pub const FULL_FRAMES: usize = 2048;
/// A longer chunk of an import gains less than the copy costs.
const MAX_IMPORTED_BYTES: usize = 32 << 10;

pub struct Joiner {
    chunk: ChunkWriter,
    chunk_bytes: usize,
    stretches: Vec<JoinedStretch>,
    judged: Vec<Option<Recorded>>,
}

impl Joiner {
    pub fn new(shape: ChunkShape, chunk_bytes: usize) -> Self {
        Self { chunk: ChunkWriter::new(shape), chunk_bytes, stretches: Vec::new(), judged: Vec::new() }
    }

    /// Takes it if it is a sound stretch of kept or imported frames, and fits.
    pub fn try_add(&mut self, data: &Data) -> bool {
        let &Data::Recorded { first_frame, ref words, ref judged } = data else { return false };
        let is_stretch = judged
            .as_ref()
            .map_or(words.as_bytes().len() <= MAX_IMPORTED_BYTES, |judged| judged.product.is_none());
        let parsed = is_stretch.then(|| Chunk::parse(words.as_bytes(), self.chunk.shape()));
        let Some(Ok(chunk)) = parsed else { return false };
        let fits = self.chunk.frame_count() < FULL_FRAMES
            && self.chunk.packed_bytes() + chunk.frame_bytes() <= self.chunk_bytes;
        if fits {
            chunk.frames().for_each(|frame| self.chunk.push(frame.groups()));
            self.stretches.push(JoinedStretch {
                first_frame,
                frames: chunk.frame_count(),
                note: chunk.note().into(),
            });
            self.judged.push(judged.clone());
        }
        fits
    }

    /// `None` if it has taken nothing.
    pub fn finish(self) -> Option<Data> {
        let Self { chunk, stretches, judged, .. } = self;
        (!stretches.is_empty()).then(|| Data::Joined { words: chunk.packed(), stretches, judged })
    }
}
