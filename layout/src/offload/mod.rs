//! What the offload server and its clients say to each other, and a [`Client`]. docs/server.md has the format.
//!
//! ```text
//! client    greeting            request           request
//! server              service            answer            answer or error
//! ```

mod answer;
mod client;
mod message;

pub use answer::{Answer, Kept};
pub use client::Client;
pub use message::{Greeting, OffloadError, Request, Service, reply};
