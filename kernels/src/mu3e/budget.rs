//! A frame's budget of work.
//!
//! The limits bound each list, but not the time: forty hits can make hundreds of tracks, and those millions
//! of triples. So a frame may also do only so much work for each of its hits, which bounds the time for a
//! chunk whatever its frames hold. Work is reckoned from counts, so every backend spends alike.

use zerocopy::FromZeros;

use crate::mu3e::settings::{LimitsSettings, Method};

// What a row costs in the stages that it goes on to. A unit is roughly 0.2 ns with AVX2.
pub const HIT_TEST: u32 = 2;
pub const WINDOW: u32 = 60;
pub const SEED: u32 = 60;
pub const TRACK_FIT: u32 = 280;
/// Times the square of the track count.
pub const TRACK_PAIR: u32 = 4;
pub const TRIPLE_TEST: u32 = 5;
pub const VERTEX_FIT: u32 = 640;
/// The vertex of two tracks, and the road of the third.
pub const ROAD: u32 = 500;
pub const ROAD_HIT_TEST: u32 = 6;
/// Less than it costs. The published method's own limit of 20 tracks bounds its fits, and is to decide first.
pub const THESIS_VERTEX_FIT: u32 = 280;

/// A raw hit brings this much less than a point: a chunk holds more of them, and stored frames are judged again.
pub const RAW_HIT_DIVISOR: u32 = 2;
/// Its tracks meet those of three frames, and its vertices are tried against the lines too.
pub const RAW_HIT_SURCHARGE: u32 = 2;
/// Up to so many hits in a frame's reach all count as its own. A lone decay has few hits, and is found many times over.
pub const SPARSE_HITS: u32 = 24;

/// Each method spends the work that follows from a list, and returns whether the frame may go on.
#[derive(Clone, Copy, FromZeros)]
pub struct Budget {
    left: i64,
    granted: i64,
    /// Multiplies the cost of tracks and of vertex fits.
    surcharge: u32,
}

impl Budget {
    #[inline(always)]
    pub fn of(hits: usize, limits: &LimitsSettings) -> Self {
        let per_hit = i64::from(limits.combinations + limits.triplets + limits.candidates);
        Self { left: hits as i64 * per_hit, granted: hits as i64 * per_hit, surcharge: 1 }
    }

    /// For a frame of raw hits, whose tracks take hits from so many frames on either side. `near` counts the hits of
    /// all these frames. Half of a hit's allowance goes to its own frame, and half to all of them alike.
    #[inline(always)]
    pub fn of_raw_frame(own: usize, near: usize, reach: usize, limits: &LimitsSettings) -> Self {
        let frames = 2 * reach as u32 + 1;
        let share = (own as u32 * frames + near as u32).div_ceil(2 * RAW_HIT_DIVISOR * frames);
        let share = share.max(SPARSE_HITS.min(near as u32) / RAW_HIT_DIVISOR);
        Self { surcharge: RAW_HIT_SURCHARGE, ..Self::of(share as usize, limits) }
    }

    pub fn granted(&self) -> u64 {
        self.granted as u64
    }

    /// Only for a frame that has stayed within it is this the same on every backend.
    #[inline(always)]
    pub fn spent(&self) -> u32 {
        (self.granted - self.left.max(0)) as u32
    }

    #[inline(always)]
    fn spend(&mut self, rows: usize, each: u32) -> bool {
        self.left -= rows as i64 * i64::from(each);
        self.left >= 0
    }

    #[inline(always)]
    pub fn affords_hit_pairs(&mut self, pairs: usize, hits_in_layer_2: usize) -> bool {
        self.spend(pairs, WINDOW + HIT_TEST * hits_in_layer_2 as u32)
    }

    #[inline(always)]
    pub fn affords_triplets(&mut self, triplets: usize) -> bool {
        self.spend(triplets, SEED)
    }

    #[inline(always)]
    pub fn affords_seeds(&mut self, seeds: usize, hits_in_layer_3: usize) -> bool {
        self.spend(seeds, TRACK_FIT + HIT_TEST * hits_in_layer_3 as u32)
    }

    #[inline(always)]
    pub fn affords_tracks(&mut self, tracks: usize) -> bool {
        self.spend(tracks * tracks, self.surcharge * TRACK_PAIR)
    }

    /// For the pairs of one electron, every two of which are a triple to test.
    #[inline(always)]
    pub fn affords_track_pairs(&mut self, pairs: usize) -> bool {
        self.spend(pairs * pairs.saturating_sub(1) / 2, TRIPLE_TEST)
    }

    #[inline(always)]
    pub fn affords_roads(&mut self, pairs: usize) -> bool {
        self.spend(pairs, ROAD)
    }

    #[inline(always)]
    pub fn affords_road_hits(&mut self, hits: usize) -> bool {
        self.spend(hits, ROAD_HIT_TEST)
    }

    #[inline(always)]
    pub fn affords_short_track_fits(&mut self, choices: usize) -> bool {
        self.spend(choices, TRACK_FIT)
    }

    /// For the penalty of a track of three hits, which meets so many others.
    #[inline(always)]
    pub fn affords_short_track(&mut self, tracks: usize) -> bool {
        self.spend(1, VERTEX_FIT + TRACK_PAIR * tracks as u32)
    }

    #[inline(always)]
    pub fn affords_vertex_fits(&mut self, triples: usize, method: Method) -> bool {
        self.spend(
            triples,
            if method == Method::Thesis { THESIS_VERTEX_FIT } else { self.surcharge * VERTEX_FIT },
        )
    }
}
