//! Straight tracks through planes: LHCb's VELO, with pixels or with strips, and showers in a calorimeter.
//!
//! `reference.rs` states the search among points, which `velo` and `calorimeter` share. docs/tracking.md explains it.

mod cpu;
mod cuda;
mod description;
mod event;
mod formulas;
mod plots;
mod prepare;
mod product;
mod reference;
mod rules;
mod selector;
mod settings;
mod showers;
pub mod strips;
mod tables;

pub use description::{CALORIMETER, VELO, VELO_STRIPS};
pub use product::{Block, Branch, HitId, Origin, Track, TrackHead};
pub use selector::{HITS, MASKED_HITS, MISPLACED_LAYER_EVENTS, STRAY_HIT_EVENTS, TRACKS};
pub use settings::{DetectorSettings, Layout, ScatterSettings};
pub use tables::{ALIGNMENT, Alignment, Correction, MASK, Mask, MaskedPoint};
