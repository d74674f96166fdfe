//! All that the `reference` and `cpu` backends do differently: how they go through the hits of a zone.

use std::ops::Range;

use crate::compute::lane::Lane;
use crate::compute::simd::Register;
use crate::tracking::cpu::{number, tagged, tags, vectors};
use crate::tracking::rules::{self, TAG_BITS};

/// Two floats for each row, as bits. A vector may be read past the last row.
pub type Pairs = [Vec<u32>; 2];

pub trait Scan: Copy {
    type Lane: Lane;

    fn splat(self, value: f32) -> Self::Lane;
    /// Runs `work`, compiled for the instruction set.
    fn compiled<T>(self, work: impl FnOnce() -> T) -> T;
    /// The least of `limit` and the costs, each tagged with its place among the rows.
    fn least(
        self,
        pairs: &Pairs,
        rows: Range<usize>,
        limit: u32,
        cost: impl Fn([Self::Lane; 2]) -> Self::Lane,
    ) -> u32;

    /// The cheapest row, with its cost, if that is under `most`.
    #[inline(always)]
    fn cheapest(
        self,
        pairs: &Pairs,
        rows: Range<usize>,
        most: f32,
        cost: impl Fn([Self::Lane; 2]) -> Self::Lane,
    ) -> Option<(usize, f32)> {
        let (limit, first) = (rules::tagged(most, 0), rows.start);
        let least = self.least(pairs, rows, limit, cost);
        (least < limit).then_some((first + (least & TAG_BITS) as usize, f32::from_bits(least & !TAG_BITS)))
    }
}

#[derive(Clone, Copy)]
pub struct OneByOne;

impl Scan for OneByOne {
    type Lane = f32;

    fn splat(self, value: f32) -> f32 {
        value
    }

    fn compiled<T>(self, work: impl FnOnce() -> T) -> T {
        work()
    }

    fn least(self, [a, b]: &Pairs, rows: Range<usize>, limit: u32, cost: impl Fn([f32; 2]) -> f32) -> u32 {
        let costs = rows.map(|row| cost([a[row], b[row]].map(f32::from_bits)));
        costs.enumerate().map(|(place, cost)| rules::tagged(cost, place)).fold(limit, u32::min)
    }
}

#[derive(Clone, Copy)]
pub struct InVectors<R: Register>(pub R::Simd);

impl<R: Register> Scan for InVectors<R> {
    type Lane = R;

    #[inline(always)]
    fn splat(self, value: f32) -> R {
        R::splat(self.0, value)
    }

    #[inline(always)]
    fn compiled<T>(self, work: impl FnOnce() -> T) -> T {
        R::compiled(self.0, work)
    }

    #[inline(always)]
    fn least(self, [a, b]: &Pairs, rows: Range<usize>, limit: u32, cost: impl Fn([R; 2]) -> R) -> u32 {
        let (simd, mut least) = (self.0, number::<R>(self.0, limit));
        for done in vectors::<R>(rows.len()) {
            let costs =
                cost([R::load(simd, &a[rows.start + done..]), R::load(simd, &b[rows.start + done..])]);
            least = tagged(costs, tags(simd, done, rows.len())).lesser(least);
        }
        least.least().to_bits()
    }
}
