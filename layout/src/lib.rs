//! The byte formats. No threads, no files and no physics.
//!
//! Every parser here takes bytes from outside: it returns an error for bad ones and never panics.

#![forbid(unsafe_code)]

#[cfg(target_endian = "big")]
compile_error!("chunks are little-endian and are read in place");

pub mod any;
pub mod chunk;
pub mod histogram;
pub mod midas;
pub mod offload;
pub mod outcome;
mod points;
pub mod ring;
pub mod verdict;
pub mod wire;

pub use chunk::{BrokenChunk, Chunk, ChunkShape, ChunkWriter, Frame};
pub use histogram::{Axis, Histogram};
pub use outcome::{Counts, Fate, Label, WholeChunk};
pub use points::{Hit, LAYERS, PointFrame};
pub use verdict::{FrameId, Reason};
