//! Says whether the sensor table fits the raw hits.
//!
//! A helix is a circle across the beam, and along the beam it rises in step with its arc. So four hits are matched
//! by the circle alone, which a mistake along z cannot spoil, and then tried against the straight line: as they
//! are, and with the columns of each set of layers reversed.

use std::array;
use std::ops::Range;

use thresher_kernels::mu3e::pixels::{Mask, Sensors, hits_of};
use thresher_layout::{Frame, LAYERS};
use xxhash_rust::xxh3::xxh3_64;
use zerocopy::IntoBytes;

use crate::problem::{Kind, Severity, Symptom};

/// Matching costs several times what the selection does, so it takes one sampled frame in so many, and no busy one.
const ONE_FRAME_IN: u64 = 16;
const MAX_HITS_A_LAYER: usize = 32;
const MAX_OUTER_CHORD_MM: f32 = 20.0;
const MAX_INNER_CHORD_MM: f32 = 9.0;
/// Of a track that reaches the outer layers, in a field of 0.5 T or more.
const RADII_MM: Range<f32> = 45.0..360.0;
/// Scattering moves a hit by about a third of these.
const MAX_MISS_ACROSS_MM: f32 = 0.6;
const MAX_MISS_ALONG_MM: f32 = 0.8;

const MIN_FITS: u64 = 50;
const CLEARLY_MORE: u64 = 2;
const MIN_HITS: u64 = 1000;
const MIN_FITS_PER_HIT: f64 = 0.05;

const COLUMN_BITS: u32 = 0xff00;

/// The places of the sums: the hits of layer 0, and the fits for each set of reversed layers.
const HITS: usize = 0;
const FITS: Range<usize> = 1..1 + (1 << LAYERS);
pub(super) const SUMS: usize = FITS.end;

pub(super) const WRONG_GEOMETRY: Kind = Kind {
    name: "wrong_geometry",
    severity: Severity::Critical,
    advice: "Give --sensors the table of the geometry that took the data. If it is that one, run `thresher calibrate`.",
};

#[derive(Clone, Copy)]
struct Spot {
    x: f32,
    y: f32,
    /// As the table has it, and with the columns reversed.
    z: [f32; 2],
}

impl Spot {
    fn distance(self, other: Self) -> f32 {
        ((self.x - other.x).powi(2) + (self.y - other.y).powi(2)).sqrt()
    }
}

pub(super) fn measure(frame: Frame, sensors: &Sensors, mask: &Mask, sums: &mut [u64]) {
    if !xxh3_64(frame.words().as_bytes()).is_multiple_of(ONE_FRAME_IN) {
        return;
    }
    let spot = |pixel_id: u32| {
        let sensor = sensors.get((pixel_id >> 16) as u16).filter(|_| !mask.hides(pixel_id))?;
        let [[x, y, z], [.., reversed]] = [pixel_id, pixel_id ^ COLUMN_BITS].map(|id| sensor.position(id));
        Some(Spot { x, y, z: [z, reversed] })
    };
    let layers: [Vec<_>; LAYERS] = array::from_fn(|layer| {
        let spots = hits_of(frame.group(layer)).iter().filter_map(|hit| spot(hit.pixel_id));
        spots.take(MAX_HITS_A_LAYER + 1).collect()
    });
    // Where a layer is empty nothing fits, whatever the table says.
    if layers.iter().any(|spots| spots.is_empty() || spots.len() > MAX_HITS_A_LAYER) {
        return;
    }
    sums[HITS] += layers[0].len() as u64;
    let (inner, outer) = (
        pairs(&layers[0], &layers[1], MAX_INNER_CHORD_MM),
        pairs(&layers[2], &layers[3], MAX_OUTER_CHORD_MM),
    );
    for &[third, fourth] in &outer {
        for &[first, second] in &inner {
            let spots = [first, second, third, fourth];
            if let Some(arcs) = arcs_on_a_circle(spots) {
                try_the_line(spots, arcs, sums);
            }
        }
    }
}

fn pairs(these: &[Spot], those: &[Spot], most_mm: f32) -> Vec<[Spot; 2]> {
    let all = these.iter().flat_map(|&this| those.iter().map(move |&that| [this, that]));
    all.filter(|[this, that]| this.distance(*that) < most_mm).collect()
}

/// Each one's arc from the first, if the second lies on the circle through the others.
fn arcs_on_a_circle(spots: [Spot; LAYERS]) -> Option<[f32; LAYERS]> {
    let [_, second, third, fourth] = spots.map(|spot| [spot.x - spots[0].x, spot.y - spots[0].y]);
    let square = |[x, y]: [f32; 2]| x * x + y * y;
    let scale = 0.5 / (third[0] * fourth[1] - third[1] * fourth[0]);
    let centre = [
        scale * (square(third) * fourth[1] - square(fourth) * third[1]),
        scale * (square(fourth) * third[0] - square(third) * fourth[0]),
    ];
    let radius = square(centre).sqrt();
    let miss = (square(second) - 2.0 * (second[0] * centre[0] + second[1] * centre[1])) / (2.0 * radius);
    (RADII_MM.contains(&radius) && miss.abs() < MAX_MISS_ACROSS_MM)
        .then(|| spots.map(|spot| 2.0 * radius * (spot.distance(spots[0]) / (2.0 * radius)).min(1.0).asin()))
}

fn try_the_line(spots: [Spot; LAYERS], arcs: [f32; LAYERS], sums: &mut [u64]) {
    let miss = |z: [f32; LAYERS], layer: usize| z[layer] - z[0] - (z[3] - z[0]) * arcs[layer] / arcs[3];
    for (reversed, fits) in sums[FITS].iter_mut().enumerate() {
        let z = array::from_fn(|layer| spots[layer].z[reversed >> layer & 1]);
        *fits += u64::from([1, 2].into_iter().all(|layer| miss(z, layer).abs() < MAX_MISS_ALONG_MM));
    }
}

/// The sums of [`measure`] over some frames.
pub(super) struct Matches<'a>(&'a [u64; SUMS]);

impl<'a> Matches<'a> {
    pub fn of(sums: &'a [u64]) -> Option<Self> {
        sums.first_chunk().map(Self)
    }

    pub fn reversed_columns(&self) -> Option<Symptom> {
        let fits = &self.0[FITS];
        let (reversed, &most) = fits.iter().enumerate().max_by_key(|&(_, fits)| fits)?;
        let (layers, as_given) =
            (Vec::from_iter((0..LAYERS).filter(|layer| reversed >> layer & 1 == 1)), fits[0]);
        (most >= MIN_FITS && most > CLEARLY_MORE * as_given).then(|| {
            let names = Vec::from_iter(layers.iter().map(|layer| format!("layer {layer}"))).join(" and ");
            let text = format!(
                "the sensor table does not fit the data, so signal is being lost: the columns of {names} probably run \
                 the other way. {as_given} sampled tracks fit its geometry, and {most} would with those reversed"
            );
            WRONG_GEOMETRY.symptom(text).figure("layers", layers).figure("fits", as_given).figure("fits_if_reversed", most)
        })
    }

    /// True well before [`Self::reversed_columns`] is sure. By chance, about one track in ten fits a reversal.
    pub fn suggest_reversal(&self) -> bool {
        let (as_given, reversed) = (self.0[FITS.start], &self.0[FITS][1..]);
        reversed.iter().any(|&fits| 2 * fits >= MIN_FITS && 2 * fits > as_given)
    }

    pub fn few_fits(&self) -> Option<Symptom> {
        let (fits, hits) = (self.0[FITS.start], self.0[HITS]);
        (hits >= MIN_HITS && (fits as f64) < MIN_FITS_PER_HIT * hits as f64).then(|| {
            let text = format!(
                "the sensor table does not fit the data, so signal is being lost: only {fits} sampled tracks fit its \
                 geometry, for {hits} hits in layer 0. A layer may be shifted or turned, or its rows run the other way"
            );
            WRONG_GEOMETRY.symptom(text).figure("fits", fits).figure("hits", hits)
        })
    }
}
