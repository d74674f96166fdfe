//! The dead and hot sensors and the hot pixels of one run, and the mask that would hide them.

use std::collections::{BTreeSet, HashSet};
use std::fmt;
use std::sync::Arc;

use serde::Serialize;
use thresher_kernels::mu3e::pixels::{Mask, Sensors};
use thresher_layout::Frame;
use xxhash_rust::xxh3::xxh3_64;
use zerocopy::IntoBytes;

use super::grid::Station;
use super::hot_pixels::HotPixels;
use super::occupancy;
use crate::inspection::recent::MAX_REMEMBERED_FRAMES;
use crate::problem::counted;

pub(crate) struct Proposal {
    station: Arc<Station>,
    /// Without the hits of hot pixels, so that only a sensor that is hot all over has hot cells.
    cells: Vec<Cell>,
    hot_pixels: HotPixels,
    /// The hashes of frames, so that one that comes again counts once.
    seen: HashSet<u64>,
}

#[derive(Clone, Copy, Default)]
struct Cell {
    frames: u64,
    last_frame: u64,
}

impl Proposal {
    pub(super) fn new(station: Arc<Station>) -> Self {
        Self {
            cells: vec![Cell::default(); station.cells()],
            hot_pixels: HotPixels::default(),
            seen: HashSet::new(),
            station,
        }
    }

    /// `mask` is the one in force.
    pub fn of_table(sensors: &Sensors, mask: Mask) -> Self {
        Self::new(Arc::new(Station::of_table(sensors, mask)))
    }

    pub fn see(&mut self, frame: Frame) {
        if self.seen.len() > MAX_REMEMBERED_FRAMES {
            self.seen.clear();
        }
        let hash = xxh3_64(frame.words().as_bytes());
        if !self.seen.insert(hash) {
            return;
        }
        self.station.locate_pixels(frame, |cell, pixel_id| {
            if !self.hot_pixels.see(pixel_id) {
                let cell = &mut self.cells[cell];
                cell.frames += u64::from(std::mem::replace(&mut cell.last_frame, hash) != hash);
            }
        });
    }

    pub fn faults(&self) -> Faults {
        let counts = Vec::from_iter(self.cells.iter().map(|cell| cell.frames));
        let (mut dead, mut hot, mut pixels) = (BTreeSet::new(), BTreeSet::new(), self.hot_pixels.all());
        for map in occupancy::maps_of(&self.station, &counts) {
            let grid = &self.station.layers[map.layer];
            let id_of = |sensor: usize| {
                grid.names[sensor].map(|[ladder, chip]| (map.layer << 10 | ladder << 5 | chip) as u16)
            };
            dead.extend(map.dead_sensors().into_iter().filter_map(id_of));
            hot.extend(map.hot.iter().filter_map(|&cell| id_of(grid.sensor_of(cell))));
        }
        pixels.retain(|pixel_id| !hot.contains(&((pixel_id >> 16) as u16)));
        let in_force = &self.station.mask;
        let mask = Mask { sensors: &(&dead | &hot) | &in_force.sensors, pixels: &pixels | &in_force.pixels };
        Faults { dead_sensors: dead, hot_sensors: hot, hot_pixels: pixels, proposed_mask: mask }
    }
}

#[derive(Serialize)]
pub(crate) struct Faults {
    dead_sensors: BTreeSet<u16>,
    hot_sensors: BTreeSet<u16>,
    hot_pixels: BTreeSet<u32>,
    /// These, and the mask in force.
    pub proposed_mask: Mask,
}

impl fmt::Display for Faults {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let dead = counted(self.dead_sensors.len() as u64, "dead sensor");
        let hot = counted(self.hot_sensors.len() as u64, "hot sensor");
        write!(
            out,
            "The mask gains {dead}, {hot} and {}.",
            counted(self.hot_pixels.len() as u64, "hot pixel")
        )
    }
}
