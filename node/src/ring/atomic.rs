//! `tests/loom.rs` puts loom's atomics in the place of these.

pub(super) use std::sync::atomic::{AtomicU64, Ordering, fence};
