//! The chunk, as the FPGA writes it: hits run forward and the table runs backward.
//!
//! ```text
//! | hit 0 | hit 1 | ... ->    unused    <- | end | ... | start[1] | start[0] | frames |
//! ```

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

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
    match Chunk::parse(bytes) {
        Ok(chunk) => {
            let table_bytes = chunk.starts.as_bytes().len() + size_of::<u32>();
            [chunk.hits.as_bytes(), &bytes[bytes.len() - table_bytes..]]
        }
        Err(_) => [bytes, &[]],
    }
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

/// Why a chunk has no frames.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BrokenChunk {
    #[error("{bytes} bytes are no chunk: it needs at least 8, in aligned words of 4")]
    NotWords { bytes: usize },
    #[error("a table of {frames} frames does not fit in the chunk")]
    TooManyFrames { frames: u32 },
    #[error("the first frame starts at hit {start}, not 0")]
    FirstStart { start: u32 },
    #[error("the layer starts of frame {frame} decrease")]
    StartsDecrease { frame: usize },
    #[error("{hits} hits run into the table")]
    TooManyHits { hits: u32 },
}

/// A checked view of a chunk. The hits stay where they are.
#[derive(Clone, Debug)]
pub struct Chunk<'a> {
    hits: &'a [Hit],
    /// `LAYERS` starts a frame, then `end`: from 0 to `hits.len()`, never decreasing.
    /// It is a copy, so that another process cannot change it once it has been checked.
    starts: Vec<u32>,
}

impl<'a> Chunk<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self, BrokenChunk> {
        let Ok([words @ .., frames]) = <[u32]>::ref_from_bytes(bytes) else {
            return Err(BrokenChunk::NotWords { bytes: bytes.len() });
        };
        let frames = *frames;
        let table_start = words
            .len()
            .checked_sub(LAYERS * frames as usize + 1)
            .ok_or(BrokenChunk::TooManyFrames { frames })?;
        let (body, table) = words.split_at(table_start);
        let starts: Vec<u32> = table.iter().rev().copied().collect();

        if starts[0] != 0 {
            return Err(BrokenChunk::FirstStart { start: starts[0] });
        }
        if let Some(entry) = starts.array_windows().position(|[start, next]| next < start) {
            return Err(BrokenChunk::StartsDecrease { frame: entry / LAYERS });
        }
        let end = starts[starts.len() - 1];
        let (hits, _unused) = <[Hit]>::ref_from_prefix_with_elems(body.as_bytes(), end as usize)
            .map_err(|_| BrokenChunk::TooManyHits { hits: end })?;
        Ok(Self { hits, starts })
    }

    pub fn frame_count(&self) -> usize {
        self.starts.len() / LAYERS
    }

    /// Panics if there is no such frame.
    pub fn frame(&self, index: usize) -> Frame<'a> {
        let starts = &self.starts[LAYERS * index..][..=LAYERS];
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
        self.hits.as_bytes().len() + self.frame_count() * LAYERS * size_of::<u32>()
    }

    /// Tells chunks apart by their table and outermost hits. Hashing every hit would cost a tenth of
    /// the selection's time.
    pub fn fingerprint(&self) -> u64 {
        let edge = self.hits.len().min(256);
        [&self.hits[..edge], &self.hits[self.hits.len() - edge..]]
            .iter()
            .fold(xxh3_64(self.starts.as_bytes()), |seed, hits| xxh3_64_with_seed(hits.as_bytes(), seed))
    }

    /// Entry `LAYERS * f + l` indexes the first hit of layer `l` of frame `f`; the last is the hit count.
    pub fn starts(&self) -> &[u32] {
        &self.starts
    }
}

/// Collects frames and writes them as a chunk.
#[derive(Clone, Debug, Default)]
pub struct ChunkWriter {
    hits: Vec<Hit>,
    starts: Vec<u32>,
}

impl ChunkWriter {
    pub fn push(&mut self, frame: Frame) {
        for hits in frame.layers {
            self.starts.push(self.hits.len() as u32);
            self.hits.extend_from_slice(hits);
        }
    }

    pub fn frame_count(&self) -> usize {
        self.starts.len() / LAYERS
    }

    /// The size of the chunk with no unused middle.
    pub fn packed_bytes(&self) -> usize {
        self.hits.as_bytes().len() + self.starts.as_bytes().len() + EMPTY_BYTES
    }

    pub fn has_room_for(&self, frame: Frame, chunk_bytes: usize) -> bool {
        self.packed_bytes() + frame.bytes() <= chunk_bytes
    }

    /// Writes the chunk over all of `out`, leaving the middle as it is.
    /// Panics if `out` is shorter than [`Self::packed_bytes`].
    pub fn write_to(&self, out: &mut [u8]) {
        let (body, rest) = out.split_at_mut(self.hits.as_bytes().len());
        body.copy_from_slice(self.hits.as_bytes());
        let mut places = rest.as_rchunks_mut::<4>().1.iter_mut().rev();
        let (frames, end) = (self.frame_count() as u32, self.hits.len() as u32);
        for word in [frames].iter().chain(&self.starts).chain(&[end]) {
            *places.next().expect("the chunk has room for its table") = word.to_le_bytes();
        }
    }

    /// The chunk with no unused middle. Words, so that it is aligned for [`Chunk::parse`].
    pub fn packed(&self) -> Vec<u32> {
        let mut words = vec![0; self.packed_bytes() / size_of::<u32>()];
        self.write_to(words.as_mut_bytes());
        words
    }

    pub fn clear(&mut self) {
        self.hits.clear();
        self.starts.clear();
    }
}
