//! Where each sensor of the central station lies, and how late it stamps.

use serde::{Deserialize, Serialize};
use thresher_layout::LAYERS;

use super::hit::{FRAME_NS, RawHit};
use crate::compute::lane::Lane;

/// The sensors of the central station have ids under this.
pub(crate) const SENSOR_IDS: usize = LAYERS << 10;

/// More is surely in other units.
const MAX_OFFSET_NS: f32 = 1000.0;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Sensor {
    pub id: u16,
    /// The outer corner of the pixel in row 0 and column 0, in mm.
    pub corner: [f32; 3],
    /// The step from one row to the next.
    pub row: [f32; 3],
    pub column: [f32; 3],
    /// How late its stamps are. It is subtracted from them, to the nearest ns.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub time_offset_ns: f32,
}

fn is_zero(offset: &f32) -> bool {
    *offset == 0.0
}

impl Sensor {
    pub fn new(id: u16, corner: [f32; 3], row: [f32; 3], column: [f32; 3]) -> Self {
        Self { id, corner, row, column, time_offset_ns: 0.0 }
    }

    pub fn layer(&self) -> usize {
        usize::from(self.id >> 10)
    }

    /// The centre of the pixel that the low 16 bits name.
    pub fn position(&self, pixel_id: u32) -> [f32; 3] {
        let [x, y, z, _] = self.placement().place(RawHit { pixel_id, word: 0 });
        [x, y, z]
    }

    pub(crate) fn placement(&self) -> Placement<[f32; 4]> {
        let with = |[x, y, z]: [f32; 3], time| [x, y, z, time];
        let centre =
            std::array::from_fn(|axis| self.corner[axis] + 0.5 * (self.row[axis] + self.column[axis]));
        Placement {
            origin: with(centre, 0.0),
            row: with(self.row, 1.0),
            column: with(self.column, FRAME_NS as f32),
        }
    }
}

/// A sensor as the selection reads it. `V` is x, y, z and time, or any one of them.
#[derive(Clone, Copy)]
#[repr(C, align(16))]
pub(crate) struct Placement<V> {
    pub origin: V,
    /// In time, these steps are a ns and a frame.
    pub row: V,
    pub column: V,
}

impl<L: Lane> Placement<L> {
    #[inline(always)]
    pub fn after(&self, rows: L, columns: L) -> L {
        self.origin + self.row * rows + self.column * columns
    }
}

impl Placement<[f32; 4]> {
    /// A hit's position, and its time from the start of its frame.
    pub fn place(&self, hit: RawHit) -> [f32; 4] {
        let [rows, columns] = hit.steps(0).map(|steps| steps.to_le_bytes().map(f32::from));
        let Self { origin, row, column } = self;
        std::array::from_fn(|axis| {
            Placement { origin: origin[axis], row: row[axis], column: column[axis] }
                .after(rows[axis], columns[axis])
        })
    }
}

/// The sensors of the central station, in the order of their ids.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Vec<Sensor>")]
pub struct Sensors(Vec<Sensor>);

impl Sensors {
    /// Leaves out those of other stations.
    pub fn new(mut sensors: Vec<Sensor>) -> Result<Self, String> {
        sensors.retain(|sensor| usize::from(sensor.id) < SENSOR_IDS);
        sensors.sort_by_key(|sensor| sensor.id);
        sensors.dedup();
        if sensors.is_empty() {
            return Err(format!(
                "it lists no sensor of the central station, whose ids are under {SENSOR_IDS}"
            ));
        }
        for Sensor { id, corner, row, column, time_offset_ns } in &sensors {
            if !corner.iter().chain(row).chain(column).all(|part| part.is_finite()) {
                return Err(format!("the position of sensor {id} is not finite"));
            }
            if !(-MAX_OFFSET_NS..=MAX_OFFSET_NS).contains(time_offset_ns) {
                return Err(format!(
                    "sensor {id} has a time offset of {time_offset_ns} ns, and the most is {MAX_OFFSET_NS} either way"
                ));
            }
        }
        match sensors.array_windows().find(|[one, next]| one.id == next.id) {
            Some([twice, _]) => Err(format!("sensor {} stands twice, with different values", twice.id)),
            None => Ok(Self(sensors)),
        }
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &Sensor> + Clone {
        self.0.iter()
    }

    pub fn get(&self, id: u16) -> Option<&Sensor> {
        self.0.binary_search_by_key(&id, |sensor| sensor.id).ok().map(|place| &self.0[place])
    }

    /// The x and y around which layers of these radii lie, to a quarter of a mm. It is zero unless that fits them
    /// better, so a table that lacks one side is not taken for a shifted one.
    pub(crate) fn axis(&self, radii: [f32; LAYERS]) -> [f32; 2] {
        let middles = self.iter().map(|sensor| (sensor.position(0x8080), radii[sensor.layer()]));
        let mean =
            [0, 1].map(|axis| middles.clone().map(|(at, _)| at[axis]).sum::<f32>() / self.0.len() as f32);
        let misfit = |[x, y]: [f32; 2]| -> f32 {
            middles
                .clone()
                .map(|(at, radius)| (((at[0] - x).powi(2) + (at[1] - y).powi(2)).sqrt() - radius).powi(2))
                .sum()
        };
        let mean = mean.map(|mm| (4.0 * mm).round() / 4.0);
        if misfit(mean) < misfit([0.0; 2]) { mean } else { [0.0; 2] }
    }

    /// The pixel's centre, in mm.
    pub fn position(&self, pixel_id: u32) -> Option<[f32; 3]> {
        self.get((pixel_id >> 16) as u16).map(|sensor| sensor.position(pixel_id))
    }
}

impl TryFrom<Vec<Sensor>> for Sensors {
    type Error = String;

    fn try_from(sensors: Vec<Sensor>) -> Result<Self, String> {
        Self::new(sensors)
    }
}
