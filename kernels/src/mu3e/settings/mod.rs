//! The settings of both searches, and their presets.

mod keys;
pub(crate) mod lines;
mod pixel_keys;
pub(crate) mod pixels;
mod presets;

pub use crate::compute::schema::{Key, Section};
pub use crate::selection::SettingsError;
pub use keys::*;
pub use lines::{Line, LineKind, line_counters};
pub use pixel_keys::{MichelSettings, MissingHitSettings, TargetSettings, TimeSettings};
pub use pixels::PixelSettings;
pub use presets::Preset;
