//! Loads a batch with raw hits: sorts each frame's layers, and turns pixels into positions and times.

use std::ops::Range;

use thresher_layout::{Chunk, LAYERS, Reason};
use zerocopy::FromZeros;

use super::batch::{Batch, CARRIED_FRAMES, TICK_NS, TICKS_A_FRAME};
use crate::compute::queue::MAX_FRAMES;
use crate::compute::simd::{MAX_LANES, Register};
use crate::mu3e::budget::Budget;
use crate::mu3e::raw::{FRAME_NS, GROUPS, MAX_REACH, Plan, RawHit, SortKey, hits_of};

/// The greatest `limits.hits_per_layer`.
const MAX_HITS: usize = 1024;
/// Each layer's share of a batch. It is no power of two, so that the layers stay out of each other's cache sets.
const LAYER_ROOM: usize = 16_000;
const _: () = assert!((CARRIED_FRAMES + 1 + 2 * MAX_REACH) * MAX_HITS + 256 <= LAYER_ROOM);
/// With more hits than this in a layer, a batch takes only the frames that it needs to get on.
const USUAL_HITS: usize = 2500;
/// More hits than this are sorted faster than they are ranked.
const MAX_RANKED: usize = 96;
/// With it flipped, keys compare as signed numbers, which every instruction set can.
const SIGN: u32 = 1 << 31;

/// Whole numbers in the place of a hit's time. Looking one up leaves the busy vector units alone.
static AS_TIME: [[f32; 4]; 256] = {
    let (mut times, mut number) = ([[0.0; 4]; _], 0);
    while number < times.len() {
        times[number][3] = number as f32;
        number += 1;
    }
    times
};

/// Sort keys, with their signs flipped.
#[derive(FromZeros)]
pub struct Keys {
    /// Of one frame.
    unsorted: [u32; LAYERS * MAX_HITS + MAX_LANES],
    /// Of the batch's hits.
    sorted: [u32; LAYERS * LAYER_ROOM],
}

impl Batch<true> {
    /// Takes the frames from `origin` on that it needs to search the first of `wanted`, and as many more as fit.
    #[inline(always)]
    pub(super) fn load<R: Register>(
        &mut self,
        simd: R::Simd,
        (chunk, plan): (&Chunk, &Plan),
        origin: usize,
        wanted: Range<usize>,
        keys: &mut Keys,
    ) {
        let (first, left, reach) = (wanted.start - origin, chunk.frame_count() - origin, plan.params.reach);
        let most = (wanted.end - origin + reach).min(left).min(MAX_FRAMES);
        let mut ends: [_; LAYERS] = std::array::from_fn(|layer| layer * LAYER_ROOM);
        let (mut frame, mut are_sound) = (0, true);
        self.reasons[first..].fill(0);
        while frame < most
            && (frame <= first + reach
                || (0..LAYERS).all(|layer| ends[layer] - layer * LAYER_ROOM < USUAL_HITS))
        {
            let counts = plan.searched_counts(chunk, origin + frame).unwrap_or_else(|| {
                self.keep(frame, Reason::TooManyHits);
                [0; LAYERS]
            });
            let start = chunk.starts()[GROUPS * (origin + frame)] as usize;
            are_sound &= take_keys(
                &hits_of(chunk.words())[start..][..counts.iter().sum()],
                counts,
                &mut keys.unsorted,
            );
            let mut unsorted = &keys.unsorted[..];
            for (layer, (end, count)) in ends.iter_mut().zip(counts).enumerate() {
                sort::<R>(simd, unsorted, count, &mut keys.sorted[*end..]);
                self.bounds[frame][layer] = [*end, *end + count];
                self.set_homes(*end..*end + count, LAYERS * frame + layer);
                (*end, unsorted) = (*end + count, &unsorted[count..]);
            }
            frame += 1;
        }
        (self.first, self.loaded) = (first, frame);
        self.end = if frame == left { frame } else { frame - reach };

        for (layer, end) in ends.into_iter().enumerate() {
            are_sound &= self.place(plan, layer, &keys.sorted[layer * LAYER_ROOM..end]);
        }
        if !are_sound {
            self.invalidate_damaged_frames(chunk, plan, origin);
        }
        for frame in self.searched() {
            let own = (0..LAYERS).map(|layer| self.layer(frame, layer).len()).sum();
            let near = (0..LAYERS).map(|layer| self.hits_in_reach(frame, layer)).sum();
            self.budgets[frame] = Budget::of_raw_frame(own, near, reach, &plan.space.limits);
        }
        for place in (3 * LAYER_ROOM..ends[3]).step_by(R::LANES) {
            self.consecutive::<R>(simd, place).0.norm2().store(&mut self.norms2[place..]);
        }
    }

    /// Takes a layer's keys, and returns whether all their sensors are known. One long loop over all frames lets the
    /// sensors be fetched ahead.
    #[inline(always)]
    fn place(&mut self, plan: &Plan, layer: usize, keys: &[u32]) -> bool {
        let (start, first_hits) = (layer * LAYER_ROOM, &mut self.first_hits[layer]);
        let hits = self.words.as_chunks_mut().0[start..].iter_mut().zip(&self.homes[start..]);
        let (placements, mut are_known) = (plan.placements_of(layer), true);
        first_hits.fill(0);
        for ((hit, &home), &key) in hits.zip(keys) {
            let (key, frame) = (SortKey(key ^ SIGN), usize::from(home) / LAYERS);
            let ([.., column, row], placement) = (key.0.to_be_bytes(), &placements[key.sensor(0)]);
            let stamp = frame * FRAME_NS as usize + key.time_ns() as usize;
            let [row, column] = [row, column].map(|byte| AS_TIME[usize::from(byte)][3]);
            let shift = std::array::from_fn(|part| {
                AS_TIME[frame][part] * FRAME_NS as f32 + AS_TIME[key.time_ns() as usize][part]
            });
            *hit = placement.place_shifted(row, column, shift).map(f32::to_bits);
            are_known &= placement.origin[0].to_bits() != f32::NAN.to_bits();
            first_hits[stamp / TICK_NS as usize + 1] += 1;
        }
        let mut before = start as u16;
        for first in &mut first_hits[..=TICKS_A_FRAME * self.loaded] {
            before += *first;
            *first = before;
        }
        are_known
    }

    /// Makes their hits fail every cut.
    #[cold]
    fn invalidate_damaged_frames(&mut self, chunk: &Chunk, plan: &Plan, origin: usize) {
        for frame in 0..self.loaded {
            if self.reason(frame) != Some(Reason::TooManyHits)
                && plan.fault_of(chunk, origin + frame).is_some()
            {
                self.keep(frame, Reason::Damaged);
                for [start, end] in self.bounds[frame] {
                    self.words.as_chunks_mut::<4>().0[start..end]
                        .iter_mut()
                        .for_each(|hit| hit[0] = f32::NAN.to_bits());
                }
            }
        }
    }
}

/// Takes a frame's hits, and how many each layer has. Returns whether all belong in their layer and frame.
#[inline(always)]
fn take_keys(hits: &[RawHit], [a, b, c, _]: [usize; LAYERS], keys: &mut [u32]) -> bool {
    let (ends, mut strays) = ([a, a + b, a + b + c].map(|end| end as i32), 0);
    for (place, (key, &hit)) in keys.iter_mut().zip(hits).enumerate() {
        let place = place as i32;
        *key = SortKey::of(hit).0 ^ SIGN;
        strays |= hit.stray_bits(
            u32::from(place >= ends[0]) + u32::from(place >= ends[1]) + u32::from(place >= ends[2]),
        );
    }
    strays == 0
}

/// Puts the first `count` keys in order, and may write anything over the 256 words after them.
#[inline(always)]
fn sort<R: Register>(simd: R::Simd, keys: &[u32], count: usize, sorted: &mut [u32]) {
    // A key's place is the number of those below it. Counting them needs no branch.
    let (ranked, mut sum) = (sorted.first_chunk_mut::<256>().expect("the list is padded"), 0);
    let mut places = [0; MAX_LANES];
    for first in (0..if count > MAX_RANKED { 0 } else { count }).step_by(R::LANES) {
        let (own, mut ranks) = (R::load(simd, &keys[first..]), R::splat(simd, 0.0));
        for &key in &keys[..count] {
            ranks = ranks.count_where(R::splat(simd, f32::from_bits(key)).word_less(own));
        }
        R::select(R::first(simd, count - first), ranks, R::counting(simd, first)).store(&mut places);
        // From memory, which is quicker than taking each lane out of the vector.
        for (&place, &key) in std::hint::black_box(&places)[..R::LANES].iter().zip(&keys[first..][..R::LANES])
        {
            ranked[usize::from(place as u8)] = key;
            sum += place as usize;
        }
    }
    // Each place has been taken once, unless the keys were too many or one stands twice.
    let places = count.next_multiple_of(R::LANES);
    if 2 * sum + places != places * places {
        sorted[..count].copy_from_slice(&keys[..count]);
        sorted[..count].sort_unstable_by_key(|&key| key as i32);
    }
}
