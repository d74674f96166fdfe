//! What the muon's mass fixes.

pub const MUON_MASS_MEV: f32 = 105.658;
/// No track of a muon decay is stiffer.
pub const ENDPOINT_MEV: f32 = MUON_MASS_MEV / 2.0;
