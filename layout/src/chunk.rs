//! The sizes that a chunk may have, and a chunk of [`ChunkShape::POINTS`] seen as hits in layers.

use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

pub use crate::shape::BrokenChunk;
use crate::shape::{ChunkShape, ShapedChunk, ShapedWriter};

pub const LAYERS: usize = 4;

/// The frame count and `end`, which even an empty chunk holds.
pub const EMPTY_BYTES: usize = 2 * size_of::<u32>();
pub const DEFAULT_BYTES: usize = 2 << 20;
pub const MAX_BYTES: usize = 64 << 20;

/// Whether a chunk may have this size.
pub fn is_valid_size(bytes: usize) -> bool {
    (EMPTY_BYTES..=MAX_BYTES).contains(&bytes) && bytes.is_multiple_of(size_of::<u32>())
}

/// Copies bytes into words, which are aligned for [`Chunk::parse`]. Leaves out a last, short word.
pub fn to_words(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word)).collect()
}

/// The bytes before and after the unused middle. A broken chunk has no middle.
pub fn used_parts(bytes: &[u8]) -> [&[u8]; 2] {
    ChunkShape::POINTS.used_parts(bytes)
}

/// A position in mm.
#[derive(Clone, Copy, Debug, Default, PartialEq, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct Hit {
    pub x: f32,
    pub y: f32,
    pub z: f32,
}

/// The hits of 64 ns.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Frame<'a> {
    pub layers: [&'a [Hit]; LAYERS],
}

impl<'a> Frame<'a> {
    pub fn of(layers: &'a [Vec<Hit>; LAYERS]) -> Self {
        Self { layers: layers.each_ref().map(Vec::as_slice) }
    }

    pub fn hit_count(&self) -> usize {
        self.layers.iter().map(|hits| hits.len()).sum()
    }

    /// What the frame takes up in a chunk: its hits and its part of the table.
    pub fn bytes(&self) -> usize {
        self.hit_count() * size_of::<Hit>() + LAYERS * size_of::<u32>()
    }
}

/// A checked view of a chunk of points. The hits stay where they are.
#[derive(Clone, Debug)]
pub struct Chunk<'a> {
    shaped: ShapedChunk<'a>,
    hits: &'a [Hit],
}

impl<'a> Chunk<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self, BrokenChunk> {
        ShapedChunk::parse(bytes, ChunkShape::POINTS).map(Self::of)
    }

    /// Panics if the chunk has another shape.
    pub fn of(shaped: ShapedChunk<'a>) -> Self {
        assert_eq!(shaped.shape(), ChunkShape::POINTS);
        Self {
            hits: <[Hit]>::ref_from_bytes(shaped.words().as_bytes()).expect("its items are whole"),
            shaped,
        }
    }

    pub fn shaped(&self) -> &ShapedChunk<'a> {
        &self.shaped
    }

    pub fn frame_count(&self) -> usize {
        self.starts().len() / LAYERS
    }

    /// Panics if there is no such frame.
    pub fn frame(&self, index: usize) -> Frame<'a> {
        let starts = &self.starts()[LAYERS * index..][..=LAYERS];
        Frame { layers: std::array::from_fn(|l| &self.hits[starts[l] as usize..starts[l + 1] as usize]) }
    }

    pub fn frames(&self) -> impl ExactSizeIterator<Item = Frame<'a>> + '_ {
        (0..self.frame_count()).map(|index| self.frame(index))
    }

    pub fn hits(&self) -> &'a [Hit] {
        self.hits
    }

    /// The sum of [`Frame::bytes`], which does not depend on how frames were cut into chunks.
    pub fn frame_bytes(&self) -> usize {
        self.shaped.frame_bytes()
    }

    /// A hash of the table and the outermost hits.
    pub fn fingerprint(&self) -> u64 {
        self.shaped.fingerprint()
    }

    /// Entry `LAYERS * f + l` indexes the first hit of layer `l` of frame `f`; the last is the hit count.
    pub fn starts(&self) -> &[u32] {
        self.shaped.starts()
    }
}

/// Collects frames of points and writes them as a chunk.
#[derive(Clone, Debug, Default)]
pub struct ChunkWriter(ShapedWriter);

impl ChunkWriter {
    pub fn push(&mut self, frame: Frame) {
        let words = |hits| <[u32]>::ref_from_bytes(<[Hit]>::as_bytes(hits)).expect("hits are words");
        self.0.push(frame.layers.map(words));
    }

    pub fn frame_count(&self) -> usize {
        self.0.frame_count()
    }

    /// The size of the chunk with no unused middle.
    pub fn packed_bytes(&self) -> usize {
        self.0.packed_bytes()
    }

    pub fn has_room_for(&self, frame: Frame, chunk_bytes: usize) -> bool {
        self.packed_bytes() + frame.bytes() <= chunk_bytes
    }

    /// Writes the chunk over all of `out`, leaving the middle as it is.
    /// Panics if `out` is shorter than [`Self::packed_bytes`].
    pub fn write_to(&self, out: &mut [u8]) {
        self.0.write_to(out);
    }

    /// The chunk with no unused middle. Words, so that it is aligned for [`Chunk::parse`].
    pub fn packed(&self) -> Vec<u32> {
        self.0.packed()
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }
}

impl AsRef<ShapedWriter> for ChunkWriter {
    fn as_ref(&self) -> &ShapedWriter {
        &self.0
    }
}

impl AsRef<Self> for ShapedWriter {
    fn as_ref(&self) -> &Self {
        self
    }
}
