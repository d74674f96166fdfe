//! What nodes say to each other and to the collector.
//!
//! ```text
//! caller    hello            proof                     chunks, or header, outcomes and syncs
//! listener          hello            answer + proof    room and stored, or synced
//! ```

mod delivery;
mod hello;
mod message;

pub use delivery::Delivery;
pub use hello::{Hello, Payload, Refusal, VERSION};
pub use message::{BadMessage, Head, Message};
