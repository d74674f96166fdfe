//! A kept frame, unpacked for the event display.

use serde::Serialize;
use thresher_kernels::mu3e::candidate::Candidate;
use thresher_kernels::mu3e::pixels::{Annotation, Sensors, hits_of};
use thresher_layout::{ChunkShape, Frame, LAYERS};
use zerocopy::{FromBytes, IntoBytes};

/// More would only hide each other.
const MAX_DRAWN_HITS: usize = 256;

#[derive(Serialize)]
pub(super) struct Display {
    /// For each layer, in their places. `None` for a hit of an unknown sensor.
    hits: Vec<Vec<Option<DrawnHit>>>,
    candidate: Option<Candidate>,
    /// For each of the candidate's tracks. A raw hit may be from a neighbouring frame, or missing.
    track_hits: Vec<Vec<Option<DrawnHit>>>,
    /// The track that lacks a hit, and the layer.
    missing_hit: Option<(usize, usize)>,
    timing: Option<Timing>,
    /// A bit for each trigger line that has kept it.
    lines: u32,
}

#[derive(Clone, Copy, Serialize)]
struct DrawnHit {
    /// In tenths of a mm, which is all that a screen can show.
    at: [i32; 3],
    /// The stamp, from the start of its own frame.
    #[serde(skip_serializing_if = "Option::is_none")]
    ns: Option<u32>,
}

#[derive(Serialize)]
struct Timing {
    time_ns: f32,
    chi2: f32,
    /// For each hit of each track, its frame less this one.
    frames: [[i32; LAYERS]; 3],
}

impl DrawnHit {
    fn new(position_mm: [f32; 3], ns: Option<u32>) -> Self {
        Self { at: position_mm.map(|mm| (10.0 * mm).round() as i32), ns }
    }
}

pub(super) fn of(frame: Frame, candidate: &[u32], shape: ChunkShape, sensors: Option<&Sensors>) -> Display {
    let hit = |layer: usize, place: usize| {
        let words = frame.group(layer).chunks_exact(shape.item_words()).nth(place)?;
        match (sensors, hits_of(&words[..2])) {
            (Some(sensors), [raw]) => {
                Some(DrawnHit::new(sensors.position(raw.pixel_id)?, Some(raw.time_ns())))
            }
            _ => Some(DrawnHit::new(<[f32; 3]>::read_from_bytes(words.as_bytes()).ok()?, None)),
        }
    };
    let hits = (0..LAYERS).map(|layer| {
        let count = frame.group(layer).len() / shape.item_words();
        (0..count.min(MAX_DRAWN_HITS)).map(|place| hit(layer, place)).collect()
    });

    let annotation = sensors.map_or(Annotation::default(), |_| Annotation::of(candidate));
    let candidate = Candidate::read_from_prefix(candidate.as_bytes()).ok().map(|(candidate, _)| candidate);
    let timed = sensors.zip(annotation.candidate);
    let track_hits = candidate.iter().flat_map(|found| found.tracks).enumerate().map(|(number, track)| {
        let of_layer = |layer: usize| match timed {
            Some((sensors, timed)) => {
                let pixel_id = timed.pixel_ids[number][layer];
                Some(DrawnHit::new(sensors.position(pixel_id)?, None))
            }
            None => hit(layer, track.hits[layer] as usize),
        };
        (0..LAYERS).map(of_layer).collect()
    });
    let timing = timed.map(|(_, timed)| Timing {
        time_ns: timed.time_ns,
        chi2: timed.time_chi2,
        frames: timed.frames,
    });
    Display {
        hits: hits.collect(),
        candidate,
        track_hits: track_hits.collect(),
        missing_hit: candidate.and_then(|found| found.missing_hit()),
        timing,
        lines: annotation.lines,
    }
}
