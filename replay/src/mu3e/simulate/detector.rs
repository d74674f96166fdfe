//! The central station: four polygons of flat ladders, which overlap like the vanes of a pinwheel.

use std::f64::consts::TAU;
use std::str::FromStr;

use rand::RngExt;
use thresher_layout::LAYERS;

use crate::random::Random;

const LADDERS: [usize; LAYERS] = [8, 10, 24, 28];
const SENSORS_A_LADDER: [usize; LAYERS] = [6, 6, 17, 18];
/// From the axis to the plane of a ladder's silicon.
const DISTANCE_MM: [f64; LAYERS] = [23.093, 29.593, 72.025, 85.025];
/// The pixels take up the first 20 mm of it.
pub const LADDER_WIDTH_MM: f64 = 23.18;
const LADDER_THICKNESS_MM: f64 = 0.178;
const SENSOR_STEP_MM: f64 = 20.7;
const PITCH_MM: f64 = 0.08;
/// Columns run along z, and rows across a ladder.
const COLUMNS: i32 = 256;
const ROWS: i32 = 250;

/// For each layer, and for the whole, how many sensors the layers inside it have.
const SENSORS_INSIDE: [usize; LAYERS + 1] =
    [0, sensors_inside(1), sensors_inside(2), sensors_inside(3), sensors_inside(4)];
pub const SENSORS: usize = SENSORS_INSIDE[LAYERS];
pub const PIXELS: usize = SENSORS * (COLUMNS * ROWS) as usize;

const fn sensors_inside(layer: usize) -> usize {
    match layer.checked_sub(1) {
        Some(inner) => sensors_inside(inner) + LADDERS[inner] * SENSORS_A_LADDER[inner],
        None => 0,
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Pixel {
    pub layer: usize,
    ladder: usize,
    sensor: usize,
    column: i32,
    row: i32,
}

impl Pixel {
    pub fn random(random: &mut Random) -> Self {
        let index = random.random_range(0..SENSORS);
        let layer = (1..LAYERS).filter(|&layer| SENSORS_INSIDE[layer] <= index).count();
        let (index, sensors) = (index - SENSORS_INSIDE[layer], SENSORS_A_LADDER[layer]);
        let (column, row) = (random.random_range(0..COLUMNS), random.random_range(0..ROWS));
        Self { layer, ladder: index / sensors, sensor: index % sensors, column, row }
    }

    pub fn neighbour(self, random: &mut Random) -> Self {
        let (along, across) = [(1, 0), (-1, 0), (0, 1), (0, -1)][random.random_range(0..4)];
        self.moved(along, across)
    }

    /// The pixel in row 0 and column 0 of each sensor.
    pub fn corners() -> impl Iterator<Item = Self> {
        let ladders = (0..LAYERS).flat_map(|layer| (0..LADDERS[layer]).map(move |ladder| (layer, ladder)));
        ladders.flat_map(|(layer, ladder)| {
            (0..SENSORS_A_LADDER[layer]).map(move |sensor| Self { layer, ladder, sensor, column: 0, row: 0 })
        })
    }

    /// As the readout names it. A neighbour may lie past its sensor's edge, and then has none.
    pub fn id(self) -> Option<u32> {
        let sensor = (self.layer << 10 | self.ladder << 5 | self.sensor) as u32;
        let is_inside = (0..COLUMNS).contains(&self.column) && (0..ROWS).contains(&self.row);
        is_inside.then_some(sensor << 16 | (self.column << 8 | self.row) as u32)
    }

    pub fn moved(self, columns: i32, rows: i32) -> Self {
        Self { column: self.column + columns, row: self.row + rows, ..self }
    }

    /// As flags give them.
    pub fn is_on(self, layer: f64, ladder: f64) -> bool {
        (self.layer as f64, self.ladder as f64) == (layer, ladder)
    }

    /// Numbers the ladders of all layers.
    pub fn ladder_index(self) -> usize {
        LADDERS[..self.layer].iter().sum::<usize>() + self.ladder
    }

    /// Numbers the sensors of all layers from 0 to [`SENSORS`].
    pub fn sensor_index(self) -> usize {
        SENSORS_INSIDE[self.layer] + self.ladder * SENSORS_A_LADDER[self.layer] + self.sensor
    }
}

/// A layer, a ladder or a sensor, written `LAYER[:LADDER[:SENSOR]]`. Each counts from 0.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dead(Vec<usize>);

impl Dead {
    pub(super) fn holds(&self, pixel: Pixel) -> bool {
        [pixel.layer, pixel.ladder, pixel.sensor].starts_with(&self.0)
    }
}

impl FromStr for Dead {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let address: Option<Vec<usize>> = text.split(':').map(|part| part.trim().parse().ok()).collect();
        let address = address
            .filter(|address| address.len() <= 3)
            .ok_or("write LAYER, LAYER:LADDER or LAYER:LADDER:SENSOR")?;
        let layer = address[0].min(LAYERS - 1);
        let parts = [("layers", LAYERS), ("ladders", LADDERS[layer]), ("sensors", SENSORS_A_LADDER[layer])];
        match address.iter().zip(parts).find(|&(&index, (_, count))| index >= count) {
            Some((_, (name, count))) => Err(format!("the {name} there are numbered 0 to {}", count - 1)),
            None => Ok(Self(address)),
        }
    }
}

pub struct Layer {
    pub index: usize,
    pub distance: f64,
    pub half_length: f64,
    /// Where a ladder begins, measured anticlockwise in its plane from the point nearest to the axis.
    pub edge: f64,
    /// Each ladder's, pointing outwards.
    pub normals: Vec<[f64; 2]>,
}

impl Layer {
    fn new(index: usize) -> Self {
        let (distance, step) = (DISTANCE_MM[index], TAU / LADDERS[index] as f64);
        Self {
            index,
            distance,
            half_length: SENSORS_A_LADDER[index] as f64 * SENSOR_STEP_MM / 2.0,
            edge: LADDER_THICKNESS_MM / step.tan() - distance * (step / 2.0).tan(),
            normals: (0..LADDERS[index]).map(|n| n as f64 * step).map(|phi| [phi.cos(), phi.sin()]).collect(),
        }
    }

    /// The pixel at a point of a ladder, unless that is in a gap or on the rim.
    #[inline(always)]
    pub fn pixel(&self, ladder: usize, [x, y, z]: [f64; 3]) -> Option<Pixel> {
        let [cos, sin] = self.normals[ladder];
        let sensor = ((z + self.half_length) / SENSOR_STEP_MM) as usize;
        let column = ((z - self.sensor_z(sensor)) / PITCH_MM).floor() as i32 + COLUMNS / 2;
        let row = ((y * cos - x * sin - self.edge) / PITCH_MM).floor() as i32;
        ((0..COLUMNS).contains(&column) && (0..ROWS).contains(&row)).then_some(Pixel {
            layer: self.index,
            ladder,
            sensor,
            column,
            row,
        })
    }

    fn sensor_z(&self, sensor: usize) -> f64 {
        (sensor as f64 + 0.5) * SENSOR_STEP_MM - self.half_length
    }
}

pub struct Detector {
    pub layers: [Layer; LAYERS],
}

impl Default for Detector {
    fn default() -> Self {
        Self { layers: std::array::from_fn(Layer::new) }
    }
}

impl Detector {
    pub fn centre(&self, pixel: Pixel) -> [f64; 3] {
        let layer = &self.layers[pixel.layer];
        let [cos, sin] = layer.normals[pixel.ladder];
        let across = layer.edge + (f64::from(pixel.row) + 0.5) * PITCH_MM;
        let z = layer.sensor_z(pixel.sensor) + (f64::from(pixel.column - COLUMNS / 2) + 0.5) * PITCH_MM;
        [layer.distance * cos - across * sin, layer.distance * sin + across * cos, z]
    }
}
