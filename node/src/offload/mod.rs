//! The offload server, which judges single events for other programs, and the clients of `ask`.
//!
//! ```text
//! client <--> conversation --+                +--> worker: one batch, one chunk
//! client <--> conversation --+--> a preset's -+--> worker
//! client <--> conversation --+     queue
//! ```
//!
//! Only a conversation's own thread touches its socket, so no client can hold up a worker.

mod batch;
mod batcher;
mod clients;
mod conversation;
mod metrics;
mod queue;
mod recorder;
mod server;
mod socket;

pub(crate) use batcher::ServedPreset;
pub(crate) use clients::Clients;
pub(crate) use server::Server;
pub(crate) use socket::Socket;
