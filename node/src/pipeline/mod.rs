//! All the wiring: from claimed slots, through the workers, to a sink and the slots' release.
//!
//! ```text
//!              +<--> next node
//!              |
//! intake --> dispatcher --> workers --> commit --> sink
//!              ^                     |
//!              +---- safely stored --+
//! ```

mod arrival;
mod commit;
mod dispatcher;
mod neighbours;
mod options;
mod outlet;
mod run;
mod worker;

pub use arrival::Arrival;
pub use dispatcher::Dispatcher;
pub use neighbours::Receipt;
pub(crate) use options::Pipeline;
pub(crate) use outlet::{JudgedChunk, OutcomeSink};
pub(crate) use worker::enter_judged;
