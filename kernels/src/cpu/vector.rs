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
    fn store(self, words: &mut [u32]);
    /// Stores the lanes in `mask` side by side, and may write anything over the `LANES` words from the start.
    fn store_where(self, mask: Self::Mask, words: &mut [u32]);
    /// Stores whole numbers from 0 to 2^31 as integers.
    fn store_whole(self, words: &mut [u32]);
    /// A mask of the first `count` lanes, or of all.
    fn first(simd: Self::Simd, count: usize) -> Self::Mask;
    fn bits(mask: Self::Mask) -> u32;
    /// Transposes four words for each lane. The fourth is not used, but lets a row be one load.
    fn gather<'a>(simd: Self::Simd, row: impl Fn(usize) -> &'a [u32; 4]) -> Point<Self>;
    fn from_fn(simd: Self::Simd, lane: impl Fn(usize) -> u32) -> Self;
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
    fn fused(self, factor: Self, term: Self) -> Self {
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

    /// `first`, `first + 1` and so on.
    #[inline(always)]
    pub fn counting(simd: S, first: usize) -> S::u32s {
        S::u32s::from_fn(
            simd,
            #[inline(always)]
            |lane| lane as u32,
        ) + first as u32
    }

    /// Points that lie one after another, as x, y and z.
    #[inline(always)]
    pub fn load_points(simd: S, words: &[u32]) -> Point<Self> {
        let words = &words[..3 * Self::LANES];
        Point::new(
            Self::from_fn(
                simd,
                #[inline(always)]
                |lane| words[3 * lane],
            ),
            Self::from_fn(
                simd,
                #[inline(always)]
                |lane| words[3 * lane + 1],
            ),
            Self::from_fn(
                simd,
                #[inline(always)]
                |lane| words[3 * lane + 2],
            ),
        )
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
    fn store(self, words: &mut [u32]) {
        self.words().store_slice(&mut words[..Self::LANES]);
    }

    #[inline(always)]
    fn store_where(self, mask: S::mask32s, words: &mut [u32]) {
        self.words().compress(mask).store_slice(&mut words[..Self::LANES]);
    }

    #[inline(always)]
    fn store_whole(self, words: &mut [u32]) {
        self.0.to_int::<S::i32s>().bitcast::<S::u32s>().store_slice(&mut words[..Self::LANES]);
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

    #[inline(always)]
    fn from_fn(simd: S, lane: impl Fn(usize) -> u32) -> Self {
        Self::from_words(S::u32s::from_fn(simd, lane))
    }
}
