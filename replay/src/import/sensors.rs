//! Reads a table of sensors, which turns a pixel's column and row into a point.

use std::array;

use anyhow::{Result, bail, ensure};
use foldhash::HashMap;

use crate::table::{Expected, Table};

const COLUMNS: [&str; 10] = ["id", "vx", "vy", "vz", "rowx", "rowy", "rowz", "colx", "coly", "colz"];
pub(crate) const SENSOR_HEADER: Expected =
    Expected { keys: &["id", "sensor", "sensor_id"], headless: Some(&COLUMNS) };
const OFFSET_NAMES: &[&str] = &["time_offset_ns", "time_offset"];

/// A corner, and the steps from one row and one column to the next, in mm.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Sensor {
    pub corner: [f64; 3],
    pub row: [f64; 3],
    pub column: [f64; 3],
    pub time_offset_ns: f32,
}

impl Sensor {
    pub fn centre_of(&self, column: f64, row: f64) -> [f32; 3] {
        array::from_fn(|axis| {
            (self.corner[axis] + (row + 0.5) * self.row[axis] + (column + 0.5) * self.column[axis]) as f32
        })
    }
}

/// By their ids.
pub(crate) fn read_sensors(table: Table) -> Result<HashMap<u16, Sensor>> {
    let name = table.name().to_owned();
    let id = table.any_column(SENSOR_HEADER.keys)?;
    let lengths: Vec<_> = COLUMNS[1..].iter().map(|name| table.column(name)).collect::<Result<_>>()?;
    let offset = table.find_any(OFFSET_NAMES)?;
    let is_offset = |name: &str| ["offset", "delay", "time", "t0"].iter().any(|word| name.contains(word));
    let like_offset = table.unused_columns(|name| offset.is_none() && is_offset(name));

    let mut by_id = HashMap::default();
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
    Ok(by_id)
}
