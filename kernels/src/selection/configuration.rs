//! What a selection is, and the values of its settings and tables. Each of the two is stated in terms of the other.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::RangeInclusive;
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;
use thresher_layout::{ChunkShape, Histogram, KeepReason};
use toml::{Table, Value};
use xxhash_rust::xxh3::Xxh3;

use super::device::Device;
use super::output::{SelectionOutput, Selector};
use super::prescale::Prescale;
use super::print;
use crate::compute::schema::{Key, Section};

/// The section that changes speed and never a result.
const GPU_SECTION: &str = "cuda";

/// Of the signal, at the edges of chunks.
const MAX_LOST_PERCENT: f64 = 0.05;

/// By name, as a recording's header holds them.
pub type Tables = BTreeMap<String, Arc<serde_json::Value>>;

/// Start from [`Description::new`], and change what differs.
pub struct Description {
    /// As recordings state it.
    pub name: &'static str,
    /// Rises whenever the same settings could give another outcome, so that unlike builds form no farm.
    pub revision: u32,
    pub shape: ChunkShape,
    /// The size of its chunks where `--chunk-bytes` gives none.
    pub chunk_bytes: usize,
    /// At the edges of each chunk, the signal in about so many bytes is lost.
    pub bytes_lost_at_edges: usize,
    /// Those beyond [`thresher_layout::Reason`]. A frame that is kept for several has the first.
    pub reasons: &'static [KeepReason],
    /// What the totals sum for it.
    pub counters: &'static [Counter],
    /// All its histograms, empty. The one of verdicts is added for it.
    pub histograms: fn(&Configuration) -> Vec<Histogram>,
    /// Its settings. The node itself reads `selection.prescale` and `cuda.streams`, where they exist.
    pub sections: &'static [Section],
    /// The names that `--preset` takes.
    pub presets: &'static [&'static str],
    /// The settings of one of those.
    pub preset: fn(&str) -> Table,
    /// Takes settings through their Rust type, which refuses values of the wrong kind.
    pub retype: fn(Table) -> Result<Table, toml::de::Error>,
    /// Checks the settings that depend on each other.
    pub check: fn(&Configuration) -> Result<(), SettingsError>,
    /// Whether this section's key can change an outcome, as the other settings stand.
    pub uses: fn(&Configuration, &str, &str) -> bool,
    /// The tables that it takes beside its settings.
    pub tables: &'static [TableKind],
    /// Its kernels, if it runs on a GPU.
    pub ptx: Option<&'static str>,
    /// Give it if what is found in a frame depends on neither its number nor its neighbours: the offload server
    /// then joins events into one chunk. It tells how many words of a product are those of its first frame.
    pub frame_product: Option<fn(&[u32]) -> usize>,
    /// It makes no product, and finds in each of [`SelectionOutput::stretches`] what it would find in that alone. Kept
    /// frames and the server's events are then judged many at once.
    pub joins_stretches: bool,
    /// Called once a worker, with a configuration that has passed its checks and has every required table.
    pub selector: fn(&Configuration, Device) -> Box<dyn Selector>,
}

pub struct Counter {
    /// In lower case with underscores, as the summary and the metrics show it.
    pub name: &'static str,
    pub help: &'static str,
}

/// A table, such as the sensors' positions, that is too large to be a setting.
pub struct TableKind {
    /// Also the flag that names its file.
    pub name: &'static str,
    pub required: bool,
}

impl Description {
    pub fn takes(&self, table: &str) -> bool {
        self.tables.iter().any(|kind| kind.name == table)
    }

    /// Tells the user what chunks of this size cost, if that is worth knowing.
    pub fn warn_of_small_chunks(&self, bytes: usize) {
        let percent = (100.0 * self.bytes_lost_at_edges as f64 / bytes as f64).min(100.0);
        if percent > MAX_LOST_PERCENT {
            log::warn!(
                "chunks of {bytes} bytes lose about {percent:.2} % of the signal, which lies across their edges: \
                 use the default of {} bytes",
                self.chunk_bytes
            );
        }
    }

    /// A selection with one preset, the default of its settings `S`.
    pub const fn new<S: Default + Serialize + DeserializeOwned>(
        name: &'static &'static str,
        shape: ChunkShape,
        sections: &'static [Section],
        selector: fn(&Configuration, Device) -> Box<dyn Selector>,
    ) -> Self {
        Self {
            name,
            revision: 1,
            shape,
            chunk_bytes: thresher_layout::chunk::DEFAULT_BYTES,
            bytes_lost_at_edges: 0,
            reasons: &[],
            counters: &[],
            histograms: |_| Vec::new(),
            sections,
            presets: std::slice::from_ref(name),
            preset: |_| to_table(&S::default()),
            retype: |table| Ok(to_table(&table.try_into::<S>()?)),
            check: |_| Ok(()),
            uses: |_, _, _| true,
            tables: &[],
            ptx: None,
            frame_product: None,
            joins_stretches: false,
            selector,
        }
    }
}

pub fn to_table(settings: &impl Serialize) -> Table {
    Table::try_from(settings).expect("settings are numbers and names")
}

#[derive(Debug, thiserror::Error)]
pub enum SettingsError {
    #[error("{0}")]
    Syntax(#[from] toml::de::Error),
    #[error("`{0}` is not of the form section.key=value")]
    NotAnAssignment(String),
    #[error("there is no setting `{name}`; the choices there are {}", .choices.join(", "))]
    Unknown { name: String, choices: Vec<&'static str> },
    #[error("{name} cannot be {value}: {why}")]
    BadValue { name: String, value: String, why: String },
}

/// A selection, with a value for each of its settings.
#[derive(Clone)]
pub struct Configuration {
    description: &'static Description,
    pub(super) settings: Table,
    /// Use [`Self::attach`] and [`Self::table`] to go through a Rust type.
    pub tables: Tables,
}

impl Configuration {
    /// `None` if the selection has no such preset.
    pub fn preset(description: &'static Description, name: &str) -> Option<Self> {
        description.presets.contains(&name).then(|| Self::of(description, &(description.preset)(name)))
    }

    /// `settings` must be of the selection's own type.
    pub fn of(description: &'static Description, settings: &impl Serialize) -> Self {
        Self { description, settings: to_table(settings), tables: Tables::new() }
    }

    /// From the settings in a recording's header.
    pub fn recorded(
        description: &'static Description,
        settings: &serde_json::Value,
    ) -> Result<Self, SettingsError> {
        let table = serde_json::from_value(settings.clone())
            .map_err(<toml::de::Error as serde::de::Error>::custom)?;
        Ok(Self::of(description, &(description.retype)(table)?))
    }

    pub fn description(&self) -> &'static Description {
        self.description
    }

    /// Panics unless `S` is the selection's own type, or a part of it that allows unknown fields.
    pub fn settings<S: DeserializeOwned>(&self) -> S {
        self.settings.clone().try_into().expect("they have been through this type")
    }

    pub fn setting(&self, section: &str, key: &str) -> Option<&Value> {
        self.settings.get(section)?.get(key)
    }

    /// As a recording's header and the summary hold them.
    pub fn settings_json(&self) -> serde_json::Value {
        serde_json::json!(self.settings)
    }

    pub fn attach(&mut self, name: &str, table: &impl Serialize) {
        // Through text, where an f32 has no more digits than it needs.
        let text = serde_json::to_string(table).expect("a table is numbers and names");
        self.tables.insert(name.into(), Arc::new(serde_json::from_str(&text).expect("it is JSON")));
    }

    /// A table from a recording may be anything, so a selection's `check` should try this.
    pub fn table<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>, SettingsError> {
        let table = self.tables.get(name).map(|table| T::deserialize(&**table)).transpose();
        table.map_err(|why| bad(name, "this table".into(), why.to_string()))
    }

    /// Checks each setting's range, and those that depend on each other. Call it after the last change.
    pub fn check(&self) -> Result<(), SettingsError> {
        for (section, key, value) in self.values() {
            if let Some(why) = key.range.as_ref().and_then(|range| outside(range, value)) {
                return Err(bad(&format!("{}.{}", section.name, key.name), print::value(value), why));
            }
        }
        (self.description.check)(self)
    }

    /// An error for the present value of `section.key`.
    pub fn refuse(&self, name: &str, why: &str) -> Result<(), SettingsError> {
        let value = name.split_once('.').and_then(|(section, key)| self.setting(section, key));
        Err(bad(name, value.map_or("as given".into(), print::value), why.into()))
    }

    /// The name of a table that the selection cannot judge without, and that is not there.
    pub fn missing_table(&self) -> Option<&'static str> {
        let mut required = self.description.tables.iter().filter(|kind| kind.required).map(|kind| kind.name);
        required.find(|name| !self.tables.contains_key(*name))
    }

    /// Identifies all that can change an outcome, and nothing else.
    pub fn hash(&self) -> u64 {
        let Description { name, revision, uses, .. } = self.description;
        let mut hash = Xxh3::new();
        hash.update(format!("{name} {revision}\n").as_bytes());
        for (section, key, value) in self.values() {
            if section.name != GPU_SECTION && uses(self, section.name, key.name) {
                hash.update(format!("{}.{}={}\n", section.name, key.name, print::value(value)).as_bytes());
            }
        }
        self.tables.iter().for_each(|(name, table)| hash.update(format!("{name}={table}\n").as_bytes()));
        hash.digest()
    }

    /// Each setting that has a value, in the order of the description.
    pub fn values(&self) -> impl Iterator<Item = (&'static Section, &'static Key, &Value)> {
        self.description.sections.iter().flat_map(|section| {
            self.entries(section).iter().flat_map(move |entry| {
                section.keys.iter().filter_map(move |key| Some((section, key, entry.get(key.name)?)))
            })
        })
    }

    /// A file that [`Self::apply_toml`] reads back to the same settings.
    pub fn to_commented_toml(&self) -> String {
        print::commented(self.description.sections, &self.settings)
    }

    fn entries(&self, section: &Section) -> &[Value] {
        let value = &self.settings[section.name];
        value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
    }
}

impl SelectionOutput {
    pub fn new(configuration: &Configuration) -> Self {
        let Description { reasons, counters, histograms, .. } = configuration.description;
        let prescale =
            configuration.setting("selection", "prescale").and_then(Value::as_integer).unwrap_or(0);
        let counters = counters.iter().map(|counter| (counter.name.into(), 0)).collect();
        Self::blank(reasons, counters, histograms(configuration), Prescale(prescale as u32))
    }
}

impl PartialEq for Configuration {
    fn eq(&self, other: &Self) -> bool {
        self.description.name == other.description.name
            && self.settings == other.settings
            && self.tables == other.tables
    }
}

impl fmt::Debug for Configuration {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(
            f,
            "{} with {:?} and the tables {:?}",
            self.description.name,
            self.settings,
            self.tables.keys()
        )
    }
}

pub(super) fn bad(name: &str, value: String, why: String) -> SettingsError {
    SettingsError::BadValue { name: name.into(), value, why }
}

/// Says so if a number, or any number of a list, is NaN or out of range.
pub(super) fn outside(range: &RangeInclusive<f64>, value: &Value) -> Option<String> {
    let inside = match *value {
        Value::Array(ref entries) => return entries.iter().find_map(|entry| outside(range, entry)),
        Value::Integer(number) => range.contains(&(number as f64)),
        // As f32, or a setting that is exactly on its bound could round to just past it.
        Value::Float(number) => (*range.start() as f32..=*range.end() as f32).contains(&(number as f32)),
        _ => true,
    };
    (!inside).then(|| format!("it must be from {} to {}", range.start(), range.end()))
}
