//! What is believed of the detector, and the hits as that places them in space and time.

use std::array;
use std::collections::HashSet;

use nalgebra::Vector3;
use thresher_kernels::mu3e::pixels::{FRAME_NS, Mask, RawHit, Sensor, Sensors, TOT_VALUES, hits_of};
use thresher_kernels::mu3e::settings::{DetectorSettings, PixelSettings, TimeSettings};
use thresher_layout::{Chunk, LAYERS};

/// A sensor's id without its last five bits numbers its ladder, through all layers.
pub(super) const LADDERS: usize = LAYERS << 5;
/// A stretch is placed whole, and a stamp within it must fit 16 bits.
const MAX_STRETCH_FRAMES: usize = 512;

const SENSOR_IDS: usize = LAYERS << 10;
/// A sensor with more hits in a frame is being crossed by a looper, again and again.
const MAX_QUIET_HITS: usize = 2;
/// A frame with more in a layer would take too long, and give mostly chance tracks.
const MAX_HITS_A_LAYER: usize = 256;
const MIDDLE_PIXEL: u32 = 128 << 8 | 125;

pub(super) type Point = Vector3<f32>;

pub(super) fn middle_of(sensor: &Sensor) -> Point {
    sensor.position(MIDDLE_PIXEL).into()
}

/// Of the inner layers.
fn centre_of<'a>(sensors: impl Iterator<Item = &'a Sensor>) -> Point {
    let middles = Vec::from_iter(sensors.filter(|sensor| sensor.layer() < 2).map(middle_of));
    middles.iter().sum::<Point>() / middles.len().max(1) as f32
}

pub(super) fn ladder_of(sensor_id: u16) -> usize {
    usize::from(sensor_id >> 5)
}

#[derive(Clone)]
pub struct Detector {
    /// In the order of their ids.
    pub(super) sensors: Vec<Sensor>,
    pub(super) walk_ns: [f32; TOT_VALUES],
    pub(super) settings: DetectorSettings,
    pub(super) time: TimeSettings,
    pub(super) target: Point,
    /// Of the inner layers. Hits are placed relative to it.
    pub(super) centre: Point,
    /// By id, a sensor's place in `sensors` and whether it has masked pixels. A masked sensor has none.
    places: Vec<Option<(u16, bool)>>,
    masked_pixels: HashSet<u32>,
}

/// A hit as it was read out, which any constants can place.
#[derive(Clone, Copy, Default)]
pub(super) struct Stamp {
    /// Its place among the detector's.
    pub sensor: u16,
    /// Column and row.
    pub pixel: u16,
    /// From the start of its stretch.
    pub ns: u16,
    pub tot: u8,
}

#[derive(Clone, Copy)]
pub(super) struct Hit {
    pub point: Point,
    pub ns: f32,
    pub stamp: Stamp,
}

/// The hits of some consecutive frames. Each list is of one layer, in the order of time.
pub(super) struct Stretch {
    pub all: [Vec<Hit>; LAYERS],
    /// Without those of the longest loopers.
    pub quiet: [Vec<Hit>; LAYERS],
    pub length_ns: f32,
    /// Whether a frame had too many hits in a layer, which are left out.
    pub has_gaps: bool,
}

impl Detector {
    pub fn new(sensors: &Sensors, mask: &Mask, settings: &PixelSettings) -> Self {
        let touched = HashSet::<u16>::from_iter(mask.pixels.iter().map(|pixel| (pixel >> 16) as u16));
        let mut places = vec![None; SENSOR_IDS];
        for (place, Sensor { id, .. }) in (0..).zip(sensors.iter()) {
            places[usize::from(*id)] = (!mask.sensors.contains(id)).then(|| (place, touched.contains(id)));
        }
        Self {
            sensors: sensors.iter().copied().collect(),
            walk_ns: settings.time.walk_ns,
            settings: settings.space.detector,
            time: settings.time,
            target: settings.target.centre_mm.into(),
            centre: centre_of(sensors.iter()),
            places,
            masked_pixels: mask.pixels.iter().copied().collect(),
        }
    }

    /// Takes new places for its sensors, and keeps their times.
    pub(super) fn move_to(&mut self, places: Vec<Sensor>) {
        for (sensor, Sensor { corner, row, column, .. }) in self.sensors.iter_mut().zip(places) {
            (sensor.corner, sensor.row, sensor.column) = (corner, row, column);
        }
        self.centre = centre_of(self.sensors.iter());
    }

    pub(super) fn is_masked(&self, sensor: &Sensor) -> bool {
        self.places[usize::from(sensor.id)].is_none()
    }

    pub(super) fn point(&self, stamp: Stamp) -> Point {
        Point::from(self.sensors[usize::from(stamp.sensor)].position(stamp.pixel.into())) - self.centre
    }

    pub(super) fn time(&self, stamp: Stamp) -> f32 {
        let offset = self.sensors[usize::from(stamp.sensor)].time_offset_ns;
        f32::from(stamp.ns) - offset - self.walk_ns[usize::from(stamp.tot)]
    }

    /// Leaves out what is masked or damaged. The chunk has at most [`MAX_STRETCH_FRAMES`].
    pub(super) fn place(&self, chunk: &Chunk) -> Stretch {
        let (mut all, mut quiet) = (array::from_fn(|_| Vec::new()), array::from_fn(|_| Vec::new()));
        let (mut counts, mut has_gaps) = (vec![0; self.sensors.len()], false);
        for (layer, (all, quiet)) in all.iter_mut().zip(&mut quiet).enumerate() {
            let mut hits = Vec::new();
            for (start_ns, frame) in (0..).step_by(FRAME_NS as usize).zip(chunk.frames()) {
                let first = hits.len();
                let stamps =
                    hits_of(frame.group(layer)).iter().filter_map(|&hit| self.stamp(hit, layer, start_ns));
                hits.extend(stamps.map(|stamp| (stamp, true)));
                if hits.len() > first + MAX_HITS_A_LAYER {
                    hits.truncate(first);
                    has_gaps = true;
                }
                let own = &mut hits[first..];
                own.iter().for_each(|(stamp, _)| counts[usize::from(stamp.sensor)] += 1);
                for (stamp, is_quiet) in own.iter_mut() {
                    *is_quiet = counts[usize::from(stamp.sensor)] <= MAX_QUIET_HITS;
                }
                own.iter().for_each(|(stamp, _)| counts[usize::from(stamp.sensor)] = 0);
            }
            // Whole numbers sort several times faster than hits do.
            let key = |(place, &(stamp, _))| ((self.time(stamp) * 16.0) as i64) << 32 | place;
            let mut order = Vec::from_iter((0..).zip(&hits).map(key));
            order.sort_unstable();
            for (stamp, is_quiet) in order.into_iter().map(|key| hits[key as u32 as usize]) {
                let hit = Hit { point: self.point(stamp), ns: self.time(stamp), stamp };
                all.push(hit);
                quiet.extend(is_quiet.then_some(hit));
            }
        }
        Stretch { all, quiet, has_gaps, length_ns: (chunk.frame_count() as u32 * FRAME_NS) as f32 }
    }

    fn stamp(&self, hit: RawHit, layer: usize, start_ns: u32) -> Option<Stamp> {
        let is_sound = hit.layer() == Some(layer) && hit.time_ns() < FRAME_NS;
        let (sensor, is_touched) = is_sound.then(|| self.places[usize::from(hit.sensor())])??;
        (!is_touched || !self.masked_pixels.contains(&hit.pixel_id)).then(|| Stamp {
            sensor,
            pixel: hit.pixel_id as u16,
            ns: (start_ns + hit.time_ns()) as u16,
            tot: hit.time_over_threshold() as u8,
        })
    }
}

/// Its frames in parts that can be placed.
pub(super) fn stretches_of<'a>(chunk: &Chunk<'a>) -> impl Iterator<Item = Chunk<'a>> {
    let frames = chunk.frame_count();
    (0..frames)
        .step_by(MAX_STRETCH_FRAMES)
        .map(move |first| chunk.stretch(first..frames.min(first + MAX_STRETCH_FRAMES)))
}

/// The hits of one layer around a time that seldom falls.
pub(super) struct Window<'a> {
    hits: &'a [Hit],
    reach_ns: f32,
    first: usize,
    end: usize,
}

impl<'a> Window<'a> {
    pub fn new(hits: &'a [Hit], reach_ns: f32) -> Self {
        Self { hits, reach_ns, first: 0, end: 0 }
    }

    pub fn around(&mut self, ns: f32) -> &'a [Hit] {
        for (place, edge) in [(&mut self.first, ns - self.reach_ns), (&mut self.end, ns + self.reach_ns)] {
            *place += self.hits[*place..].iter().take_while(|hit| hit.ns < edge).count();
            *place -= self.hits[..*place].iter().rev().take_while(|hit| hit.ns >= edge).count();
        }
        &self.hits[self.first..self.end.max(self.first)]
    }
}
