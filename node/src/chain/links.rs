//! What all the links of one process share.

use std::time::Duration;

use thresher_layout::ChunkShape;

use crate::config::{Changes, parse_seconds};
use crate::secret::Secret;
use crate::status::Status;
use crate::stop::Stop;

/// How long a node and the collector wait for each other. A sync on a busy disk can take seconds.
pub const COLLECTOR_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(clap::Args, Clone, Copy, Debug)]
pub struct TimeoutFlag {
    /// A chunk that the next node has not stored in this time goes elsewhere
    #[arg(long, value_name = "SECONDS", default_value = "2", value_parser = parse_seconds)]
    pub timeout: Duration,
}

pub struct Links<'a> {
    pub(crate) secret: Secret,
    pub(crate) timeout: Duration,
    /// Of the chunks that this process judges.
    pub(crate) shape: ChunkShape,
    /// A collector has none.
    pub(crate) changes: Option<&'a Changes>,
    pub(crate) is_head: bool,
    pub(crate) status: &'a Status,
    pub(crate) stop: &'a Stop,
}
