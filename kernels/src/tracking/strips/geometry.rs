//! Where each strip lies.
//!
//! A module is half a station: `2 * station + side`, with side 0 on the left. Its R sensor is layer `2 * module`, and
//! its phi sensor the next. Strips count with rising azimuth; within a zone of an R sensor, with rising radius.

use std::f64::consts::{FRAC_PI_2, PI};

use zerocopy::{Immutable, IntoBytes};

pub use super::settings::STATIONS;
use super::settings::{DetectorSettings, Settings};

pub const MODULES: usize = 2 * STATIONS;
pub const SENSORS: usize = 2 * MODULES;
pub const STRIPS: usize = 2048;
/// Of an R sensor. A phi sensor has two: its inner strips and its outer.
pub const ZONES: usize = 4;
pub const ZONE_STRIPS: usize = STRIPS / ZONES;
pub const INNER_STRIPS: usize = 683;

/// `strips.cu` reads the same bytes.
#[derive(IntoBytes, Immutable)]
#[repr(C)]
pub struct Geometry {
    /// Of each module's R sensor.
    pub z: [f32; MODULES],
    /// Of the strips of a zone.
    pub radii: [f32; ZONE_STRIPS],
    /// For each side and zone: a unit vector through its middle, over the cosine of its half width and margin.
    pub zone_axes: [[[f32; 2]; ZONES]; 2],
    /// For a phi sensor as it is and flipped: the stereo of its inner and its outer strips.
    pub stereo: [[f32; 2]; 2],
    /// And the direction of each strip, on the left.
    pub directions: [[[f32; 2]; STRIPS]; 2],
}

/// 1 if the module's phi sensor is flipped.
#[inline(always)]
pub fn flip(module: usize) -> usize {
    (module / 2 + module) % 2
}

#[inline(always)]
pub fn zone_of(sensor: usize, strip: usize) -> usize {
    if sensor.is_multiple_of(2) { strip / ZONE_STRIPS } else { usize::from(strip >= INNER_STRIPS) }
}

impl Geometry {
    pub fn of(settings: &Settings) -> Box<Self> {
        let DetectorSettings { station_z_mm, right_offset_mm, radii_mm, stereo_mm, .. } = settings.detector;
        let ([inner, outer], growth) = (radii_mm.map(f64::from), f64::from(settings.detector.pitch_growth));
        let radius = |strip: usize| {
            let share = (growth.powf((strip as f64 + 0.5) / ZONE_STRIPS as f64) - 1.0) / (growth - 1.0);
            (inner + share * (outer - inner)) as f32
        };
        let unit = |angle: f64, length: f64| [angle.cos(), angle.sin()].map(|part| (length * part) as f32);
        let zone_width = PI / ZONES as f64;
        let reach = (zone_width / 2.0 + f64::from(settings.phi.zone_margin_rad)).cos();
        let zone_axis = |side: usize, zone: usize| {
            unit(PI * side as f64 - FRAC_PI_2 + (zone as f64 + 0.5) * zone_width, 1.0 / reach)
        };
        let stereo = [stereo_mm, stereo_mm.map(|mm| -mm)];
        // The strips divide the half circle evenly at the boundary.
        let direction = |flip: usize, strip: usize| {
            let zone = zone_of(1, strip);
            let [first, count] = [[0, INNER_STRIPS], [INNER_STRIPS, STRIPS - INNER_STRIPS]][zone];
            let azimuth = PI * ((strip - first) as f64 + 0.5) / count as f64 - FRAC_PI_2;
            unit(azimuth - f64::from(stereo[flip][zone] / settings.detector.phi_boundary_mm).asin(), 1.0)
        };
        Box::new(Self {
            z: std::array::from_fn(|module| station_z_mm[module / 2] + (module % 2) as f32 * right_offset_mm),
            radii: std::array::from_fn(radius),
            zone_axes: [0, 1].map(|side| std::array::from_fn(|zone| zone_axis(side, zone))),
            stereo,
            directions: [0, 1].map(|flip| std::array::from_fn(|strip| direction(flip, strip))),
        })
    }

    #[inline(always)]
    pub fn direction(&self, module: usize, strip: usize) -> [f32; 2] {
        let [x, y] = self.directions[flip(module)][strip];
        if module.is_multiple_of(2) { [x, y] } else { [-x, -y] }
    }
}
