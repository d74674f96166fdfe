//! The search for mu -> eee, on points and on raw hits with times.
//!
//! Each module builds only on those before it: [`settings`] and [`cut`]; [`formulas`]; what the backends share
//! (`budget`, `candidate`, [`tally`] and `raw`); the backends ([`reference`], `cpu` and `cuda`); and the two
//! selections, [`points`] and [`pixels`].

mod budget;
pub mod candidate;
pub(crate) mod cpu;
pub(crate) mod cuda;
pub mod cut;
pub mod formulas;
pub mod pixels;
pub mod points;
mod raw;
pub mod reference;
pub mod settings;
pub mod stage;
pub mod tally;
