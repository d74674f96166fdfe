//! Where outcomes go.

mod collector;
mod folder;
mod offline;

pub(crate) use collector::CollectorSink;
pub(crate) use folder::FolderSink;
pub(crate) use offline::OfflineSink;
