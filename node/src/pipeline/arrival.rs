//! A claimed chunk, while the dispatcher holds it.

use std::time::Instant;

use crate::ring::Claim;

/// Counts the chunks that have arrived.
pub type Ticket = u64;

pub struct Arrival<'r> {
    pub ticket: Ticket,
    pub claim: Claim<'r>,
    pub at: Instant,
}
