//! The search for mu -> eee, on points and on raw hits with times.

mod budget;
pub(crate) mod candidate;
pub(crate) mod cpu;
pub(crate) mod cuda;
pub mod cut;
pub mod formulas;
pub mod pixels;
pub mod points;
pub mod reference;
pub mod settings;
pub mod tally;
