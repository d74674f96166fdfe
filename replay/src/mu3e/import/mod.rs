//! Reads Mu3e's hits, sensor tables and masks.

mod mask;
mod pixel_id;
mod points;
mod raw_hits;
mod root;
mod sensors;
mod write;

pub use mask::read_mask;
pub use points::import_points;
pub use raw_hits::{import_raw_hits, last_clock_tick};
pub use root::{RootReader, RootTable};
pub use sensors::Sensors;
pub use write::{mask_csv, sensors_csv};
