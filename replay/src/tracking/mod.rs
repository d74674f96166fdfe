//! The offline work of the selections that find straight tracks.

pub mod dump;
pub mod import;
pub mod sample;
pub mod score;
pub mod simulate;
mod truth;

use thresher_kernels::selection::Description;
use thresher_kernels::tracking::{CALORIMETER, VELO, VELO_STRIPS};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detector {
    Pixels,
    Strips,
    Calorimeter,
}

impl Detector {
    pub fn description(self) -> &'static Description {
        match self {
            Self::Pixels => &VELO,
            Self::Strips => &VELO_STRIPS,
            Self::Calorimeter => &CALORIMETER,
        }
    }
}
