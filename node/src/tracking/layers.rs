//! Finds the modules, sensors or planes that are dead or noisy. Each is a layer of the chunk.
//!
//! The hits change slowly along a detector, so a layer is held against its neighbours, or against the reference.

use std::sync::Mutex;

use serde::Serialize;
use thresher_layout::Histogram;
use thresher_replay::tracking::Detector;

use crate::inspection::recent::Recent;
use crate::problem::{Kind, Severity, Symptom, counted};

const HITS_BY_LAYER: &str = "hits_by_layer";
/// The hits of one event come together, so a few events prove nothing.
const MIN_EVENTS: f64 = 20.0;
/// A layer is dead with under a fifth of its due, and noisy with over four times as much.
const DEAD_ONE_IN: f64 = 5.0;
const NOISY_TIMES: f64 = 4.0;
/// The roots of the due and the count must differ by this. With no count at all, that takes a due of 30.
const CLEAR_DIFFERENCE: f64 = 5.45;
/// A layer with less of the median's hits is no measure for others.
const SILENT_ONE_IN: f64 = 20.0;
const NEIGHBOURS_A_SIDE: usize = 2;

const DEAD_LAYER: Kind = Kind {
    name: "dead_layer",
    severity: Severity::Warning,
    advice: "Check the power and the links. If it cannot be mended, take a new reference.",
};
const NOISY_LAYER: Kind = Kind {
    name: "noisy_layer",
    severity: Severity::Warning,
    advice: "Check the thresholds and the bias. If it cannot be mended, take a new reference.",
};
pub(super) const KINDS: [&Kind; 2] = [&DEAD_LAYER, &NOISY_LAYER];

pub(super) struct LayerWatch {
    noun: &'static str,
    /// The layers that have ever had hits.
    seen: Mutex<Vec<bool>>,
}

#[derive(Serialize)]
pub(super) struct Layers {
    noun: &'static str,
    hits: Vec<f64>,
    dead: Vec<usize>,
    noisy: Vec<usize>,
}

impl LayerWatch {
    pub fn new(detector: Detector) -> Self {
        let noun = match detector {
            Detector::Pixels => "module",
            Detector::Strips => "sensor",
            Detector::Calorimeter => "plane",
        };
        Self { noun, seen: Mutex::new(vec![false; detector.description().shape.groups()]) }
    }

    pub fn judge(&self, recent: &Recent) -> Layers {
        let hits = hits_in(&recent.sums.histograms);
        let earlier = recent.reference.as_ref().map(|reference| hits_in(&reference.histograms));
        let dues = match earlier.filter(|earlier| earlier.len() == hits.len()) {
            Some(earlier) => dues_by_reference(&hits, &earlier),
            None => self.dues_by_neighbours(&hits),
        };
        let is_clear = |count: f64, due: f64| {
            recent.worth(recent.sums.frames as f64) >= MIN_EVENTS
                && (recent.worth(count).sqrt() - recent.worth(due).sqrt()).abs() > CLEAR_DIFFERENCE
        };
        let those = |is_faulty: fn(f64, f64) -> bool| {
            let layers = hits.iter().zip(&dues).enumerate();
            layers
                .filter(|&(_, (&count, &due))| due > 0.0 && is_faulty(count, due) && is_clear(count, due))
                .map(|it| it.0)
                .collect()
        };
        let (dead, noisy) =
            (those(|count, due| count * DEAD_ONE_IN < due), those(|count, due| count > NOISY_TIMES * due));
        Layers { noun: self.noun, hits, dead, noisy }
    }

    /// A beam telescope uses only some of the layers, and the others have no due.
    fn dues_by_neighbours(&self, hits: &[f64]) -> Vec<f64> {
        let usual = median(hits.iter().copied().filter(|&count| count > 0.0));
        let live = Vec::from_iter((0..hits.len()).filter(|&layer| hits[layer] * SILENT_ONE_IN > usual));
        let is_whole_detector = 2 * live.len() >= hits.len()
            && live.last().is_some_and(|last| hits.len() - 1 - last <= NEIGHBOURS_A_SIDE);
        let mut seen = self.seen.lock().unwrap();
        seen.iter_mut().zip(hits).for_each(|(seen, &count)| *seen |= count > 0.0);
        let due = |layer: usize| {
            let before = live.iter().rev().filter(|&&other| other < layer).take(NEIGHBOURS_A_SIDE);
            let after = live.iter().filter(|&&other| other > layer).take(NEIGHBOURS_A_SIDE);
            if is_whole_detector || seen[layer] {
                median(before.chain(after).map(|&other| hits[other]))
            } else {
                0.0
            }
        };
        (0..hits.len()).map(due).collect()
    }
}

impl Layers {
    pub fn symptoms(&self) -> impl Iterator<Item = Symptom> {
        [(&DEAD_LAYER, "dead", &self.dead), (&NOISY_LAYER, "noisy", &self.noisy)]
            .into_iter()
            .filter(|it| !it.2.is_empty())
            .map(|(kind, word, layers)| {
                let names =
                    Vec::from_iter(layers.iter().map(|layer| format!("{} {layer}", self.noun))).join(", ");
                let text = match layers.len() {
                    1 => format!("{names} is {word}"),
                    count => format!("{} are {word}: {names}", counted(count as u64, self.noun)),
                };
                kind.symptom(text).figure("layers", layers)
            })
    }
}

/// A layer that is dead in the reference has no due.
fn dues_by_reference(hits: &[f64], earlier: &[f64]) -> Vec<f64> {
    let ratios = hits.iter().zip(earlier).map(|(now, then)| now / then);
    let scale = median(ratios.filter(|ratio| ratio.is_normal()));
    earlier.iter().map(|then| scale * then).collect()
}

fn hits_in(histograms: &[Histogram]) -> Vec<f64> {
    match histograms
        .iter()
        .find(|histogram| histogram.name == HITS_BY_LAYER)
        .map(|histogram| &histogram.counts[..])
    {
        Some([_, layers @ .., _]) => layers.iter().map(|&count| count as f64).collect(),
        _ => Vec::new(),
    }
}

/// The lower of two in the middle, and 0 of none.
fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    values.get(values.len().saturating_sub(1) / 2).copied().unwrap_or(0.0)
}
