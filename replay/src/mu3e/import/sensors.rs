//! Places pixel ids with a table of sensors.
//!
//! ```text
//! pixel id  = sensor << 16 | column << 8 | row
//! sensor id = station << 12 | layer << 10 | ladder << 5 | chip
//! ```

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use foldhash::HashMap;
use thresher_kernels::mu3e::pixels;
use thresher_layout::Hit;

use super::root::{RootReader, RootTable};
use crate::import::sensors::{SENSOR_HEADER, Sensor, read_sensors};
use crate::import::{is_root, open_table};
use crate::table::Table;

pub struct Sensors {
    pub path: PathBuf,
    by_id: HashMap<u16, Sensor>,
    lists_outer_stations: bool,
}

pub enum Place {
    Central { layer: u32, hit: Hit },
    OtherStation,
    Unknown { sensor: u16 },
}

impl Sensors {
    /// From CSV, or from a ROOT file of the simulation.
    pub fn read(path: &Path) -> Result<Self> {
        let table = if is_root(path) {
            RootReader::open(path, &[RootTable::Sensors], None)?.last_table()
        } else {
            open_table(path, &SENSOR_HEADER)
        };
        Self::of(path, table?)
    }

    pub fn of(path: &Path, table: Table) -> Result<Self> {
        let by_id = read_sensors(table)?;
        Ok(Self { path: path.into(), lists_outer_stations: by_id.keys().any(|&id| !is_central(id)), by_id })
    }

    /// Those of the central station, as the selection on raw hits takes them.
    pub fn central(&self) -> Result<pixels::Sensors> {
        let sensors = self.by_id.iter().map(|(&id, sensor)| {
            let [corner, row, column] =
                [sensor.corner, sensor.row, sensor.column].map(|vector| vector.map(|part| part as f32));
            let mut single = pixels::Sensor::new(id, corner, row, column);
            single.time_offset_ns = sensor.time_offset_ns;
            single
        });
        pixels::Sensors::new(sensors.collect()).map_err(|why| anyhow!("{}: {why}", self.path.display()))
    }

    pub fn place(&self, pixel_id: u32) -> Place {
        let (id, [.., column, row]) = ((pixel_id >> 16) as u16, pixel_id.to_be_bytes());
        match self.by_id.get(&id) {
            Some(sensor) if is_central(id) => {
                let [x, y, z] = sensor.centre_of(column.into(), row.into());
                Place::Central { layer: u32::from(id >> 10), hit: Hit { x, y, z } }
            }
            None if is_central(id) || self.lists_outer_stations => Place::Unknown { sensor: id },
            _ => Place::OtherStation,
        }
    }
}

fn is_central(sensor: u16) -> bool {
    sensor >> 12 == 0
}
