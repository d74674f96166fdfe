//! What is said of data that cannot be judged, in the pipeline and in the offload server alike.

use thresher_layout::{Chunk, ChunkShape};

use crate::selections::name_shape;

pub const SELECTION_FAILED: &str = "the selection failed on it; please report this";
const ALWAYS_LOGGED: u64 = 8;

/// The error names the shape, since a wrong preset is the likeliest cause.
pub fn parse_chunk(bytes: &[u8], shape: ChunkShape) -> Result<Chunk<'_>, String> {
    Chunk::parse(bytes, shape).map_err(|broken| format!("{broken}. It was read as {}", name_shape(shape)))
}

/// The first few faults are logged, and later ones only now and then. They count from 1.
pub fn is_worth_logging(number: u64) -> bool {
    number <= ALWAYS_LOGGED || number.is_power_of_two()
}
