//! SIMD vectors as lanes, and the few ways in which they are moved to and from memory.

use crate::compute::lane::Lane;

/// No `Vector` has more lanes, so this much padding lets a whole one be read or written at the end of a list.
pub const MAX_LANES: usize = 32;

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
    /// Runs `work`, with all that is inlined into it compiled for the instruction set.
    fn compiled<T>(simd: Self::Simd, work: impl FnOnce() -> T) -> T;
    fn splat(simd: Self::Simd, value: f32) -> Self;
    /// For each lane, the entry that the two lowest bits of its key name.
    fn look_up(simd: Self::Simd, table: [f32; 4], keys: &[u8]) -> Self;
    fn store(self, words: &mut [u32]);
    /// Stores whole numbers from 0 to 2^31 as integers.
    fn store_whole(self, words: &mut [u32]);
    /// Adds to the lanes as integers.
    fn add_word(self, word: u32) -> Self;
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
