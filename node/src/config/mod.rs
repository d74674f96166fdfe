//! The flags that many commands share.

mod changes;
mod file;
mod own_flags;
mod resources;
mod selection;
mod several;
mod tables;
mod values;

pub(crate) use changes::{Changes, InForce, Unapplied};
pub(crate) use own_flags::{DumpFlags, SimulationFlags, TuneFlags};
pub use resources::{BackendFlags, RingFlags, StoreFlags};
pub(crate) use resources::{ChunkSizeFlag, restrict_access, thread_count};
pub(crate) use selection::SelectionFlags;
pub(crate) use several::SeveralSelections;
pub(crate) use tables::TableFlags;
pub(crate) use values::at_home;
pub use values::{one_of, parse_address, parse_chunk_bytes, parse_positive, parse_seconds, read_text};
