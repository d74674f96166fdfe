//! The flags that name the files of the selections' tables.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use anyhow::{Result, bail};
use clap::{Arg, ArgMatches, Args, Command, FromArgMatches};

use crate::selection::{Selection, TableFile, TableFormat, Tables};
use crate::selections;

type Read = (&'static TableFormat, Arc<dyn TableFile>);

#[derive(Clone, Default)]
pub(crate) struct TableFlags {
    pub paths: BTreeMap<&'static str, PathBuf>,
    /// A file is read once, since it may be a pipe.
    read: Arc<Mutex<Vec<Read>>>,
}

impl TableFlags {
    pub fn new(paths: BTreeMap<&'static str, PathBuf>) -> Self {
        Self { paths, read: Arc::default() }
    }

    /// One for each name.
    pub fn formats() -> impl Iterator<Item = &'static TableFormat> {
        let mut by_name = BTreeMap::new();
        for &format in selections::all().flat_map(|selection| selection.tables()) {
            by_name.entry(format.name).or_insert(format);
        }
        by_name.into_values()
    }

    /// Refuses a table that the selection cannot read.
    pub fn read_for(&self, selection: &dyn Selection) -> Result<Tables> {
        let formats = selection.tables();
        if let Some(name) = self.paths.keys().find(|&&name| formats.iter().all(|format| format.name != name))
        {
            bail!(self.not_taken(name));
        }
        let (mut read, mut tables) = (self.read.lock().unwrap(), Tables::default());
        for &format in formats {
            let Some(path) = self.paths.get(format.name) else { continue };
            let known = read.iter().find(|(known, _)| std::ptr::eq(*known, format));
            let table = known.map_or_else(|| (format.read)(path), |(_, table)| Ok(Arc::clone(table)))?;
            if known.is_none() {
                read.push((format, Arc::clone(&table)));
            }
            tables.0.push((format.name, table));
        }
        Ok(tables)
    }

    pub fn not_taken(&self, table: &str) -> String {
        let takers = selections::all().filter(|selection| selection.description().takes(table));
        let presets = Vec::from_iter(takers.map(selections::first_preset)).join(" or ");
        format!("{} is not used by these settings: add --preset {presets}", self.paths[table].display())
    }
}

impl Args for TableFlags {
    fn augment_args(command: Command) -> Command {
        command.args(Self::formats().map(|TableFormat { name, help, .. }| {
            Arg::new(name).long(name).help(help).value_name("FILE").value_parser(clap::value_parser!(PathBuf))
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for TableFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let path =
            |format: &TableFormat| Some((format.name, matches.get_one::<PathBuf>(format.name)?.clone()));
        Ok(Self::new(Self::formats().filter_map(path).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|updated| *self = updated)
    }
}
