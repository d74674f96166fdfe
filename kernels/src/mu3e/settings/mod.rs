//! The settings on points: their presets, and the checks of those that depend on each other.

mod keys;

use serde::{Deserialize, Serialize};

pub use crate::compute::schema::{Key, Section};
pub use crate::selection::SettingsError;
pub use keys::*;

use super::points::POINTS;
use crate::selection::Configuration;

/// Under this, tracks are too straight to give a momentum.
const WEAKEST_FIELD_TESLA: f32 = 0.01;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[repr(u32)]
pub enum Method {
    None,
    Pointing,
    Thesis,
}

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

    pub fn configuration(&self) -> Configuration {
        Configuration::of(&POINTS, self)
    }

    /// Changes the settings that a TOML file names, and leaves the rest.
    pub fn apply_toml(&mut self, text: &str) -> Result<(), SettingsError> {
        self.change(|configuration| configuration.apply_toml(text))
    }

    /// Takes `section.key=value`. A name needs no quotes.
    pub fn set(&mut self, assignment: &str) -> Result<(), SettingsError> {
        self.change(|configuration| configuration.set(assignment))
    }

    /// Checks each setting's range, and those that depend on each other. Call it after the last change.
    pub fn check(&self) -> Result<(), SettingsError> {
        self.configuration().check()
    }

    /// Identifies everything that can change a verdict.
    pub fn hash(&self) -> u64 {
        self.configuration().hash()
    }

    /// A file that `apply_toml` reads back to the same settings.
    pub fn to_commented_toml(&self) -> String {
        self.configuration().to_commented_toml()
    }

    fn change(
        &mut self,
        change: impl FnOnce(&mut Configuration) -> Result<(), SettingsError>,
    ) -> Result<(), SettingsError> {
        let mut configuration = self.configuration();
        let result = change(&mut configuration);
        *self = configuration.settings();
        result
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
