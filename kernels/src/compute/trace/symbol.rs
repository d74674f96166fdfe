//! A lane that computes nothing, and notes what is done with it.

use std::cell::RefCell;
use std::ops::{BitAnd, BitOr, Neg, Not};

use crate::compute::fixed::{Fixed, clamped};
use crate::compute::lane::{Lane, With, lane_operators};

/// One step of a formula. Numbers are the places of earlier steps on the tape.
#[derive(Clone)]
pub(super) enum Step {
    Input(String),
    Value(f32),
    /// Its CUDA type, and its CUDA with a `@` for each operand.
    Operation(&'static str, &'static str, Vec<usize>),
    /// A variable that a loop changes, with its first value.
    Variable(usize),
    Loop(usize),
    /// Each variable of the loop, with its next value.
    EndOfLoop(Vec<[usize; 2]>),
    /// A cut, with its name.
    Require(usize, String),
}

thread_local! {
    static TAPE: RefCell<Vec<Step>> = const { RefCell::new(Vec::new()) };
}

pub(super) fn note(step: Step) -> usize {
    TAPE.with_borrow_mut(|tape| {
        tape.push(step);
        tape.len() - 1
    })
}

pub(super) fn take_tape() -> Vec<Step> {
    TAPE.take()
}

#[derive(Clone, Copy)]
pub struct Symbol(pub(super) usize);

#[derive(Clone, Copy)]
pub struct Condition(pub(super) usize);

/// A fixed-point number.
#[derive(Clone, Copy)]
pub struct Integer(pub(super) usize);

fn integer(cuda: &'static str, operands: &[usize]) -> Integer {
    Integer(note(Step::Operation("int", cuda, operands.to_vec())))
}

fn number(cuda: &'static str, operands: &[usize]) -> Symbol {
    Symbol(note(Step::Operation("float", cuda, operands.to_vec())))
}

fn condition(cuda: &'static str, operands: &[usize]) -> Condition {
    Condition(note(Step::Operation("bool", cuda, operands.to_vec())))
}

impl Symbol {
    pub fn of(value: f32) -> Self {
        Self(note(Step::Value(value)))
    }
}

macro_rules! zip_symbols {
    ($left:expr, $right:expr, $operator:tt) => {
        number(concat!("(@ ", stringify!($operator), " @)"), &[$left.0, $right.0])
    };
}
lane_operators!([] Symbol, zip_symbols);

impl Neg for Symbol {
    type Output = Self;

    fn neg(self) -> Self {
        number("(-@)", &[self.0])
    }
}

impl With<f32> for Symbol {
    fn lift(self, value: f32) -> Self {
        Self::of(value)
    }
}

impl Lane for Symbol {
    type Mask = Condition;

    fn heeds(_: f32) -> bool {
        true
    }

    fn sqrt(self) -> Self {
        number("sqrtf(@)", &[self.0])
    }

    fn abs(self) -> Self {
        number("fabsf(@)", &[self.0])
    }

    fn floor(self) -> Self {
        number("floorf(@)", &[self.0])
    }

    fn bits_as_number(self) -> Self {
        number("float(__float_as_int(@))", &[self.0])
    }

    fn fused(self, factor: Self, term: Self) -> Self {
        number("fmaf(@, @, @)", &[self.0, factor.0, term.0])
    }

    fn less(self, other: Self) -> Condition {
        condition("(@ < @)", &[self.0, other.0])
    }

    fn select(mask: Condition, if_set: Self, otherwise: Self) -> Self {
        number("(@ ? @ : @)", &[mask.0, if_set.0, otherwise.0])
    }

    fn lesser(self, other: Self) -> Self {
        number("lesser(@, @)", &[self.0, other.0])
    }

    fn greater(self, other: Self) -> Self {
        number("greater(@, @)", &[self.0, other.0])
    }

    fn repeat<const N: usize>(
        times: usize,
        first: [Self; N],
        step: impl Fn([Self; N]) -> [Self; N],
    ) -> [Self; N] {
        let variables = first.map(|value| Self(note(Step::Variable(value.0))));
        note(Step::Loop(times));
        let next = step(variables);
        note(Step::EndOfLoop(
            variables.iter().zip(next).map(|(variable, next)| [variable.0, next.0]).collect(),
        ));
        variables
    }
}

impl Integer {
    pub fn of(value: Symbol) -> Self {
        integer("int(@)", &[clamped(value).0])
    }
}

impl Fixed for Integer {
    type Mask = Condition;

    fn fixed(self, value: f32) -> Self {
        Self::of(Symbol::of(value))
    }

    fn plus(self, other: Self) -> Self {
        integer("wrapped(@ + @)", &[self.0, other.0])
    }

    fn saturating_plus(self, other: Self) -> Self {
        integer("saturated(@ + @)", &[self.0, other.0])
    }

    fn minus(self, other: Self) -> Self {
        integer("wrapped(@ - @)", &[self.0, other.0])
    }

    fn times(self, other: Self) -> Self {
        integer("times(@, @)", &[self.0, other.0])
    }

    fn size(self) -> Self {
        integer("size(@)", &[self.0])
    }

    fn below(self, other: Self) -> Condition {
        condition("(wrapped(@ - @) < 0)", &[self.0, other.0])
    }
}

impl BitAnd for Condition {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        condition("(@ & @)", &[self.0, other.0])
    }
}

impl BitOr for Condition {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        condition("(@ | @)", &[self.0, other.0])
    }
}

impl Not for Condition {
    type Output = Self;

    fn not(self) -> Self {
        condition("(!@)", &[self.0])
    }
}
