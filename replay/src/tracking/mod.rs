//! The offline work of the selections that find straight tracks.

mod calibrate;
pub mod dump;
mod hot;
pub mod import;
mod pixels;
pub mod sample;
pub mod score;
pub mod simulate;
mod tables;
mod truth;

pub use calibrate::calibrate;
pub use hot::HotHits;
pub use pixels::Planes;
pub use tables::{read_alignment, read_mask};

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
