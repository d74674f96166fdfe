//! Changes a configuration by a file or a flag.

use toml::{Table, Value};

use super::configuration::{Configuration, SettingsError, bad, outside};
use crate::compute::schema::{Key, Section};

impl Configuration {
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
        self.settings = (self.description().retype)(table).map_err(|error| bad(error.message().into()))?;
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
        self.settings = (self.description().retype)(table).map_err(|error| bad(error.message().into()))?;
        Ok(())
    }

    /// `name` is what the user wrote.
    fn find_section(&self, section: &str, name: &str) -> Result<&'static Section, SettingsError> {
        let sections = self.description().sections;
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
