//! Fixed-point numbers of 16 bits, for the loops that try every hit against every window.
//!
//! A vector holds twice as many of them as of `f32`, and every processor gets the same results.

use std::ops::BitAnd;

use super::lane::Lane;

/// The greatest size of a number that is made from a float. The difference of two such cannot overflow.
pub const MAX_FIXED: f32 = 16_383.0;

/// What [`Fixed::times`] divides by.
pub const ONE: f32 = 32_768.0;

/// Brings a float into range. Making it fixed then drops its fraction. NaN becomes the greatest.
#[inline(always)]
pub fn clamped<L: Lane>(value: L) -> L {
    value.at_most(MAX_FIXED).at_least(-MAX_FIXED)
}

/// One `i16`, or a SIMD vector of them.
pub trait Fixed: Copy {
    type Mask: Copy + BitAnd<Output = Self::Mask>;

    /// `value`, [`clamped`] and without its fraction, as the type of `self`.
    fn fixed(self, value: f32) -> Self;
    /// It wraps. Processors do twice as many of these as of sums that saturate.
    fn plus(self, other: Self) -> Self;
    fn saturating_plus(self, other: Self) -> Self;
    /// It wraps.
    fn minus(self, other: Self) -> Self;
    /// The product over [`ONE`], rounded. It wraps.
    fn times(self, other: Self) -> Self;
    /// The absolute value. It wraps.
    fn size(self) -> Self;
    /// Whether [`Self::minus`] is negative.
    fn below(self, other: Self) -> Self::Mask;
}

#[inline(always)]
pub fn to_fixed(value: f32) -> i16 {
    clamped(value) as i16
}

impl Fixed for i16 {
    type Mask = bool;

    #[inline(always)]
    fn fixed(self, value: f32) -> i16 {
        to_fixed(value)
    }

    #[inline(always)]
    fn plus(self, other: i16) -> i16 {
        self.wrapping_add(other)
    }

    #[inline(always)]
    fn saturating_plus(self, other: i16) -> i16 {
        self.saturating_add(other)
    }

    #[inline(always)]
    fn minus(self, other: i16) -> i16 {
        self.wrapping_sub(other)
    }

    #[inline(always)]
    fn times(self, other: i16) -> i16 {
        ((i32::from(self) * i32::from(other) + (1 << 14)) >> 15) as i16
    }

    #[inline(always)]
    fn size(self) -> i16 {
        self.wrapping_abs()
    }

    #[inline(always)]
    fn below(self, other: i16) -> bool {
        self.minus(other) < 0
    }
}
