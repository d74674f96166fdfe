//! Some consecutive frames, copied to where they can be indexed by 16 bits without bounds checks.

use std::ops::Range;

use thresher_layout::{LAYERS, Reason};
use zerocopy::FromZeros;

use crate::compute::queue::MAX_FRAMES;
use crate::compute::simd::{MAX_LANES, Register, Vector};
use crate::mu3e::budget::Budget;
use crate::mu3e::formulas::geometry::Point;
use crate::mu3e::formulas::timing::Span;
use crate::mu3e::raw::{FRAME_NS, FrameSummary, PixelParams};

const ADDRESSABLE: usize = 1 << 16;
/// `homes` is filled in steps of this many.
const HOME_STEP: usize = 64;
/// The unit of time in which raw hits are looked up.
pub const TICK_NS: u32 = 8;
pub const TICKS_A_FRAME: usize = (FRAME_NS / TICK_NS) as usize;

/// A frame of raw hits is judged once the tracks of so many more are known.
pub const LAG: usize = 2;
pub const CARRIED_FRAMES: usize = 2 * LAG;

/// Points lie as in their chunk. Raw hits are `TIMED`: each layer's lie together, in the order of their stamps.
#[derive(FromZeros)]
#[repr(C, align(64))]
pub(crate) struct Batch<const TIMED: bool> {
    /// x, y and z of each hit, and its time from the batch's start if it has one.
    pub(super) words: [u32; 4 * (ADDRESSABLE + MAX_LANES)],
    /// The squared distance from the origin, of each hit in layer 3.
    pub(super) norms2: [u32; ADDRESSABLE + MAX_LANES],
    /// `LAYERS * frame + layer`, of each hit.
    pub(super) homes: [u8; ADDRESSABLE + HOME_STEP],
    /// The first hit and the end, of each frame's layers.
    pub(super) bounds: [[[usize; 2]; LAYERS]; MAX_FRAMES],
    /// The code of the reason to keep each frame, or 0. Stages pass over frames that have one.
    pub(super) reasons: [u8; MAX_FRAMES],
    pub budgets: [Budget; MAX_FRAMES],
    /// Tracks are sought in the frames from `first` up to `end`, which a stage lowers if its list is full.
    pub first: usize,
    pub end: usize,
    /// The frames whose hits are there. For raw hits, they go on past `end`.
    pub loaded: usize,
    /// Only raw hits have these.
    pub params: PixelParams,
    /// For each layer and tick, the first hit whose stamp is no earlier.
    pub(super) first_hits: [[u16; TICKS_A_FRAME * MAX_FRAMES + 1]; LAYERS],
    /// What the lines and the count of Michel tracks make of each frame.
    pub summaries: [FrameSummary; MAX_FRAMES],
}

/// One hit in each lane. The time of a point means nothing.
pub type Hits<V> = (Point<V>, V);

impl<const TIMED: bool> Batch<TIMED> {
    const HIT_WORDS: usize = if TIMED { 4 } else { 3 };

    #[inline(always)]
    pub fn searched(&self) -> Range<usize> {
        self.first..self.end
    }

    #[inline(always)]
    pub fn layer(&self, frame: usize, layer: usize) -> Range<usize> {
        let [start, end] = self.bounds[frame][layer];
        start..end
    }

    /// How many hits of a layer the frame's tracks could take.
    #[inline(always)]
    pub fn hits_in_reach(&self, frame: usize, layer: usize) -> usize {
        let reach = if TIMED { self.params.reach } else { 0 };
        let last = (frame + reach).min(self.loaded - 1);
        self.layer(last, layer).end - self.layer(frame.saturating_sub(reach), layer).start
    }

    /// The frames whose tracks those of `frame` may meet.
    #[inline(always)]
    pub fn around(&self, frame: usize) -> Range<usize> {
        if TIMED { frame.saturating_sub(1)..self.end.min(frame + 2) } else { frame..frame + 1 }
    }

    /// The hits to try against the first `count` lanes: the frame's own, or all that may lie in any of the spans.
    #[inline(always)]
    pub fn hits_for<R: Register>(
        &self,
        simd: R::Simd,
        (frame, layer): (usize, usize),
        spans: Span<R>,
        count: usize,
    ) -> Range<usize> {
        if !TIMED {
            return self.layer(frame, layer);
        }
        let (present, never) = (R::first(simd, count), R::splat(simd, f32::MAX));
        let (offsets, first_hits) = (self.params.offsets, &self.first_hits);
        let earliest = R::select(present, spans.earliest, never).least() + offsets[0];
        let latest = offsets[1] - R::select(present, -spans.latest, never).least();
        let [first, last] = [earliest, latest].map(|stamp| (stamp / TICK_NS as f32) as u16 as usize);
        let ticks = TICKS_A_FRAME * self.loaded;
        first_hits[layer][first.min(ticks)].into()..first_hits[layer][(last + 1).min(ticks)].into()
    }

    /// Each of these hits in turn, in every lane.
    #[inline(always)]
    pub fn each<R: Register>(&self, simd: R::Simd, hits: Range<usize>) -> impl Iterator<Item = Hits<R>> {
        let words = &self.words[Self::HIT_WORDS * hits.start..][..Self::HIT_WORDS * hits.len()];
        words.chunks_exact(Self::HIT_WORDS).map(
            #[inline(always)]
            move |hit| {
                let [x, y, z, time] = [hit[0], hit[1], hit[2], hit[Self::HIT_WORDS - 1]].map(f32::from_bits);
                (Point::new(R::splat(simd, x), R::splat(simd, y), R::splat(simd, z)), R::splat(simd, time))
            },
        )
    }

    #[inline(always)]
    pub fn norms2(&self, hits: Range<usize>) -> &[u32] {
        &self.norms2[hits.start..][..hits.len()]
    }

    #[inline(always)]
    pub fn frame_of(&self, hit: u16) -> usize {
        usize::from(self.homes[usize::from(hit)]) / LAYERS
    }

    #[inline(always)]
    pub(super) fn set_homes(&mut self, hits: Range<usize>, home: usize) {
        // Whole steps, since the next hits write over the excess.
        self.homes[hits.start as u16 as usize..][..HOME_STEP].fill(home as u8);
        if hits.len() > HOME_STEP {
            self.homes[hits].fill(home as u8);
        }
    }

    #[inline(always)]
    pub fn consecutive<R: Register>(&self, simd: R::Simd, first: usize) -> Hits<R> {
        let words = &self.words[Self::HIT_WORDS * (first as u16 as usize)..][..4 * MAX_LANES];
        if TIMED {
            let [x, y, z, time] = R::gather(
                simd,
                #[inline(always)]
                |lane| &words.as_chunks().0[lane],
            );
            return (Point::new(x, y, z), time);
        }
        let [x, y, z] = R::load_threes(simd, words);
        (Point::new(x, y, z), z)
    }

    #[inline(always)]
    pub fn gather<V: Vector>(&self, simd: V::Simd, hit: impl Fn(usize) -> u16) -> Hits<V> {
        let [x, y, z, time] = V::gather(
            simd,
            #[inline(always)]
            |lane| {
                self.words[Self::HIT_WORDS * usize::from(hit(lane))..]
                    .first_chunk()
                    .expect("the list is padded")
            },
        );
        (Point::new(x, y, z), time)
    }

    #[inline(always)]
    pub fn is_open(&self, frame: usize) -> bool {
        self.reasons[frame] == 0
    }

    #[inline(always)]
    pub fn keep(&mut self, frame: usize, reason: Reason) {
        self.reasons[frame] = reason as u8;
    }

    #[inline(always)]
    pub fn reason(&self, frame: usize) -> Option<Reason> {
        if self.is_open(frame) { None } else { Reason::from_code(self.reasons[frame].into()) }
    }
}
