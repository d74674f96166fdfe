//! Joins stretches of kept frames into one chunk. Alone, each would cost a GPU a launch, and leave most of a
//! vector empty.

use thresher_layout::{Chunk, ChunkShape, ChunkWriter};
use zerocopy::IntoBytes;

use super::source::{Data, KeptStretch, Recorded};

/// Enough for a launch, and few enough to leave every worker something.
pub const FULL_FRAMES: usize = 2048;

pub struct Joiner {
    chunk: ChunkWriter,
    chunk_bytes: usize,
    judged: Recorded,
}

impl Joiner {
    pub fn new(shape: ChunkShape, chunk_bytes: usize) -> Self {
        Self { chunk: ChunkWriter::new(shape), chunk_bytes, judged: Recorded::default() }
    }

    /// Takes it if it is a sound stretch of kept frames, and fits.
    pub fn try_add(&mut self, data: &Data) -> bool {
        let Data::Recorded { words, judged: Some(judged), .. } = data else { return false };
        let Ok(chunk) = Chunk::parse(words.as_bytes(), self.chunk.shape()) else { return false };
        let fits = matches!(judged.stretches[..], [KeptStretch { frames, .. }] if frames == chunk.frame_count())
            && self.chunk.frame_count() < FULL_FRAMES
            && self.chunk.has_room_for(words.len(), self.chunk_bytes);
        if fits {
            chunk.frames().for_each(|frame| self.chunk.push(frame.groups()));
            self.judged.verdicts.extend(&judged.verdicts);
            self.judged.stretches.extend_from_slice(&judged.stretches);
        }
        fits
    }

    /// `None` if it has taken nothing.
    pub fn finish(self) -> Option<Data> {
        let first_frame = self.judged.stretches.first()?.first_frame;
        Some(Data::Recorded { first_frame, words: self.chunk.packed(), judged: Some(self.judged) })
    }
}
