//! How well a position explains a light pattern.
//!
//! Channel i has the signal s and expects E·L, where L is its light response there. Both methods take the energy
//! E = Σs / ΣL, which leaves two sums over the channels for each node of a grid.

use super::ln;
use crate::compute::lane::Lane;
use crate::xenon::response::KNOTS;

/// Logarithms are held in units of this, so that [`light`] needs only a short series and five squarings.
pub const LOG_UNIT: f32 = 32.0;
/// Along each side of a grid.
pub const SIDE: usize = 8;
pub const NODES: usize = SIDE * SIDE;
/// The centroid is that of the channels with more than this share of the strongest.
pub const CENTROID_SHARE: f32 = 0.1;
/// A channel is taken to be off if it should have seen so many phe, and has under this share of that.
const MIN_EXPECTED_PHE: f32 = 10.0;
const MIN_SEEN_SHARE: f32 = 0.05;
/// Once channels are left out, a position needs so many others.
pub const MIN_CHANNELS_LEFT: usize = 3;
/// If more than one channel in so many seems off, it is the light response that is wrong, and none is left out.
pub const MAX_OFF_ONE_IN: usize = 4;
/// That of a node outside the detector. No cost that is not less is ever chosen.
pub const NO_COST: f32 = f32::MAX;

#[derive(Clone, Copy, Debug, zerocopy::IntoBytes, zerocopy::Immutable)]
#[repr(C)]
pub struct Sensor<L> {
    pub x: L,
    pub y: L,
    pub width_squared: L,
    /// See [`crate::xenon::response`]. It gives no value much over 0.
    pub powers: [L; KNOTS],
}

impl<L: Lane> Sensor<L> {
    #[inline(always)]
    pub fn distance_squared(&self, x: L, y: L) -> L {
        distance_squared([self.x, self.y], [x, y])
    }

    /// In [`LOG_UNIT`]s.
    #[inline(always)]
    pub fn log_light(&self, x: L, y: L) -> L {
        let (dx, dy) = (x - self.x, y - self.y);
        let nearness = self.width_squared / dy.fma(dy, dx.fma(dx, self.width_squared)) - 0.5;
        let mut sum = self.powers[KNOTS - 1];
        for power in (0..KNOTS - 1).rev() {
            sum = sum.fma(nearness, self.powers[power]);
        }
        sum
    }
}

#[inline(always)]
pub fn distance_squared<L: Lane>(one: [L; 2], other: [L; 2]) -> L {
    (one[0] - other[0]).squared() + (one[1] - other[1]).squared()
}

/// The root of the light that has this logarithm.
#[inline(always)]
fn root_of_light<L: Lane>(log: L) -> L {
    log.fma(1.0 / 6.0, 0.5).fma(log, 1.0).fma(log, 1.0).squared().squared().squared().squared()
}

/// The two sums of one node.
#[derive(Clone, Copy)]
pub struct Sums<L> {
    /// ΣL
    pub light: L,
    /// Σ s·ln L for the likelihood, and Σ s²/L for chi2.
    pub weighted: L,
}

impl<L: Lane> Sums<L> {
    #[inline(always)]
    pub fn with_poisson(self, log: L, signal: L) -> Self {
        let root = root_of_light(log);
        Self { light: root.fma(root, self.light), weighted: signal.fma(log, self.weighted) }
    }

    #[inline(always)]
    pub fn with_chi2(self, log: L, signal: L) -> Self {
        let light = root_of_light(log).squared();
        Self { light: self.light + light, weighted: self.weighted + signal.squared() / light }
    }

    /// The negative logarithm of the likelihood, over the `total` signal and but for a constant.
    #[inline(always)]
    pub fn poisson(self, total: L) -> L {
        self.weighted.fma(total.constant(-LOG_UNIT) / total, ln(self.light))
    }

    /// Σ (s - E·L)² / (E·L)
    #[inline(always)]
    pub fn chi2(self, total: L) -> L {
        self.weighted * (self.light / total) - total
    }

    /// Whether a channel has missed the light that it expects here.
    #[inline(always)]
    pub fn is_off(self, total: L, log: L, signal: L) -> L::Mask {
        let expected = root_of_light(log).squared() * (total / self.light);
        total.constant(MIN_EXPECTED_PHE).less(expected) & signal.less(expected * MIN_SEEN_SHARE)
    }

    /// The energy, and chi2 for each degree of freedom. The sums must be those for chi2.
    #[inline(always)]
    pub fn quality(self, total: L, channels: L, brightest: L) -> [L; 2] {
        [total / self.light / brightest, self.chi2(total).at_least(0.0) / (channels - 3.0).at_least(1.0)]
    }
}

/// A coordinate of the node in this column or row.
#[inline(always)]
pub fn node<L: Lane>(centre: L, spacing: L, place: L) -> L {
    (place - (SIDE - 1) as f32 / 2.0).fma(spacing, centre)
}

/// A box and a circle around one centre, so that a square detector fits as well as a round one.
#[derive(Clone, Copy, Debug, zerocopy::IntoBytes, zerocopy::Immutable)]
#[repr(C)]
pub struct Bounds<L> {
    pub centre: [L; 2],
    pub half_sides: [L; 2],
    pub radius_squared: L,
}

impl<L: Lane> Bounds<L> {
    /// `cost` if the node is inside and the cost is a number, and else [`NO_COST`].
    #[inline(always)]
    pub fn cost_within(&self, x: L, y: L, cost: L) -> L {
        let inside = (x - self.centre[0]).abs().less(self.half_sides[0])
            & (y - self.centre[1]).abs().less(self.half_sides[1])
            & distance_squared(self.centre, [x, y]).less(self.radius_squared);
        L::select(inside, cost.at_most(NO_COST), cost.constant(NO_COST))
    }
}

/// Σs·x, Σs·y and Σs, with one more channel.
#[inline(always)]
pub fn weigh_in<L: Lane>(moments: [L; 3], x: L, y: L, signal: L) -> [L; 3] {
    [signal.fma(x, moments[0]), signal.fma(y, moments[1]), moments[2] + signal]
}
