//! SIMD vectors as lanes, and the few ways in which they are moved to and from memory.

use fearless_simd::prelude::*;

use crate::formulas::geometry::Point;
use crate::lane::{Lane, With, lane_operators};

/// No `Vector` has more lanes, so this much padding lets a whole one be read or written at the end of a list.
pub const MOST_LANES: usize = 32;

/// Memory holds 32-bit words. Indices travel through vectors as the bits of floats: they are only moved.
pub trait Vector: Lane {
    type Simd: Simd;
    const LANES: usize;

    fn load(simd: Self::Simd, words: &[u32]) -> Self;
    /// Stores the lanes in `mask` side by side, and may write anything over the `LANES` words from the start.
    fn store_where(self, mask: Self::Mask, words: &mut [u32]);
    /// A mask of the first `count` lanes, or of all.
    fn first(simd: Self::Simd, count: usize) -> Self::Mask;
    fn bits(mask: Self::Mask) -> u32;
    /// Transposes four words for each lane. The fourth is not used, but lets a row be one load.
    fn gather<'a>(simd: Self::Simd, row: impl Fn(usize) -> &'a [u32; 4]) -> Point<Self>;
}

/// One register of the CPU.
#[derive(Clone, Copy)]
pub struct Single<S: Simd>(pub S::f32s);

macro_rules! zip_single {
    ($left:expr, $right:expr, $operator:tt) => { Single($left.0 $operator $right.0) };
}
lane_operators!([S: Simd] Single<S>, zip_single);

impl<S: Simd> std::ops::Neg for Single<S> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        Self(-self.0)
    }
}

impl<S: Simd> With<f32> for Single<S> {
    #[inline(always)]
    fn lift(self, value: f32) -> Self {
        Self::splat(self.0.token(), value)
    }
}

impl<S: Simd> Lane for Single<S> {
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

impl<S: Simd> Single<S> {
    #[inline(always)]
    pub fn splat(simd: S, value: f32) -> Self {
        Self(S::f32s::splat(simd, value))
    }

    #[inline(always)]
    pub fn from_words(words: S::u32s) -> Self {
        Self(words.bitcast())
    }

    #[inline(always)]
    pub fn words(self) -> S::u32s {
        self.0.bitcast()
    }

    #[inline(always)]
    pub fn from_fn(simd: S, lane: impl Fn(usize) -> u32) -> Self {
        Self::from_words(S::u32s::from_fn(simd, lane))
    }

    #[inline(always)]
    pub fn store(self, words: &mut [u32]) {
        self.words().store_slice(&mut words[..Self::LANES]);
    }

    /// Stores whole numbers from 0 to 2^31 as integers.
    #[inline(always)]
    pub fn store_whole(self, words: &mut [u32]) {
        self.0.to_int::<S::i32s>().bitcast::<S::u32s>().store_slice(&mut words[..Self::LANES]);
    }

    /// `first`, `first + 1` and so on.
    #[inline(always)]
    pub fn counting(simd: S, first: usize) -> S::u32s {
        S::u32s::from_fn(
            simd,
            #[inline(always)]
            |lane| lane as u32,
        ) + first as u32
    }

    /// One point in every lane.
    #[inline(always)]
    pub fn splat_point(simd: S, &[x, y, z]: &[u32; 3]) -> Point<Self> {
        let (x, y, z) = (f32::from_bits(x), f32::from_bits(y), f32::from_bits(z));
        Point::new(Self::splat(simd, x), Self::splat(simd, y), Self::splat(simd, z))
    }
}

impl<S: Simd> Vector for Single<S> {
    type Simd = S;
    const LANES: usize = S::f32s::LEN;

    #[inline(always)]
    fn load(simd: S, words: &[u32]) -> Self {
        Self::from_words(S::u32s::from_slice(simd, &words[..Self::LANES]))
    }

    #[inline(always)]
    fn store_where(self, mask: S::mask32s, words: &mut [u32]) {
        self.words().compress(mask).store_slice(&mut words[..Self::LANES]);
    }

    #[inline(always)]
    fn first(simd: S, count: usize) -> S::mask32s {
        Self::counting(simd, 0).bitcast::<S::i32s>().simd_lt(count as i32)
    }

    #[inline(always)]
    fn bits(mask: S::mask32s) -> u32 {
        mask.to_bitmask() as u32
    }

    #[inline(always)]
    fn gather<'a>(simd: S, row: impl Fn(usize) -> &'a [u32; 4]) -> Point<Self> {
        let mut rows = [[0; 4]; MOST_LANES];
        for (lane, place) in rows[..Self::LANES].iter_mut().enumerate() {
            *place = *row(lane);
        }
        let words = rows.as_flattened();
        let (xz_low, y_low) =
            Self::load(simd, words).0.deinterleave(Self::load(simd, &words[Self::LANES..]).0);
        let words = &words[2 * Self::LANES..];
        let (xz_high, y_high) =
            Self::load(simd, words).0.deinterleave(Self::load(simd, &words[Self::LANES..]).0);
        let (x, z) = xz_low.deinterleave(xz_high);
        Point::new(Self(x), Self(y_low.unzip_low(y_high)), Self(z))
    }
}
