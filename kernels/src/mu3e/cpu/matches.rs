//! The matches of a join, noted as masks and turned into rows afterwards.
//!
//! Most tests of a vector match nothing, so noting a mask is a single store.

use zerocopy::FromZeros;

use crate::compute::queue::{CAPACITY, Columns, Half};
use crate::compute::simd::{MAX_LANES, Register};

/// A batch has no more hits in a layer.
const MAX_TESTS: usize = CAPACITY / 2;

#[derive(FromZeros)]
#[repr(C, align(64))]
pub struct Matches {
    masks: [u32; MAX_TESTS + MAX_LANES],
    /// The masks that are not empty, and the row that each one's first lane stands for.
    found: Columns<2>,
}

impl Matches {
    /// For the masks of so many tests of one vector.
    #[inline(always)]
    pub fn masks(&mut self, tests: usize) -> &mut [u32] {
        &mut self.masks[..tests]
    }

    /// Adds the masks that are not empty to the `count` that have been found. From `first_row` on, the lanes count in
    /// this half of a row, and the tests in the other.
    #[inline(always)]
    pub fn sift<R: Register>(
        &mut self,
        simd: R::Simd,
        tests: usize,
        (first_row, lanes): (usize, Half),
        count: &mut usize,
    ) {
        let shift = 16 - 16 * lanes as u32;
        let steps = R::from_fn(
            simd,
            #[inline(always)]
            |lane| (lane as u32) << shift,
        );
        for first in (0..tests).step_by(R::LANES) {
            let masks = R::load(simd, &self.masks[first % MAX_TESTS..]);
            let rows = steps.add_word((first_row + (first << shift)) as u32);
            self.found.push(count, masks.any_bit() & R::first(simd, tests - first), [masks, rows]);
        }
    }

    /// Appends a row for each match of the `count` masks, in no order. It stops once it has written more than `most`.
    #[inline(always)]
    pub fn list<R: Register>(
        &self,
        simd: R::Simd,
        (count, lanes): (usize, Half),
        (out, len): (&mut Columns<1>, &mut usize),
        most: usize,
    ) {
        /// So many matches of a mask are listed without asking whether there are more.
        const USUAL: usize = 3;
        let most = *len + most;
        for first in (0..count).step_by(R::LANES) {
            let [masks, rows] = self.found.load::<R>(simd, first);
            let mut masks = R::select(R::first(simd, count - first), masks, R::splat(simd, 0.0));
            while {
                for _ in 0..USUAL {
                    out.push(len, masks.any_bit(), [rows.add_lowest_bit(&mut masks, 16 * lanes as u32)]);
                }
                R::bits(masks.any_bit()) != 0
            } {}
            if *len > most {
                return;
            }
        }
    }
}
