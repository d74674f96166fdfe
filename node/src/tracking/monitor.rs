//! Shows an event of straight tracks. Only its hits are kept with it, so its tracks are found again.

use std::sync::{Arc, Mutex, PoisonError};

use serde::Serialize;
use serde_json::{Value, json};
use thresher_kernels::SimdLevel;
use thresher_kernels::selection::{Configuration, Device, SelectionOutput, Selector};
use thresher_kernels::tracking::strips::geometry::{Geometry, ZONE_STRIPS};
use thresher_kernels::tracking::{Block, Branch, HitId, Track};
use thresher_layout::{Chunk, ChunkShape, Frame, FrameId};
use thresher_replay::tracking::Detector;
use zerocopy::IntoBytes;

use super::layers::{self, LayerWatch};
use super::symptoms::{CAUSES_OF_DAMAGE, Checks, OTHERS};
use crate::inspection::inspector::{Inspector, UNLIKE_REFERENCE, unlike_reference};
use crate::inspection::recent::Recent;
use crate::problem::{Kind, Symptom};

/// More would only hide each other.
const MAX_DRAWN_HITS: usize = 4000;
const MAX_DRAWN_TRACKS: usize = 500;

struct TrackInspector {
    detector: Detector,
    shape: ChunkShape,
    strips: Option<Box<Geometry>>,
    checks: Checks,
    layers: LayerWatch,
    search: Mutex<(Box<dyn Selector>, SelectionOutput)>,
}

/// In tenths of a mm, which is all that a screen can show.
type Tenths = [i32; 3];

#[derive(Serialize)]
struct DrawnTrack {
    /// Its fitted line, from its first hit to its last.
    ends: [Tenths; 2],
    /// Where the line is stated.
    stated: Tenths,
    #[serde(skip_serializing_if = "Option::is_none")]
    branch: Option<DrawnBranch>,
}

#[derive(Serialize)]
struct DrawnBranch {
    origin: &'static str,
    parent: Option<usize>,
    at: Tenths,
}

fn tenths(point: [f32; 3]) -> Tenths {
    point.map(|mm| (10.0 * mm).round() as i32)
}

pub(crate) fn inspector(detector: Detector, selection: &Configuration) -> Arc<dyn Inspector> {
    let description = selection.description();
    let selector = (description.selector)(selection, Device::Cpu(SimdLevel::best()));
    let strips = (detector == Detector::Strips).then(|| Geometry::of(&selection.settings()));
    Arc::new(TrackInspector {
        detector,
        shape: description.shape,
        strips,
        checks: Checks::new(selection),
        layers: LayerWatch::new(detector),
        search: Mutex::new((selector, SelectionOutput::new(selection))),
    })
}

impl TrackInspector {
    /// An R strip stands as the point on the x axis with its radius. A phi strip has no point.
    fn point(&self, layer: usize, words: &[u32]) -> Option<[f32; 3]> {
        match (&self.strips, words) {
            (Some(strips), &[strip]) if layer.is_multiple_of(2) => {
                Some([strips.radii[strip as usize % ZONE_STRIPS], 0.0, strips.z[layer / 2]])
            }
            (None, &[x, y, z]) => {
                Some([x, y, z].map(f32::from_bits)).filter(|it| it.iter().all(|mm| mm.abs() < 1e5))
            }
            _ => None,
        }
    }

    fn drawn(&self, frame: Frame, track: Track, branch: Option<&Branch>) -> Option<DrawnTrack> {
        let z_of = |hit: &HitId| {
            let words = frame.group(hit.layer()).chunks_exact(self.shape.item_words()).nth(hit.place())?;
            Some(self.point(hit.layer(), words)?[2])
        };
        let (stated @ [x, y, z], [tx, ty]) = (track.head.point_mm, track.head.slopes);
        let ends = [track.hits.iter().find_map(z_of)?, track.hits.iter().rev().find_map(z_of)?];
        let branch = branch.map(|it| DrawnBranch {
            origin: it.origin().map_or("", <&str>::from),
            parent: it.parent(),
            at: tenths(it.point_mm),
        });
        Some(DrawnTrack {
            ends: ends.map(|end| tenths([x + tx * (end - z), y + ty * (end - z), end])),
            stated: tenths(stated),
            branch,
        })
    }
}

impl Inspector for TrackInspector {
    fn kinds(&self) -> Vec<&'static Kind> {
        [&CAUSES_OF_DAMAGE[..], &OTHERS, &layers::KINDS, &[&UNLIKE_REFERENCE]].concat()
    }

    fn causes_of_damage(&self) -> Vec<&'static Kind> {
        CAUSES_OF_DAMAGE.into()
    }

    fn symptoms(&self, recent: &Recent) -> Vec<Symptom> {
        self.checks
            .symptoms(recent)
            .into_iter()
            .chain(self.layers.judge(recent).symptoms())
            .chain(unlike_reference(recent, |_| true))
            .collect()
    }

    fn measure(&self, frame: Frame, _: &mut [u64]) {
        self.checks.see(frame);
    }

    fn is_multiplicity(&self, histogram: &str) -> bool {
        matches!(histogram, "hits_by_layer" | "track_hits")
    }

    fn view(&self, recent: &Recent) -> Value {
        json!({
            "script": "tracking",
            "of_showers": self.detector == Detector::Calorimeter,
            "of_strips": self.strips.is_some(),
            "layers": self.layers.judge(recent),
        })
    }

    fn display(&self, frame: Frame, _: &[u32]) -> Value {
        let (mut words, mut search) =
            (Vec::new(), self.search.lock().unwrap_or_else(PoisonError::into_inner));
        frame.pack_into(&mut words);
        let Ok(chunk) = Chunk::parse(words.as_bytes(), self.shape) else { return Value::Null };
        let (selector, output) = &mut *search;
        output.select(&mut **selector, &chunk, FrameId::default());
        let Some(block) = Block::split_off(&mut &output.product[..]) else { return Value::Null };

        let item_words = self.shape.item_words();
        let items = frame
            .groups()
            .enumerate()
            .flat_map(|(layer, words)| words.chunks_exact(item_words).map(move |it| (layer, it)));
        let every = (frame.words().len() / item_words).div_ceil(MAX_DRAWN_HITS).max(1);
        let hits = items.step_by(every).filter_map(|(layer, words)| self.point(layer, words)).map(tenths);
        let tracks = block.tracks().take(MAX_DRAWN_TRACKS).enumerate();
        let tracks =
            tracks.filter_map(|(number, track)| self.drawn(frame, track, block.branches.get(number)));
        json!({ "hits": Vec::from_iter(hits), "tracks": Vec::from_iter(tracks), "track_count": block.track_count() })
    }
}
