//! Everything on disk, and offline work. Internal to thresher: no interface here is stable.

pub mod simulate;
pub mod tune;
pub mod validate;
