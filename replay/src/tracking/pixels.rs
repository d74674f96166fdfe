//! Reads a telescope's hits as `sensor,column,row`. Pixels that touch become one hit, at their mean.

use std::path::Path;

use anyhow::{Result, ensure};
use foldhash::HashMap;

use super::tables::LAYER_NAMES;
use crate::import::sensors::{SENSOR_HEADER, Sensor, read_sensors};
use crate::import::{HitReader, Reading, open_table};
use crate::table::{Table, TextRow};

const MAX_INDEX: f32 = 65_535.0;

/// A sensor's id is its layer.
pub struct Planes(HashMap<u16, Sensor>);

impl Planes {
    pub fn read(path: &Path) -> Result<Self> {
        read_sensors(open_table(path, &SENSOR_HEADER)?).map(Self)
    }
}

pub(super) struct PixelColumns<'a> {
    /// The sensor, the column and the row.
    places: [usize; 3],
    last_layer: u64,
    planes: &'a Planes,
}

impl<'a> PixelColumns<'a> {
    pub fn are_in(table: &Table) -> bool {
        ["row", "column", "col"].iter().any(|name| table.has_column(name))
    }

    pub fn find(table: &Table, last_layer: u64, planes: &'a Planes) -> Result<Self> {
        let places =
            [table.any_column(LAYER_NAMES)?, table.any_column(&["column", "col"])?, table.column("row")?];
        Ok(Self { places, last_layer, planes })
    }
}

impl HitReader for PixelColumns<'_> {
    /// Its words are the column and the row. They have fractions where the table is one of clusters.
    fn read(&self, row: &TextRow) -> Result<Reading> {
        if self.places.iter().all(|&place| row.is_blank(place)) {
            return Ok(Reading::NoHit);
        }
        let layer = row.whole(self.places[0], self.last_layer)? as u16;
        ensure!(
            self.planes.0.contains_key(&layer),
            row.error(format_args!("sensor {layer} is not in the sensor table"))
        );
        let index = |place| {
            let index: f32 = row.large_number(place)?;
            ensure!(
                (0.0..=MAX_INDEX).contains(&index),
                row.bad_field(place, format_args!("from 0 to {MAX_INDEX}"))
            );
            Ok(index.to_bits())
        };
        Ok(Reading::Hit(layer.into(), [index(self.places[1])?, index(self.places[2])?, 0]))
    }

    fn finish_group(&self, layer: usize, words: &mut Vec<u32>) {
        let Some(sensor) = self.planes.0.get(&(layer as u16)) else { return };
        let pixels = words.as_chunks().0.iter().map(|&[column, row, _]| [column, row].map(f32::from_bits));
        let points =
            clusters(&Vec::from_iter(pixels)).into_iter().map(|[column, row]| sensor.centre_of(column, row));
        words.splice(.., points.flatten().map(f32::to_bits));
    }
}

/// The mean of each set of pixels that touch at sides or corners, in the order of their first pixels.
fn clusters(pixels: &[[f32; 2]]) -> Vec<[f64; 2]> {
    let cell = |pixel: [f32; 2]| pixel.map(|index| (index + 0.5) as i32);
    let mut unclaimed = HashMap::from_iter(pixels.iter().map(|&pixel| (cell(pixel), pixel)));
    let mut members = Vec::new();
    let grow = |&first: &[f32; 2]| {
        members.splice(.., [unclaimed.remove(&cell(first))?]);
        let (mut done, mut sums) = (0, [0.0; 2]);
        while let Some(&pixel) = members.get(done) {
            let [column, row] = cell(pixel);
            let around = (0..9).map(|place| [column + place / 3 - 1, row + place % 3 - 1]);
            members.extend(around.filter_map(|cell| unclaimed.remove(&cell)));
            (done, sums) = (done + 1, [0, 1].map(|axis| sums[axis] + f64::from(pixel[axis])));
        }
        Some(sums.map(|sum| sum / done as f64))
    };
    pixels.iter().filter_map(grow).collect()
}
