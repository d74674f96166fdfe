//! Measures the selection on samples with truth: what it keeps, what it loses, where and why.

mod counts;
mod efficiency;
mod fate;
mod points;
mod print;
mod raw;
mod raw_sample;
mod report;
mod rows;
mod sample;
mod tracks;
mod truth;

pub use points::Validation;
pub use raw::RawValidation;
pub use raw_sample::RawSample;
pub use report::RawReport;
pub use report::{Beam, Bin, Binned, Report, Resolution, Share, Signal, Tracks};
pub use sample::Sample;
