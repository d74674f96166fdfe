//! The offline work of the Mu3e selections.

pub mod calibrate;
pub mod dump;
pub mod explain;
pub mod export;
pub mod import;
mod sample;
pub mod simulate;
pub mod tune;
pub mod validate;
