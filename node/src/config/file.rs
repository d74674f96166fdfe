//! A file for `--config`: sections of settings, and above them keys that name the preset and the tables.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use thresher_kernels::selection::Configuration;
use toml::{Table, Value};

use super::tables::TableFlags;
use super::values::{at_home, read_text};
use crate::selections::{self, DEFAULT_PRESET};

#[derive(Default)]
pub(super) struct SettingsFile {
    pub path: PathBuf,
    pub preset: Option<String>,
    /// As the working folder sees them.
    pub tables: BTreeMap<&'static str, PathBuf>,
    sections: Table,
}

impl SettingsFile {
    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(&read_text(path)?, path).with_context(|| format!("in {}", path.display()))
    }

    fn parse(text: &str, path: &Path) -> Result<Self> {
        let mut sections: Table = text.parse()?;
        // `thresher config --config my.toml > my.toml` leaves such a file.
        if sections.values().all(|section| section.as_table().is_some_and(Table::is_empty)) {
            log::info!("{} sets nothing, so the preset's settings hold", path.display());
        }
        let mut take = |key: &str| {
            let holds_key = |section: &Value| section.as_table().is_some_and(|keys| keys.contains_key(key));
            if let Some((section, _)) = sections.iter().find(|(_, section)| holds_key(section)) {
                bail!("`{key}` stands in [{section}]: move it above the first section");
            }
            let text = sections.remove(key).map(Value::try_into::<String>).transpose();
            text.with_context(|| format!("`{key}` must be text in quotes"))
        };
        let beside = |name: String| at_home(&name).map(|name| path.parent().unwrap_or(path).join(name));
        let preset = take("preset")?;
        let mut tables = BTreeMap::new();
        for format in TableFlags::formats() {
            tables.extend(take(format.name)?.map(beside).transpose()?.map(|path| (format.name, path)));
        }
        preset.as_deref().map(selections::preset).transpose()?;
        Ok(Self { path: path.into(), preset, tables, sections })
    }

    /// `name` is `section.key`.
    pub fn value_of(&self, name: &str) -> Option<&Value> {
        let (section, key) = name.split_once('.')?;
        self.sections.get(section)?.get(key)
    }

    pub fn apply_to(&self, preset: &str) -> Result<Configuration> {
        let apply = |preset| {
            let mut configuration = selections::preset(preset)?;
            configuration.apply_toml(&self.sections.to_string())?;
            anyhow::Ok(configuration)
        };
        apply(preset).with_context(|| {
            match selections::presets().into_iter().find(|other| apply(other).is_ok()) {
                Some(other) => format!("in {}, which would suit --preset {other}", self.path.display()),
                None => format!("in {}", self.path.display()),
            }
        })
    }

    pub fn print(configuration: &Configuration, tables: &BTreeMap<&str, PathBuf>) -> Result<String> {
        let (mut text, presets) = (String::new(), configuration.description().presets);
        if !presets.contains(&DEFAULT_PRESET) {
            writeln!(text, "preset = {}", Value::from(presets[0]))?;
        }
        for (name, path) in tables {
            writeln!(text, "{name} = {}", Value::from(path.to_string_lossy().as_ref()))?;
        }
        Ok(format!("{text}{}{}", if text.is_empty() { "" } else { "\n" }, configuration.to_commented_toml()))
    }
}
