//! A hit as the readout sends it.
//!
//! ```text
//! pixel id  = sensor << 16 | column << 8 | row
//! sensor id = station << 12 | layer << 10 | ladder << 5 | chip
//! ```

use thresher_layout::{Chunk, ChunkShape, LAYERS};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

pub const FRAME_NS: u32 = 64;
/// A time over threshold has five bits.
pub const TOT_VALUES: usize = 32;

/// Follows the four central layers. It may hold any words, which are stored with their frame and never read.
pub const UNJUDGED_GROUP: usize = LAYERS;
pub const GROUPS: usize = LAYERS + 1;
pub const SHAPE: ChunkShape = ChunkShape::new(GROUPS as u16, 2);

#[derive(Clone, Copy, Debug, PartialEq, Eq, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct RawHit {
    pub pixel_id: u32,
    /// The time in its low 8 bits, and the time over threshold in the next 5. The others are carried along.
    pub word: u32,
}

/// The hits of a group, or of several. Panics if half a hit is left over.
#[inline]
pub fn hits_of(words: &[u32]) -> &[RawHit] {
    <[RawHit]>::ref_from_bytes(words.as_bytes()).expect("a hit is two words")
}

impl RawHit {
    /// From the start of its frame.
    pub fn time_ns(self) -> u32 {
        self.word & 0xff
    }

    /// Time over threshold and flags.
    pub fn carried(self) -> u32 {
        self.word >> 8
    }

    pub fn time_over_threshold(self) -> usize {
        self.carried() as usize % TOT_VALUES
    }

    pub fn sensor(self) -> u16 {
        (self.pixel_id >> 16) as u16
    }

    /// `None` outside the central station.
    pub fn layer(self) -> Option<usize> {
        Some(Self::group_of(self.pixel_id)).filter(|&group| group < LAYERS)
    }

    /// What a [`super::Placement`] takes for x, y, z and time, in a byte each: three times its row and then its stamp,
    /// and three times its column and then `frame`.
    #[inline(always)]
    pub(crate) fn steps(self, frame: u8) -> [u32; 2] {
        let thrice = |byte: u32| byte | byte << 8 | byte << 16;
        [
            thrice(self.pixel_id & 0xff) | self.word << 24,
            thrice(self.pixel_id >> 8 & 0xff) | u32::from(frame) << 24,
        ]
    }

    /// 0 if it is a hit of this layer, with a stamp inside its frame.
    #[inline(always)]
    pub(crate) fn stray_bits(self, layer: u32) -> u32 {
        ((self.pixel_id >> 26) ^ layer) | (self.time_ns() / FRAME_NS)
    }

    /// The group that a pixel's hits belong in.
    pub fn group_of(pixel_id: u32) -> usize {
        UNJUDGED_GROUP.min(pixel_id as usize >> 26)
    }
}

/// Of one frame's central layers.
#[inline(always)]
pub(crate) fn hit_counts(chunk: &Chunk, frame: usize) -> [usize; LAYERS] {
    let starts = &chunk.starts()[GROUPS * frame..][..GROUPS];
    std::array::from_fn(|layer| (starts[layer + 1] - starts[layer]) as usize)
}

/// All that is judged of a hit whose frame and layer are known. The search takes hits in the order of their keys,
/// so the order in which they came does not matter.
///
/// ```text
/// time << 26 | ladder << 21 | chip << 16 | column << 8 | row
/// ```
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct SortKey(pub u32);

impl SortKey {
    #[inline(always)]
    pub fn of(hit: RawHit) -> Self {
        Self(hit.word << 26 | hit.pixel_id & 0x03ff_ffff)
    }
}
