//! The flags that selections add to a command.

use anyhow::{Result, bail};
use clap::parser::ValueSource;
use clap::{Arg, ArgGroup, ArgMatches, Args, Command, FromArgMatches};

use crate::selection::{FlagsFor, Selection, SimulationOptions};
use crate::selections;

pub(crate) type DumpFlags = OwnFlags<{ FlagsFor::Dump as usize }>;
pub(crate) type SimulationFlags = OwnFlags<{ FlagsFor::Simulation as usize }>;
pub(crate) type TuneFlags = OwnFlags<{ FlagsFor::Tune as usize }>;

/// Those of all selections. A user may give only those of the selection in use. They form the group `own_flags`.
pub(crate) struct OwnFlags<const C: usize>(ArgMatches);

impl<const C: usize> OwnFlags<C> {
    const COMMAND: FlagsFor = [FlagsFor::Dump, FlagsFor::Simulation, FlagsFor::Tune][C];

    fn all() -> Vec<Arg> {
        let mut all = Vec::<Arg>::new();
        for flag in selections::all().flat_map(|selection| selection.flags(Self::COMMAND)) {
            if !all.iter().any(|known| known.get_id() == flag.get_id()) {
                all.push(flag);
            }
        }
        all
    }

    pub fn given(&self) -> impl Iterator<Item = Arg> {
        let is_given =
            |flag: &Arg| self.0.value_source(flag.get_id().as_str()) == Some(ValueSource::CommandLine);
        Self::all().into_iter().filter(is_given)
    }

    /// Refuses a flag that is another selection's.
    pub fn for_selection(&self, selection: &dyn Selection) -> Result<&ArgMatches> {
        let has = |selection: &dyn Selection, flag: &Arg| {
            selection.flags(Self::COMMAND).iter().any(|own| own.get_id() == flag.get_id())
        };
        let Some(foreign) = self.given().find(|flag| !has(selection, flag)) else { return Ok(&self.0) };
        let long = |flag: &Arg| format!("--{}", flag.get_long().unwrap_or_default());
        let takers = selections::all().filter(|&other| has(other, &foreign)).map(selections::first_preset);
        let own = Vec::from_iter(selection.flags(Self::COMMAND).iter().map(long)).join(", ");
        bail!(
            "{} is for --preset {}, and not for the selection `{}`, which takes {}",
            long(&foreign),
            Vec::from_iter(takers).join(" or "),
            selection.description().name,
            if own.is_empty() { "none of its own" } else { &own }
        )
    }
}

impl SimulationFlags {
    pub fn options(
        &self,
        selection: &dyn Selection,
        frames: u64,
        chunk_bytes: usize,
    ) -> Result<SimulationOptions<'_>> {
        let (flags, seed) =
            (self.for_selection(selection)?, *self.0.get_one("seed").expect("it has a default"));
        Ok(SimulationOptions { frames, seed, chunk_bytes, is_demo: false, flags })
    }

    /// Tells one simulation from another.
    pub fn identity(&self) -> String {
        let ids = self.given().map(|flag| flag.get_id().to_string()).chain(["seed".into()]);
        ids.map(|id| format!("{id} {:?}", self.0.get_raw(&id).map(Vec::from_iter))).collect()
    }
}

impl<const C: usize> Args for OwnFlags<C> {
    fn augment_args(command: Command) -> Command {
        let mut flags = Self::all();
        if Self::COMMAND == FlagsFor::Simulation {
            let seed =
                Arg::new("seed").long("seed").value_name("N").help("The same seed gives the same frames");
            flags.push(seed.value_parser(clap::value_parser!(u64)).default_value("1"));
            flags = flags.into_iter().map(|flag| flag.help_heading("Simulated beam and detector")).collect();
        }
        let group = ArgGroup::new("own_flags").multiple(Self::COMMAND != FlagsFor::Dump);
        command.group(group.args(flags.iter().map(Arg::get_id))).args(flags)
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl<const C: usize> FromArgMatches for OwnFlags<C> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(Self(matches.clone()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|updated| *self = updated)
    }
}
