//! Resolves a preset, a file, `--set` and a recording's header to one set of settings.

use std::path::PathBuf;

use anyhow::{Context, Result};
use thresher_kernels::{Preset, Settings};
use thresher_replay::input::InputFile;
use thresher_replay::ledger::hash_text;

use super::{one_of, read_text};

#[derive(clap::Args, Clone, Debug, Default)]
#[command(next_help_heading = "Settings (applied in this order)")]
pub struct SettingsFlags {
    /// The settings to start from [default: default]
    #[arg(long, value_parser = one_of(&Preset::ALL))]
    pub preset: Option<Preset>,

    /// A file of settings, as `thresher config` prints them. It may leave any out
    #[arg(long, value_name = "FILE.toml")]
    pub config: Option<PathBuf>,

    /// One setting; may be repeated
    #[arg(long, value_name = "SECTION.KEY=VALUE")]
    pub set: Vec<String>,
}

impl SettingsFlags {
    pub fn resolve(&self) -> Result<Settings> {
        let mut settings = Settings::preset(self.preset.unwrap_or(Preset::Default));
        if let Some(path) = &self.config {
            settings.apply_toml(&read_text(path)?).with_context(|| format!("in {}", path.display()))?;
        }
        self.adjust(settings)
    }

    /// Applies `--set` alone, to settings from elsewhere.
    fn adjust(&self, mut settings: Settings) -> Result<Settings> {
        for assignment in &self.set {
            settings.set(assignment).with_context(|| format!("in --set {assignment}"))?;
        }
        settings.check()?;
        Ok(settings)
    }

    /// Says which settings it chose, where there is a choice.
    pub fn for_input(&self, file: &InputFile) -> Result<Settings> {
        let name = file.path.display();
        let Some(recorded) = file.settings() else {
            if file.is_recording && file.header.is_none() {
                log::info!("using the command line's settings, as the header of {name} is damaged");
            }
            return self.resolve();
        };
        let (settings, whose) = if self.name_a_base() {
            (self.resolve()?, "the command line's settings, not those recorded in")
        } else {
            let recorded = serde_json::from_value(recorded.clone())
                .with_context(|| format!("cannot use the settings in {name} (give others with --preset)"))?;
            let whose = match self.set[..] {
                [] => "the settings recorded in",
                _ => "--set on top of the settings recorded in",
            };
            (self.adjust(recorded)?, whose)
        };
        log::info!("using {whose} {name} (hash {})", hash_text(settings.hash()));
        Ok(settings)
    }

    /// Whether the flags say what to start from.
    pub fn name_a_base(&self) -> bool {
        self.preset.is_some() || self.config.is_some()
    }
}
