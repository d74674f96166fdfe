//! Resolves a preset, a file, `--set`, tables and a recording's header to one selection and its settings.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, bail, ensure};
use clap::builder::PossibleValuesParser;
use thresher_kernels::selection::Configuration;
use thresher_replay::input::InputFile;
use thresher_replay::ledger::hash_text;

use super::file::SettingsFile;
use super::tables::TableFlags;
use crate::selection::Tables;
use crate::selections::{self, DEFAULT_PRESET};

#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "Settings (applied in this order)")]
pub(crate) struct SelectionFlags {
    /// The selection, and the settings to start from [default: default]
    #[arg(long, value_parser = PossibleValuesParser::new(selections::presets()))]
    pub preset: Option<String>,

    /// A file of settings, as `thresher config` prints them. It may leave any out
    #[arg(long, value_name = "FILE.toml")]
    pub config: Option<PathBuf>,

    /// One setting; may be repeated
    #[arg(long, value_name = "SECTION.KEY=VALUE")]
    pub set: Vec<String>,

    #[command(flatten)]
    pub tables: TableFlags,

    /// The file is read once, since it may be a pipe. The tables are its own and those of the flags.
    #[arg(skip)]
    files: Arc<OnceLock<Files>>,
}

struct Files {
    settings: SettingsFile,
    tables: TableFlags,
}

impl SelectionFlags {
    pub fn resolve(&self) -> Result<Configuration> {
        self.resolve_from(DEFAULT_PRESET)
    }

    /// Starts from this preset, unless the flags or the file name another.
    pub fn resolve_from(&self, preset: &str) -> Result<Configuration> {
        let configuration = self.adjust(self.base(preset)?)?;
        if let Some(why) = self.unused_table(&configuration)? {
            bail!(why);
        }
        Ok(configuration)
    }

    /// Refuses what suits no selection, before any input has said which is meant.
    pub fn check(&self) -> Result<()> {
        let mut results = selections::presets().into_iter().map(|preset| self.adjust(self.base(preset)?));
        let by_default = results.next().expect("there is a preset");
        by_default.or_else(|error| results.find_map(Result::ok).ok_or(error)).map(drop)
    }

    /// What the flags leave open comes from the recording: its selection, its settings and its tables.
    fn resolve_for(&self, file: &InputFile) -> Result<Configuration> {
        let Some(header) = &file.header else { return self.adjust(self.base(DEFAULT_PRESET)?) };
        let name = file.path.display();
        let its_preset = selections::first_preset(
            selections::named(header.selection()).with_context(|| format!("cannot use {name}"))?,
        );
        let recorded = if self.name_a_base() { Ok(None) } else { selections::recorded(header) };
        let recorded = recorded
            .with_context(|| format!("cannot use the settings in {name} (give others with --preset)"))?;
        let mut configuration = recorded.map_or_else(|| self.base(its_preset), Ok)?;
        configuration.tables.clone_from(&header.tables);
        let description = configuration.description();
        configuration.tables.retain(|name, _| description.takes(name));
        self.adjust(configuration)
    }

    /// For the first recording among these, and without a word. It says which shape all are to have.
    pub fn resolve_for_first(&self, files: &[InputFile]) -> Result<Configuration> {
        match files.iter().find(|file| file.header.is_some()) {
            Some(file) => self.resolve_for(file),
            None => self.adjust(self.base(DEFAULT_PRESET)?),
        }
    }

    /// Says which settings it chose, where there is a choice.
    pub fn for_input(&self, file: &InputFile) -> Result<Configuration> {
        let (name, configuration) = (file.path.display(), self.resolve_for(file)?);
        if file.settings().is_some() {
            let whose = match self.set[..] {
                _ if self.name_a_base() => "the command line's settings, not those recorded in",
                [] => "the settings recorded in",
                _ => "--set on top of the settings recorded in",
            };
            log::info!("using {whose} {name} (hash {})", hash_text(configuration.hash()));
        } else if file.is_recording && file.header.is_none() {
            log::info!("using the command line's settings, as the header of {name} is damaged");
        }
        for (&table, path) in &self.files()?.tables.paths {
            let recorded = file.header.as_ref().and_then(|header| header.tables.get(table));
            if recorded.is_some() && configuration.tables.get(table) != recorded {
                log::info!("using the {table} in {}, and not what is recorded in {name}", path.display());
            }
        }
        Ok(configuration)
    }

    /// That of the flags, or else of their file.
    pub fn preset_name(&self) -> Result<String> {
        let in_file = self.files()?.settings.preset.as_deref();
        Ok(self.preset.as_deref().or(in_file).unwrap_or(DEFAULT_PRESET).into())
    }

    /// Whether the flags say what to start from.
    pub fn name_a_base(&self) -> bool {
        self.preset.is_some() || self.config.is_some()
    }

    /// The same flags, whose files are read again.
    pub fn afresh(&self) -> Self {
        Self { files: Arc::default(), ..self.clone() }
    }

    /// Names each flag that hides what the file says.
    pub fn overrides(&self) -> Result<Vec<String>> {
        let file = &self.files()?.settings;
        let hidden = |assignment: &String| {
            let value = file.value_of(assignment.split_once('=')?.0.trim())?;
            Some(format!("--set {assignment} overrides the {value} in {}", file.path.display()))
        };
        let tables = self.tables.paths.keys().filter(|name| file.tables.contains_key(*name));
        let tables =
            tables.map(|name| format!("--{name} overrides the table that {} names", file.path.display()));
        Ok(self.set.iter().filter_map(hidden).chain(tables).collect())
    }

    pub fn tables_for(&self, configuration: &Configuration) -> Result<Tables> {
        self.files()?.tables.read_for(selections::of(configuration))
    }

    /// Names a table that only an import would use.
    pub fn unused_table(&self, configuration: &Configuration) -> Result<Option<String>> {
        let tables = &self.files()?.tables;
        Ok(tables
            .paths
            .keys()
            .find(|name| !configuration.description().takes(name))
            .map(|name| tables.not_taken(name)))
    }

    /// Every file that the flags name, themselves or through another.
    pub fn paths(&self) -> Result<Vec<PathBuf>> {
        Ok(self.files()?.tables.paths.values().cloned().chain(self.config.clone()).collect())
    }

    /// A file for `--config` that gives this configuration. Its tables are those that will lie `beside` it, and
    /// otherwise those of the flags, which get whole paths since the text may be saved anywhere.
    pub fn to_file(
        &self,
        configuration: &Configuration,
        beside: impl IntoIterator<Item = (&'static str, PathBuf)>,
    ) -> Result<String> {
        let mut tables = self.files()?.tables.paths.clone();
        for path in tables.values_mut() {
            *path = std::path::absolute(&path)?;
        }
        tables.extend(beside);
        SettingsFile::print(configuration, &tables)
    }

    fn files(&self) -> Result<&Files> {
        if let Some(files) = self.files.get() {
            return Ok(files);
        }
        let settings = self.config.as_deref().map_or(Ok(SettingsFile::default()), SettingsFile::read)?;
        let tables =
            TableFlags::new(settings.tables.clone().into_iter().chain(self.tables.paths.clone()).collect());
        Ok(self.files.get_or_init(|| Files { settings, tables }))
    }

    /// The preset and the file.
    fn base(&self, default_preset: &str) -> Result<Configuration> {
        let file = &self.files()?.settings;
        if let (Some(flag), Some(key)) = (&self.preset, &file.preset) {
            ensure!(flag == key, "{} is for the preset {key:?}, and --preset is {flag}", file.path.display());
        }
        let preset = self.preset.as_deref().or(file.preset.as_deref()).unwrap_or(default_preset);
        file.apply_to(preset)
    }

    /// Applies `--set` and the tables, and checks the result.
    fn adjust(&self, mut configuration: Configuration) -> Result<Configuration> {
        for assignment in &self.set {
            configuration.set(assignment).with_context(|| format!("in --set {assignment}"))?;
        }
        for (name, table) in self.tables_for(&configuration)?.0 {
            if configuration.description().takes(name) {
                table.attach_to(&mut configuration)?;
            }
        }
        configuration.check()?;
        Ok(configuration)
    }
}
