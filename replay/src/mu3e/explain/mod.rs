//! Tells what the selection made of one frame.

mod points;
mod raw;
mod steps;

pub use points::Explanation;
pub use raw::RawExplanation;
