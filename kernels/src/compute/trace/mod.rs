//! Writes CUDA from formulas that stand in Rust, by running them on a [`Symbol`] that notes each operation.
//!
//! A formula reads its settings as plain `f32`, so whatever depends only on settings is already worked out
//! when it meets a lane. To tell such a value from a literal, the formulas are traced again with each setting
//! changed in turn. The values that move become the fields of the struct `Constants`, named after the settings
//! that move them. At run time, one more trace with the real settings fills that struct.

// Only a test writes the CUDA, which is checked in.
#![cfg_attr(not(test), expect(dead_code))]

mod constants;
mod function;
#[cfg(test)]
mod generated;
mod program;
mod symbol;

pub use constants::Constants;
pub(crate) use function::traced_structs;
pub use function::{Function, Traced};
#[cfg(test)]
pub(crate) use generated::{assert_current, whole_numbers};
pub use program::Program;
pub use symbol::{Condition, Integer, Symbol};
