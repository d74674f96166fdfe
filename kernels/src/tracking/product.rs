//! The product: a block of words for each frame of the chunk, in order. docs/formats.md has the layout.

use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout, transmute};

use super::formulas::Line;

/// A block's length, and its number of tracks.
pub(super) const BLOCK_HEAD_WORDS: usize = 2;
pub(super) const TRACK_HEAD_WORDS: usize = size_of::<TrackHead>() / size_of::<u32>();
const BRANCH_WORDS: usize = size_of::<Branch>() / size_of::<u32>();

/// A hit's layer in the high half, and its place in that layer in the low one.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, FromBytes, IntoBytes, Immutable, KnownLayout,
)]
#[repr(transparent)]
pub struct HitId(pub(super) u32);

impl HitId {
    pub fn new(layer: usize, place: usize) -> Self {
        Self((layer << 16 | place) as u32)
    }

    pub fn layer(self) -> usize {
        self.0 as usize >> 16
    }

    pub fn place(self) -> usize {
        self.0 as usize & 0xffff
    }
}

/// The track's hits follow it.
#[derive(Clone, Copy, Debug, PartialEq, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct TrackHead {
    pub point_mm: [f32; 3],
    pub slopes: [f32; 2],
    pub cost: f32,
    pub hits: u32,
}

impl TrackHead {
    #[inline(always)]
    pub(super) fn words(line: Line<f32>, cost: f32, hits: u32) -> [u32; TRACK_HEAD_WORDS] {
        transmute!(Self { point_mm: line.point, slopes: line.slopes, cost, hits })
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Track<'a> {
    pub head: &'a TrackHead,
    /// By rising z.
    pub hits: &'a [HitId],
}

/// Where a track of a shower begins, and what it stems from.
#[derive(Clone, Copy, Debug, PartialEq, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct Branch {
    /// An [`Origin`].
    pub origin: u32,
    /// The number of a track, or [`Branch::NONE`].
    pub parent: u32,
    /// The first track that begins at the same branch point. That may be this one.
    pub vertex: u32,
    pub point_mm: [f32; 3],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr, strum::FromRepr)]
#[strum(serialize_all = "snake_case")]
#[repr(u32)]
pub enum Origin {
    /// It comes into the detector, alone.
    Entering,
    /// It begins on its parent, or where that ends.
    Track,
    /// An unseen particle has made it. The parent, if there is one, has radiated that.
    Photon,
}

impl Branch {
    pub const NONE: u32 = u32::MAX;

    pub fn origin(&self) -> Option<Origin> {
        Origin::from_repr(self.origin)
    }

    pub fn parent(&self) -> Option<usize> {
        (self.parent != Self::NONE).then_some(self.parent as usize)
    }
}

/// What was found in one frame.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Block<'a> {
    count: usize,
    tracks: &'a [u32],
    /// One for each track, or none.
    pub branches: &'a [Branch],
}

impl<'a> Block<'a> {
    /// Takes the first block off a product. `None` if there is no whole one.
    pub fn split_off(product: &mut &'a [u32]) -> Option<Self> {
        let words = product.split_off(..*product.first()? as usize)?;
        let (&[_, count], body) = words.split_first_chunk()?;
        let mut rest = body;
        (0..count).try_for_each(|_| split_off_track(&mut rest).map(drop))?;
        let branches = <[Branch]>::ref_from_bytes(rest.as_bytes()).ok()?;
        let block = Self { count: count as usize, tracks: &body[..body.len() - rest.len()], branches };
        (rest.is_empty() || rest.len() == block.count * BRANCH_WORDS).then_some(block)
    }

    pub fn track_count(self) -> usize {
        self.count
    }

    pub fn tracks(self) -> impl Iterator<Item = Track<'a>> {
        tracks_in(self.tracks)
    }
}

/// Of tracks that lie one after another.
pub(super) fn tracks_in(mut words: &[u32]) -> impl Iterator<Item = Track<'_>> {
    std::iter::from_fn(move || split_off_track(&mut words))
}

#[inline(always)]
fn split_off_track<'a>(words: &mut &'a [u32]) -> Option<Track<'a>> {
    let head = TrackHead::ref_from_bytes(words.split_off(..TRACK_HEAD_WORDS)?.as_bytes()).ok()?;
    let hits = <[HitId]>::ref_from_bytes(words.split_off(..head.hits as usize)?.as_bytes()).ok()?;
    Some(Track { head, hits })
}
