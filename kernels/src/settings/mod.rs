//! Settings: presets, changes from files and flags, checks, and the commented file.

mod keys;
mod print;
mod schema;

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};
use toml::{Table, Value};

pub use keys::*;
pub use schema::{Key, Section};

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

#[derive(Debug, thiserror::Error)]
pub enum SettingsError {
    #[error("{0}")]
    Syntax(#[from] toml::de::Error),
    #[error("`{0}` is not of the form section.key=value")]
    NotAnAssignment(String),
    #[error("there is no setting `{name}`; the choices there are {}", .choices.join(", "))]
    Unknown { name: String, choices: Vec<&'static str> },
    #[error("{name} cannot be {value}: {why}")]
    BadValue { name: String, value: String, why: String },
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

    /// Changes the settings that a TOML file names, and leaves the rest.
    pub fn apply_toml(&mut self, text: &str) -> Result<(), SettingsError> {
        for (section, keys) in text.parse::<Table>()? {
            let Value::Table(keys) = keys else {
                let why = "it stands outside a section, such as [detector]".into();
                return Err(SettingsError::BadValue { name: section, value: keys.to_string(), why });
            };
            find_section(&section)?;
            for (key, value) in keys {
                self.set_value(&format!("{section}.{key}"), value)?;
            }
        }
        Ok(())
    }

    /// Takes `section.key=value`. A name needs no quotes.
    pub fn set(&mut self, assignment: &str) -> Result<(), SettingsError> {
        let (name, text) =
            assignment.split_once('=').ok_or_else(|| SettingsError::NotAnAssignment(assignment.into()))?;
        let text = text.trim();
        let value = text.parse().or_else(|_| text.parse().map(Value::Float));
        self.set_value(name.trim(), value.unwrap_or_else(|_| text.into()))
    }

    fn set_value(&mut self, name: &str, value: Value) -> Result<(), SettingsError> {
        let (section, key) = find_key(name)?;
        let bad = |why: String| SettingsError::BadValue { name: name.into(), value: value.to_string(), why };
        if let Some(why) = key.range.as_ref().and_then(|range| outside(range, &value)) {
            return Err(bad(why));
        }
        let mut table = self.to_table();
        if let (Some(old), Some(new)) = (table[section.name][key.name].as_array(), value.as_array())
            && old.len() != new.len()
        {
            return Err(bad(format!("it needs {} entries", old.len())));
        }
        table[section.name][key.name] = value.clone();
        *self = table.try_into().map_err(|error: toml::de::Error| bad(error.message().into()))?;
        Ok(())
    }

    /// Checks each setting's range, and those that depend on each other. Call it after the last change.
    pub fn check(&self) -> Result<(), SettingsError> {
        let table = self.to_table();
        let bad = |section: &str, key: &str, why: String| {
            let (name, value) = (format!("{section}.{key}"), print::value(&table[section][key]));
            Err(SettingsError::BadValue { name, value, why })
        };
        for section in SECTIONS {
            for key in section.keys {
                let value = &table[section.name][key.name];
                if let Some(why) = key.range.as_ref().and_then(|range| outside(range, value)) {
                    return bad(section.name, key.name, why);
                }
            }
        }

        let detector = &self.detector;
        if !detector.layer_radius_mm.is_sorted_by(|inner, outer| inner < outer) {
            return bad("detector", "layer_radius_mm", "the radii must grow from layer to layer".into());
        }
        if self.selection.method == Method::None {
            return Ok(());
        }
        if detector.field_tesla.abs() < WEAKEST_FIELD_TESLA {
            let why = "fits need a field; without one, use --preset commissioning";
            return bad("detector", "field_tesla", why.into());
        }
        if detector.target_radius_mm >= detector.layer_radius_mm[0] {
            return bad("detector", "target_radius_mm", "the target must lie inside layer 0".into());
        }
        if self.thesis.min_radius_mm >= self.thesis.max_radius_mm {
            return bad("thesis", "min_radius_mm", "it must be less than thesis.max_radius_mm".into());
        }
        Ok(())
    }

    /// Identifies everything that can change a verdict.
    pub fn hash(&self) -> u64 {
        let mut table = self.to_table();
        table.remove("cuda");
        xxhash_rust::xxh3::xxh3_64(print::assignments(&table).as_bytes())
    }

    fn to_table(self) -> Table {
        Table::try_from(self).expect("settings are numbers and names")
    }
}

fn find_section(name: &str) -> Result<&'static Section, SettingsError> {
    SECTIONS.iter().find(|section| section.name == name).ok_or_else(|| SettingsError::Unknown {
        name: name.into(),
        choices: SECTIONS.iter().map(|section| section.name).collect(),
    })
}

fn find_key(name: &str) -> Result<(&'static Section, &'static Key), SettingsError> {
    let (section, key) = name.split_once('.').unwrap_or((name, ""));
    let unknown = |choices| SettingsError::Unknown { name: name.into(), choices };
    let section = find_section(section).map_err(|_| unknown(SECTIONS.iter().map(|s| s.name).collect()))?;
    let key = section.keys.iter().find(|known| known.name == key);
    Ok((section, key.ok_or_else(|| unknown(section.keys.iter().map(|key| key.name).collect()))?))
}

/// Says so if a number, or any number of a list, is NaN or out of range.
fn outside(range: &RangeInclusive<f64>, value: &Value) -> Option<String> {
    let inside = match *value {
        Value::Array(ref entries) => return entries.iter().find_map(|entry| outside(range, entry)),
        Value::Integer(number) => range.contains(&(number as f64)),
        // As f32, or a setting that is exactly on its bound could round to just past it.
        Value::Float(number) => (*range.start() as f32..=*range.end() as f32).contains(&(number as f32)),
        _ => true,
    };
    (!inside).then(|| format!("it must be from {} to {}", range.start(), range.end()))
}
