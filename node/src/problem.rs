//! What can be wrong. The page, the log, the summary, the reports and the metrics all show these.

use std::fmt;

use serde::{Deserialize, Serialize};
pub use thresher_replay::plural::counted;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    /// It may well be meant.
    Info,
    Warning,
    /// Data or signal is being lost, or soon will be.
    Critical,
}

impl Severity {
    /// For slow control, where 0 means healthy.
    pub fn level(self) -> u16 {
        self as u16 + 1
    }
}

/// Each has a row in the run-book of docs/monitoring.md.
pub struct Kind {
    pub name: &'static str,
    pub severity: Severity,
    pub advice: &'static str,
}

impl Kind {
    pub fn is(&self, symptom: &Symptom) -> bool {
        self.name == symptom.kind
    }

    pub fn symptom(&self, text: impl Into<String>) -> Symptom {
        Symptom {
            kind: self.name.into(),
            severity: self.severity,
            node: None,
            part: None,
            text: text.into(),
            advice: self.advice.into(),
            figures: serde_json::Map::new(),
        }
    }
}

/// What tells two problems of one kind apart.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    Layer(usize),
    Address(String),
    Channel(u16),
    /// Which of several rates.
    Rate(String),
}

impl Part {
    /// As a metric's label and its value.
    pub fn label(&self) -> (&'static str, String) {
        match self {
            Self::Layer(layer) => ("layer", layer.to_string()),
            Self::Address(address) => ("address", address.clone()),
            Self::Channel(channel) => ("channel", channel.to_string()),
            Self::Rate(name) => ("rate", name.clone()),
        }
    }
}

/// What one look finds wrong.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Symptom {
    pub kind: String,
    pub severity: Severity,
    /// On a collector, the node that has it.
    pub node: Option<String>,
    pub part: Option<Part>,
    pub text: String,
    pub advice: String,
    pub figures: serde_json::Map<String, serde_json::Value>,
}

impl Symptom {
    pub fn of(self, part: Part) -> Self {
        Self { part: Some(part), ..self }
    }

    pub fn figure(mut self, name: &str, value: impl Serialize) -> Self {
        self.figures.insert(name.into(), serde_json::json!(value));
        self
    }

    /// In place of the kind's.
    pub fn advice(self, advice: impl Into<String>) -> Self {
        Self { advice: advice.into(), ..self }
    }

    pub fn is_same_problem(&self, other: &Self) -> bool {
        (&self.kind, &self.node, &self.part) == (&other.kind, &other.node, &other.part)
    }
}

impl fmt::Display for Symptom {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let node = self.node.as_ref().map_or(String::new(), |node| format!("on {node}, "));
        write!(out, "{node}{}. {}", self.text, self.advice)
    }
}

/// A symptom over time. It holds the latest figures.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Problem {
    #[serde(flatten)]
    pub symptom: Symptom,
    pub began: When,
    pub ended: Option<When>,
    /// It is not seen now, but nothing shows that it has ended.
    pub held: bool,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct When {
    pub unix_seconds: f64,
    pub run: Option<u32>,
    /// All that the totals held.
    pub frames: u64,
}

/// The problems that still matter, each once: those that last and, in a job, those that any stretch had.
pub fn warnings(problems: &[Problem], of_a_job: bool) -> Vec<String> {
    let is_first = |&(place, problem): &(usize, &Problem)| {
        !problems[..place].iter().any(|earlier| earlier.symptom.is_same_problem(&problem.symptom))
    };
    let distinct = problems.iter().enumerate().filter(is_first).map(|(_, problem)| problem);
    distinct
        .filter(|problem| of_a_job || problem.ended.is_none())
        .map(|problem| problem.symptom.to_string())
        .collect()
}
