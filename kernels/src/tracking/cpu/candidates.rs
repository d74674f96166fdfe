//! The tracks of an event, clones included.

use zerocopy::FromZeros;

use super::columns::{Column, PLACES};
use crate::tracking::rules::LINKS_PER_HIT;

/// A step adds a link to each track and three for each seed, so it overshoots the limit by no more than the limit.
pub const MAX_LINKS: usize = 2 * LINKS_PER_HIT * PLACES;

/// Its hits are places in the sorted hits.
#[derive(Clone, Copy, FromZeros)]
pub struct Track {
    pub seed: [u16; 3],
    pub last: u16,
    pub hits: u16,
    /// Of the station with its first hit.
    pub first_step: u16,
    pub cost: f32,
}

/// That a hit is on a track.
#[derive(Clone, Copy, FromZeros)]
pub struct Link {
    pub track: u16,
    pub hit: u16,
}

#[derive(FromZeros)]
pub struct Candidates {
    pub track_count: usize,
    pub link_count: usize,
    pub tracks: Column<Track>,
    /// Those of one track are in its order.
    pub links: [Link; MAX_LINKS],
}
