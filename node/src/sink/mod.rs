//! Where outcomes go.

mod folder;
mod offline;
mod remote;

use std::time::Duration;

use anyhow::Result;
use thresher_replay::ledger::Accounts;

pub use folder::Folder;
pub use offline::Offline;
pub use remote::Remote;

use crate::pipeline::Judged;

pub trait Sink {
    /// How long an outcome may wait for others to share its sync.
    const GATHER: Duration;

    fn accept(&mut self, judged: &Judged) -> Result<()>;

    /// Makes all that was accepted safe, so that its slots can be released. It is also called now and
    /// then while nothing arrives. Returns false if the node had to stop first.
    fn sync(&mut self) -> Result<bool>;

    fn accounts(&self) -> &Accounts;
}
