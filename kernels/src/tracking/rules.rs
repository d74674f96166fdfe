//! The rules in whole numbers that all backends keep to: windows, ties, limits and clones.

use thresher_layout::Reason;

use super::event::Points;
use super::settings::Settings;

/// The lowest bits of a cost give way to a tag, which says whose cost it is. The least word is then the best
/// choice, and a tie goes to the lower tag. A tag is a candidate's place in its window, and above that a partner's.
pub const TAG_BITS: u32 = 0xfff;
pub const PARTNER_SHIFT: u32 = 6;
/// The number of the first partner beyond a gap.
pub const FIRST_GAP_PARTNER: usize = 32;

/// A hit is held against so many before it in its station's order, to see whether it is a repeat.
pub const REPEAT_REACH: usize = 4;
/// An event is given up if its tracks, clones included, hold more hits than this for each that it has.
pub const LINKS_PER_HIT: usize = 4;
pub const MAX_STATIONS: usize = 52;
pub const MIN_HITS: u32 = 3;
/// Stations that lie nearer to each other could make a slope overflow.
pub const MIN_GAP_MM: f32 = 1e-3;

pub fn check_size(event: Points, settings: &Settings) -> Result<(), Reason> {
    let fits = event.hits() <= settings.limits.hits as usize
        && event.fullest_layer() <= settings.limits.hits_per_layer;
    if fits { Ok(()) } else { Err(Reason::TooManyHits) }
}

#[inline(always)]
pub fn tagged(cost: f32, tag: usize) -> u32 {
    (cost.to_bits() & !TAG_BITS) | tag as u32
}

/// A tagged cost, taken apart.
#[derive(Clone, Copy)]
pub struct Choice {
    pub cost: f32,
    pub partner: usize,
    pub candidate: usize,
}

impl Choice {
    #[inline(always)]
    pub fn of(word: u32) -> Self {
        let tag = (word & TAG_BITS) as usize;
        let cost = f32::from_bits(word & !TAG_BITS);
        Self { cost, partner: tag >> PARTNER_SHIFT, candidate: tag % (1 << PARTNER_SHIFT) }
    }
}

/// Some consecutive places of a list whose end is joined to its start. Its size is fixed, which bounds the work.
#[derive(Clone, Copy)]
pub struct Window {
    pub start: usize,
    pub size: usize,
    list: usize,
}

impl Window {
    #[inline(always)]
    pub fn around(centre: usize, size: u32, list: usize) -> Self {
        let size = list.min(size as usize);
        Self { start: if size == list { 0 } else { Self::start_within(centre, size, list) }, size, list }
    }

    /// For a window that is smaller than its list.
    #[inline(always)]
    pub fn start_within(centre: usize, size: usize, list: usize) -> usize {
        wrap(centre + list - size / 2, list)
    }

    #[inline(always)]
    pub fn place(self, candidate: usize) -> usize {
        wrap(self.start + candidate, self.list)
    }
}

/// For a place under twice the list's length.
#[inline(always)]
pub fn wrap(place: usize, list: usize) -> usize {
    place.min(place.wrapping_sub(list))
}

/// A hit belongs to the track with the highest rank: the longest, then the cheapest, then the first.
/// A short track that costs too much has rank 0.
#[inline(always)]
pub fn rank(hits: u32, cost: f32, number: usize, settings: &Settings) -> u64 {
    u64::from(is_cheap_enough(hits, cost, settings.track.max_short_costs)) * rank_of_any(hits, cost, number)
}

#[inline(always)]
pub fn is_cheap_enough(hits: u32, cost: f32, [of_three, of_four]: [f32; 2]) -> bool {
    cost < [of_three, of_four, f32::INFINITY][(hits - MIN_HITS).min(2) as usize]
}

#[inline(always)]
pub fn rank_of_any(hits: u32, cost: f32, number: usize) -> u64 {
    u64::from(hits) << 48 | u64::from(!cost.to_bits()) << 16 | u64::from(!(number as u16))
}

/// Whether a track is no clone, given how many of its hits belong to it.
#[inline(always)]
pub fn stands_alone(hits: u32, own: u32, max_shared: f32) -> bool {
    (own >= MIN_HITS) & ((hits - own) as f32 <= max_shared * hits as f32)
}

/// The lowest and highest z of each station in turn, from the last to the first.
pub struct Depths {
    behind: f32,
}

impl Depths {
    pub const START: Self = Self { behind: f32::INFINITY };

    /// The z of a station with hits, or `None` if it is too deep or out of order. Single planes have been put in order,
    /// and may be tilted.
    #[inline(always)]
    pub fn middle(&mut self, [low, high]: [f32; 2], settings: &Settings) -> Option<f32> {
        let behind = std::mem::replace(&mut self.behind, low);
        (settings.detector.layers_per_station == 1
            || (high + MIN_GAP_MM < behind && high - low < settings.detector.station_depth_mm))
            .then_some(0.5 * (low + high))
    }
}
