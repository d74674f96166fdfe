//! Turns raw dumps, recordings and folders of them into one stream of labelled chunks.

mod deduplicate;
mod files;
mod join;
mod parts;
mod pieces;
mod records;
mod source;
mod stream;
mod walk;

pub use crate::shard::Shard;
pub(crate) use deduplicate::Deduplicator;
pub use deduplicate::InputFaults;
pub(crate) use files::list_folder;
pub use files::{InputFile, list, survey, total_bytes};
pub use join::FULL_FRAMES;
pub(crate) use parts::{Part, parts_of};
pub use records::{ensure_recordings, kept_in, read_distinct};
pub use source::{Filled, JoinedStretch, Recorded, Source};
pub use stream::{Options, Stream};
pub use walk::Walk;
