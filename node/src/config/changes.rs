//! New settings for a running node: checked and made ready while the old ones run on.

use std::sync::{Mutex, MutexGuard};
use std::time::Instant;

use anyhow::{Result, ensure};
use thresher_kernels::selection::Configuration;
use thresher_replay::ledger::hash_text;

use super::resources::BackendFlags;
use crate::filter::Filter;

pub(crate) struct Changes {
    backend: BackendFlags,
    state: Mutex<State>,
}

struct State {
    in_force: InForce,
    next: Option<Filter>,
}

#[derive(Clone)]
pub(crate) struct InForce {
    pub configuration: Configuration,
    pub hash: u64,
    /// `None` for those that the node started with.
    pub since: Option<Instant>,
}

impl Changes {
    pub fn new(configuration: Configuration, backend: BackendFlags) -> Self {
        let in_force = InForce { hash: configuration.hash(), configuration, since: None };
        Self { backend, state: Mutex::new(State { in_force, next: None }) }
    }

    pub fn in_force(&self) -> InForce {
        self.lock().in_force.clone()
    }

    /// They replace any that are waiting. An error changes nothing.
    pub fn propose(&self, new: Configuration) -> Result<()> {
        let old = self.in_force().configuration;
        ensure!(new.description().name == old.description().name, "another selection takes a restart");
        let filter = Filter::new(new, self.backend)?;
        let (hash, differences) = (hash_text(filter.hash), differences(&old, &filter.configuration));
        self.lock().next = Some(filter);
        match &differences[..] {
            [] => log::info!("the settings {hash} are as before"),
            some => log::info!("the new settings {hash} change {}", some.join("; ")),
        }
        Ok(())
    }

    pub fn are_waiting(&self) -> bool {
        self.lock().next.is_some()
    }

    /// Puts the waiting settings in force.
    pub fn take(&self) -> Option<Filter> {
        let state = &mut *self.lock();
        let filter = state.next.take()?;
        state.in_force = InForce {
            configuration: filter.configuration.clone(),
            hash: filter.hash,
            since: Some(Instant::now()),
        };
        Some(filter)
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
