//! A chunk that has been taken from a ring and not yet given back.

use thresher_layout::ring::Descriptor;
use thresher_layout::{BrokenChunk, Chunk, ChunkShape, LazyCopy};
use thresher_replay::input::JoinedStretch;
use zerocopy::IntoBytes;

use super::lazy::LazySlot;

pub struct Claim<'r> {
    /// Counts the claims.
    pub(super) serial: u64,
    /// The position after those that it stands for.
    pub(super) end: u64,
    pub descriptor: Descriptor,
    /// A gap before it is no loss.
    pub(crate) sparse: bool,
    /// See [`thresher_replay::input::Filled::stretches`]. No shared ring or link carries them.
    pub(crate) stretches: Vec<JoinedStretch>,
    pub payload: Payload<'r>,
}

pub enum Payload<'r> {
    /// It stays as it is until it is released. Empty for a loss.
    Stable(&'r [u8]),
    /// Only for a worker of this node, which asks [`Self::is_torn`] once it has read all that it needs.
    Lazy(LazySlot<'r>),
}

impl Payload<'_> {
    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::Stable(bytes) => bytes,
            Self::Lazy(slot) => slot.get(0..slot.source().len()).as_bytes(),
        }
    }

    pub(crate) fn size(&self) -> usize {
        match self {
            Self::Stable(bytes) => bytes.len(),
            Self::Lazy(slot) => slot.source().len() * size_of::<u32>(),
        }
    }

    pub(crate) fn parse(&self, shape: ChunkShape) -> Result<Chunk<'_>, BrokenChunk> {
        match self {
            Self::Stable(bytes) => Chunk::parse(bytes, shape),
            Self::Lazy(slot) => Chunk::parse_lazily(slot, shape),
        }
    }

    /// Whether the producer may have written over some of what has been read so far.
    pub(crate) fn is_torn(&self) -> bool {
        matches!(self, Self::Lazy(slot) if slot.is_overtaken())
    }
}
