//! The one JSON object that the page draws.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use thresher_kernels::Settings;
use thresher_kernels::tally::Plot;
use thresher_layout::{Histogram, LAYERS};
use thresher_replay::{recording, validate};

use super::compare::{distance, momentum_edge};
use super::occupancy::Map;
use super::reference::Reference;
use super::watch::{Point, Watch};
use crate::status::{RecentFrame, Snapshot};

/// A candidate's hits are among these, since no layer with more is searched.
const MOST_DRAWN_HITS: usize = 1024;

#[derive(Serialize)]
pub struct View<'a> {
    #[serde(flatten)]
    status: Snapshot,
    #[serde(flatten)]
    health: Health,
    build: String,
    warnings: Vec<String>,
    stalled: bool,
    history: Vec<Point>,
    reference: Option<&'a Reference>,
    recent_frames: Vec<RecentFrame>,
    pub validation: Option<&'a validate::Report>,
}

/// The detector's state of late.
#[derive(Serialize)]
pub struct Health {
    recent_histograms: Vec<Histogram>,
    pub maps: [Map; LAYERS],
    pub momentum_edge_mev: Option<f64>,
    /// From the reference, by the histogram's name.
    pub distances: BTreeMap<String, f64>,
}

impl Watch {
    pub fn view(&self) -> View<'_> {
        let status = self.status.snapshot();
        let mut recent_frames = self.status.recent_frames();
        recent_frames
            .iter_mut()
            .flat_map(|frame| &mut frame.hits)
            .for_each(|hits| hits.truncate(MOST_DRAWN_HITS));
        let history = self.memory().history.iter().copied().collect();
        View {
            health: self.health(&status),
            build: recording::build(),
            warnings: settings_in(&status.settings)
                .map_or(Vec::new(), |with| self.status.tally().warnings(&with)),
            stalled: self.is_stalled(),
            history,
            reference: self.reference.as_ref(),
            recent_frames,
            validation: None,
            status,
        }
    }

    pub fn health(&self, status: &Snapshot) -> Health {
        let (memory, reference) = (self.memory(), self.reference.as_ref());
        let recent_histograms = memory.recent_histograms(&status.histograms);
        let distance_of = |live: &Histogram| {
            let earlier = reference?.histograms.iter().find(|earlier| earlier.name == live.name)?;
            Some((live.name.clone(), distance(live, earlier)?))
        };
        Health {
            maps: memory.recent_occupancy().maps(reference.map(|reference| &reference.maps)),
            momentum_edge_mev: momentum_edge(&recent_histograms),
            distances: of_physics(&recent_histograms).filter_map(distance_of).collect(),
            recent_histograms,
        }
    }
}

/// All but the verdicts, which the books tell better.
pub fn of_physics(histograms: &[Histogram]) -> impl Iterator<Item = &Histogram> {
    histograms.iter().filter(|histogram| histogram.name != <&str>::from(Plot::Verdict))
}

/// `None` before the selection has begun, and for a collector.
pub fn settings_in(json: &serde_json::Value) -> Option<Settings> {
    Settings::deserialize(json).ok()
}
