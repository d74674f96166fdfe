//! All that the monitor knows of a selection beyond its description.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;
use thresher_layout::{Chunk, Frame, Histogram};

use super::exposition::Exposition;
use super::recent::Recent;
use crate::problem::{Kind, Severity, Symptom};

const MAX_DISTANCE: f64 = 0.05;

pub const UNLIKE_REFERENCE: Kind = Kind {
    name: "unlike_reference",
    severity: Severity::Warning,
    advice: "Compare them on the page. If the change is meant, take a new reference.",
};

/// A selection needs none of these: its reasons, counters and histograms are shown and compared anyway.
pub trait Inspector: Send + Sync {
    /// Every kind that `symptoms` may give.
    fn kinds(&self) -> Vec<&'static Kind> {
        vec![&UNLIKE_REFERENCE]
    }

    /// Those of its kinds that have Modbus registers, six at most. Programs rely on their order.
    fn modbus_kinds(&self) -> Vec<&'static Kind> {
        Vec::new()
    }

    /// Those of its kinds that say why frames are damaged. While most frames are, no other is believed.
    fn causes_of_damage(&self) -> Vec<&'static Kind> {
        Vec::new()
    }

    fn symptoms(&self, recent: &Recent) -> Vec<Symptom> {
        Vec::from_iter(unlike_reference(recent, |_| true))
    }

    /// Whether data such as these would show the problem, if it were still there. If not, it does not end.
    fn can_clear(&self, _problem: &Symptom, _recent: &Recent) -> bool {
        true
    }

    /// What it holds the data against while they are faulty. A restart would otherwise make the fault the norm.
    fn save_norms(&self) -> Option<Value> {
        None
    }

    /// Takes what an earlier process with the same settings has saved, before any data.
    fn restore_norms(&self, _saved: Value) {}

    /// For a judgement that needs the order of the chunks, and must not depend on when the monitor looks.
    fn follower(&self) -> Option<Arc<dyn Follower>> {
        None
    }

    /// How many cells it counts the sampled frames in.
    fn cells(&self) -> usize {
        0
    }

    /// Calls `touch` with the cells that a sampled frame counts in. Each then grows by one, however often it is named.
    fn locate(&self, _frame: Frame, _touch: &mut dyn FnMut(usize)) {}

    /// How many other sums it keeps over the sampled frames.
    fn measures(&self) -> usize {
        0
    }

    fn measure(&self, _frame: Frame, _sums: &mut [u64]) {}

    /// For what needs consecutive frames. It is shown each sampled stretch, even one that comes again.
    fn measure_stretch(&self, _stretch: &Chunk, _sums: &mut [u64]) {}

    /// Blank ones, if it has anything to note of each run.
    fn run_notes(&self) -> Option<Box<dyn RunNotes>> {
        None
    }

    /// An object of further members for the summary, from the counters of one run or of all.
    fn sum_up(&self, _counters: &BTreeMap<String, u64>) -> Value {
        Value::Null
    }

    /// Whether this histogram is of whole numbers.
    fn is_multiplicity(&self, _histogram: &str) -> bool {
        false
    }

    /// Adds its own metrics. `counters` are those of the totals.
    fn expose(&self, _recent: &Recent, _counters: &BTreeMap<String, u64>, _out: &mut Exposition) {}

    /// For its script on the page, which the field `script` names. The page draws any `histograms` itself.
    fn view(&self, _recent: &Recent) -> Value {
        Value::Null
    }

    /// A kept frame, for that script. `candidate` is what the selection has stored with it.
    fn display(&self, _frame: Frame, _candidate: &[u32]) -> Value {
        Value::Null
    }
}

/// Is shown the histograms of each chunk, in order and on the data path, so it must be quick.
pub trait Follower: Send + Sync {
    fn take(&self, histograms: &[Histogram]);
}

pub trait RunNotes: Send {
    /// Takes each sampled frame of the run.
    fn see(&mut self, frame: Frame);

    /// An object of further members for the run in the summary.
    fn members(&self) -> Value;
}

/// For a selection that brings no inspector.
pub struct Plain;

impl Inspector for Plain {}

pub fn unlike_reference(recent: &Recent, matters: impl Fn(&str) -> bool) -> Option<Symptom> {
    let departed: Vec<_> = recent
        .distances
        .iter()
        .filter(|&(name, &distance)| distance > MAX_DISTANCE && matters(name))
        .collect();
    // As the page has it.
    let title = |name: &str| {
        let axes = recent.histogram(name).into_iter().flat_map(|histogram| &histogram.axes);
        Vec::from_iter(axes.map(|axis| &*axis.label)).join(", for any ")
    };
    let list =
        Vec::from_iter(departed.iter().map(|(name, distance)| format!("{} (by {distance:.2})", title(name))));
    let symptom = UNLIKE_REFERENCE.symptom(format!("unlike the reference: {}", list.join("; ")));
    (!departed.is_empty())
        .then(|| departed.iter().fold(symptom, |symptom, (name, distance)| symptom.figure(name, distance)))
}
