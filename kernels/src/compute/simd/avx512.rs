//! AVX-512 registers. `fearless_simd` asks for Ice Lake's extensions, which would leave the many Skylake
//! and Cascade Lake servers on AVX2.

use std::arch::x86_64::*;
use std::ops::{BitAnd, Neg};

use zerocopy::transmute;

use super::avx2_shorts::least_of;
use super::shorts::{Shorts, first_numbers, zipped};
use super::vector::{Register, Vector};
use crate::compute::fixed::{Fixed, to_fixed};
use crate::compute::lane::{Lane, With, lane_operators};

const LANES: usize = 16;
const SHORT_LANES: usize = 32;

#[derive(Clone, Copy)]
pub struct Avx512(());

impl Avx512 {
    /// Tests for the features that `Zmm::compiled` enables.
    pub fn detect() -> Option<Self> {
        let vectors = is_x86_feature_detected!("avx512f")
            && is_x86_feature_detected!("avx512bw")
            && is_x86_feature_detected!("avx512dq")
            && is_x86_feature_detected!("avx512vl");
        let bits = is_x86_feature_detected!("bmi1")
            && is_x86_feature_detected!("bmi2")
            && is_x86_feature_detected!("popcnt");
        (vectors && bits).then_some(Self(()))
    }
}

/// Calls intrinsics that touch no memory, given a register or an `Avx512`.
macro_rules! proven {
    ($proof:expr, $call:expr) => {{
        let _: Avx512 = $proof.into();
        // SAFETY: an `Avx512` exists only on a CPU that has the instructions.
        unsafe { $call }
    }};
}

#[derive(Clone, Copy)]
pub struct Zmm(__m512);

/// The first `Zmm` can only have been made from an `Avx512`.
impl From<Zmm> for Avx512 {
    #[inline(always)]
    fn from(_: Zmm) -> Self {
        Self(())
    }
}

macro_rules! zip_zmm {
    ($left:expr, $right:expr, +) => {
        proven!($left, Zmm(_mm512_add_ps($left.0, $right.0)))
    };
    ($left:expr, $right:expr, -) => {
        proven!($left, Zmm(_mm512_sub_ps($left.0, $right.0)))
    };
    ($left:expr, $right:expr, *) => {
        proven!($left, Zmm(_mm512_mul_ps($left.0, $right.0)))
    };
    ($left:expr, $right:expr, /) => {
        proven!($left, Zmm(_mm512_div_ps($left.0, $right.0)))
    };
}
lane_operators!([] Zmm, zip_zmm);

impl Neg for Zmm {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        proven!(self, Self(_mm512_xor_ps(self.0, _mm512_set1_ps(-0.0))))
    }
}

impl With<f32> for Zmm {
    #[inline(always)]
    fn lift(self, value: f32) -> Self {
        Self::splat(self.into(), value)
    }
}

impl Lane for Zmm {
    type Mask = __mmask16;

    #[inline(always)]
    fn sqrt(self) -> Self {
        proven!(self, Self(_mm512_sqrt_ps(self.0)))
    }

    #[inline(always)]
    fn abs(self) -> Self {
        proven!(self, Self(_mm512_abs_ps(self.0)))
    }

    #[inline(always)]
    fn floor(self) -> Self {
        proven!(self, Self(_mm512_roundscale_ps::<{ _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC }>(self.0)))
    }

    #[inline(always)]
    fn bits_as_number(self) -> Self {
        proven!(self, Self(_mm512_cvtepi32_ps(self.words())))
    }

    #[inline(always)]
    fn fused(self, factor: Self, term: Self) -> Self {
        proven!(self, Self(_mm512_fmadd_ps(self.0, factor.0, term.0)))
    }

    #[inline(always)]
    fn less(self, other: Self) -> __mmask16 {
        proven!(self, _mm512_cmp_ps_mask::<_CMP_LT_OQ>(self.0, other.0))
    }

    #[inline(always)]
    fn select(mask: __mmask16, if_set: Self, otherwise: Self) -> Self {
        proven!(if_set, Self(_mm512_mask_blend_ps(mask, otherwise.0, if_set.0)))
    }

    #[inline(always)]
    fn lesser(self, other: Self) -> Self {
        proven!(self, Self(_mm512_min_ps(self.0, other.0)))
    }

    #[inline(always)]
    fn greater(self, other: Self) -> Self {
        proven!(self, Self(_mm512_max_ps(self.0, other.0)))
    }
}

impl Zmm {
    #[inline(always)]
    fn words(self) -> __m512i {
        transmute!(self.0)
    }

    /// Takes each lane from `self` followed by `other`, at `place(lane)` modulo 32.
    #[inline(always)]
    fn pick(self, other: Self, place: impl Fn(usize) -> u32) -> Self {
        let places = Self::from_fn(self.into(), place);
        proven!(self, Self(_mm512_permutex2var_ps(self.0, places.words(), other.0)))
    }

    #[inline(always)]
    fn every_second(self, other: Self, first: u32) -> Self {
        self.pick(
            other,
            #[inline(always)]
            |lane| first + 2 * lane as u32,
        )
    }

    #[inline(always)]
    fn every_third([a, b, c]: [Self; 3], first: u32) -> Self {
        let most = a.pick(
            b,
            #[inline(always)]
            |lane| first + 3 * lane as u32,
        );
        most.pick(
            c,
            #[inline(always)]
            |lane| match first + 3 * lane as u32 {
                ..32 => lane as u32,
                place => place - 16,
            },
        )
    }
}

impl Vector for Zmm {
    type Simd = Avx512;
    const LANES: usize = LANES;

    #[inline(always)]
    fn load(_: Avx512, words: &[u32]) -> Self {
        Self(transmute!(*words.first_chunk::<LANES>().expect("the list is padded")))
    }

    #[inline(always)]
    fn store_where(self, mask: __mmask16, words: &mut [u32]) {
        // Zeroing the other lanes would make it wait for whatever the register held, on AMD.
        proven!(self, Self(_mm512_mask_compress_ps(self.0, mask, self.0))).store(words);
    }

    #[inline(always)]
    fn first(simd: Avx512, count: usize) -> __mmask16 {
        proven!(
            simd,
            _mm512_cmplt_epi32_mask(Self::counting(simd, 0).words(), _mm512_set1_epi32(count as i32))
        )
    }

    #[inline(always)]
    fn bits(mask: __mmask16) -> u32 {
        mask.into()
    }

    #[inline(always)]
    fn gather<'a>(simd: Avx512, row: impl Fn(usize) -> &'a [u32; 4]) -> [Self; 4] {
        let mut rows = [[0; 4]; LANES];
        for (lane, place) in rows.iter_mut().enumerate() {
            *place = *row(lane);
        }
        let [a, b, c, d]: [[u32; LANES]; 4] = transmute!(rows);
        let [a, b, c, d] =
            [Self::load(simd, &a), Self::load(simd, &b), Self::load(simd, &c), Self::load(simd, &d)];
        let (xz_low, xz_high) = (a.every_second(b, 0), c.every_second(d, 0));
        let (yt_low, yt_high) = (a.every_second(b, 1), c.every_second(d, 1));
        let (x, y) = (xz_low.every_second(xz_high, 0), yt_low.every_second(yt_high, 0));
        [x, y, xz_low.every_second(xz_high, 1), yt_low.every_second(yt_high, 1)]
    }
}

impl Register for Zmm {
    type Shorts = ZmmShorts;

    #[inline(always)]
    fn for_shorts(simd: Avx512) -> Avx512 {
        simd
    }

    #[inline(always)]
    fn compiled<T>(simd: Avx512, work: impl FnOnce() -> T) -> T {
        #[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl,bmi1,bmi2,popcnt")]
        fn run<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        proven!(simd, run(work))
    }

    #[inline(always)]
    fn splat(simd: Avx512, value: f32) -> Self {
        proven!(simd, Self(_mm512_set1_ps(value)))
    }

    #[inline(always)]
    fn look_up(simd: Avx512, table: [f32; 4], keys: &[u8]) -> Self {
        let keys = transmute!(*keys.first_chunk::<LANES>().expect("the list is padded"));
        let table = transmute!(table);
        proven!(simd, Self(_mm512_permutevar_ps(_mm512_broadcast_f32x4(table), _mm512_cvtepu8_epi32(keys))))
    }

    #[inline(always)]
    fn from_bytes(simd: Avx512, bytes: &[u8]) -> Self {
        let bytes = transmute!(*bytes.first_chunk::<LANES>().expect("the list is padded"));
        proven!(simd, Self(_mm512_cvtepi32_ps(_mm512_cvtepu8_epi32(bytes))))
    }

    #[inline(always)]
    fn load_threes(simd: Avx512, words: &[u32]) -> [Self; 3] {
        let all = [
            Self::load(simd, words),
            Self::load(simd, &words[LANES..]),
            Self::load(simd, &words[2 * LANES..]),
        ];
        [Self::every_third(all, 0), Self::every_third(all, 1), Self::every_third(all, 2)]
    }

    #[inline(always)]
    fn store(self, words: &mut [u32]) {
        *words.first_chunk_mut::<LANES>().expect("the list is padded") = transmute!(self.0);
    }

    #[inline(always)]
    fn store_whole(self, words: &mut [u32]) {
        proven!(self, Self(_mm512_castsi512_ps(_mm512_cvttps_epi32(self.0)))).store(words);
    }

    #[inline(always)]
    fn add_word(self, word: u32) -> Self {
        proven!(
            self,
            Self(_mm512_castsi512_ps(_mm512_add_epi32(self.words(), _mm512_set1_epi32(word as i32))))
        )
    }

    #[inline(always)]
    fn add_lowest_bit(self, bits: &mut Self, shift: u32) -> Self {
        proven!(self, {
            let rest = _mm512_and_si512(bits.words(), bits.add_word(u32::MAX).words());
            let lowest = _mm512_cvtepu32_ps(_mm512_xor_si512(bits.words(), rest));
            *bits = Self(_mm512_castsi512_ps(rest));
            let exponent = _mm512_srlv_epi32(Self(lowest).words(), _mm512_set1_epi32(23 - shift as i32));
            Self(_mm512_castsi512_ps(_mm512_add_epi32(
                self.add_word((127u32 << shift).wrapping_neg()).words(),
                exponent,
            )))
        })
    }

    #[inline(always)]
    fn any_bit(self) -> __mmask16 {
        proven!(self, _mm512_test_epi32_mask(self.words(), self.words()))
    }

    #[inline(always)]
    fn keep_and_set(self, kept: u32, other: Self) -> Self {
        proven!(
            self,
            Self(_mm512_or_ps(_mm512_and_ps(self.0, _mm512_set1_ps(f32::from_bits(kept))), other.0))
        )
    }

    #[inline(always)]
    fn same_high_half(self, other: Self) -> __mmask16 {
        proven!(
            self,
            _mm512_testn_epi32_mask(
                _mm512_xor_si512(self.words(), other.words()),
                _mm512_set1_epi32(!0xffff)
            )
        )
    }

    #[inline(always)]
    fn same_low_half(self, other: Self) -> __mmask16 {
        proven!(
            self,
            _mm512_testn_epi32_mask(_mm512_xor_si512(self.words(), other.words()), _mm512_set1_epi32(0xffff))
        )
    }

    #[inline(always)]
    fn word_less(self, other: Self) -> __mmask16 {
        proven!(self, _mm512_cmplt_epi32_mask(self.words(), other.words()))
    }

    #[inline(always)]
    fn count_where(self, mask: __mmask16) -> Self {
        Self::select(mask, self.add_word(1), self)
    }

    #[inline(always)]
    fn least(self) -> f32 {
        proven!(self, _mm512_reduce_min_ps(self.0))
    }
}

/// As a mask, its signs count. Comparisons into mask registers would take half as long again.
#[derive(Clone, Copy)]
pub struct ZmmShorts(__m512i);

/// As for a `Zmm`.
impl From<ZmmShorts> for Avx512 {
    #[inline(always)]
    fn from(_: ZmmShorts) -> Self {
        Self(())
    }
}

macro_rules! zip_shorts {
    ($left:expr, $right:expr, $function:path) => {
        proven!($left, Self($function($left.0, $right.0)))
    };
}

impl BitAnd for ZmmShorts {
    type Output = Self;

    zipped!(zip_shorts: bitand _mm512_and_si512);
}

impl Fixed for ZmmShorts {
    type Mask = Self;

    zipped!(zip_shorts: plus _mm512_add_epi16, saturating_plus _mm512_adds_epi16);
    zipped!(zip_shorts: minus _mm512_sub_epi16, times _mm512_mulhrs_epi16);

    #[inline(always)]
    fn fixed(self, value: f32) -> Self {
        Self(transmute!([to_fixed(value); SHORT_LANES]))
    }

    #[inline(always)]
    fn size(self) -> Self {
        proven!(self, Self(_mm512_abs_epi16(self.0)))
    }

    zipped!(zip_shorts: below _mm512_sub_epi16);
}

impl Shorts for ZmmShorts {
    type Simd = Avx512;
    const LANES: usize = SHORT_LANES;

    zipped!(zip_shorts: min _mm512_min_epi16, max _mm512_max_epi16);

    #[inline(always)]
    fn load(_: Avx512, numbers: &[i16]) -> Self {
        Self(transmute!(first_numbers::<SHORT_LANES>(numbers)))
    }

    #[inline(always)]
    fn store(self, numbers: &mut [i16]) {
        *numbers.first_chunk_mut::<SHORT_LANES>().expect("the list is padded") = transmute!(self.0);
    }

    #[inline(always)]
    fn splat_doubled(simd: Avx512, word: u32) -> Self {
        proven!(simd, Self(_mm512_set1_epi32(word as i32)))
    }

    #[inline(always)]
    fn bits(mask: Self) -> u32 {
        proven!(mask, _mm512_movepi16_mask(mask.0))
    }

    #[inline(always)]
    fn select(mask: Self, if_set: Self, otherwise: Self) -> Self {
        proven!(
            mask,
            Self(_mm512_ternarylogic_epi32::<0xca>(_mm512_srai_epi16::<15>(mask.0), if_set.0, otherwise.0))
        )
    }

    #[inline(always)]
    fn least(self) -> i16 {
        let [low, high]: [__m256i; 2] = transmute!(self.0);
        proven!(self, least_of(_mm256_min_epi16(low, high)))
    }
}
