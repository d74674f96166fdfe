//! Holds a quantity's latest values against its first.

use std::collections::VecDeque;
use std::iter::Sum;
use std::ops::{AddAssign, SubAssign};

/// Chance alone gives so many standard errors once in two million comparisons.
const SIGNIFICANCE: f64 = 5.0;

/// Of some values.
#[derive(Clone, Copy, Default)]
pub(super) struct Moments {
    pub weight: f64,
    pub sum: f64,
    squares: f64,
}

impl Moments {
    /// Of so many equal values.
    pub fn of(value: f64, weight: f64) -> Self {
        Self { weight, sum: weight * value, squares: weight * value * value }
    }

    /// Of things that come at random, counted over so much of some clock. The mean is their rate.
    pub fn of_count(count: f64, clock: f64) -> Self {
        Self {
            weight: clock,
            sum: count,
            squares: if clock > 0.0 { count + count * count / clock } else { 0.0 },
        }
    }

    pub fn mean(&self) -> f64 {
        self.sum / self.weight
    }

    fn variance_of_mean(&self) -> f64 {
        (self.squares / self.weight - self.mean().powi(2)).max(0.0) / self.weight
    }
}

impl AddAssign for Moments {
    fn add_assign(&mut self, more: Self) {
        *self = Self {
            weight: self.weight + more.weight,
            sum: self.sum + more.sum,
            squares: self.squares + more.squares,
        };
    }
}

impl SubAssign for Moments {
    fn sub_assign(&mut self, Self { weight, sum, squares }: Self) {
        *self += Self { weight: -weight, sum: -sum, squares: -squares };
    }
}

impl Sum for Moments {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        let mut sum = Self::default();
        all.for_each(|more| sum += more);
        sum
    }
}

/// Values are gathered into blocks. The first half of the blocks is *early* and the rest *late*, until there are
/// `LATE` of the latter. From then on those move along, and the early ones stop at twice as many. They also stop while
/// the two differ, so that a fault never becomes the norm.
#[derive(Clone, Default)]
pub(super) struct Trend<const LATE: usize = 20> {
    pub open: Moments,
    pub early: Moments,
    pub late: Moments,
    pub early_blocks: usize,
    late_blocks: VecDeque<Moments>,
    is_restored: bool,
}

impl<const LATE: usize> Trend<LATE> {
    /// One that keeps this early mean. With none, it begins afresh.
    pub fn restored(norm: Option<f64>) -> Self {
        let Some(norm) = norm else { return Self::default() };
        Self { early: Moments::of(norm, 1.0), early_blocks: 2 * LATE, is_restored: true, ..Self::default() }
    }

    /// The early mean, once there is one.
    pub fn norm(&self) -> Option<f64> {
        (self.early_blocks > 0).then(|| self.early.mean())
    }

    /// Whether it has been restored, and may yet have too few values to show a change.
    pub fn is_catching_up(&self) -> bool {
        self.is_restored && self.late_blocks.len() < LATE
    }

    pub fn close_block(&mut self) {
        let (newest, is_full) =
            (std::mem::take(&mut self.open), self.late_blocks.len() >= LATE.min(self.early_blocks));
        self.late_blocks.push_back(newest);
        let oldest = self.late_blocks.pop_front_if(|_| is_full);
        if let Some(oldest) = oldest.filter(|_| self.early_blocks < 2 * LATE && self.change().is_none()) {
            self.early += oldest;
            self.early_blocks += 1;
        }
        self.late += newest;
        self.late -= oldest.unwrap_or_default();
    }

    /// The early and the late mean, once there are both.
    pub fn means(&self) -> Option<[f64; 2]> {
        (self.late.weight > 0.0).then(|| [self.early.mean(), self.late.mean()])
    }

    /// The same, if chance does not explain their difference.
    pub fn change(&self) -> Option<[f64; 2]> {
        let error = (self.early.variance_of_mean() + self.late.variance_of_mean()).sqrt();
        self.means().filter(|[early, late]| (late - early).abs() > SIGNIFICANCE * error)
    }
}
