//! Straight tracks through planes: LHCb's VELO, with pixels or with strips, and showers in a calorimeter.
//!
//! `reference.rs` states the search among points, which `velo` and `calorimeter` share. docs/tracking.md explains it.

mod cpu;
mod cuda;
mod description;
mod event;
mod formulas;
mod plots;
mod product;
mod reference;
mod rules;
mod selector;
mod settings;
mod showers;
pub mod strips;

pub use description::{CALORIMETER, VELO, VELO_STRIPS};
pub use product::{Block, Branch, HitId, Origin, Track, TrackHead};
