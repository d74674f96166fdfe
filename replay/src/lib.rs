//! Everything on disk, and offline work.

pub mod calibration;
pub mod columns;
pub mod draft;
pub mod dump;
pub mod import;
pub mod input;
mod kind;
pub mod ledger;
pub mod merge;
pub mod mu3e;
pub mod output;
pub mod paths;
mod random;
mod raw_dump;
pub mod recording;
pub mod root;
pub mod runs;
mod shard;
pub mod store;
mod table;
pub mod totals;
pub mod tracking;
pub mod uhi;
mod unfinished;
mod unpack;
pub mod uring;
pub mod xenon;
