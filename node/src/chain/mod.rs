//! The links of a farm: chunks go down the chain, and outcomes go to the collector, over TCP.

mod call;
mod collector;
mod handshake;
mod lead;
mod link;
mod links;
mod listen;
mod pass_on;
mod take_in;

pub use call::Caller;
pub use collector::Collector;
pub use link::Link;
pub use links::{COLLECTOR_TIMEOUT, Links, TimeoutFlag};
pub use listen::Listener;
pub use pass_on::pass_on;
pub use take_in::take_in;
