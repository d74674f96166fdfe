//! Resolves a preset, a file, `--set`, tables and a recording's header to one selection and its settings.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, bail, ensure};
use clap::builder::PossibleValuesParser;
use thresher_kernels::mu3e::pixels::{self, MASK, Mask, SENSORS, UNJUDGED_GROUP};
use thresher_kernels::selection::Configuration;
use thresher_kernels::xenon::{CHANNELS, Channels};
use thresher_replay::import::{Sensors, read_mask};
use thresher_replay::input::InputFile;
use thresher_replay::ledger::hash_text;
use thresher_replay::xenon::read_channels;

use super::file::SettingsFile;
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

    /// The table that places pixel ids: CSV (id,vx,vy,vz,rowx,rowy,rowz,colx,coly,colz), or a ROOT file's
    #[arg(long, value_name = "FILE.csv")]
    pub sensors: Option<PathBuf>,

    /// Sensors and pixels for the selection to ignore: CSV (sensor,column,row), or a summary with its proposal
    #[arg(long, value_name = "FILE")]
    pub mask: Option<PathBuf>,

    /// The channels of a xenon detector: CSV (channel,array,gain,x,y)
    #[arg(long, value_name = "FILE.csv")]
    pub channels: Option<PathBuf>,

    /// They are read once, since one may be a pipe.
    #[arg(skip)]
    pub(super) files: Arc<OnceLock<Files>>,
}

pub(super) struct Files {
    settings: SettingsFile,
    sensors: Option<(PathBuf, Sensors)>,
    mask: Option<(PathBuf, Mask)>,
    channels: Option<(PathBuf, Channels)>,
}

impl SelectionFlags {
    pub fn resolve(&self) -> Result<Configuration> {
        self.resolve_from(DEFAULT_PRESET)
    }

    /// Starts from this preset, unless the flags or the file name another.
    pub fn resolve_from(&self, preset: &str) -> Result<Configuration> {
        let configuration = self.adjust(self.base(preset)?)?;
        if let Some(path) = self.unused_sensors(&configuration)? {
            bail!(not_for_points(path));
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
        let its_preset = selections::of(header).with_context(|| format!("cannot use {name}"))?.presets[0];
        let recorded = if self.name_a_base() { Ok(None) } else { selections::recorded(header) };
        let recorded = recorded
            .with_context(|| format!("cannot use the settings in {name} (give others with --preset)"))?;
        let mut configuration = recorded.map_or_else(|| self.base(its_preset), Ok)?;
        configuration.tables.clone_from(&header.tables);
        let kinds = configuration.description().tables;
        configuration.tables.retain(|name, _| kinds.iter().any(|kind| kind.name == name));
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
        for (table, path) in self.table_paths()? {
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
        let tables = [
            (SENSORS, &self.sensors, &file.sensors),
            (MASK, &self.mask, &file.mask),
            (CHANNELS, &self.channels, &file.channels),
        ]
        .into_iter();
        let tables = tables.filter(|(_, flag, key)| flag.is_some() && key.is_some());
        let tables = tables
            .map(|(name, ..)| format!("--{name} overrides the table that {} names", file.path.display()));
        Ok(self.set.iter().filter_map(hidden).chain(tables).collect())
    }

    pub fn sensor_table(&self) -> Result<Option<&Sensors>> {
        Ok(self.files()?.sensors.as_ref().map(|(_, sensors)| sensors))
    }

    /// The sensor table, if there is one and this selection does not take it.
    pub fn unused_sensors(&self, configuration: &Configuration) -> Result<Option<&Path>> {
        let path = self.files()?.sensors.as_ref().map(|(path, _)| &**path);
        Ok(path.filter(|_| !takes(configuration, SENSORS)))
    }

    /// Every file that the flags name, themselves or through another.
    pub fn paths(&self) -> Result<Vec<PathBuf>> {
        Ok(self.table_paths()?.into_iter().map(|(_, path)| path.into()).chain(self.config.clone()).collect())
    }

    /// A file for `--config` that gives this configuration, with the tables that these flags name.
    pub fn to_file(&self, configuration: &Configuration) -> Result<String> {
        SettingsFile::print(configuration, &self.table_paths()?)
    }

    fn table_paths(&self) -> Result<Vec<(&'static str, &Path)>> {
        let Files { sensors, mask, channels, .. } = self.files()?;
        let sensors = sensors.iter().map(|(path, _)| (SENSORS, &**path));
        let channels = channels.iter().map(|(path, _)| (CHANNELS, &**path));
        Ok(sensors.chain(mask.iter().map(|(path, _)| (MASK, &**path))).chain(channels).collect())
    }

    fn files(&self) -> Result<&Files> {
        if let Some(files) = self.files.get() {
            return Ok(files);
        }
        let settings = self.config.as_deref().map_or(Ok(SettingsFile::default()), SettingsFile::read)?;
        let sensors = self.sensors.clone().or(settings.sensors.clone());
        let sensors = sensors.map(|path| Sensors::read(&path).map(|table| (path, table))).transpose()?;
        let mask = self.mask.clone().or(settings.mask.clone());
        let mask = mask.map(|path| read_mask(&path).map(|table| (path, table))).transpose()?;
        if let (Some((sensors_path, sensors)), Some((mask_path, mask))) = (&sensors, &mask)
            && let Some(sensor) = first_unknown(mask, &sensors.central()?)
        {
            log::warn!(
                "{} masks sensor {sensor}, which is not in {}: is it for another geometry?",
                mask_path.display(),
                sensors_path.display()
            );
        }
        let channels = self.channels.clone().or(settings.channels.clone());
        let channels = channels.map(|path| read_channels(&path).map(|table| (path, table))).transpose()?;
        Ok(self.files.get_or_init(|| Files { settings, sensors, mask, channels }))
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
        if let Some(sensors) = self.sensor_table()?.filter(|_| takes(&configuration, SENSORS)) {
            configuration.attach(SENSORS, &sensors.central()?);
        }
        match &self.files()?.mask {
            Some((path, _)) if !takes(&configuration, MASK) => bail!(not_for_points(path)),
            Some((_, mask)) if mask.is_empty() => drop(configuration.tables.remove(MASK)),
            Some((_, mask)) => configuration.attach(MASK, mask),
            None => {}
        }
        if let Some((path, channels)) = &self.files()?.channels {
            ensure!(
                takes(&configuration, CHANNELS),
                "{} is for a xenon detector: add --preset xenon",
                path.display()
            );
            configuration.attach(CHANNELS, channels);
        }
        configuration.check()?;
        Ok(configuration)
    }
}

fn not_for_points(table: &Path) -> String {
    format!("{} is for raw hits, and these settings are not: add --preset pixels", table.display())
}

/// Of the central station, since a sensor table may lack the others.
fn first_unknown(mask: &Mask, sensors: &pixels::Sensors) -> Option<u16> {
    let masked = mask.sensors.iter().copied().chain(mask.pixels.iter().map(|pixel| (pixel >> 16) as u16));
    masked
        .filter(|&sensor| usize::from(sensor >> 10) < UNJUDGED_GROUP)
        .find(|&sensor| sensors.get(sensor).is_none())
}

fn takes(configuration: &Configuration, table: &str) -> bool {
    configuration.description().tables.iter().any(|kind| kind.name == table)
}
