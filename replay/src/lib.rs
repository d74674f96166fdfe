//! Everything on disk, and offline work.

pub mod books;
pub mod dump;
pub mod explain;
pub mod import;
pub mod input;
pub mod ledger;
pub mod merge;
pub mod output;
pub mod paths;
pub mod recording;
mod released;
mod sample;
pub mod simulate;
pub mod store;
mod table;
pub mod tune;
pub mod uhi;
pub mod uring;
pub mod validate;
