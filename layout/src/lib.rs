//! The byte formats. No threads, no files and no physics.
//!
//! Every parser here takes bytes from outside: it returns an error for bad ones and never panics.

#![forbid(unsafe_code)]

#[cfg(target_endian = "big")]
compile_error!("chunks are little-endian and are read in place");

pub mod chunk;
pub mod event;
pub mod histogram;
mod lazy;
pub mod midas;
pub mod offload;
mod outcome;
mod points;
pub mod ring;
pub mod wire;

pub use chunk::{BrokenChunk, Chunk, ChunkShape, ChunkWriter, Frame};
pub use histogram::{Axis, Histogram};
pub use lazy::LazyCopy;
pub use outcome::{
    Content, Counts, Fate, FrameId, KeepReason, KeptFrame, KeptFrames, Label, Outcome, OwnCounts, Reason,
    WholeChunk,
};
pub use points::{Hit, LAYERS, PointFrame};
