//! Fixed-point vectors with AVX2. `fearless_simd` lacks their rounding multiplication.

use std::arch::x86_64::*;
use std::ops::BitAnd;

use fearless_simd::Avx2;
use zerocopy::transmute;

use super::shorts::{Shorts, first_numbers, zipped};
use crate::compute::fixed::{Fixed, to_fixed};

const LANES: usize = 16;

/// Calls intrinsics that touch no memory, on a `YmmShorts`.
macro_rules! proven {
    ($call:expr) => {
        // SAFETY: the first `YmmShorts` can only have been made from an `Avx2`.
        unsafe { $call }
    };
}

/// As a mask, its signs count.
#[derive(Clone, Copy)]
pub struct YmmShorts(__m256i);

macro_rules! zip_ymm {
    ($left:expr, $right:expr, $function:path) => {
        proven!(Self($function($left.0, $right.0)))
    };
}

impl BitAnd for YmmShorts {
    type Output = Self;

    zipped!(zip_ymm: bitand _mm256_and_si256);
}

impl Fixed for YmmShorts {
    type Mask = Self;

    zipped!(zip_ymm: plus _mm256_add_epi16, saturating_plus _mm256_adds_epi16);
    zipped!(zip_ymm: minus _mm256_sub_epi16, times _mm256_mulhrs_epi16);

    #[inline(always)]
    fn fixed(self, value: f32) -> Self {
        Self(transmute!([to_fixed(value); LANES]))
    }

    #[inline(always)]
    fn size(self) -> Self {
        proven!(Self(_mm256_abs_epi16(self.0)))
    }

    zipped!(zip_ymm: below _mm256_sub_epi16);
}

impl Shorts for YmmShorts {
    type Simd = Avx2;
    const LANES: usize = LANES;

    zipped!(zip_ymm: min _mm256_min_epi16, max _mm256_max_epi16);

    #[inline(always)]
    fn load(_: Avx2, numbers: &[i16]) -> Self {
        Self(transmute!(first_numbers::<LANES>(numbers)))
    }

    #[inline(always)]
    fn store(self, numbers: &mut [i16]) {
        *numbers.first_chunk_mut::<LANES>().expect("the list is padded") = transmute!(self.0);
    }

    #[inline(always)]
    fn splat_doubled(_: Avx2, word: u32) -> Self {
        proven!(Self(_mm256_set1_epi32(word as i32)))
    }

    #[inline(always)]
    fn bits(Self(mask): Self) -> u32 {
        proven!(_mm_movemask_epi8(_mm_packs_epi16(
            _mm256_castsi256_si128(mask),
            _mm256_extracti128_si256::<1>(mask)
        ))) as u32
    }

    #[inline(always)]
    fn select(mask: Self, if_set: Self, otherwise: Self) -> Self {
        proven!(Self(_mm256_blendv_epi8(otherwise.0, if_set.0, _mm256_srai_epi16::<15>(mask.0))))
    }

    #[inline(always)]
    fn least(self) -> i16 {
        proven!(least_of(self.0))
    }
}

#[inline]
#[target_feature(enable = "avx2")]
pub fn least_of(numbers: __m256i) -> i16 {
    let half = _mm_min_epi16(_mm256_castsi256_si128(numbers), _mm256_extracti128_si256::<1>(numbers));
    // The instruction is for unsigned numbers.
    _mm_cvtsi128_si32(_mm_minpos_epu16(_mm_xor_si128(half, _mm_set1_epi16(i16::MIN)))) as i16 ^ i16::MIN
}
