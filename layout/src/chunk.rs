//! A chunk of any selection. Its frames hold groups of items, and its shape says how many groups and
//! how large an item is. The items run forward and the table runs backward.
//!
//! ```text
//! | item 0 | item 1 | ... ->    unused    <- | end | ... | start[1] | start[0] | frames |
//! ```
//!
//! In frames that were cut out of a chunk, the middle may be a *note*: what their selection had stored with them.

use std::fmt;

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};
use zerocopy::{FromBytes, IntoBytes};

use crate::lazy::{LazyCopy, Words};

const WORD: usize = size_of::<u32>();
/// How much of each end of the items a fingerprint covers. Recordings depend on it.
const FINGERPRINT_EDGE_WORDS: usize = 768;
/// A middle is a note if it begins with this, and ends with the number of words between.
const NOTE_MAGIC: u32 = u32::from_le_bytes(*b"NOTE");
const MAX_NOTE_WORDS: usize = 256;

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

/// What a chunk's table means. Nothing in a chunk says so, and one shape can pass for another, so
/// rings, links and recordings state it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ChunkShape {
    groups: u16,
    item_words: u8,
}

impl ChunkShape {
    /// Four layers of x, y and z: the shape of whatever states none.
    pub const POINTS: Self = Self::new(4, 3);

    /// Records of varying length are items of one word. Panics if either number is 0.
    pub const fn new(groups: u16, item_words: u8) -> Self {
        assert!(groups > 0 && item_words > 0);
        Self { groups, item_words }
    }

    /// For numbers from outside.
    pub fn checked(groups: u64, item_words: u64) -> Option<Self> {
        let (groups, item_words) = (groups.try_into().ok()?, item_words.try_into().ok()?);
        (groups > 0 && item_words > 0).then_some(Self { groups, item_words })
    }

    pub const fn groups(self) -> usize {
        self.groups as usize
    }

    pub const fn item_words(self) -> usize {
        self.item_words as usize
    }

    /// 24 bits for a ring or a hello, which had zeros there when points were the only shape.
    pub(crate) fn code(self) -> u32 {
        if self == Self::POINTS { 0 } else { u32::from(self.groups) | u32::from(self.item_words) << 16 }
    }

    pub(crate) fn from_code(code: u32) -> Option<Self> {
        if code == 0 {
            Some(Self::POINTS)
        } else {
            Self::checked((code & 0xFFFF).into(), (code >> 16).into())
        }
    }

    /// The bytes before and after the unused middle. A broken chunk has no middle.
    pub fn used_parts(self, bytes: &[u8]) -> [&[u8]; 2] {
        match Chunk::parse(bytes, self) {
            Ok(chunk) => {
                let [front, back] = [chunk.words.len() + chunk.middle().count(), chunk.starts.len() + 1];
                [&bytes[..front * WORD], &bytes[bytes.len() - back * WORD..]]
            }
            Err(_) => [bytes, &[]],
        }
    }
}

impl Default for ChunkShape {
    fn default() -> Self {
        Self::POINTS
    }
}

impl fmt::Display for ChunkShape {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let plural = if self.groups == 1 { "" } else { "s" };
        write!(f, "{} group{plural} of {}-byte items", self.groups, self.item_words() * WORD)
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

/// A checked view of a chunk. The items stay where they are.
#[derive(Clone, Debug)]
pub struct Chunk<'a> {
    shape: ChunkShape,
    words: Words<'a>,
    /// A start for each group of each frame, then `end`: from 0 to the number of items, never decreasing.
    /// It is a copy, so that another process cannot change it once it has been checked.
    starts: Vec<u32>,
    note: &'a [u32],
}

impl<'a> Chunk<'a> {
    pub fn parse(bytes: &'a [u8], shape: ChunkShape) -> Result<Self, BrokenChunk> {
        let words = <[u32]>::ref_from_bytes(bytes).or(Err(BrokenChunk::NotWords { bytes: bytes.len() }))?;
        Self::of(Words::Stable(words), shape)
    }

    /// Copies the table now, and items only when they are read.
    pub fn parse_lazily(copy: &'a dyn LazyCopy, shape: ChunkShape) -> Result<Self, BrokenChunk> {
        Self::of(Words::Lazy { copy, start: 0, len: copy.source().len() }, shape)
    }

    fn of(words: Words<'a>, shape: ChunkShape) -> Result<Self, BrokenChunk> {
        let last = words.len().checked_sub(1).ok_or(BrokenChunk::NotWords { bytes: 0 })?;
        let frames = words.part(last..last + 1).read()[0];
        let table_start = last
            .checked_sub(shape.groups() * frames as usize + 1)
            .ok_or(BrokenChunk::TooManyFrames { frames })?;
        let starts: Vec<u32> = words.part(table_start..last).read().iter().rev().copied().collect();

        if starts[0] != 0 {
            return Err(BrokenChunk::FirstStart { start: starts[0] });
        }
        // With no early exit, the first pass is vectorised.
        let decreases = |[start, next]: &[u32; 2]| next < start;
        if starts.array_windows().fold(false, |any, pair| any | decreases(pair))
            && let Some(entry) = starts.array_windows().position(decreases)
        {
            return Err(BrokenChunk::StartsDecrease { frame: entry / shape.groups() });
        }
        let end = starts[starts.len() - 1];
        let used = end as usize * shape.item_words();
        if used > table_start {
            return Err(BrokenChunk::TooManyHits { hits: end });
        }
        let middle = words.part(used..table_start);
        let note = match (middle.len() <= MAX_NOTE_WORDS + 2).then(|| middle.read()) {
            Some([NOTE_MAGIC, note @ .., length]) if *length as usize == note.len() => note,
            _ => &[],
        };
        Ok(Self { shape, words: words.part(0..used), starts, note })
    }

    /// Empty if it has none.
    pub fn note(&self) -> &'a [u32] {
        self.note
    }

    /// One that is too long is left out.
    pub fn with_note(self, note: &'a [u32]) -> Self {
        Self { note: if note.len() <= MAX_NOTE_WORDS { note } else { &[] }, ..self }
    }

    /// [`Self::packed`], but without its note if that would take it past so many bytes.
    pub fn packed_within(self, bytes: usize) -> Vec<u32> {
        let fits = self.frame_bytes() + EMPTY_BYTES + self.middle().count() * WORD <= bytes;
        if fits { self } else { self.with_note(&[]) }.packed()
    }

    /// As far as it is used.
    fn middle(&self) -> impl Iterator<Item = u32> {
        let framed =
            [NOTE_MAGIC].into_iter().chain(self.note.iter().copied()).chain([self.note.len() as u32]);
        framed.filter(|_| !self.note.is_empty())
    }

    pub fn shape(&self) -> ChunkShape {
        self.shape
    }

    pub fn frame_count(&self) -> usize {
        (self.starts.len() - 1) / self.shape.groups()
    }

    /// Panics if there is no such frame.
    pub fn frame(&self, index: usize) -> Frame<'_> {
        let starts = &self.starts[self.shape.groups() * index..][..=self.shape.groups()];
        Frame { item_words: self.shape.item_words(), words: self.items(starts).read(), starts }
    }

    pub fn frames(&self) -> impl ExactSizeIterator<Item = Frame<'_>> {
        (0..self.frame_count()).map(|index| self.frame(index))
    }

    /// All items.
    pub fn words(&self) -> &'a [u32] {
        self.words.read()
    }

    /// Where a device can copy [`Self::words`] from, without their being read here.
    pub fn source(&self) -> *const [u32] {
        self.words.source()
    }

    pub fn word_count(&self) -> usize {
        self.words.len()
    }

    /// Entry `groups * f + g` indexes the first item of group `g` of frame `f`; the last is the item count.
    pub fn starts(&self) -> &[u32] {
        &self.starts
    }

    /// The sum of [`Frame::bytes`], which does not depend on how frames were cut into chunks.
    pub fn frame_bytes(&self) -> usize {
        (self.words.len() + self.starts.len() - 1) * WORD
    }

    /// A hash of the table and the outermost items. Hashing every item would cost a core at full rate.
    pub fn fingerprint(&self) -> u64 {
        let (all, edge) = (self.words.len(), self.words.len().min(FINGERPRINT_EDGE_WORDS));
        [0..edge, all - edge..all]
            .map(|edge| self.words.part(edge).read())
            .iter()
            .fold(xxh3_64(self.starts.as_bytes()), |seed, words| xxh3_64_with_seed(words.as_bytes(), seed))
    }

    /// The chunk without its unused middle.
    pub fn packed(&self) -> Vec<u32> {
        let mut words = self.words().to_vec();
        words.extend(self.middle());
        words.extend(self.starts.iter().rev().chain([&(self.frame_count() as u32)]));
        words
    }

    /// Some of its frames, as a chunk of their own with the same note. Panics if there are no such frames.
    pub fn stretch(&self, frames: std::ops::Range<usize>) -> Self {
        let starts = &self.starts[self.shape.groups() * frames.start..=self.shape.groups() * frames.end];
        let words = self.items(starts);
        Self { words, starts: starts.iter().map(|start| start - starts[0]).collect(), ..*self }
    }

    /// Those that a part of the table spans.
    fn items(&self, starts: &[u32]) -> Words<'a> {
        let [first, end] =
            [starts[0], starts[starts.len() - 1]].map(|it| it as usize * self.shape.item_words());
        self.words.part(first..end)
    }
}

/// One frame of a [`Chunk`].
#[derive(Clone, Copy, Debug)]
pub struct Frame<'a> {
    item_words: usize,
    words: &'a [u32],
    /// One for each group, and the end.
    starts: &'a [u32],
}

impl<'a> Frame<'a> {
    /// The items of one group. Panics if there is no such group.
    pub fn group(self, group: usize) -> &'a [u32] {
        let [first, end] = [group, group + 1].map(|group| (self.starts[group] - self.starts[0]) as usize);
        &self.words[first * self.item_words..end * self.item_words]
    }

    pub fn groups(self) -> impl ExactSizeIterator<Item = &'a [u32]> {
        (0..self.starts.len() - 1).map(move |group| self.group(group))
    }

    /// The items of all groups.
    pub fn words(self) -> &'a [u32] {
        self.words
    }

    /// What the frame takes up in a chunk: its items and its part of the table.
    pub fn bytes(self) -> usize {
        (self.words().len() + self.starts.len() - 1) * WORD
    }

    /// Appends a packed chunk of this one frame.
    pub fn pack_into(self, out: &mut Vec<u32>) {
        out.extend(self.words());
        out.extend(self.starts.iter().rev().map(|start| start - self.starts[0]).chain([1]));
    }
}

/// Collects frames and writes them as a chunk.
#[derive(Clone, Debug, Default)]
pub struct ChunkWriter {
    shape: ChunkShape,
    words: Vec<u32>,
    starts: Vec<u32>,
}

impl ChunkWriter {
    pub fn new(shape: ChunkShape) -> Self {
        Self { shape, ..Self::default() }
    }

    pub fn shape(&self) -> ChunkShape {
        self.shape
    }

    /// Takes the words of each group of one frame. Panics unless they have the writer's shape.
    pub fn push<'w>(&mut self, groups: impl IntoIterator<Item = &'w [u32]>) {
        let before = self.starts.len();
        for words in groups {
            assert!(words.len().is_multiple_of(self.shape.item_words()), "a group holds whole items");
            self.starts.push(self.item_count());
            self.words.extend_from_slice(words);
        }
        assert_eq!(self.starts.len() - before, self.shape.groups(), "a frame has every group");
    }

    pub fn frame_count(&self) -> usize {
        self.starts.len() / self.shape.groups()
    }

    /// The size of the chunk with no unused middle.
    pub fn packed_bytes(&self) -> usize {
        (self.words.len() + self.starts.len() + 2) * WORD
    }

    /// Whether a further frame, whose items have so many words, would fit.
    pub fn has_room_for(&self, words: usize, chunk_bytes: usize) -> bool {
        self.packed_bytes() + (words + self.shape.groups()) * WORD <= chunk_bytes
    }

    /// Writes the chunk over all of `out`, leaving the middle as it is.
    /// Panics if `out` is shorter than [`Self::packed_bytes`].
    pub fn write_to(&self, out: &mut [u8]) {
        let (body, rest) = out.split_at_mut(self.words.len() * WORD);
        body.copy_from_slice(self.words.as_bytes());
        let mut places = rest.as_rchunks_mut::<WORD>().1.iter_mut().rev();
        for word in [self.frame_count() as u32].iter().chain(&self.starts).chain(&[self.item_count()]) {
            *places.next().expect("the chunk has room for its table") = word.to_le_bytes();
        }
    }

    /// The chunk with no unused middle. Words, so that it is aligned for [`Chunk::parse`].
    pub fn packed(&self) -> Vec<u32> {
        let mut words = vec![0; self.packed_bytes() / WORD];
        self.write_to(words.as_mut_bytes());
        words
    }

    /// The frames so far, where they are.
    pub fn as_chunk(&self) -> Chunk<'_> {
        let starts = self.starts.iter().copied().chain([self.item_count()]).collect();
        Chunk { shape: self.shape, words: Words::Stable(&self.words), starts, note: &[] }
    }

    pub fn clear(&mut self) {
        self.words.clear();
        self.starts.clear();
    }

    fn item_count(&self) -> u32 {
        (self.words.len() / self.shape.item_words()) as u32
    }
}
