//! New settings for a running node: checked and made ready while the old ones run on.

use std::sync::{Mutex, MutexGuard};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use thresher_kernels::selection::Configuration;
use thresher_replay::ledger::hash_text;
use thresher_replay::recording::Header;

use super::resources::BackendFlags;
use crate::filter::Filter;
use crate::selections;

pub(crate) struct Changes {
    backend: BackendFlags,
    state: Mutex<State>,
}

struct State {
    in_force: InForce,
    /// And whether they may begin in the middle of a run.
    next: Option<(Filter, bool)>,
    is_saved: bool,
    unapplied: Unapplied,
}

/// What the files say, but is not in force.
#[derive(Clone, Default)]
pub(crate) struct Unapplied {
    /// The changes that wait for the next run.
    pub waiting: Vec<String>,
    /// Why the latest settings were refused.
    pub refusal: Option<String>,
}

#[derive(Clone)]
pub(crate) struct InForce {
    pub configuration: Configuration,
    pub hash: u64,
    /// Since when they are known to be the farm's, which other members are to follow.
    pub leads_since: Option<Instant>,
    /// Whether outcomes may have been stored under them.
    pub is_accepted: bool,
}

impl Changes {
    pub fn new(configuration: Configuration, backend: BackendFlags) -> Self {
        let in_force =
            InForce { hash: configuration.hash(), configuration, leads_since: None, is_accepted: false };
        let state = State { in_force, next: None, is_saved: false, unapplied: Unapplied::default() };
        Self { backend, state: Mutex::new(state) }
    }

    pub fn unapplied(&self) -> Unapplied {
        self.lock().unapplied.clone()
    }

    pub fn refuse(&self, why: String) {
        self.lock().unapplied.refusal = Some(why);
    }

    pub fn in_force(&self) -> InForce {
        self.lock().in_force.clone()
    }

    pub fn lead(&self) {
        self.lock().in_force.leads_since = Some(Instant::now());
    }

    pub fn accept(&self) {
        self.lock().in_force.is_accepted = true;
    }

    /// The settings in force, once, when they come to matter. Those that all have refused must not outlive the node.
    pub fn take_unsaved(&self) -> Option<Configuration> {
        let State { in_force, is_saved, .. } = &mut *self.lock();
        let matters = in_force.is_accepted || in_force.leads_since.is_some();
        (matters && !std::mem::replace(is_saved, true)).then(|| in_force.configuration.clone())
    }

    /// They replace any that are waiting. An error changes nothing.
    pub fn propose(&self, new: Configuration, at_once: bool) -> Result<()> {
        self.prepare(new).map(|filter| self.wait_with(filter, at_once))
    }

    /// The same for settings that another process has judged with.
    pub fn propose_recorded(&self, header: &Header) -> Result<()> {
        self.propose(self.recorded(header)?, false)
    }

    /// Puts an earlier process' settings in force, and has those that this one started with wait for the next run.
    pub fn resume(&self, earlier: &Header, own: &mut Filter) -> Result<()> {
        let earlier = self.prepare(self.recorded(earlier)?)?;
        self.put_in_force(&earlier);
        self.wait_with(std::mem::replace(own, earlier), false);
        Ok(())
    }

    fn recorded(&self, header: &Header) -> Result<Configuration> {
        let mut theirs = selections::recorded(header)?.context("the header has no settings")?;
        // They suit this machine's GPU.
        for (_, key, value) in
            self.in_force().configuration.values().filter(|(section, ..)| section.name == "cuda")
        {
            theirs.set(&format!("cuda.{}={value}", key.name))?;
        }
        theirs.check()?;
        ensure!(
            Some(hash_text(theirs.hash())) == header.settings_hash,
            "this build would judge differently with them: install the same version on all"
        );
        Ok(theirs)
    }

    fn prepare(&self, new: Configuration) -> Result<Filter> {
        let name = self.lock().in_force.configuration.description().name;
        ensure!(new.description().name == name, "another selection takes a restart");
        Filter::new(new, self.backend)
    }

    fn wait_with(&self, filter: Filter, at_once: bool) {
        let (hash, differences) =
            (hash_text(filter.hash), differences(&self.in_force().configuration, &filter.configuration));
        let (mut state, waiting) = (self.lock(), if at_once { Vec::new() } else { differences.clone() });
        (state.next, state.unapplied) = (Some((filter, at_once)), Unapplied { waiting, refusal: None });
        drop(state);
        match &differences[..] {
            [] => log::info!("the settings {hash} are as before"),
            some => log::info!("the new settings {hash} change {}", some.join("; ")),
        }
    }

    pub fn are_due(&self, is_between_runs: impl FnOnce() -> bool) -> bool {
        self.lock().next.as_ref().is_some_and(|(_, at_once)| *at_once || is_between_runs())
    }

    /// Puts the waiting settings in force.
    pub fn take(&self) -> Option<Filter> {
        let (filter, _) = self.lock().next.take()?;
        self.put_in_force(&filter);
        Some(filter)
    }

    fn put_in_force(&self, Filter { configuration, hash, .. }: &Filter) {
        let (state, configuration) = (&mut *self.lock(), configuration.clone());
        state.in_force =
            InForce { configuration, hash: *hash, leads_since: Some(Instant::now()), is_accepted: true };
        state.is_saved = false;
        state.unapplied.waiting.clear();
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }
}

/// Both are of one selection.
fn differences(old: &Configuration, new: &Configuration) -> Vec<String> {
    let [before, after] = [old, new].map(Configuration::settings_json);
    let mut differences = Vec::new();
    for section in new.description().sections {
        let (name, before, after) = (section.name, &before[section.name], &after[section.name]);
        if after.is_array() {
            differences.extend((before != after).then(|| format!("the entries of [[{name}]]")));
            continue;
        }
        for key in section.keys.iter().map(|key| key.name).filter(|key| before[key] != after[key]) {
            differences.push(format!("{name}.{key} from {} to {}", shown(&before[key]), shown(&after[key])));
        }
    }
    let tables = new.description().tables.iter().map(|kind| kind.name);
    let changed = tables.filter(|&name| old.tables.get(name) != new.tables.get(name));
    differences.extend(changed.map(|name| format!("the table of {name}")));
    differences
}

/// Settings are `f32`, whose shortest digits are those that the user wrote.
fn shown(value: &serde_json::Value) -> String {
    match value {
        serde_json::Value::Array(all) => format!("[{}]", Vec::from_iter(all.iter().map(shown)).join(", ")),
        _ => value
            .as_f64()
            .filter(|_| value.is_f64())
            .map_or(value.to_string(), |number| format!("{:?}", number as f32)),
    }
}
