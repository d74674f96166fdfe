//! Places pixel ids with a table of sensors.
//!
//! ```text
//! pixel id  = sensor << 16 | column << 8 | row
//! sensor id = station << 12 | layer << 10 | ladder << 5 | chip
//! ```

use std::array;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail, ensure};
use thresher_kernels::mu3e::pixels;
use thresher_layout::Hit;

use super::root::{RootReader, RootTable};
use crate::import::{is_root, open_table};
use crate::table::{Expected, Table};

const COLUMNS: [&str; 10] = ["id", "vx", "vy", "vz", "rowx", "rowy", "rowz", "colx", "coly", "colz"];
const EXPECTED: Expected = Expected { keys: &["id", "sensor", "sensor_id"], headless: Some(&COLUMNS) };
const OFFSET_NAMES: &[&str] = &["time_offset_ns", "time_offset"];

pub struct Sensors {
    pub path: PathBuf,
    by_id: HashMap<u16, Sensor>,
    lists_outer_stations: bool,
}

/// A corner, and the steps from one row and one column to the next, in mm.
#[derive(Clone, Copy, PartialEq)]
struct Sensor {
    corner: [f64; 3],
    row: [f64; 3],
    column: [f64; 3],
    time_offset_ns: f32,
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
            open_table(path, &EXPECTED)
        };
        Self::of(path, table?)
    }

    pub fn of(path: &Path, table: Table) -> Result<Self> {
        let name = path.display();
        let id = table.any_column(EXPECTED.keys)?;
        let lengths: Vec<_> = COLUMNS[1..].iter().map(|name| table.column(name)).collect::<Result<_>>()?;
        let offset = table.find_any(OFFSET_NAMES)?;
        let is_offset = |name: &str| ["offset", "delay", "time", "t0"].iter().any(|word| name.contains(word));
        let like_offset = table.unused_columns(|name| offset.is_none() && is_offset(name));

        let mut by_id = HashMap::new();
        table.for_each_row(|line| {
            let advice = "no time would be corrected. If it holds offsets in ns, name it `time_offset_ns`; if not, drop it";
            line.refuse_unused(&like_offset, |ns| ns != 0.0, advice)?;
            let id = line.whole(id, u16::MAX.into())? as u16;
            let values: Vec<f64> =
                lengths.iter().map(|&column| line.length(column)).collect::<Result<_>>()?;
            ensure!(values.iter().all(|value| value.is_finite()), line.error("a position is not finite"));
            let [corner, row, column] =
                array::from_fn(|vector| array::from_fn(|axis| values[3 * vector + axis]));
            let offset = offset.filter(|&offset| !line.is_blank(offset));
            let time_offset_ns = offset.map_or(Ok(0.0), |offset| line.number(offset, "a number of ns"))?;
            let sensor = Sensor { corner, row, column, time_offset_ns };
            if by_id.insert(id, sensor).is_some_and(|earlier| earlier != sensor) {
                bail!(
                    line.error(format_args!("sensor {id} has another position or offset on an earlier line"))
                );
            }
            Ok(())
        })?;
        ensure!(!by_id.is_empty(), "{name} lists no sensors");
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
                let [row, column] = [row, column].map(|index| f64::from(index) + 0.5);
                let [x, y, z] = array::from_fn(|axis| {
                    (sensor.corner[axis] + row * sensor.row[axis] + column * sensor.column[axis]) as f32
                });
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
