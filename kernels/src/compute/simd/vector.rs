//! SIMD vectors as lanes, and the few ways in which they are moved to and from memory.

use super::shorts::{MAX_LANES, Shorts, doubled};
use crate::compute::fixed::clamped;
use crate::compute::lane::Lane;

/// Memory holds 32-bit words. Indices travel through vectors as the bits of floats: they are only moved.
pub trait Vector: Lane {
    /// A value of this type proves that the CPU has the instructions.
    type Simd: Copy;
    const LANES: usize;

    fn load(simd: Self::Simd, words: &[u32]) -> Self;
    /// Stores the lanes in `mask` side by side, and may write anything over the `LANES` words from the start.
    fn store_where(self, mask: Self::Mask, words: &mut [u32]);
    /// A mask of the first `count` lanes, or of all.
    fn first(simd: Self::Simd, count: usize) -> Self::Mask;
    fn bits(mask: Self::Mask) -> u32;
    /// Transposes four words for each lane.
    fn gather<'a>(simd: Self::Simd, row: impl Fn(usize) -> &'a [u32; 4]) -> [Self; 4];
}

/// One register of the CPU. This is all that the stages need of an instruction set.
pub trait Register: Vector {
    type Shorts: Shorts;

    fn for_shorts(simd: Self::Simd) -> <Self::Shorts as Shorts>::Simd;
    /// Runs `work`, with all that is inlined into it compiled for the instruction set.
    fn compiled<T>(simd: Self::Simd, work: impl FnOnce() -> T) -> T;
    fn splat(simd: Self::Simd, value: f32) -> Self;
    /// For each lane, the entry that the two lowest bits of its key name.
    fn look_up(simd: Self::Simd, table: [f32; 4], keys: &[u8]) -> Self;
    fn store(self, words: &mut [u32]);
    /// Stores numbers of a size under 2^31 as integers, without their fractions.
    fn store_whole(self, words: &mut [u32]);
    /// Adds to the lanes as integers.
    fn add_word(self, word: u32) -> Self;
    /// Adds to the lanes the number of the lowest bit that is set in those of `bits`, shifted left, and clears that bit.
    fn add_lowest_bit(self, bits: &mut Self, shift: u32) -> Self;
    /// The lanes that have any bit set.
    fn any_bit(self) -> Self::Mask;
    /// Keeps these bits of each lane, and sets those of `other`.
    fn keep_and_set(self, kept: u32, other: Self) -> Self;
    fn same_high_half(self, other: Self) -> Self::Mask;
    fn same_low_half(self, other: Self) -> Self::Mask;
    /// As signed integers.
    fn word_less(self, other: Self) -> Self::Mask;
    /// Adds 1, as an integer, to the lanes in `mask`.
    fn count_where(self, mask: Self::Mask) -> Self;
    /// No lane may be NaN.
    fn least(self) -> f32;

    /// As [`Vector::store_where`], for lanes that count up as those of [`Self::counting`] do.
    #[inline(always)]
    fn store_counting_where(self, mask: Self::Mask, words: &mut [u32]) {
        self.store_where(mask, words);
    }

    #[inline(always)]
    fn from_fn(simd: Self::Simd, word: impl Fn(usize) -> u32) -> Self {
        let mut words = [0; MAX_LANES];
        for (lane, place) in words[..Self::LANES].iter_mut().enumerate() {
            *place = word(lane);
        }
        Self::load(simd, &words)
    }

    #[inline(always)]
    fn lane(self, lane: usize) -> f32 {
        let mut words = [0; MAX_LANES];
        self.store(&mut words);
        f32::from_bits(words[lane])
    }

    #[inline(always)]
    fn splat_each<const N: usize>(simd: Self::Simd, values: [f32; N]) -> [Self; N] {
        let mut row = [Self::splat(simd, 0.0); N];
        for (vector, value) in row.iter_mut().zip(values) {
            *vector = Self::splat(simd, value);
        }
        row
    }

    #[inline(always)]
    fn to_words<const N: usize>(vectors: [Self; N]) -> [[u32; MAX_LANES]; N] {
        let mut columns = [[0; MAX_LANES]; N];
        for (words, vector) in columns.iter_mut().zip(vectors) {
            vector.store(words);
        }
        columns
    }

    /// As many of the rows as fit, side by side.
    #[inline(always)]
    fn from_rows(simd: Self::Simd, rows: [&[f32; 4]; 4]) -> Self {
        let mut lanes = [[0; 4]; 4];
        for (lanes, row) in lanes[..Self::LANES / 4].iter_mut().zip(rows) {
            *lanes = zerocopy::transmute!(*row);
        }
        Self::load(simd, lanes.as_flattened())
    }

    /// A number from each byte.
    fn from_bytes(simd: Self::Simd, bytes: &[u8]) -> Self;

    /// Stores the lanes as fixed-point numbers.
    #[inline(always)]
    fn store_fixed(self, numbers: &mut [i16]) {
        let mut words = [0; MAX_LANES];
        clamped(self).store_whole(&mut words);
        for (number, word) in numbers[..Self::LANES].iter_mut().zip(words) {
            *number = word as i16;
        }
    }

    /// The lanes as fixed-point numbers, each in both halves of its word.
    #[inline(always)]
    fn to_doubled(self, simd: Self::Simd) -> Self {
        let mut words = [0; MAX_LANES];
        clamped(self).store_whole(&mut words);
        Self::from_fn(
            simd,
            #[inline(always)]
            |lane| doubled(words[lane] as i16),
        )
    }

    /// The numbers of the lanes in `mask`.
    #[inline(always)]
    fn lanes_of(mask: Self::Mask) -> impl Iterator<Item = usize> {
        let mut left = Self::bits(mask);
        std::iter::from_fn(move || {
            let lane = (left != 0).then_some(left.trailing_zeros() as usize);
            left &= left.wrapping_sub(1);
            lane
        })
    }

    /// Transposes three words for each lane, and may read one more.
    #[inline(always)]
    fn load_threes(simd: Self::Simd, words: &[u32]) -> [Self; 3] {
        let [x, y, z, _] = Self::gather(
            simd,
            #[inline(always)]
            |lane| words[3 * lane..].first_chunk().expect("the list is padded"),
        );
        [x, y, z]
    }

    /// The first `count` lanes, and NaN in the rest. Since NaN fails every cut, a search needs no mask for them.
    #[inline(always)]
    fn only_first(self, simd: Self::Simd, count: usize) -> Self {
        Self::select(Self::first(simd, count), self, self.constant(f32::NAN))
    }

    #[inline(always)]
    fn all(simd: Self::Simd) -> Self::Mask {
        Self::first(simd, Self::LANES)
    }

    /// The integers `first`, `first + 1` and so on.
    #[inline(always)]
    fn counting(simd: Self::Simd, first: usize) -> Self {
        let lanes = Self::from_fn(
            simd,
            #[inline(always)]
            |lane| lane as u32,
        );
        lanes.add_word(first as u32)
    }
}
