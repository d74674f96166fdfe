//! The flags that many commands share, and the filter that they resolve to.

mod changes;
mod file;
mod filter;
mod resources;
mod selection;
mod several;
mod values;

pub(crate) use changes::{Changes, InForce};
pub(crate) use filter::{Filter, ensure_tables};
pub use resources::{BackendFlags, RingFlags, StoreFlags};
pub(crate) use resources::{ChunkSizeFlag, restrict_access, thread_count};
pub(crate) use selection::SelectionFlags;
pub(crate) use several::SeveralSelections;
pub(crate) use values::at_home;
pub use values::{one_of, parse_address, parse_chunk_bytes, parse_positive, parse_seconds, read_text};
