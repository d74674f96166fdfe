//! The settings and tables of any selection: changes from files and flags, checks, and the hash.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::RangeInclusive;
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;
use toml::{Table, Value};
use xxhash_rust::xxh3::Xxh3;

use super::{Description, Key, Section, print, to_table};

/// The section that changes speed and never a result.
const GPU_SECTION: &str = "cuda";

/// By name, as a recording's header holds them.
pub type Tables = BTreeMap<String, Arc<serde_json::Value>>;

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

/// A selection, with a value for each of its settings.
#[derive(Clone)]
pub struct Configuration {
    description: &'static Description,
    settings: Table,
    /// Use [`Self::attach`] and [`Self::table`] to go through a Rust type.
    pub tables: Tables,
}

impl Configuration {
    /// `None` if the selection has no such preset.
    pub fn preset(description: &'static Description, name: &str) -> Option<Self> {
        description.presets.contains(&name).then(|| Self::of(description, &(description.preset)(name)))
    }

    /// `settings` must be of the selection's own type.
    pub fn of(description: &'static Description, settings: &impl Serialize) -> Self {
        Self { description, settings: to_table(settings), tables: Tables::new() }
    }

    /// From the settings in a recording's header.
    pub fn recorded(
        description: &'static Description,
        settings: &serde_json::Value,
    ) -> Result<Self, SettingsError> {
        let table = serde_json::from_value(settings.clone())
            .map_err(<toml::de::Error as serde::de::Error>::custom)?;
        Ok(Self::of(description, &(description.retype)(table)?))
    }

    pub fn description(&self) -> &'static Description {
        self.description
    }

    /// Panics unless `S` is the selection's own type, or a part of it that allows unknown fields.
    pub fn settings<S: DeserializeOwned>(&self) -> S {
        self.settings.clone().try_into().expect("they have been through this type")
    }

    pub fn setting(&self, section: &str, key: &str) -> Option<&Value> {
        self.settings.get(section)?.get(key)
    }

    /// As a recording's header and the summary hold them.
    pub fn settings_json(&self) -> serde_json::Value {
        serde_json::json!(self.settings)
    }

    pub fn attach(&mut self, name: &str, table: &impl Serialize) {
        // Through text, where an f32 has no more digits than it needs.
        let text = serde_json::to_string(table).expect("a table is numbers and names");
        self.tables.insert(name.into(), Arc::new(serde_json::from_str(&text).expect("it is JSON")));
    }

    /// A table from a recording may be anything, so a selection's `check` should try this.
    pub fn table<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>, SettingsError> {
        let table = self.tables.get(name).map(|table| T::deserialize(&**table)).transpose();
        table.map_err(|why| bad(name, "this table".into(), why.to_string()))
    }

    /// Changes the settings that a TOML file names, and leaves the rest.
    pub fn apply_toml(&mut self, text: &str) -> Result<(), SettingsError> {
        for (section, keys) in text.parse::<Table>()? {
            match keys {
                _ if self.settings.get(&section).is_some_and(Value::is_array) => {
                    self.set_list(&section, keys)?
                }
                Value::Table(keys) => {
                    self.find_section(&section, &section)?;
                    for (key, value) in keys {
                        self.set_value(&format!("{section}.{key}"), value)?;
                    }
                }
                _ => {
                    let why = "it stands outside a section, such as [detector]".into();
                    return Err(bad(&section, keys.to_string(), why));
                }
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
        let (section, key) = self.find_key(name)?;
        let bad = |why: String| bad(name, value.to_string(), why);
        if let Some(why) = key.range.as_ref().and_then(|range| outside(range, &value)) {
            return Err(bad(why));
        }
        let mut table = self.settings.clone();
        let Some(old) = table[section.name].get_mut(key.name) else {
            return Err(bad(format!("give it in a file, under [[{}]]", section.name)));
        };
        if let (Some(old), Some(new)) = (old.as_array(), value.as_array())
            && old.len() != new.len()
        {
            return Err(bad(format!("it needs {} entries", old.len())));
        }
        *old = value.clone();
        self.settings = (self.description.retype)(table).map_err(|error| bad(error.message().into()))?;
        Ok(())
    }

    /// A section that may stand many times, as `[[name]]`, is replaced as a whole.
    fn set_list(&mut self, section: &str, entries: Value) -> Result<(), SettingsError> {
        let bad = |why: String| bad(&format!("[[{section}]]"), "as given".into(), why);
        if !entries.is_array() {
            return Err(bad("write two brackets on each side of its name".into()));
        }
        let mut table = self.settings.clone();
        table[section] = entries;
        self.settings = (self.description.retype)(table).map_err(|error| bad(error.message().into()))?;
        Ok(())
    }

    /// Checks each setting's range, and those that depend on each other. Call it after the last change.
    pub fn check(&self) -> Result<(), SettingsError> {
        for (section, key, value) in self.values() {
            if let Some(why) = key.range.as_ref().and_then(|range| outside(range, value)) {
                return Err(bad(&format!("{}.{}", section.name, key.name), print::value(value), why));
            }
        }
        (self.description.check)(self)
    }

    /// An error for the present value of `section.key`.
    pub fn refuse(&self, name: &str, why: &str) -> Result<(), SettingsError> {
        let value = name.split_once('.').and_then(|(section, key)| self.setting(section, key));
        Err(bad(name, value.map_or("as given".into(), print::value), why.into()))
    }

    /// The name of a table that the selection cannot judge without, and that is not there.
    pub fn missing_table(&self) -> Option<&'static str> {
        let mut required = self.description.tables.iter().filter(|kind| kind.required).map(|kind| kind.name);
        required.find(|name| !self.tables.contains_key(*name))
    }

    /// Identifies all that can change an outcome, and nothing else.
    pub fn hash(&self) -> u64 {
        let Description { name, revision, uses, .. } = self.description;
        let mut hash = Xxh3::new();
        hash.update(format!("{name} {revision}\n").as_bytes());
        for (section, key, value) in self.values() {
            if section.name != GPU_SECTION && uses(self, section.name, key.name) {
                hash.update(format!("{}.{}={}\n", section.name, key.name, print::value(value)).as_bytes());
            }
        }
        self.tables.iter().for_each(|(name, table)| hash.update(format!("{name}={table}\n").as_bytes()));
        hash.digest()
    }

    /// Each setting that has a value, in the order of the description.
    pub fn values(&self) -> impl Iterator<Item = (&'static Section, &'static Key, &Value)> {
        self.description.sections.iter().flat_map(|section| {
            self.entries(section).iter().flat_map(move |entry| {
                section.keys.iter().filter_map(move |key| Some((section, key, entry.get(key.name)?)))
            })
        })
    }

    /// A file that [`Self::apply_toml`] reads back to the same settings.
    pub fn to_commented_toml(&self) -> String {
        print::commented(self.description.sections, &self.settings)
    }

    fn entries(&self, section: &Section) -> &[Value] {
        let value = &self.settings[section.name];
        value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
    }

    /// `name` is what the user wrote.
    fn find_section(&self, section: &str, name: &str) -> Result<&'static Section, SettingsError> {
        let sections = self.description.sections;
        sections.iter().find(|known| known.name == section).ok_or_else(|| SettingsError::Unknown {
            name: name.into(),
            choices: sections.iter().map(|section| section.name).collect(),
        })
    }

    fn find_key(&self, name: &str) -> Result<(&'static Section, &'static Key), SettingsError> {
        let (section, key) = name.split_once('.').unwrap_or((name, ""));
        let section = self.find_section(section, name)?;
        let key =
            section.keys.iter().find(|known| known.name == key).ok_or_else(|| SettingsError::Unknown {
                name: name.into(),
                choices: section.keys.iter().map(|key| key.name).collect(),
            })?;
        Ok((section, key))
    }
}

impl PartialEq for Configuration {
    fn eq(&self, other: &Self) -> bool {
        self.description.name == other.description.name
            && self.settings == other.settings
            && self.tables == other.tables
    }
}

impl fmt::Debug for Configuration {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(
            f,
            "{} with {:?} and the tables {:?}",
            self.description.name,
            self.settings,
            self.tables.keys()
        )
    }
}

fn bad(name: &str, value: String, why: String) -> SettingsError {
    SettingsError::BadValue { name: name.into(), value, why }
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
