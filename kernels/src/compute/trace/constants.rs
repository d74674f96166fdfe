//! Tells the values that depend on settings from the literals.

use std::collections::BTreeSet;

use serde::Serialize;
use serde::de::DeserializeOwned;
use toml::{Table, Value};

use super::program::Program;

/// What a setting is multiplied by to see what it moves. It changes the sign, which is all that some values read.
const PROBE: f64 = -0.83;

/// The formulas that `trace` gives for settings `S`, and the struct `Constants` that their CUDA reads.
pub struct Constants<S> {
    trace: fn(&S) -> Program,
    /// One for each of the program's values.
    sources: Vec<Source>,
    field_names: Vec<String>,
}

#[derive(Clone, Copy)]
enum Source {
    Literal(f32),
    Field(usize),
}

impl<S: Default + Serialize + DeserializeOwned> Constants<S> {
    pub fn of(trace: fn(&S) -> Program) -> Self {
        let usual = trace(&S::default()).values();
        let probes: Vec<_> =
            probes::<S>().map(|(name, settings)| (name, trace(&settings).values())).collect();
        let (mut field_names, mut behaviours, mut sources) = (Vec::<String>::new(), Vec::new(), Vec::new());
        for (place, &value) in usual.iter().enumerate() {
            let moved = probes.iter().filter(|(_, values)| values[place].to_bits() != value.to_bits());
            let behaviour =
                (value.to_bits(), moved.map(|(name, it)| (name, it[place].to_bits())).collect::<Vec<_>>());
            if behaviour.1.is_empty() {
                sources.push(Source::Literal(value));
                continue;
            }
            let known = behaviours.iter().position(|known| *known == behaviour);
            sources.push(Source::Field(known.unwrap_or(behaviours.len())));
            if known.is_none() {
                let names: BTreeSet<_> = behaviour.1.iter().map(|(name, _)| name.as_str()).collect();
                let stem = Vec::from_iter(names).join("_and_");
                let mut names =
                    (1..).map(|number| if number == 1 { stem.clone() } else { format!("{stem}_{number}") });
                field_names.extend(names.find(|name| !field_names.contains(name)));
                behaviours.push(behaviour);
            }
        }
        Self { trace, sources, field_names }
    }

    /// The struct's fields. `None` if the CUDA would not do what the Rust does with these settings: a value that no
    /// probe moved, or that always moved with another, now differs.
    pub fn values(&self, settings: &S) -> Option<Vec<f32>> {
        let mut fields = vec![None; self.field_names.len()];
        for (source, value) in self.sources.iter().zip((self.trace)(settings).values()) {
            let taken = match *source {
                Source::Literal(literal) => literal,
                Source::Field(field) => *fields[field].get_or_insert(value),
            };
            if taken.to_bits() != value.to_bits() {
                return None;
            }
        }
        fields.into_iter().collect()
    }

    /// The struct and the formulas.
    pub fn cuda(&self) -> String {
        let fields: String = self.field_names.iter().map(|name| format!("    float {name};\n")).collect();
        let mut text =
            String::from("// Each is worked out on the host, from the settings that it is named after.\n");
        text += &format!("struct Constants {{\n{fields}}};\n");
        let names = self.sources.iter().map(|source| match *source {
            Source::Literal(literal) if literal.is_sign_negative() => format!("({literal:?}f)"),
            Source::Literal(literal) => format!("{literal:?}f"),
            Source::Field(field) => format!("k.{}", self.field_names[field]),
        });
        (self.trace)(&S::default()).write(names, &mut text);
        text
    }
}

/// The default settings with one float changed, and that float's name.
fn probes<S: Default + Serialize + DeserializeOwned>() -> impl Iterator<Item = (String, S)> {
    let usual = Table::try_from(S::default()).expect("settings are numbers and names");
    let mut probes = Vec::new();
    for (section, keys) in &usual {
        for (key, value) in keys.as_table().into_iter().flatten() {
            let entries =
                value.as_array().map_or(vec![None], |entries| (0..entries.len()).map(Some).collect());
            for entry in entries {
                let mut changed = usual.clone();
                let value = &mut changed[section][key];
                if let Value::Float(number) = if let Some(entry) = entry { &mut value[entry] } else { value }
                {
                    *number = if *number == 0.0 { PROBE } else { *number * PROBE };
                    let name = format!("{key}{}", entry.map_or(String::new(), |entry| entry.to_string()));
                    probes.push((name, changed.try_into().expect("only a float has changed")));
                }
            }
        }
    }
    probes.into_iter()
}
