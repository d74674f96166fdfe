//! The settings on points: their presets, and the checks of those that depend on each other.

use super::keys::{Method, SelectionSettings, Settings};
use crate::selection::{Configuration, SettingsError};

/// Under this, tracks are too straight to give a momentum.
const WEAKEST_FIELD_TESLA: f32 = 0.01;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Preset {
    #[default]
    Default,
    Thesis,
    Commissioning,
}

impl Preset {
    pub const ALL: [Self; 3] = [Self::Default, Self::Thesis, Self::Commissioning];
}

impl Settings {
    pub fn preset(preset: Preset) -> Self {
        let mut settings = Self::default();
        match preset {
            Preset::Default => {}
            Preset::Thesis => {
                settings.selection.method = Method::Thesis;
                settings.limits.triplets = 512;
                settings.limits.tracks = 20;
                settings.track.max_momentum_mev = 1000.0;
                settings.track.max_chi2 = 32.0;
                settings.vertex.max_energy_error_mev = 15.0;
                settings.vertex.max_chi2 = 800.0;
                settings.vertex.max_target_distance_mm = 20.0;
                settings.vertex.max_momentum_mev = 15.0;
            }
            Preset::Commissioning => {
                settings.selection = SelectionSettings { method: Method::None, prescale: 1000 };
            }
        }
        settings
    }

    pub(crate) fn check_together(&self, configuration: &Configuration) -> Result<(), SettingsError> {
        let detector = &self.detector;
        if !detector.layer_radius_mm.is_sorted_by(|inner, outer| inner < outer) {
            return configuration
                .refuse("detector.layer_radius_mm", "the radii must grow from layer to layer");
        }
        if self.selection.method == Method::None {
            return Ok(());
        }
        if detector.field_tesla.abs() < WEAKEST_FIELD_TESLA {
            let why = "fits need a field; without one, use --preset commissioning";
            return configuration.refuse("detector.field_tesla", why);
        }
        if detector.target_radius_mm >= detector.layer_radius_mm[0] {
            return configuration.refuse("detector.target_radius_mm", "the target must lie inside layer 0");
        }
        if self.thesis.min_radius_mm >= self.thesis.max_radius_mm {
            return configuration.refuse("thesis.min_radius_mm", "it must be less than thesis.max_radius_mm");
        }
        Ok(())
    }
}
