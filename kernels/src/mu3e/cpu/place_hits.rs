//! Loads a batch with raw hits, and turns their pixels into positions and times.

use std::ops::Range;

use thresher_layout::{Chunk, LAYERS, Reason};

use super::batch::{Batch, CARRIED_FRAMES, LAYER_ROOM};
use super::grid_hits::GridHits;
use crate::compute::queue::MAX_FRAMES;
use crate::compute::simd::{Register, prefetch};
use crate::mu3e::budget::Budget;
use crate::mu3e::raw::{GROUPS, MAX_REACH, Placement, Plan, RawHit, hits_of};

/// The greatest `limits.hits_per_layer`.
const MAX_HITS: usize = 1024;
const _: () = assert!((CARRIED_FRAMES + 1 + 2 * MAX_REACH) * MAX_HITS + 2 * BLOCK <= LAYER_ROOM);
/// With more hits than this in a layer, a batch takes only the frames that it needs to get on.
const USUAL_HITS: usize = 4000;
/// So many hits are placed at a time.
const BLOCK: usize = 64;

impl Batch<true> {
    /// Takes the frames from `origin` on that it needs to search the first of `wanted`, and as many more as fit.
    #[inline(always)]
    pub(super) fn load<R: Register>(
        &mut self,
        simd: R::Simd,
        (chunk, plan): (&Chunk, &Plan),
        origin: usize,
        wanted: Range<usize>,
        grid: &mut GridHits,
    ) {
        let (first, left, reach) = (wanted.start - origin, chunk.frame_count() - origin, plan.params.reach);
        let most = (wanted.end - origin + reach).min(left).min(MAX_FRAMES);
        let mut ends: [_; LAYERS] = std::array::from_fn(|layer| layer * LAYER_ROOM);
        let (mut frame, all_hits) = (0, hits_of(chunk.words()));
        // The hits before each frame.
        let mut before = [0; MAX_FRAMES + 1];
        self.reasons[first..].fill(0);
        while frame < most
            && (frame <= first + reach
                || (0..LAYERS).all(|layer| ends[layer] - layer * LAYER_ROOM < USUAL_HITS))
        {
            let counts = plan.searched_counts(chunk, origin + frame).unwrap_or_else(|| {
                self.keep(frame, Reason::TooManyHits);
                [0; LAYERS]
            });
            let mut hits = &all_hits[chunk.starts()[GROUPS * (origin + frame)] as usize..];
            for (layer, (end, count)) in ends.iter_mut().zip(counts).enumerate() {
                match layer {
                    0 | 1 => copy_hits::<16>(hits, count, &mut self.raw[*end..]),
                    _ => copy_hits::<32>(hits, count, &mut self.raw[*end..]),
                }
                self.bounds[frame][layer] = [*end, *end + count];
                self.set_homes(*end..*end + count, frame);
                (*end, hits) = (*end + count, &hits[count..]);
            }
            before[frame + 1] = before[frame] + counts.iter().sum::<usize>();
            frame += 1;
        }
        (self.first, self.loaded) = (first, frame);
        self.end = if frame == left { frame } else { frame - reach };

        let mut ahead = all_hits[chunk.starts()[GROUPS * (origin + frame)] as usize..].iter().step_by(8);
        let mut are_sound = true;
        for (layer, end) in ends.into_iter().enumerate() {
            are_sound &= self.place::<R>(simd, plan, layer, layer * LAYER_ROOM..end, &mut ahead);
        }
        if !(are_sound & grid.fill::<R>(simd, self, &plan.space.detector)) {
            self.invalidate_damaged_frames(chunk, plan, origin);
            R::compiled(
                simd,
                #[inline(always)]
                || grid.fill::<R>(simd, self, &plan.space.detector),
            );
        }
        for frame in self.searched() {
            let own = before[frame + 1] - before[frame];
            let near = before[self.loaded.min(frame + reach + 1)] - before[frame.saturating_sub(reach)];
            self.budgets[frame] = Budget::of_raw_frame(own, near, reach, &plan.space.limits);
        }
    }

    /// Returns whether all these hits belong in the layer and in their frames. Meanwhile it fetches as many of the hits
    /// `ahead`, a cache line at a time, for the next batch.
    #[inline(always)]
    fn place<'a, R: Register>(
        &mut self,
        simd: R::Simd,
        plan: &Plan,
        layer: usize,
        hits: Range<usize>,
        ahead: &mut impl Iterator<Item = &'a RawHit>,
    ) -> bool {
        let (placements, mut strays) = (plan.placements_of(layer), 0);
        for first in hits.clone().step_by(BLOCK) {
            let (raw, count) = (&self.raw[first..][..BLOCK], BLOCK.min(hits.end - first));
            ahead.take(BLOCK / 8).for_each(prefetch);
            // Worked out for a vector of hits at a time, and then read for a few.
            let mut steps = [[0u32; BLOCK]; 2];
            for (place, (hit, &frame)) in raw.iter().zip(&self.homes[first..][..BLOCK]).enumerate() {
                [steps[0][place], steps[1][place]] = hit.steps(frame);
                strays |= if (place as u32) < count as u32 { hit.stray_bits(layer as u32) } else { 0 };
            }
            let [rows, columns]: &[[u8; 4 * BLOCK]; 2] =
                zerocopy::transmute_ref!(std::hint::black_box(&steps));
            let placed = &mut self.words[4 * first..][..4 * BLOCK];
            // A hit takes four lanes.
            for place in (0..BLOCK).step_by(R::LANES / 4).take(count.div_ceil(R::LANES / 4)) {
                let mut own = [&placements[0]; 4];
                for (own, hit) in own.iter_mut().zip(&raw[place..][..R::LANES / 4]) {
                    *own = &placements[usize::from(hit.sensor()) % placements.len()];
                }
                let placement = Placement {
                    origin: R::from_rows(simd, own.map(|it| &it.origin)),
                    row: R::from_rows(simd, own.map(|it| &it.row)),
                    column: R::from_rows(simd, own.map(|it| &it.column)),
                };
                let steps =
                    [R::from_bytes(simd, &rows[4 * place..]), R::from_bytes(simd, &columns[4 * place..])];
                placement.after(steps[0], steps[1]).store(&mut placed[4 * place..]);
            }
        }
        strays == 0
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
                    self.words.as_chunks_mut::<4>().0[start..end].fill([f32::NAN.to_bits(); 4]);
                }
            }
        }
    }
}

/// Copies the first `count` hits, and may write anything over a step after them.
#[inline(always)]
fn copy_hits<const STEP: usize>(from: &[RawHit], count: usize, to: &mut [RawHit]) {
    // One step is enough for most, so the end of the loop can be predicted.
    let mut done = 0;
    while let Some(hits) = from[done..].first_chunk::<STEP>() {
        to[done..][..hits.len()].copy_from_slice(hits);
        done += hits.len();
        if done >= count {
            return;
        }
    }
    to[..count].copy_from_slice(&from[..count]);
}
