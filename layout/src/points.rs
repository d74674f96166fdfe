//! A frame of [`ChunkShape::POINTS`], seen as hits in layers.

use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use crate::chunk::{Chunk, ChunkShape, Frame};

pub const LAYERS: usize = ChunkShape::POINTS.groups();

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
pub struct PointFrame<'a> {
    pub layers: [&'a [Hit]; LAYERS],
}

impl<'a> PointFrame<'a> {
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

/// The words of each layer, as [`crate::ChunkWriter::push`] takes them.
impl<'a> IntoIterator for PointFrame<'a> {
    type Item = &'a [u32];
    type IntoIter = std::array::IntoIter<&'a [u32], LAYERS>;

    fn into_iter(self) -> Self::IntoIter {
        self.layers.map(|hits| <[u32]>::ref_from_bytes(hits.as_bytes()).expect("hits are words")).into_iter()
    }
}

impl<'a> Frame<'a> {
    /// Panics if it has another shape.
    pub fn points(self) -> PointFrame<'a> {
        assert_eq!(self.groups().len(), LAYERS);
        PointFrame { layers: std::array::from_fn(|layer| as_hits(self.group(layer))) }
    }
}

impl<'a> Chunk<'a> {
    /// All its hits. Panics if it has another shape.
    pub fn points(&self) -> &'a [Hit] {
        assert_eq!(self.shape(), ChunkShape::POINTS);
        as_hits(self.words())
    }
}

fn as_hits(words: &[u32]) -> &[Hit] {
    <[Hit]>::ref_from_bytes(words.as_bytes()).expect("they are points")
}
