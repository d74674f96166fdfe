//! The tables that these selections take beside their settings. Recordings store them.

use serde::{Deserialize, Serialize};

pub const MASK: &str = "mask";
pub const ALIGNMENT: &str = "alignment";

/// The hits that the search ignores.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Mask {
    pub layers: Vec<u16>,
    /// Each after its layer.
    pub strips: Vec<(u16, u32)>,
    pub points: Vec<MaskedPoint>,
}

impl Mask {
    /// It goes through all points, which the search does not.
    pub fn hides_point(&self, layer: u16, x: f32, y: f32) -> bool {
        self.layers.contains(&layer)
            || self.points.iter().any(|point| point.layer == layer && point.hides(x, y))
    }
}

/// In mm, and before any alignment.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct MaskedPoint {
    pub layer: u16,
    pub x: f32,
    pub y: f32,
    /// A hit is masked if it lies so near in both x and y.
    pub reach: f32,
}

impl MaskedPoint {
    /// Under half of the finest pitch in use, and more than rounding to 0.01 mm.
    pub const DEFAULT_REACH: f32 = 0.008;

    pub fn hides(&self, x: f32, y: f32) -> bool {
        (self.x - x).abs() <= self.reach && (self.y - y).abs() <= self.reach
    }
}

/// What is done to a layer's hits: they are turned about the z axis, and then shifted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Correction {
    pub layer: u16,
    pub shift_mm: [f32; 2],
    pub turn_rad: f32,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Alignment(pub Vec<Correction>);

impl Correction {
    pub fn apply(&self) -> impl Fn([f32; 3]) -> [f32; 3] + use<> {
        // From the half angle's series, since libraries round sines differently. It is a true rotation at any angle.
        let half = self.turn_rad / 2.0;
        let tangent = half * (1.0 + half * half * (1.0 / 3.0 + half * half * (2.0 / 15.0)));
        let (scale, [dx, dy]) = ((1.0 + tangent * tangent).recip(), self.shift_mm);
        let (sin, cos) = (2.0 * tangent * scale, (1.0 - tangent * tangent) * scale);
        move |[x, y, z]| [cos * x - sin * y + dx, sin * x + cos * y + dy, z]
    }
}
