//! The mathematics of the search among strips, for all backends. Lengths are in mm.

use super::settings::Settings;
use crate::compute::lane::Lane;
use crate::tracking::formulas::{Line, NEVER, Point, carry_to, offset, slopes, squared_length};

/// A hit of an R sensor: its radius and its z.
pub type Ring<L> = [L; 2];

/// Near the mean of its hits a line is still pulled aside by scattering, as if it had run so far.
const MIN_RUN_MM: f32 = 30.0;

#[inline(always)]
fn hit_variance<L: Lane>(radius: L, settings: &Settings) -> L {
    radius.fma(settings.scatter.hit_per_radius, settings.scatter.hit_mm).squared()
}

#[inline(always)]
fn kink_variance<L: Lane>(squared_slope: L, settings: &Settings) -> L {
    let scatter = &settings.scatter;
    squared_slope
        .fma(scatter.angle_per_slope_rad * scatter.angle_per_slope_rad, scatter.angle_rad * scatter.angle_rad)
}

/// Of a hit `run` beyond two others, which lie `lever` apart.
#[inline(always)]
fn weight<L: Lane>(radius: L, squared_slope: L, [run, lever]: [L; 2], settings: &Settings) -> L {
    let reach = run / lever;
    let of_three_hits = reach.fma(reach, reach).fma(2.0, 2.0) * hit_variance(radius, settings);
    kink_variance(squared_slope, settings).fma(run * run, of_three_hits).inverse()
}

#[inline(always)]
pub fn radial_slope<L: Lane>([radius, z]: Ring<L>, [other_radius, other_z]: Ring<L>) -> L {
    (other_radius - radius) / (other_z - z)
}

/// Whether two hits may be the outermost of a track.
#[inline(always)]
pub fn may_start<L: Lane>([outer, z]: Ring<L>, [inner, inner_z]: Ring<L>, settings: &Settings) -> L::Mask {
    let (rise, run) = (outer - inner, z - inner_z);
    rise.less(run.abs() * settings.radial.max_slope)
        & z.fma(rise, -(outer * run)).abs().less(rise * settings.radial.max_origin_mm)
}

/// The radius at which a track should cross a sensor.
#[derive(Clone, Copy)]
pub struct RadialAim<L> {
    pub radius: L,
    pub weight: L,
}

impl<L: Lane> RadialAim<L> {
    #[inline(always)]
    pub fn of(previous: Ring<L>, last: Ring<L>, z: L, settings: &Settings) -> Self {
        let (slope, run) = (radial_slope(previous, last), z - last[1]);
        let weight = weight(last[0], slope * slope, [run, last[1] - previous[1]], settings);
        Self { radius: slope.fma(run, last[0]), weight }
    }

    #[inline(always)]
    pub fn meets_sensor(&self, settings: &Settings) -> L::Mask {
        self.radius.constant(settings.detector.radii_mm[0]).less(self.radius)
    }

    #[inline(always)]
    pub fn cost(&self, radius: L) -> L {
        (radius - self.radius).squared() * self.weight
    }
}

/// Where a track with this R hit crosses the phi sensor beside it.
#[inline(always)]
pub fn beside<L: Lane>([radius, z]: Ring<L>, slope: L, settings: &Settings) -> Ring<L> {
    [slope.fma(settings.detector.phi_offset_mm, radius), z + settings.detector.phi_offset_mm]
}

#[inline(always)]
pub fn meets_inner_strips<L: Lane>([radius, _]: Ring<L>, settings: &Settings) -> L::Mask {
    radius.less(radius.constant(settings.detector.phi_boundary_mm))
}

/// A circle on a phi sensor, which each strip meets in one point.
#[derive(Clone, Copy)]
pub struct Circle<L> {
    pub radius: L,
    pub z: L,
    /// How far that point lies beside the strip's direction, and along it.
    pub stereo: L,
    pub along: L,
}

impl<L: Lane> Circle<L> {
    #[inline(always)]
    pub fn of([radius, z]: Ring<L>, stereo: L) -> Self {
        Self { radius, z, stereo, along: radius.fma(radius, -(stereo * stereo)).at_least(0.0).sqrt() }
    }

    #[inline(always)]
    pub fn point(&self, [x, y]: [L; 2]) -> Point<L> {
        [self.along.fma(x, -(self.stereo * y)), self.along.fma(y, self.stereo * x), self.z]
    }

    #[inline(always)]
    pub fn is_in_zone(&self, [x, y, _]: Point<L>, axis: [L; 2]) -> L::Mask {
        self.radius.less(x.fma(axis[0], y * axis[1]))
    }

    /// The squared sine of the turn about the z axis from `first` to this strip.
    #[inline(always)]
    pub fn turn_cost(&self, first: Point<L>, direction: [L; 2], axis: [L; 2]) -> L {
        let point = self.point(direction);
        let scale = (squared_length(first[0], first[1]) * self.radius.squared()).inverse();
        let turn = first[0].fma(point[1], -(first[1] * point[0])).squared() * scale;
        L::select(self.is_in_zone(point, axis), turn, turn.constant(NEVER))
    }
}

#[inline(always)]
pub fn impact_cost<L: Lane>(first: Point<L>, second: Point<L>, settings: &Settings) -> L {
    let ([dx, dy, _], phi) = (offset(first, second), &settings.phi);
    // The squared distance from the z axis, times the squared step.
    let impact = first[0].fma(dy, -(first[1] * dx)).squared();
    impact * phi.impact_cost / squared_length(dx, dy).fma(phi.impact_scale_mm * phi.impact_scale_mm, impact)
}

/// The point at which a track should cross a phi sensor.
#[derive(Clone, Copy)]
pub struct PhiAim<L> {
    pub x: L,
    pub y: L,
    pub stereo: L,
    pub weight: L,
}

impl<L: Lane> PhiAim<L> {
    #[inline(always)]
    pub fn of(previous: Point<L>, last: Point<L>, circle: Circle<L>, settings: &Settings) -> Self {
        let [tx, ty] = slopes(previous, last);
        let ([x, y, _], runs) =
            (carry_to(last, [tx, ty], circle.z), [circle.z - last[2], last[2] - previous[2]]);
        Self {
            x,
            y,
            stereo: circle.stereo,
            weight: weight(circle.radius, squared_length(tx, ty), runs, settings),
        }
    }

    /// By its distance from the strip with this direction.
    #[inline(always)]
    pub fn cost(&self, [x, y]: [L; 2]) -> L {
        x.fma(self.y, -y.fma(self.x, self.stereo)).squared() * self.weight
    }
}

/// Of a hit against the line that is fitted through it. The line is stated at the mean of its hits.
#[inline(always)]
pub fn residual_cost<L: Lane>(line: Line<L>, hit: Point<L>, radius: L, settings: &Settings) -> L {
    let [dx, dy, _] = offset(carry_to(line.point, line.slopes, hit[2]), hit);
    let kink = kink_variance(squared_length(line.slopes[0], line.slopes[1]), settings);
    let run = (hit[2] - line.point[2]).abs().at_least(MIN_RUN_MM);
    squared_length(dx, dy) / kink.fma(run * run, hit_variance(radius, settings) * 2.0)
}

#[inline(always)]
pub fn slope_difference<L: Lane>(one: [L; 2], other: [L; 2]) -> L {
    squared_length(one[0] - other[0], one[1] - other[1])
}

/// Whether two lines, each stated at the mean of its hits, meet half way between those.
#[inline(always)]
pub fn lines_meet<L: Lane>(one: Line<L>, other: Line<L>, settings: &Settings) -> L::Mask {
    let (z, most) = ((one.point[2] + other.point[2]) * 0.5, settings.track.piece_mm);
    let [dx, dy, _] = offset(one.stated_at(z).point, other.stated_at(z).point);
    squared_length(dx, dy).less(z.constant(most * most))
}
