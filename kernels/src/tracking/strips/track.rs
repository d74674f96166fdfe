//! A track among strips.

use super::settings::STATIONS;
use crate::tracking::formulas::Line;

/// In place of a hit.
pub const NO_HIT: u16 = u16::MAX;

/// Its hits are places in the sorted hits, from the outermost on.
#[derive(Clone, Copy)]
pub struct Track {
    pub radial: [u16; STATIONS],
    /// One for each R hit.
    pub phi: [u16; STATIONS],
    pub radial_hits: usize,
    pub phi_hits: usize,
    pub zone: usize,
    pub radial_cost: f32,
    pub cost: f32,
    /// Stated at the mean of its hits.
    pub line: Line<f32>,
}
