//! Vectors of fixed-point numbers.

use std::array;
use std::ops::BitAnd;

use crate::compute::fixed::{Fixed, to_fixed};

/// No vector has more lanes, so this much padding lets a whole one be read or written at the end of a list.
pub const MAX_LANES: usize = 32;

/// Of a [`ShortArray`].
const LANES: usize = 16;

/// A *doubled* word holds one number in both halves, so that a plain load puts it in every lane.
pub trait Shorts: Fixed {
    /// A value of this type proves that the CPU has the instructions.
    type Simd: Copy;
    const LANES: usize;

    fn load(simd: Self::Simd, numbers: &[i16]) -> Self;
    fn store(self, numbers: &mut [i16]);
    fn splat_doubled(simd: Self::Simd, word: u32) -> Self;
    fn bits(mask: Self::Mask) -> u32;
    fn select(mask: Self::Mask, if_set: Self, otherwise: Self) -> Self;
    fn min(self, other: Self) -> Self;
    fn max(self, other: Self) -> Self;
    fn least(self) -> i16;

    #[inline(always)]
    fn splat(simd: Self::Simd, number: i16) -> Self {
        Self::splat_doubled(simd, doubled(number))
    }

    /// A mask of the first `count` lanes, or of all.
    #[inline(always)]
    fn first(simd: Self::Simd, count: usize) -> Self::Mask {
        let lanes: [_; MAX_LANES] = array::from_fn(|lane| lane as i16);
        Self::load(simd, &lanes).below(Self::splat(simd, count.min(MAX_LANES) as i16))
    }

    #[inline(always)]
    fn to_array(self) -> [i16; MAX_LANES] {
        let mut numbers = [0; _];
        self.store(&mut numbers);
        numbers
    }
}

#[inline(always)]
pub fn first_numbers<const N: usize>(numbers: &[i16]) -> [i16; N] {
    *numbers.first_chunk().expect("the list is padded")
}

#[inline(always)]
pub fn doubled(number: i16) -> u32 {
    u32::from(number as u16) * 0x1_0001
}

/// The compiler makes SSE2 or NEON of it. As a mask, its lanes are 0 or -1.
#[derive(Clone, Copy)]
pub struct ShortArray([i16; LANES]);

impl ShortArray {
    #[inline(always)]
    fn zip(self, other: Self, lane: impl Fn(i16, i16) -> i16) -> Self {
        Self(array::from_fn(|place| lane(self.0[place], other.0[place])))
    }
}

impl BitAnd for ShortArray {
    type Output = Self;

    #[inline(always)]
    fn bitand(self, other: Self) -> Self {
        self.zip(other, i16::bitand)
    }
}

/// Methods that take two vectors, each from the function that `$zip` applies.
macro_rules! zipped {
    ($zip:ident: $($method:ident $function:path),*) => {
        $(#[inline(always)]
        fn $method(self, other: Self) -> Self {
            $zip!(self, other, $function)
        })*
    };
}
#[cfg(target_arch = "x86_64")]
pub(super) use zipped;

macro_rules! zip_arrays {
    ($left:expr, $right:expr, $function:path) => {
        $left.zip($right, $function)
    };
}

impl Fixed for ShortArray {
    type Mask = Self;

    zipped!(zip_arrays: plus i16::plus, saturating_plus i16::saturating_plus, minus i16::minus, times i16::times);

    #[inline(always)]
    fn fixed(self, value: f32) -> Self {
        Self([to_fixed(value); _])
    }

    #[inline(always)]
    fn size(self) -> Self {
        Self(self.0.map(i16::size))
    }

    #[inline(always)]
    fn below(self, other: Self) -> Self {
        self.zip(other, |one, other| -i16::from(one.below(other)))
    }
}

impl Shorts for ShortArray {
    type Simd = ();
    const LANES: usize = LANES;

    zipped!(zip_arrays: min Ord::min, max Ord::max);

    #[inline(always)]
    fn load((): (), numbers: &[i16]) -> Self {
        Self(first_numbers(numbers))
    }

    #[inline(always)]
    fn store(self, numbers: &mut [i16]) {
        numbers[..LANES].copy_from_slice(&self.0);
    }

    #[inline(always)]
    fn splat_doubled((): (), word: u32) -> Self {
        Self([word as i16; _])
    }

    #[inline(always)]
    fn bits(mask: Self) -> u32 {
        (0..).zip(mask.0).fold(0, |bits, (lane, set): (u32, _)| bits | (set as u32 & 1 << lane))
    }

    #[inline(always)]
    fn select(mask: Self, if_set: Self, otherwise: Self) -> Self {
        Self(array::from_fn(|lane| if_set.0[lane] & mask.0[lane] | otherwise.0[lane] & !mask.0[lane]))
    }

    #[inline(always)]
    fn least(self) -> i16 {
        self.0.into_iter().fold(i16::MAX, i16::min)
    }
}
