//! The number type that formulas are written over: one `f32`, or a SIMD vector of them.
//!
//! It offers only operations that IEEE 754 rounds in one way, so every backend gets the same bits.
//! Nothing reads the sign or payload of a NaN, which do differ between processors.

use std::ops::{Add, BitAnd, BitOr, Div, Mul, Neg, Not, Sub};

/// Arithmetic with a `T` on the right: another lane, or an `f32` that stands for all lanes.
pub trait With<T>:
    Add<T, Output = Self> + Sub<T, Output = Self> + Mul<T, Output = Self> + Div<T, Output = Self> + Sized
{
    /// `value` as the type of `self`. A vector can only be made from one that proves the CPU has it.
    fn lift(self, value: T) -> Self;
}

pub trait Lane: Copy + Neg<Output = Self> + With<Self> + With<f32> {
    type Mask: Copy + BitAnd<Output = Self::Mask> + BitOr<Output = Self::Mask> + Not<Output = Self::Mask>;

    fn sqrt(self) -> Self;
    fn abs(self) -> Self;
    fn floor(self) -> Self;
    /// The bits of a positive `f32`, read as an integer.
    fn bits_as_number(self) -> Self;
    fn fused(self, factor: Self, term: Self) -> Self;
    /// False if either side is NaN.
    fn less(self, other: Self) -> Self::Mask;
    fn select(mask: Self::Mask, if_set: Self, otherwise: Self) -> Self;

    /// `other` if they are equal or either is NaN.
    #[inline(always)]
    fn lesser(self, other: Self) -> Self {
        Self::select(self.less(other), self, other)
    }

    /// `other` if they are equal or either is NaN.
    #[inline(always)]
    fn greater(self, other: Self) -> Self {
        Self::select(other.less(self), self, other)
    }

    /// `self * factor + term`, rounded once.
    #[inline(always)]
    fn fma<A, B>(self, factor: A, term: B) -> Self
    where
        Self: With<A> + With<B>,
    {
        self.fused(self.lift(factor), self.lift(term))
    }

    #[inline(always)]
    fn constant(self, value: f32) -> Self {
        self.lift(value)
    }

    #[inline(always)]
    fn squared(self) -> Self {
        self * self
    }

    #[inline(always)]
    fn inverse(self) -> Self {
        self.constant(1.0) / self
    }

    /// NaN gives `limit`.
    #[inline(always)]
    fn at_most<A>(self, limit: A) -> Self
    where
        Self: With<A>,
    {
        self.lesser(self.lift(limit))
    }

    /// NaN gives `limit`.
    #[inline(always)]
    fn at_least<A>(self, limit: A) -> Self
    where
        Self: With<A>,
    {
        self.greater(self.lift(limit))
    }

    #[inline(always)]
    fn times_sign_of(self, other: Self) -> Self {
        Self::select(other.less(self.constant(0.0)), -self, self)
    }

    /// Whether to do work that changes nothing while `setting` is 0. CUDA, which is written for all settings, always does.
    #[inline(always)]
    fn heeds(setting: f32) -> bool {
        setting != 0.0
    }

    /// A loop that stays one in CUDA, where a plain `for` would be written out.
    #[inline(always)]
    fn repeat<const N: usize>(
        times: usize,
        first: [Self; N],
        step: impl Fn([Self; N]) -> [Self; N],
    ) -> [Self; N] {
        let mut state = first;
        for _ in 0..times {
            state = step(state);
        }
        state
    }
}

impl With<f32> for f32 {
    #[inline(always)]
    fn lift(self, value: f32) -> f32 {
        value
    }
}

impl Lane for f32 {
    type Mask = bool;

    #[inline(always)]
    fn sqrt(self) -> f32 {
        f32::sqrt(self)
    }

    #[inline(always)]
    fn abs(self) -> f32 {
        f32::abs(self)
    }

    #[inline(always)]
    fn floor(self) -> f32 {
        f32::floor(self)
    }

    #[inline(always)]
    fn bits_as_number(self) -> f32 {
        self.to_bits() as i32 as f32
    }

    #[inline(always)]
    fn fused(self, factor: f32, term: f32) -> f32 {
        self.mul_add(factor, term)
    }

    #[inline(always)]
    fn less(self, other: f32) -> bool {
        self < other
    }

    #[inline(always)]
    fn select(mask: bool, if_set: f32, otherwise: f32) -> f32 {
        if mask { if_set } else { otherwise }
    }
}

/// Gives a lane type its operators, from `zip!(left, right, operator)` and its `With<f32>`.
macro_rules! lane_operators {
    ([$($generics:tt)*] $lane:ty, $zip:ident) => {
        lane_operators!([$($generics)*] $lane, $zip, Add add +);
        lane_operators!([$($generics)*] $lane, $zip, Sub sub -);
        lane_operators!([$($generics)*] $lane, $zip, Mul mul *);
        lane_operators!([$($generics)*] $lane, $zip, Div div /);

        impl<$($generics)*> $crate::compute::lane::With<Self> for $lane {
            #[inline(always)]
            fn lift(self, value: Self) -> Self {
                value
            }
        }
    };
    ([$($generics:tt)*] $lane:ty, $zip:ident, $trait:ident $method:ident $operator:tt) => {
        impl<$($generics)*> std::ops::$trait for $lane {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                $zip!(self, other, $operator)
            }
        }

        impl<$($generics)*> std::ops::$trait<f32> for $lane {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: f32) -> Self {
                self $operator $crate::compute::lane::Lane::constant(self, other)
            }
        }
    };
}
pub(crate) use lane_operators;
