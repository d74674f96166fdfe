//! The byte formats. No threads, no files and no physics.
//!
//! Every parser here takes bytes from outside: it returns an error for bad ones and never panics.

#![forbid(unsafe_code)]

#[cfg(target_endian = "big")]
compile_error!("chunks are little-endian and are read in place");

pub mod chunk;
pub mod event;
pub mod histogram;
pub mod midas;
pub mod outcome;
pub mod ring;
pub mod verdict;
pub mod wire;

pub use chunk::{BrokenChunk, Chunk, ChunkWriter, Frame, Hit, LAYERS};
pub use histogram::{Axis, Histogram};
pub use outcome::{Content, Counts, Fate, KeptFrame, Label, Outcome, WholeChunk};
pub use verdict::{FrameId, Reason};
