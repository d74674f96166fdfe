//! The selection on every backend, held against the reference and against geometry.

mod agreement;
mod backends;
mod fits;
mod frames;
mod hard_cases;
mod settings;
