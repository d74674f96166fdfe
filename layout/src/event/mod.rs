//! An outcome as MIDAS events. The same bytes go to disk and over the wire.
//!
//! Stored data depend on all of this: it reads the recordings of every format version, for ever.

mod assemble;
mod encode;
pub mod foreign;
mod parse;
mod stored;

pub use assemble::Assembler;
pub use encode::Encoder;
pub use parse::{Event, Part};
