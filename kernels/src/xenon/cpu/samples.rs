//! The loops over samples. Each reads whole vectors, and masks off what lies past a POD's end.

use fearless_simd::prelude::*;
use fearless_simd::{i32x8, u16x16, u32x8};

use super::locate::Grids;
use crate::xenon::analyse::{Loops, Scan};
use crate::xenon::finder::{TICK, Tick};
use crate::xenon::light_model::LightModel;
use crate::xenon::plan::Input;
use crate::xenon::pulse::Position;
use crate::xenon::reference::PlainLoops;

const LANES: usize = 16;
/// The sum of more samples might not fit a `u32`.
const MAX_SCAN: usize = 1 << 16;
/// So many set lanes, then as many clear ones. A mask is a window on it.
const EDGE: [i32; 2 * LANES] = zerocopy::transmute!([[-1_i32; LANES], [0; LANES]]);
const SHORT_EDGE: [u16; 2 * LANES] = zerocopy::transmute!([[u16::MAX; LANES], [0; LANES]]);

pub(super) struct VectorLoops<'a, S> {
    pub simd: S,
    pub grids: &'a mut Grids,
}

/// The full vectors, and then one of which fewer than all lanes count. A chunk's last POD has no room for that.
#[inline(always)]
fn vectors(samples: &[u16], length: usize) -> Option<(&[[u16; LANES]], &[u16; LANES])> {
    let (last, full) = samples.as_chunks().0.get(..=length / LANES)?.split_last()?;
    Some((full, last))
}

impl<S: Simd> VectorLoops<'_, S> {
    #[inline(always)]
    fn short_scan(&self, samples: &[u16], length: usize) -> Scan {
        let (simd, Some((full, last))) = (self.simd, vectors(samples, length)) else {
            return PlainLoops.scan(samples, length);
        };
        let own = u16x16::from_slice(simd, &SHORT_EDGE[LANES - length % LANES..][..LANES]);
        let last = u16x16::from_slice(simd, last) & own;
        let (mut sums, mut lowest, mut highest): (u32x8<S>, _, _) =
            (last.pairwise_widening_add(), last | !own, last);
        for counts in full {
            let counts = u16x16::from_slice(simd, counts);
            (sums, lowest, highest) =
                (sums + counts.pairwise_widening_add(), lowest.min(counts), highest.max(counts));
        }
        Scan { total: sums.reduce_sum().into(), lowest: lowest.reduce_min(), highest: highest.reduce_max() }
    }
}

impl<S: Simd> Loops for VectorLoops<'_, S> {
    #[inline(always)]
    fn scan(&self, samples: &[u16], length: usize) -> Scan {
        if length <= MAX_SCAN { self.short_scan(samples, length) } else { PlainLoops.scan(samples, length) }
    }

    #[inline(always)]
    fn add(&self, samples: &[u16], length: usize, input: &Input, zero: i32, sum: &mut [i32]) {
        let (simd, Some((full, last))) = (self.simd, vectors(samples, length)) else {
            return PlainLoops.add(samples, length, input, zero, sum);
        };
        let (zero, factor) = (i32x8::splat(simd, input.rounded(zero)), i32x8::splat(simd, input.factor));
        let (sums, last_sums) = sum.as_chunks_mut::<LANES>().0.split_at_mut(full.len());
        let adder = Adder { zero, factor, shift: input.shift % u32::BITS };
        for (counts, sums) in full.iter().zip(sums) {
            adder.add(u16x16::from_slice(simd, counts), &EDGE[..LANES], sums);
        }
        adder.add(u16x16::from_slice(simd, last), &EDGE[LANES - length % LANES..], &mut last_sums[0]);
    }

    #[inline(always)]
    fn tick(&self, sum: &[i32; TICK as usize], threshold: i32) -> Option<Tick> {
        let (early, late) =
            (i32x8::from_slice(self.simd, &sum[..8]), i32x8::from_slice(self.simd, &sum[8..]));
        let over = (early.simd_gt(threshold).to_bitmask() | late.simd_gt(threshold).to_bitmask() << 8) as u32;
        if over == 0 {
            return None;
        }
        Some(Tick { over, height: ((early >> TICK.ilog2()) + (late >> TICK.ilog2())).reduce_sum() })
    }

    #[inline(always)]
    fn locate(&mut self, light_model: &LightModel, signals: &[f32]) -> Position {
        self.grids.locate(light_model, signals)
    }
}

/// [`Input::normalise`], on vectors.
struct Adder<S: Simd> {
    zero: i32x8<S>,
    factor: i32x8<S>,
    shift: u32,
}

impl<S: Simd> Adder<S> {
    #[inline(always)]
    fn add(&self, counts: u16x16<S>, mask: &[i32], sums: &mut [i32; LANES]) {
        let (simd, (early, late)) = (counts.token(), counts.widen());
        for (half, counts) in [(0..8, early), (8..16, late)] {
            let units = (self.zero - counts.bitcast::<i32x8<S>>() * self.factor) >> self.shift;
            let own = units & i32x8::from_slice(simd, &mask[half.clone()]);
            (i32x8::from_slice(simd, &sums[half.clone()]) + own).store_slice(&mut sums[half]);
        }
    }
}
