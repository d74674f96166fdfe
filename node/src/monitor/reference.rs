//! What a healthy detector looked like, taken from an earlier recording.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use thresher_layout::{Histogram, LAYERS, histogram};
use thresher_replay::input;
use thresher_replay::recording::Record;

use super::compare::momentum_edge;
use super::occupancy::{Map, Occupancy};
use super::view::settings_in;

/// More hits than this would only delay the start.
const ENOUGH_HITS: u64 = 10_000_000;

#[derive(Serialize)]
pub struct Reference {
    pub name: String,
    pub histograms: Vec<Histogram>,
    pub momentum_edge_mev: Option<f64>,
    /// Of the frames that the recording stores.
    #[serde(skip)]
    pub maps: [Map; LAYERS],
}

impl Reference {
    pub fn read(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        Self::sum(path, name.clone()).with_context(|| format!("cannot take a reference from {name}"))
    }

    fn sum(path: &Path, name: String) -> Result<Self> {
        let files = input::survey(&[path.into()])?;
        input::ensure_recordings(&files)?;
        let settings = files.iter().find_map(|file| settings_in(file.settings()?)).unwrap_or_default();
        let (mut histograms, mut occupancy) = (Vec::new(), Occupancy::default());
        let take = |record| {
            match record {
                Record::Histogram(more) => histogram::accumulate(&mut histograms, more)?,
                Record::Outcome(outcome) if occupancy.all_hits() < ENOUGH_HITS => {
                    let chunks: Vec<_> = match &outcome.content.whole {
                        Some(whole) => vec![whole.chunk()],
                        None => outcome.content.kept.iter().map(|kept| kept.chunk()).collect(),
                    };
                    let half_lengths = settings.detector.layer_half_length_mm;
                    chunks.iter().flatten().for_each(|chunk| occupancy.fill(chunk, half_lengths));
                }
                _ => {}
            }
            Ok(())
        };
        input::read_records(&files, |_| {}, take)?;
        ensure!(
            histograms.iter().any(|histogram| histogram.entries() > 0),
            "it holds no histograms: take a finished file of `run`, `collect` or `replay --out`"
        );
        Ok(Self {
            name,
            momentum_edge_mev: momentum_edge(&histograms),
            histograms,
            maps: occupancy.maps(None),
        })
    }
}
