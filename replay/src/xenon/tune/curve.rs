//! Fits one light response to signals that are summed by distance. The likelihood is Poisson's.

use std::sync::LazyLock;

use thresher_kernels::xenon::{KNOTS, Response};

type Knots = [f64; KNOTS];
type Weights = Box<dyn Fn(f64) -> Knots + Send + Sync>;

static WEIGHTS: LazyLock<Weights> = LazyLock::new(|| Box::new(Response::weights()));
/// How strongly a knot's logarithm is drawn to the prior, in photoelectrons. It holds the knots that no data reach.
const PRIOR_PHE: f64 = 0.5;
const MAX_STEPS: usize = 40;

/// What some sensors have seen from one distance.
#[derive(Clone, Copy, Default)]
pub(super) struct Point {
    pub distance_mm: f64,
    pub signal: f64,
    /// The sum of the flashes' energies, each times its sensor's efficiency.
    pub exposure: f64,
}

#[derive(Clone, Copy)]
pub(super) struct Curve {
    pub width_mm: f64,
    pub logs: Knots,
}

impl Curve {
    pub fn of(response: &Response) -> Self {
        Self {
            width_mm: response.width_mm.into(),
            logs: response.light_phe.map(|light| f64::from(light).ln()),
        }
    }

    pub fn light(&self, distance_mm: f64) -> f64 {
        dot(&WEIGHTS(distance_mm / self.width_mm), &self.logs).exp()
    }

    /// The best of any of these widths. Where the points say nothing, it is like `self`.
    pub fn refit(&self, points: &[Point], widths_mm: impl Iterator<Item = f64>) -> Self {
        let fits = widths_mm.map(|width_mm| {
            let logs = Response::knots().map(|widths| self.light(widths * width_mm).ln());
            Self { width_mm, logs }.climb(points)
        });
        fits.max_by(|one, other| one.1.total_cmp(&other.1)).map_or(*self, |(curve, _)| curve)
    }

    /// Newton's method. Also returns the logarithm of the likelihood, but for a constant.
    fn climb(mut self, points: &[Point]) -> (Self, f64) {
        let lit = points.iter().filter(|point| point.exposure > 0.0);
        let rows = Vec::from_iter(lit.map(|point| (WEIGHTS(point.distance_mm / self.width_mm), point)));
        let (prior, mut likelihood) = (self.logs, 0.0);
        for _ in 0..MAX_STEPS {
            let mut slope: Knots = std::array::from_fn(|knot| PRIOR_PHE * (prior[knot] - self.logs[knot]));
            let mut curvature = [[0.0; KNOTS]; KNOTS];
            (0..KNOTS).for_each(|knot| curvature[knot][knot] = PRIOR_PHE);
            likelihood = -dot(&slope, &slope) / (2.0 * PRIOR_PHE);
            for (weights, point) in &rows {
                let log = dot(weights, &self.logs);
                let expected = point.exposure * log.exp();
                likelihood += point.signal * log - expected;
                for (knot, weight) in weights.iter().enumerate() {
                    slope[knot] += weight * (point.signal - expected);
                    curvature[knot]
                        .iter_mut()
                        .zip(weights)
                        .for_each(|(sum, other)| *sum += weight * other * expected);
                }
            }
            let step = solve(curvature, slope);
            let longest = step.iter().fold(0.0, |most, part| part.abs().max(most));
            if longest < 1e-3 || step.iter().any(|part| !part.is_finite()) {
                break;
            }
            self.logs.iter_mut().zip(step).for_each(|(log, part)| *log += part / longest.max(1.0));
        }
        (self, likelihood)
    }
}

fn dot(one: &Knots, other: &Knots) -> f64 {
    one.iter().zip(other).map(|(a, b)| a * b).sum()
}

/// The matrix is positive definite, so no row need be swapped.
fn solve(mut matrix: [Knots; KNOTS], mut values: Knots) -> Knots {
    for pivot in 0..KNOTS {
        let (pivot_row, pivot_value) = (matrix[pivot], values[pivot]);
        for row in (0..KNOTS).filter(|&row| row != pivot) {
            let factor = matrix[row][pivot] / pivot_row[pivot];
            matrix[row].iter_mut().zip(pivot_row).for_each(|(entry, other)| *entry -= factor * other);
            values[row] -= factor * pivot_value;
        }
    }
    std::array::from_fn(|row| values[row] / matrix[row][row])
}
