//! The mathematics of the search, for all backends. Lengths are in mm, and slopes are dx/dz and dy/dz.

use zerocopy::FromZeros;

use super::settings::{Layout, Settings};
use crate::compute::lane::Lane;

pub type Point<L> = [L; 3];

/// More than any cut allows.
pub const NEVER: f32 = 1e30;
/// Keeps a track that is parallel to the z axis from dividing by zero.
const MIN_SQUARED_SLOPE: f32 = 1e-9;
const MAX_LEEWAY: f32 = 100.0;
const MAX_Z_MM: f32 = 1e5;
/// Hits that differ by less are the same.
const SAME_MM: f32 = 1e-6;

#[inline(always)]
pub fn squared_length<L: Lane>(x: L, y: L) -> L {
    x.fma(x, y * y)
}

#[inline(always)]
pub fn offset<L: Lane>(from: Point<L>, to: Point<L>) -> Point<L> {
    [to[0] - from[0], to[1] - from[1], to[2] - from[2]]
}

#[inline(always)]
pub fn slopes<L: Lane>(from: Point<L>, to: Point<L>) -> [L; 2] {
    let [dx, dy, dz] = offset(from, to);
    let inverse = dz.inverse();
    [dx * inverse, dy * inverse]
}

#[inline(always)]
pub fn carry_to<L: Lane>([x, y, own_z]: Point<L>, [tx, ty]: [L; 2], z: L) -> Point<L> {
    [tx.fma(z - own_z, x), ty.fma(z - own_z, y), z]
}

/// False for NaN.
#[inline(always)]
fn lies_between<L: Lane>([x, y, _]: Point<L>, [inner, outer]: [f32; 2]) -> L::Mask {
    let radius = squared_length(x, y);
    !radius.less(x.constant(inner * inner)) & radius.less(x.constant(outer * outer))
}

#[inline(always)]
pub fn is_plausible<L: Lane>(hit: Point<L>, settings: &Settings) -> L::Mask {
    lies_between(hit, settings.detector.radii_mm) & hit[2].abs().less(hit[2].constant(MAX_Z_MM))
}

#[inline(always)]
pub fn coincide<L: Lane>(one: Point<L>, other: Point<L>) -> L::Mask {
    let [dx, dy, dz] = offset(one, other);
    (dx.abs() + dy.abs() + dz.abs()).less(dx.constant(SAME_MM))
}

/// Rises with the azimuth from 0 to 1, and takes one division.
#[inline(always)]
pub fn azimuth_key<L: Lane>([x, y, _]: Point<L>) -> L {
    let share = y / (x.abs() + y.abs());
    L::select(x.less(x.constant(0.0)), x.constant(2.0) - share, share).fma(0.25, 0.25)
}

#[inline(always)]
pub fn x_key<L: Lane>([x, ..]: Point<L>, settings: &Settings) -> L {
    x.fma(0.5 / settings.detector.radii_mm[1], 0.5)
}

/// What a station's hits are ordered by.
#[inline(always)]
pub fn key<L: Lane>(point: Point<L>, settings: &Settings) -> L {
    match settings.detector.layout {
        Layout::AroundBeam => azimuth_key(point),
        Layout::InBeam => x_key(point, settings),
    }
}

/// Its whole part is the bin.
#[inline(always)]
pub fn bin<L: Lane>(key: L, bins: L) -> L {
    (key * bins).at_most(bins - 1.0).at_least(0.0)
}

/// Where a track is heading from its last hit, and what it costs to stray from that.
#[derive(Clone, Copy)]
pub struct Ray<L> {
    pub slopes: [L; 2],
    pub weight: L,
    pub base: L,
}

impl<L: Lane> Ray<L> {
    /// For a track with these two last hits, towards the station at `z`. `leeway` multiplies the variance.
    #[inline(always)]
    pub fn of_track(previous: Point<L>, last: Point<L>, z: L, leeway: L, settings: &Settings) -> Self {
        let (slopes, reach) = slopes_and_reach(last, previous, z);
        let variance = variance(squared_length(slopes[0], slopes[1]), z - last[2], reach, settings);
        Self { slopes, weight: (variance * leeway).inverse(), base: z.constant(0.0) }
    }

    /// For the first two hits of a seed. `factor` multiplies all its costs.
    #[inline(always)]
    pub fn of_pair(partner: Point<L>, middle: Point<L>, z: L, factor: L, settings: &Settings) -> Self {
        let (seed, ([tx, ty], reach)) = (&settings.seed, slopes_and_reach(middle, partner, z));
        let slope = squared_length(tx, ty) + MIN_SQUARED_SLOPE;
        // The squared distance from the z axis, times the squared slope.
        let impact = middle[0].fma(ty, -(middle[1] * tx)).squared();
        let displaced = impact / slope.fma(seed.impact_scale_mm * seed.impact_scale_mm, impact);
        let factor = displaced.fma(seed.impact_penalty, 1.0) * factor;
        let allowed = slope.less(z.constant(seed.max_slope * seed.max_slope));
        Self {
            slopes: [tx, ty],
            weight: factor / variance(slope, z - middle[2], reach, settings),
            base: L::select(allowed, factor * slope.fma(seed.slope_cost, seed.base_cost), z.constant(NEVER)),
        }
    }

    /// Of the hit at this offset from the last one.
    #[inline(always)]
    pub fn cost(&self, [dx, dy, dz]: Point<L>) -> L {
        let [tx, ty] = self.slopes;
        squared_length(tx.fma(dz, -dx), ty.fma(dz, -dy)).fma(self.weight, self.base)
    }
}

/// The reach is how far `z` lies beyond the last hit, over how far that lies beyond the previous.
#[inline(always)]
fn slopes_and_reach<L: Lane>(last: Point<L>, previous: Point<L>, z: L) -> ([L; 2], L) {
    let [dx, dy, dz] = offset(last, previous);
    let inverse = dz.inverse();
    ([dx * inverse, dy * inverse], (last[2] - z) * inverse)
}

/// A track that has taken a hit at this cost is trusted more, and is expected to scatter as it has just done.
#[inline(always)]
pub fn next_leeway<L: Lane>(leeway: L, cost: L, settings: &Settings) -> L {
    (leeway * cost).fma(settings.track.leeway_per_cost, settings.track.leeway).at_most(MAX_LEEWAY)
}

#[inline(always)]
fn variance<L: Lane>(squared_slope: L, dz: L, reach: L, settings: &Settings) -> L {
    let scatter = &settings.scatter;
    let kink = squared_slope.fma(
        scatter.angle_per_slope_rad * scatter.angle_per_slope_rad,
        scatter.angle_rad * scatter.angle_rad,
    );
    let of_hit = 2.0 * scatter.hit_mm * scatter.hit_mm;
    kink.fma(dz * dz, reach.fma(reach, reach).fma(of_hit, of_hit))
}

/// Whether two hits point at the z axis well enough to start a seed across a station without a hit.
#[inline(always)]
pub fn may_bridge_gap<L: Lane>(partner: Point<L>, middle: Point<L>, settings: &Settings) -> L::Mask {
    let ([dx, dy, _], most) = (offset(middle, partner), settings.seed.gap_max_impact_mm);
    middle[0].fma(dy, -(middle[1] * dx)).squared().less(squared_length(dx, dy) * (most * most))
}

/// The cost of a finished track, from the sum over its hits. `z_behind` is that of the station behind its first hit.
#[inline(always)]
pub fn final_cost<L: Lane>(sum: L, [first, last]: [Point<L>; 2], z_behind: L, settings: &Settings) -> L {
    let crossing = carry_to(first, slopes(last, first), z_behind);
    L::select(
        lies_between(crossing, settings.detector.covered_radii_mm),
        sum * settings.track.hole_factor,
        sum,
    )
}

/// A straight line through a point.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Line<L> {
    pub point: Point<L>,
    pub slopes: [L; 2],
}

impl<L: Lane> Line<L> {
    #[inline(always)]
    pub fn stated_at(self, z: L) -> Self {
        Self { point: carry_to(self.point, self.slopes, z), ..self }
    }

    #[inline(always)]
    pub fn nearest_to_beam(self) -> Self {
        let ([x, y, z], [tx, ty]) = (self.point, self.slopes);
        self.stated_at(z - x.fma(tx, y * ty) / (squared_length(tx, ty) + MIN_SQUARED_SLOPE))
    }

    /// As the product holds it, for a track that begins at `z`.
    #[inline(always)]
    pub fn stated(self, z: L, settings: &Settings) -> Self {
        match settings.detector.layout {
            Layout::AroundBeam => self.nearest_to_beam(),
            Layout::InBeam => self.stated_at(z),
        }
    }
}

/// The sums of a least-squares fit with equal errors. They are of offsets from one hit, which keeps them small.
#[derive(Clone, Copy, FromZeros)]
pub struct Fit<L> {
    pub origin: Point<L>,
    pub sums: Point<L>,
    /// Of each coordinate times z.
    pub moments: Point<L>,
}

impl<L: Lane> Fit<L> {
    #[inline(always)]
    pub fn around(origin: Point<L>) -> Self {
        let zeros = [origin[0].constant(0.0); 3];
        Self { origin, sums: zeros, moments: zeros }
    }

    #[inline(always)]
    pub fn with(self, hit: Point<L>) -> Self {
        let ([dx, dy, dz], Self { origin, sums, moments }) = (offset(self.origin, hit), self);
        Self {
            origin,
            sums: [sums[0] + dx, sums[1] + dy, sums[2] + dz],
            moments: [dx.fma(dz, moments[0]), dy.fma(dz, moments[1]), dz.fma(dz, moments[2])],
        }
    }

    /// Through the mean of so many hits.
    #[inline(always)]
    pub fn line(self, hits: L) -> Line<L> {
        let (Self { origin, sums, moments }, share) = (self, hits.inverse());
        let mean = [sums[0] * share, sums[1] * share, sums[2] * share];
        let inverse_spread = (-mean[2]).fma(sums[2], moments[2]).inverse();
        Line {
            point: [origin[0] + mean[0], origin[1] + mean[1], origin[2] + mean[2]],
            slopes: [
                (-mean[0]).fma(sums[2], moments[0]) * inverse_spread,
                (-mean[1]).fma(sums[2], moments[1]) * inverse_spread,
            ],
        }
    }
}
