//! The `thresher` command: threads and sockets.
//!
//! There is one pipeline. Live running, replay and the demo differ only in what fills the ring and in
//! the sink that takes the outcomes.

mod bad_chunk;
pub mod chain;
pub mod commands;
pub mod compare;
pub mod config;
pub mod doctor;
pub mod farm;
pub mod feeder;
pub mod filter;
pub mod in_memory;
pub mod inspection;
pub mod live;
pub mod monitor;
mod mu3e;
mod offload;
pub mod pipeline;
pub mod problem;
pub mod progress;
#[cfg(feature = "python")]
mod python;
pub mod ring;
mod secret;
pub mod selection;
mod selections;
pub mod simulated;
pub mod sink;
pub mod status;
pub mod stop;
pub mod summary;
mod tables;
mod timed;
mod tracking;
mod xenon;
