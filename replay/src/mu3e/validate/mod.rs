//! Measures the selection on samples with truth: what it keeps, what it loses, where and why.

mod decays;
mod efficiency;
mod fate;
mod matcher;
mod points;
mod print;
mod raw;
mod report;
mod rows;
mod sample;
mod tracks;
mod truth;
mod validation;

pub use report::{Report, Share};
pub use sample::Sample;
pub use validation::Validation;
