//! What the monitor knows of Mu3e, on points and on raw hits.

mod beam;
mod display;
mod geometry;
mod grid;
mod hot_pixels;
mod lines;
mod notes;
mod occupancy;
mod proposal;
mod quality;
mod stamps;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use serde::Deserialize;
use serde_json::{Value, json};
use thresher_kernels::mu3e::pixels::{MASK, SENSORS, Sensors, hits_of, line_names};
use thresher_kernels::mu3e::settings::{DetectorSettings, PixelSettings, TimeSettings};
use thresher_kernels::selection::Configuration;
use thresher_layout::{Chunk, ChunkShape, Frame};
use thresher_replay::mu3e::calibrate::Detector;

use crate::inspection::exposition::Exposition;
use crate::inspection::inspector::{Inspector, RunNotes, UNLIKE_REFERENCE, unlike_reference};
use crate::inspection::recent::Recent;
use crate::problem::{Kind, Symptom};
use geometry::Matches;
use grid::Station;
use hot_pixels::HotPixels;
use lines::Totals;
use notes::{Notes, Unclaimed};
pub(super) use proposal::{Faults, Proposal};
use quality::Survey;

/// Of the measures. Those of the geometry come before, and those of the quality after.
const STAMPS: Range<usize> = geometry::SUMS..geometry::SUMS + stamps::SUMS;

pub(super) struct Mu3eInspector {
    shape: ChunkShape,
    detector: DetectorSettings,
    /// Whether the selection looks for tracks at all.
    searches: bool,
    /// Points need none.
    sensors: Option<Sensors>,
    lines: Vec<String>,
    station: Arc<Station>,
    /// For raw hits that are searched for tracks.
    believed: Option<(Detector, TimeSettings)>,
    hot_pixels: Mutex<HotPixels>,
    unclaimed: Unclaimed,
}

impl Mu3eInspector {
    pub fn new(configuration: &Configuration) -> Self {
        #[derive(Deserialize)]
        struct Needed {
            detector: DetectorSettings,
        }
        let (Needed { detector }, shape) = (configuration.settings(), configuration.description().shape);
        let sensors = configuration.table(SENSORS).ok().flatten().filter(|_| shape != ChunkShape::POINTS);
        let station = match &sensors {
            Some(sensors) => {
                Station::of_table(sensors, configuration.table(MASK).ok().flatten().unwrap_or_default())
            }
            None => Station::nominal(detector.layer_half_length_mm),
        };
        let lines = sensors.as_ref().map_or(Vec::new(), |_| line_names(configuration));
        let method = configuration.setting("selection", "method").and_then(|method| method.as_str());
        let searches = method != Some("none");
        let believed = sensors.as_ref().filter(|_| searches).map(|sensors| {
            let settings: PixelSettings = configuration.settings();
            (Detector::new(sensors, &station.mask, &settings), settings.time)
        });
        let (station, hot_pixels) = (Arc::new(station), Mutex::default());
        Self {
            shape,
            detector,
            searches,
            sensors,
            lines,
            station,
            believed,
            hot_pixels,
            unclaimed: Unclaimed::default(),
        }
    }

    fn survey<'a>(&self, recent: &'a Recent) -> Option<Survey<'a>> {
        Survey::of(recent.sums.sample.measures.get(STAMPS.end..)?, recent, self.believed.as_ref()?.1)
    }

    /// Points have none.
    fn totals(&self, counters: &BTreeMap<String, u64>) -> Option<Totals> {
        self.sensors.as_ref().map(|_| Totals::of(counters, &self.lines))
    }
}

impl Inspector for Mu3eInspector {
    fn kinds(&self) -> Vec<&'static Kind> {
        [
            &beam::KINDS[..],
            &occupancy::KINDS,
            &quality::KINDS,
            &[&geometry::WRONG_GEOMETRY, &stamps::WRONG_TIME_UNIT, &UNLIKE_REFERENCE],
        ]
        .concat()
    }

    fn causes_of_damage(&self) -> Vec<&'static Kind> {
        beam::CAUSES_OF_DAMAGE.into()
    }

    fn symptoms(&self, recent: &Recent) -> Vec<Symptom> {
        let mut symptoms = beam::bad_pixels(recent);
        symptoms.extend(occupancy::maps(&self.station, recent).iter().flat_map(occupancy::Map::symptoms));
        let Some(hits) = beam::HitsPerFrame::of(recent) else { return symptoms };
        // Without beam the detector looks wrong in every way.
        if let Some(beam_off) = hits.beam_off() {
            symptoms.push(beam_off);
            return symptoms;
        }
        // With such times, all that is measured of the tracks would give a wrong cause.
        if let Some(wrong_unit) = recent.sums.sample.measures.get(STAMPS).and_then(stamps::wrong_unit) {
            symptoms.push(wrong_unit);
        } else if self.searches {
            let matches = Matches::of(&recent.sums.sample.measures);
            // Reversed columns lose tracks and hits, and the advice for those would mislead.
            let may_be_reversed = matches.as_ref().is_some_and(Matches::suggest_reversal);
            let few_tracks = hits.few_tracks(recent).filter(|_| !may_be_reversed);
            let blind = Vec::from_iter(hits.silent_layers().chain(few_tracks));
            // Whatever else blinds the search leaves few fits too.
            let few_fits = matches.as_ref().and_then(Matches::few_fits).filter(|_| blind.is_empty());
            let reversed = matches.as_ref().and_then(Matches::reversed_columns);
            let field_sign = beam::field_sign(recent, self.detector.field_tesla);
            // With one of these the tracks that are measured are the wrong ones.
            let is_measurable = reversed.is_none() && field_sign.is_none();
            symptoms.extend(reversed.or(few_fits).into_iter().chain(blind).chain(field_sign));
            symptoms.extend(self.survey(recent).filter(|_| is_measurable).iter().flat_map(Survey::symptoms));
            symptoms.retain(|it| !may_be_reversed || it.kind != quality::LOW_HIT_EFFICIENCY.name);
        }
        symptoms.extend(beam::edge_shifted(recent));
        // Multiplicities follow the beam's rate, which may differ from the reference's on purpose.
        symptoms.extend(unlike_reference(recent, |histogram| !self.is_multiplicity(histogram)));
        symptoms.extend(hits.kept_bytes_high(recent, self.sensors.is_some()));
        symptoms
    }

    fn can_clear(&self, problem: &Symptom, recent: &Recent) -> bool {
        let needs_no_beam = matches!(
            &*problem.kind,
            "beam_off" | "hot_region" | "unknown_sensor" | "wrong_layer" | "late_stamp"
        );
        let is_of_tracks = quality::KINDS.iter().any(|kind| kind.name == problem.kind);
        beam::HitsPerFrame::of(recent).is_some_and(|hits| needs_no_beam || hits.beam_off().is_none())
            && (!is_of_tracks || self.survey(recent).is_some_and(|survey| survey.refutes(problem)))
    }

    /// Raw hits have each cell twice: for its other pixels, and for its hot ones.
    fn cells(&self) -> usize {
        self.station.cells() * if self.sensors.is_some() { 2 } else { 1 }
    }

    fn locate(&self, frame: Frame, touch: &mut dyn FnMut(usize)) {
        if self.shape == ChunkShape::POINTS {
            self.station.locate_points(frame, touch);
        } else {
            let (mut hot, cells) = (self.hot_pixels.lock().unwrap(), self.station.cells());
            hot.fetch(hits_of(frame.words()).iter().map(|hit| hit.pixel_id));
            self.station
                .locate_pixels(frame, |cell, pixel| touch(if hot.see(pixel) { cells + cell } else { cell }));
        }
    }

    fn measures(&self) -> usize {
        self.sensors.as_ref().map_or(0, |_| STAMPS.end + quality::SUMS)
    }

    fn measure(&self, frame: Frame, sums: &mut [u64]) {
        if let Some(sensors) = &self.sensors {
            geometry::measure(frame, sensors, &self.station.mask, sums);
            stamps::measure(frame, &mut sums[STAMPS]);
        }
    }

    fn measure_stretch(&self, stretch: &Chunk, sums: &mut [u64]) {
        if let Some((detector, _)) = &self.believed {
            let sums = &mut sums[STAMPS.end..];
            let before = quality::efficiencies(sums);
            quality::measure(stretch, detector, sums);
            self.unclaimed.set(before, quality::efficiencies(sums));
        }
    }

    fn run_notes(&self) -> Option<Box<dyn RunNotes>> {
        self.sensors
            .as_ref()
            .map(|_| Box::new(Notes::new(Proposal::new(Arc::clone(&self.station)), &self.unclaimed)) as _)
    }

    fn sum_up(&self, counters: &BTreeMap<String, u64>) -> Value {
        json!(self.totals(counters))
    }

    fn is_multiplicity(&self, histogram: &str) -> bool {
        histogram.starts_with("hits_layer") || ["seeds", "tracks"].contains(&histogram)
    }

    fn expose(&self, recent: &Recent, counters: &BTreeMap<String, u64>, out: &mut Exposition) {
        self.totals(counters).inspect(|totals| totals.expose(out));
        for map in occupancy::maps(&self.station, recent) {
            let labels = [("layer", &*map.layer.to_string())];
            out.gauge("dead_cells", &labels, map.dead.len() as f64, "Cells with under a fifth of their due.");
            out.gauge("hot_cells", &labels, map.hot.len() as f64, "Cells with over four times their due.");
        }
        if self.believed.is_some() {
            self.survey(recent).map(|survey| survey.figures()).unwrap_or_default().expose(out);
        }
        let edge = beam::momentum_edge(recent).unwrap_or(f64::NAN);
        out.gauge(
            "momentum_edge_mev",
            &[],
            edge,
            "Where the recent positron spectrum falls to half its peak.",
        );
        if recent.reference.is_some() {
            let shift = beam::edge_shift(recent).unwrap_or(f64::NAN);
            out.gauge("momentum_edge_shift_mev", &[], shift, "The edge less that of the reference.");
        }
    }

    fn view(&self, recent: &Recent) -> Value {
        json!({
            "script": "mu3e",
            "detector": self.detector,
            "has_times": self.shape != ChunkShape::POINTS,
            "lines": self.lines,
            "recent_totals": self.totals(&recent.sums.counters),
            "histograms": self.survey(recent).map(|survey| survey.histograms()),
            "quality": self.survey(recent).map(|survey| survey.figures()),
            "set_resolution_ns": self.believed.as_ref().map(|(_, time)| time.resolution_ns),
            "maps": occupancy::maps(&self.station, recent),
            "momentum_edge_mev": beam::momentum_edge(recent),
            "edge_shift_mev": beam::edge_shift(recent),
        })
    }

    fn display(&self, frame: Frame, candidate: &[u32]) -> Value {
        json!(display::of(frame, candidate, self.shape, self.sensors.as_ref()))
    }
}
