//! The flags of a command that runs several selections at once.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::{ArgAction, ArgMatches, Args, Command, FromArgMatches};
use thresher_kernels::selection::Configuration;

use super::selection::SelectionFlags;
use crate::selections;

/// As [`SelectionFlags`], where `--preset` and `--config` may be repeated.
pub(crate) struct SeveralSelections {
    presets: Vec<String>,
    files: Vec<PathBuf>,
    common: SelectionFlags,
}

impl SeveralSelections {
    /// By the name of its preset. Among several, a file is for the preset that it names.
    pub fn resolve(&self) -> Result<BTreeMap<String, Configuration>> {
        if self.presets.len() <= 1 && self.files.len() <= 1 {
            return Ok([(self.common.preset_name()?, self.common.resolve()?)].into());
        }
        let mut all = BTreeMap::new();
        let resolve = |preset: Option<&String>, file: Option<&PathBuf>| {
            let mut flags = self.common.afresh();
            (flags.preset, flags.config) = (preset.cloned(), file.cloned());
            let name = flags.afresh().preset_name()?;
            let selection = selections::preset(&name)?.description();
            flags.tables.paths.retain(|table, _| selection.takes(table));
            let configuration =
                flags.resolve_for_first(&[]).with_context(|| format!("for the preset {name}"))?;
            anyhow::Ok((name, configuration))
        };
        for file in &self.files {
            let (name, configuration) = resolve(None, Some(file))?;
            ensure!(!all.contains_key(&name), "{} is the second file for the preset {name}", file.display());
            all.insert(name, configuration);
        }
        for preset in &self.presets {
            if !all.contains_key(preset) {
                all.extend([resolve(Some(preset), None)?]);
            }
        }
        Ok(all)
    }
}

impl Args for SeveralSelections {
    fn augment_args(command: Command) -> Command {
        SelectionFlags::augment_args(command).mut_args(|flag| match flag.get_id().as_str() {
            "preset" | "config" => flag.action(ArgAction::Append),
            _ => flag,
        })
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for SeveralSelections {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(Self {
            presets: matches.get_many("preset").into_iter().flatten().cloned().collect(),
            files: matches.get_many("config").into_iter().flatten().cloned().collect(),
            common: SelectionFlags::from_arg_matches(matches)?,
        })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|updated| *self = updated)
    }
}
