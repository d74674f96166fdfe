//! Places pixel ids with a table of sensors.
//!
//! ```text
//! pixel id  = sensor << 16 | column << 8 | row
//! sensor id = station << 12 | layer << 10 | ladder << 5 | chip
//! ```

use std::array;
use std::collections::HashMap;
use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use thresher_layout::Hit;

use crate::table::{Expected, Table};

const COLUMNS: [&str; 10] = ["id", "vx", "vy", "vz", "rowx", "rowy", "rowz", "colx", "coly", "colz"];
const EXPECTED: Expected = Expected { keys: &["id", "sensor"], headless: Some(&COLUMNS) };

pub struct Sensors {
    by_id: HashMap<u16, Sensor>,
    lists_outer_stations: bool,
}

/// A corner, and the steps from one row and one column to the next, in mm.
#[derive(Clone, Copy, PartialEq)]
struct Sensor {
    corner: [f64; 3],
    row: [f64; 3],
    column: [f64; 3],
}

pub enum Place {
    Central { layer: u32, hit: Hit },
    OtherStation,
    Unknown { sensor: u16 },
}

impl Sensors {
    pub fn read(path: &Path) -> Result<Self> {
        let name = path.display();
        let file = File::open(path).with_context(|| format!("cannot open {name}"))?;
        let table = Table::open(name.to_string(), file, &EXPECTED)?;
        let id = table.find_column("sensor")?.map_or_else(|| table.column("id"), Ok)?;
        let lengths: Vec<_> = COLUMNS[1..].iter().map(|name| table.column(name)).collect::<Result<_>>()?;

        let mut by_id = HashMap::new();
        table.for_each_row(|line| {
            let id = line.whole(id, u16::MAX.into())? as u16;
            let values: Vec<f64> =
                lengths.iter().map(|&column| line.length(column)).collect::<Result<_>>()?;
            ensure!(values.iter().all(|value| value.is_finite()), line.error("a position is not finite"));
            let [corner, row, column] =
                array::from_fn(|vector| array::from_fn(|axis| values[3 * vector + axis]));
            let sensor = Sensor { corner, row, column };
            if by_id.insert(id, sensor).is_some_and(|earlier| earlier != sensor) {
                bail!(line.error(format_args!("sensor {id} has another position on an earlier line")));
            }
            Ok(())
        })?;
        ensure!(!by_id.is_empty(), "{name} lists no sensors");
        Ok(Self { lists_outer_stations: by_id.keys().any(|&id| !is_central(id)), by_id })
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
