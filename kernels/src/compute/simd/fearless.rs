//! AVX2, SSE2 and NEON registers, through the crate `fearless_simd`.

use fearless_simd::prelude::*;

#[cfg(target_arch = "x86_64")]
use super::avx2;
use super::level::Baseline;
use super::shorts::{MAX_LANES, ShortArray, Shorts};
use super::vector::{Register, Vector};
use crate::compute::lane::{Lane, With, lane_operators};

#[derive(Clone, Copy)]
pub struct Fearless<S: Simd>(S::f32s);

macro_rules! zip_fearless {
    ($left:expr, $right:expr, $operator:tt) => { Fearless($left.0 $operator $right.0) };
}
lane_operators!([S: WithShorts] Fearless<S>, zip_fearless);

impl<S: WithShorts> std::ops::Neg for Fearless<S> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        Self(-self.0)
    }
}

impl<S: WithShorts> With<f32> for Fearless<S> {
    #[inline(always)]
    fn lift(self, value: f32) -> Self {
        Self::splat(self.0.token(), value)
    }
}

impl<S: WithShorts> Lane for Fearless<S> {
    type Mask = S::mask32s;

    #[inline(always)]
    fn sqrt(self) -> Self {
        Self(self.0.sqrt())
    }

    #[inline(always)]
    fn abs(self) -> Self {
        Self(self.0.abs())
    }

    #[inline(always)]
    fn floor(self) -> Self {
        Self(self.0.floor())
    }

    #[inline(always)]
    fn bits_as_number(self) -> Self {
        Self(self.0.bitcast::<S::i32s>().to_float())
    }

    #[inline(always)]
    fn fused(self, factor: Self, term: Self) -> Self {
        /// SSE2 takes dozens of instructions for it. Inlined everywhere, they double the build time.
        #[inline(never)]
        fn in_software<S: Simd>(value: S::f32s, factor: S::f32s, term: S::f32s) -> S::f32s {
            value.mul_add_precise(factor, term)
        }
        if cfg!(target_arch = "x86_64") && Self::LANES == 4 {
            return Self(in_software::<S>(self.0, factor.0, term.0));
        }
        Self(self.0.mul_add_precise(factor.0, term.0))
    }

    #[inline(always)]
    fn less(self, other: Self) -> S::mask32s {
        self.0.simd_lt(other.0)
    }

    #[inline(always)]
    fn select(mask: S::mask32s, if_set: Self, otherwise: Self) -> Self {
        Self(mask.select(if_set.0, otherwise.0))
    }

    // On x86 these are `minps` and `maxps`, which treat ties and NaN as `Lane` asks. NEON's do not.
    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    fn lesser(self, other: Self) -> Self {
        Self(self.0.min(other.0))
    }

    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    fn greater(self, other: Self) -> Self {
        Self(self.0.max(other.0))
    }
}

impl<S: WithShorts> Fearless<S> {
    #[inline(always)]
    fn from_words(words: S::u32s) -> Self {
        Self(words.bitcast())
    }

    #[inline(always)]
    fn words(self) -> S::u32s {
        self.0.bitcast()
    }

    /// Only where it is a register of AVX2.
    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    fn as_avx2(self) -> Option<(fearless_simd::Avx2, [u32; 8])> {
        let (simd, mut words) = (self.0.token().level().as_avx2()?, [0; 8]);
        self.store(&mut words);
        Some((simd, words))
    }
}

/// The fixed-point vectors that go with an instruction set.
pub trait WithShorts: Simd {
    type Shorts: Shorts;

    fn for_shorts(self) -> <Self::Shorts as Shorts>::Simd;
}

#[cfg(target_arch = "x86_64")]
impl WithShorts for fearless_simd::Avx2 {
    type Shorts = super::avx2_shorts::YmmShorts;

    #[inline(always)]
    fn for_shorts(self) -> Self {
        self
    }
}

impl WithShorts for Baseline {
    type Shorts = ShortArray;

    #[inline(always)]
    fn for_shorts(self) {}
}

impl<S: WithShorts> Register for Fearless<S> {
    type Shorts = S::Shorts;

    #[inline(always)]
    fn from_bytes(simd: S, bytes: &[u8]) -> Self {
        let bytes = &bytes[..Self::LANES];
        #[cfg(target_arch = "x86_64")]
        if let Some(avx2) = simd.level().as_avx2() {
            return Self::load(simd, &avx2::widen(avx2, *bytes.first_chunk().expect("they are so many")))
                .bits_as_number();
        }
        Self::from_fn(
            simd,
            #[inline(always)]
            |lane| bytes[lane].into(),
        )
        .bits_as_number()
    }

    #[inline(always)]
    fn for_shorts(simd: S) -> <S::Shorts as Shorts>::Simd {
        simd.for_shorts()
    }

    #[inline(always)]
    fn compiled<T>(simd: S, work: impl FnOnce() -> T) -> T {
        simd.vectorize(work)
    }

    #[inline(always)]
    fn splat(simd: S, value: f32) -> Self {
        Self(S::f32s::splat(simd, value))
    }

    #[inline(always)]
    fn look_up(simd: S, table: [f32; 4], keys: &[u8]) -> Self {
        let keys = &keys[..Self::LANES];
        let keys = Self::from_fn(
            simd,
            #[inline(always)]
            |lane| keys[lane].into(),
        );
        let table = Self::from_fn(
            simd,
            #[inline(always)]
            |lane| table[lane % 4].to_bits(),
        );
        let bytes = ((keys.words() & 3) * 0x0404_0404 + 0x0302_0100).bitcast::<S::u8s>();
        Self(table.0.swizzle_dyn_within_blocks(bytes))
    }

    #[inline(always)]
    fn store(self, words: &mut [u32]) {
        self.words().store_slice(&mut words[..Self::LANES]);
    }

    #[inline(always)]
    fn store_counting_where(self, mask: S::mask32s, words: &mut [u32]) {
        #[cfg(target_arch = "x86_64")]
        if let Some((simd, own)) = self.as_avx2() {
            return words[..own.len()].copy_from_slice(&avx2::compress_counting(simd, own, Self::bits(mask)));
        }
        self.store_where(mask, words);
    }

    #[inline(always)]
    fn store_whole(self, words: &mut [u32]) {
        Self(self.0.to_int::<S::i32s>().bitcast()).store(words);
    }

    #[inline(always)]
    fn add_word(self, word: u32) -> Self {
        Self::from_words(self.words() + word)
    }

    /// Only the masks of these registers' shorts come here, so the sign bit is never set.
    #[inline(always)]
    fn add_lowest_bit(self, bits: &mut Self, shift: u32) -> Self {
        let rest = bits.words() & bits.add_word(u32::MAX).words();
        let lowest = Self::from_words(bits.words() ^ rest).bits_as_number();
        *bits = Self::from_words(rest);
        Self::from_words(self.words() - (127 << shift) + (lowest.words() >> (23 - shift)))
    }

    #[inline(always)]
    fn any_bit(self) -> S::mask32s {
        self.0.bitcast::<S::i32s>().simd_gt(0)
    }

    #[inline(always)]
    fn keep_and_set(self, kept: u32, other: Self) -> Self {
        Self::from_words((self.words() & kept) | other.words())
    }

    #[inline(always)]
    fn same_high_half(self, other: Self) -> S::mask32s {
        ((self.words() ^ other.words()) >> 16).simd_eq(0)
    }

    #[inline(always)]
    fn same_low_half(self, other: Self) -> S::mask32s {
        ((self.words() ^ other.words()) << 16).simd_eq(0)
    }

    #[inline(always)]
    fn word_less(self, other: Self) -> S::mask32s {
        self.0.bitcast::<S::i32s>().simd_lt(other.0.bitcast::<S::i32s>())
    }

    #[inline(always)]
    fn count_where(self, mask: S::mask32s) -> Self {
        // A mask's lane is -1 as an integer, so this is one subtraction.
        let token = self.0.token();
        Self::from_words(
            self.words() - mask.select(S::u32s::splat(token, u32::MAX), S::u32s::splat(token, 0)),
        )
    }

    #[inline(always)]
    fn least(self) -> f32 {
        self.0.reduce_min()
    }
}

impl<S: WithShorts> Vector for Fearless<S> {
    type Simd = S;
    const LANES: usize = S::f32s::LEN;

    #[inline(always)]
    fn load(simd: S, words: &[u32]) -> Self {
        Self::from_words(S::u32s::from_slice(simd, &words[..Self::LANES]))
    }

    #[inline(always)]
    fn store_where(self, mask: S::mask32s, words: &mut [u32]) {
        #[cfg(target_arch = "x86_64")]
        if let Some((simd, own)) = self.as_avx2() {
            return words[..own.len()].copy_from_slice(&avx2::compress(simd, own, Self::bits(mask)));
        }
        self.words().compress(mask).store_slice(&mut words[..Self::LANES]);
    }

    #[inline(always)]
    fn first(simd: S, count: usize) -> S::mask32s {
        Self::counting(simd, 0).0.bitcast::<S::i32s>().simd_lt(count as i32)
    }

    #[inline(always)]
    fn bits(mask: S::mask32s) -> u32 {
        mask.to_bitmask() as u32
    }

    #[inline(always)]
    fn gather<'a>(simd: S, row: impl Fn(usize) -> &'a [u32; 4]) -> [Self; 4] {
        let mut rows = [[0; 4]; MAX_LANES];
        for (lane, place) in rows[..Self::LANES].iter_mut().enumerate() {
            *place = *row(lane);
        }
        #[cfg(target_arch = "x86_64")]
        if let Some(avx2) = simd.level().as_avx2() {
            let [x, y, z, t] = avx2::transpose(avx2, *rows.first_chunk().expect("there are more"));
            return [Self::load(simd, &x), Self::load(simd, &y), Self::load(simd, &z), Self::load(simd, &t)];
        }
        let words = rows.as_flattened();
        let (xz_low, yt_low) =
            Self::load(simd, words).0.deinterleave(Self::load(simd, &words[Self::LANES..]).0);
        let words = &words[2 * Self::LANES..];
        let (xz_high, yt_high) =
            Self::load(simd, words).0.deinterleave(Self::load(simd, &words[Self::LANES..]).0);
        let (x, z) = xz_low.deinterleave(xz_high);
        let (y, t) = yt_low.deinterleave(yt_high);
        [Self(x), Self(y), Self(z), Self(t)]
    }
}
