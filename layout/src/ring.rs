//! Where everything stands in a ring. The atomics that work on it belong to the node.
//!
//! ```text
//! | identity | chunk shape | producer's words | node's words | ... | descriptors | slot 0 | slot 1 | ...
//! ```

use xxhash_rust::xxh3::xxh3_64;
use zerocopy::{FromBytes, Immutable, IntoBytes};

use crate::{ChunkShape, Label, chunk};

pub const MIN_SLOTS: usize = 2;
pub const MAX_SLOTS: usize = 1 << 16;

const MAGIC: [u8; 8] = *b"THRSHRNG";
const VERSION: u32 = 1;
const PAGE_BYTES: usize = 4096;

/// The offsets of the header's 64-bit words. Each side writes to cache lines of its own.
pub mod word {
    /// Producer: how many chunks it has ever written.
    pub const PUBLISHED: usize = 128;
    /// Producer: not 0 if it overwrites slots without waiting for their release.
    pub const FREE_RUNNING: usize = 136;
    /// Node: how many chunks are safely stored.
    pub const RELEASED: usize = 256;
    /// Node: the run of the latest released chunk, and its sequence number less its position. They
    /// name the chunks that are overwritten while the node is away.
    pub const RELEASED_RUN: usize = 264;
    pub const RELEASED_SHIFT: usize = 272;
    /// Node: the position up to which any node has claimed chunks.
    pub const CLAIMED: usize = 384;
    /// Node: where in the file, past the slots, the settings in force are saved. 0 if they are not.
    pub const SETTINGS: usize = 392;

    /// Producer: notes of its own, up to the descriptors. The node never looks at them.
    pub const NOTES: usize = 4096;
    pub const DESCRIPTORS: usize = 8192;
}

pub const DESCRIPTOR_WORDS: usize = 4;
const LAST_OF_RUN: u64 = 1 << 32;
const LOST: u64 = 1 << 33;
/// In a descriptor's first word: the producer leaves frames out on purpose, so a gap before this chunk is no loss.
pub const SPARSE: u64 = 1 << 34;

/// What the producer says about a slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Descriptor {
    pub label: Label,
    pub holds: SlotContent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SlotContent {
    Chunk {
        bytes: u64,
    },
    /// Nothing: the slot stands for this many chunks that the producer lost.
    Loss {
        chunks: u64,
    },
}

impl Descriptor {
    pub fn to_words(self) -> [u64; DESCRIPTOR_WORDS] {
        let Label { run, sequence, first_frame, last } = self.label;
        let (flag, size) = match self.holds {
            SlotContent::Chunk { bytes } => (0, bytes),
            SlotContent::Loss { chunks } => (LOST, chunks),
        };
        [u64::from(run) | flag | if last { LAST_OF_RUN } else { 0 }, sequence, first_frame, size]
    }

    /// Any words will do. Counters have 63 bits, so that adding to them cannot overflow.
    pub fn from_words([run_and_flags, counters @ ..]: [u64; DESCRIPTOR_WORDS]) -> Self {
        let [sequence, first_frame, size] = counters.map(|counter| counter & (u64::MAX >> 1));
        let last = run_and_flags & LAST_OF_RUN != 0;
        let holds = match run_and_flags & LOST {
            0 => SlotContent::Chunk { bytes: size },
            _ => SlotContent::Loss { chunks: size.max(1) },
        };
        Self { label: Label { run: run_and_flags as u32, sequence, first_frame, last }, holds }
    }

    /// The sequence number that comes next.
    pub fn next_sequence(self) -> u64 {
        self.label.sequence + if let SlotContent::Loss { chunks } = self.holds { chunks } else { 1 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RingSize {
    pub slots: usize,
    /// The largest chunk that a slot holds.
    pub chunk_bytes: usize,
}

impl RingSize {
    pub fn slot_stride(self) -> usize {
        self.chunk_bytes.next_multiple_of(PAGE_BYTES)
    }

    pub fn descriptor_offset(self, slot: usize) -> usize {
        word::DESCRIPTORS + slot * DESCRIPTOR_WORDS * size_of::<u64>()
    }

    pub fn slot_offset(self, slot: usize) -> usize {
        self.descriptor_offset(self.slots).next_multiple_of(PAGE_BYTES) + slot * self.slot_stride()
    }

    pub fn bytes(self) -> usize {
        self.slot_offset(self.slots)
    }
}

/// The start of a ring file, which never changes.
#[derive(Clone, Copy, PartialEq, Eq, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Identity {
    magic: [u8; 8],
    version: u32,
    slots: u32,
    chunk_bytes: u64,
    first_slot: u64,
    slot_stride: u64,
    checksum: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BadRing {
    #[error("it is not a thresher ring")]
    Foreign,
    #[error("it is a ring of version {0}, and this build speaks version {VERSION}")]
    Version(u32),
    #[error("its header is damaged")]
    Damaged,
}

impl Identity {
    pub fn of(size: RingSize) -> Self {
        let mut identity = Self {
            magic: MAGIC,
            version: VERSION,
            slots: size.slots as u32,
            chunk_bytes: size.chunk_bytes as u64,
            first_slot: size.slot_offset(0) as u64,
            slot_stride: size.slot_stride() as u64,
            checksum: 0,
        };
        identity.checksum = xxh3_64(&identity.as_bytes()[..std::mem::offset_of!(Self, checksum)]);
        identity
    }

    /// The size of the ring that `bytes` begin.
    pub fn parse(bytes: &[u8]) -> Result<RingSize, BadRing> {
        let (identity, _) = Self::read_from_prefix(bytes).map_err(|_| BadRing::Foreign)?;
        if identity.magic != MAGIC {
            return Err(BadRing::Foreign);
        }
        if identity.version != VERSION {
            return Err(BadRing::Version(identity.version));
        }
        let size = RingSize { slots: identity.slots as usize, chunk_bytes: identity.chunk_bytes as usize };
        let possible =
            (MIN_SLOTS..=MAX_SLOTS).contains(&size.slots) && chunk::is_valid_size(size.chunk_bytes);
        if possible && identity == Self::of(size) { Ok(size) } else { Err(BadRing::Damaged) }
    }
}

/// The bytes of a ring file that never change: its identity, and the shape of its chunks.
pub const PREAMBLE_BYTES: usize = size_of::<Identity>() + size_of::<u32>();

pub fn preamble(size: RingSize, chunks: ChunkShape) -> Vec<u8> {
    [Identity::of(size).as_bytes(), chunks.code().as_bytes()].concat()
}

pub fn parse_preamble(bytes: &[u8]) -> Result<(RingSize, ChunkShape), BadRing> {
    let size = Identity::parse(bytes)?;
    let code = u32::read_from_prefix(&bytes[size_of::<Identity>()..]).ok();
    Ok((size, code.and_then(|(code, _)| ChunkShape::from_code(code)).ok_or(BadRing::Damaged)?))
}
