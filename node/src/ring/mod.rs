//! A ring of memory-mapped slots. A chunk is written into one once, and read there.
//!
//! Slots are claimed in order and released in order; what happens in between may finish in any order.
//! The other side may be another process, so nothing read from the ring is trusted.

mod atomic;
mod claim;
mod consumer;
mod copy;
mod file;
mod journal;
mod lazy;
mod memory;
mod producer;
mod protocol;
mod settings;

pub use claim::{Claim, Payload};
pub use consumer::{Claimer, Releaser};
pub use file::{free_bytes, inspect};
pub use journal::Journal;
pub use memory::{Pace, Ring};
pub use producer::Producer;
