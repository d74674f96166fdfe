//! The algorithm in plain loops, one combination at a time.
//!
//! The other backends must match it bit for bit, counts and histograms included, so any pruning goes in
//! here first. It tells an observer what became of every combination.

mod missing_hit;
mod pixels;
mod points;
mod search;
mod step;

pub use pixels::PlacedChunk;
pub use points::judge;
pub(crate) use points::select;
pub use search::FrameResult;
pub use step::{FittedTriple, Observer, Step, Track};
