//! Measures the times and places of Mu3e's sensors from beam tracks, with no truth. docs/calibration.md has the method.

mod alignment;
mod coincidences;
mod counts;
mod detector;
mod finder;
mod fit;
mod least_squares;
mod probing;
mod procedure;
mod quality;
mod statement;
mod target;
mod timing;
mod weak_modes;

pub use counts::Measured;
pub use detector::Detector;
pub use quality::{Efficiency, Quality};
pub(crate) use statement::MAX_RESOLUTION_NS;
pub use statement::calibrate;
