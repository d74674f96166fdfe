//! Divides each layer into cells, so that every cell lies on one sensor.
//!
//! A layer is unrolled: ladders stand side by side from phi = -180 degrees, and rings of sensors follow each
//! other from -z. Its cells run along phi first.

use std::array;

use serde::Serialize;
use thresher_kernels::mu3e::pixels::{Mask, Sensor, Sensors, hits_of};
use thresher_layout::{Frame, LAYERS};

/// The station as built, for points, which do not name their sensor.
const LADDERS: [usize; LAYERS] = [8, 10, 24, 28];
const SENSORS_A_LADDER: [usize; LAYERS] = [6, 6, 17, 18];
/// A sensor's cells along phi and z: so many that it covers a whole one even where it is not in its nominal place.
const CELLS_A_SENSOR: [[usize; 2]; LAYERS] = [[6, 4], [6, 4], [3, 2], [3, 2]];
/// A sensor's rows run across its ladder, and its columns along it.
const PIXELS: [usize; 2] = [250, 256];
const MIDDLE_PIXEL: u32 = 128 << 8 | 125;
/// Sensors that are closer than this, in degrees or in mm, are on one ladder or in one ring.
const SAME_PLACE: f32 = 4.0;
const IDS_A_LAYER: usize = 1 << 10;

pub(super) struct Station {
    pub layers: [Grid; LAYERS],
    /// By sensor id. It is empty for points.
    placed: Vec<Option<Placed>>,
    pub mask: Mask,
}

#[derive(Serialize)]
pub(super) struct Grid {
    /// The middle of each ladder and each ring.
    pub phi_degrees: Vec<f32>,
    pub z_mm: Vec<f32>,
    pub cells_a_sensor: [usize; 2],
    /// Ring after ring, the ladder's and the sensor's number. `None` where the table has no sensor, or it is masked.
    pub names: Vec<Option<[usize; 2]>>,
    /// Where its cells begin among those of all layers.
    #[serde(skip)]
    pub first_cell: usize,
}

#[derive(Clone, Copy)]
struct Placed {
    first_cell: usize,
    /// Whether its rows run against phi, and its columns against z.
    reversed: [bool; 2],
}

impl Grid {
    /// In cells, along phi and z.
    pub fn size(&self) -> [usize; 2] {
        [self.phi_degrees.len() * self.cells_a_sensor[0], self.z_mm.len() * self.cells_a_sensor[1]]
    }

    pub fn cells(&self) -> usize {
        self.size().iter().product()
    }

    /// The place in `names` of the sensor that a cell lies on.
    pub fn sensor_of(&self, cell: usize) -> usize {
        let ([columns, _], [across, along]) = (self.size(), self.cells_a_sensor);
        cell / columns / along * self.phi_degrees.len() + cell % columns / across
    }
}

impl Station {
    /// Ladder 0 faces +x, and the numbers rise with phi and z.
    pub fn nominal(half_lengths_mm: [f32; LAYERS]) -> Self {
        let layers = array::from_fn(|layer| {
            let (ladders, rings) = (LADDERS[layer], SENSORS_A_LADDER[layer]);
            let name = |place| Some([(place + ladders / 2) % ladders, place / ladders]);
            Grid {
                phi_degrees: (0..ladders).map(|n| 360.0 * n as f32 / ladders as f32 - 180.0).collect(),
                z_mm: (0..rings)
                    .map(|n| half_lengths_mm[layer] * ((2 * n + 1) as f32 / rings as f32 - 1.0))
                    .collect(),
                cells_a_sensor: CELLS_A_SENSOR[layer],
                names: (0..ladders * rings).map(name).collect(),
                first_cell: 0,
            }
        });
        Self::of(layers)
    }

    /// What the selection ignores is left out.
    pub fn of_table(sensors: &Sensors, mask: Mask) -> Self {
        let middle = |sensor: &Sensor| {
            let [x, y, z] = sensor.position(MIDDLE_PIXEL);
            [y.atan2(x).to_degrees(), z]
        };
        let mut station = Self::of(array::from_fn(|layer| {
            let own = sensors.iter().filter(|sensor| sensor.layer() == layer);
            let [phi_degrees, z_mm] =
                [0, 1].map(|axis| places(own.clone().map(|sensor| middle(sensor)[axis])));
            let names = vec![None; phi_degrees.len() * z_mm.len()];
            Grid { phi_degrees, z_mm, cells_a_sensor: CELLS_A_SENSOR[layer], names, first_cell: 0 }
        }));
        station.placed = vec![None; LAYERS * IDS_A_LAYER];
        for sensor in sensors.iter().filter(|sensor| !mask.sensors.contains(&sensor.id)) {
            let (grid, [phi, z], id) =
                (&mut station.layers[sensor.layer()], middle(sensor), usize::from(sensor.id));
            let place_of =
                |places: &[f32], value| places.partition_point(|&first| first <= value).saturating_sub(1);
            let (ladder, ring) = (place_of(&grid.phi_degrees, phi), place_of(&grid.z_mm, z));
            grid.names[ring * grid.phi_degrees.len() + ladder] = Some([id >> 5 & 31, id & 31]);
            let [across, along] = grid.cells_a_sensor;
            let turn = sensor.corner[0] * sensor.row[1] - sensor.corner[1] * sensor.row[0];
            station.placed[id] = Some(Placed {
                first_cell: grid.first_cell + ring * along * grid.size()[0] + ladder * across,
                reversed: [turn < 0.0, sensor.column[2] < 0.0],
            });
        }
        Self { mask, ..station }
    }

    fn of(mut layers: [Grid; LAYERS]) -> Self {
        for layer in 1..LAYERS {
            layers[layer].first_cell = layers[layer - 1].first_cell + layers[layer - 1].cells();
        }
        Self { layers, placed: Vec::new(), mask: Mask::default() }
    }

    pub fn cells(&self) -> usize {
        self.layers.iter().map(Grid::cells).sum()
    }

    pub fn locate_points(&self, frame: Frame, touch: &mut dyn FnMut(usize)) {
        for (grid, words) in self.layers.iter().zip(frame.groups()) {
            let [columns, rows] = grid.size();
            let length = (grid.z_mm[1] - grid.z_mm[0]) * grid.z_mm.len() as f32;
            let first_turn = 0.5 + 0.5 / grid.phi_degrees.len() as f32;
            for hit in words.as_chunks::<3>().0 {
                let [x, y, z] = hit.map(f32::from_bits);
                let (along, around) = (z / length + 0.5, turns(x, y) + first_turn);
                if (0.0..1.0).contains(&along) && !around.is_nan() {
                    let (row, column) = ((along * rows as f32) as usize, (around * columns as f32) as usize);
                    let column = if column < columns { column } else { column - columns };
                    touch(grid.first_cell + row.min(rows - 1) * columns + column);
                }
            }
        }
    }

    /// `touch` gets each hit's cell and pixel id.
    pub fn locate_pixels(&self, frame: Frame, mut touch: impl FnMut(usize, u32)) {
        for (layer, (grid, words)) in self.layers.iter().zip(frame.groups()).enumerate() {
            let columns = grid.size()[0];
            for hit in hits_of(words).iter().filter(|hit| !self.mask.pixels.contains(&hit.pixel_id)) {
                let (id, [.., column, row]) = ((hit.pixel_id >> 16) as usize, hit.pixel_id.to_be_bytes());
                let Some(Some(placed)) = self.placed.get(id).filter(|_| id / IDS_A_LAYER == layer) else {
                    continue;
                };
                let [across, along] = [(0, row), (1, column)].map(|(axis, pixel)| {
                    let pixel = usize::from(pixel).min(PIXELS[axis] - 1);
                    let pixel = if placed.reversed[axis] { PIXELS[axis] - 1 - pixel } else { pixel };
                    pixel * grid.cells_a_sensor[axis] / PIXELS[axis]
                });
                touch(placed.first_cell + along * columns + across, hit.pixel_id);
            }
        }
    }
}

/// The least of each cluster of values, in order.
fn places(values: impl Iterator<Item = f32>) -> Vec<f32> {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f32::total_cmp);
    values.dedup_by(|next, first| *next - *first < SAME_PLACE);
    values
}

/// The azimuth from -0.5 to 0.5, to a fiftieth of a cell. `atan2` would be most of the monitor's cost.
fn turns(x: f32, y: f32) -> f32 {
    let is_steep = y.abs() > x.abs();
    let slope = (if is_steep { x / y } else { y / x }).abs();
    let from_axis = slope * (0.158_407 + slope * slope * (-0.045_946 + slope * slope * 0.012_626));
    let from_x = if is_steep { 0.25 - from_axis } else { from_axis };
    (if x < 0.0 { 0.5 - from_x } else { from_x }).copysign(y)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_azimuth_is_right_to_a_fiftieth_of_a_cell() {
        let columns = Station::nominal([1.0; LAYERS]).layers[3].size()[0] as f32;
        for share in (-499..500).map(|step| step as f32 / 1000.0) {
            let (sin, cos) = (share * std::f32::consts::TAU).sin_cos();
            assert!((turns(30.0 * cos, 30.0 * sin) - share).abs() < 0.02 / columns, "{share}");
        }
    }
}
