//! What is said of data that cannot be judged, in the pipeline and in the offload server alike.

use thresher_layout::{BrokenChunk, ChunkShape};

use crate::selections::name_shape;

pub const SELECTION_FAILED: &str = "the selection failed on it; please report this";
const ALWAYS_LOGGED: u64 = 8;

/// It names the shape, since a wrong preset is the likeliest cause.
pub fn describe(broken: &BrokenChunk, shape: ChunkShape) -> String {
    format!("{broken}. It was read as {}", name_shape(shape))
}

/// The first few faults are logged, and later ones only now and then. They count from 1.
pub fn is_worth_logging(number: u64) -> bool {
    number <= ALWAYS_LOGGED || number.is_power_of_two()
}
