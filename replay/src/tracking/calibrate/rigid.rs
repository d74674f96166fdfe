//! The shift and turn that best carry some points onto others.

use thresher_kernels::tracking::Correction;

pub type Xy = [f64; 2];

/// A turn about the z axis, and then a shift.
#[derive(Clone, Copy, Debug, Default)]
pub struct Motion {
    pub shift: Xy,
    pub turn: f64,
}

impl Motion {
    pub fn of(correction: &Correction) -> Self {
        Self { shift: correction.shift_mm.map(f64::from), turn: correction.turn_rad.into() }
    }

    pub fn for_layer(self, layer: usize) -> Correction {
        Correction {
            layer: layer as u16,
            shift_mm: self.shift.map(|mm| mm as f32),
            turn_rad: self.turn as f32,
        }
    }

    pub fn apply(self, [x, y]: Xy) -> Xy {
        let (sin, cos) = self.turn.sin_cos();
        [cos * x - sin * y + self.shift[0], sin * x + cos * y + self.shift[1]]
    }

    pub fn then(self, next: Self) -> Self {
        Self { shift: next.apply(self.shift), turn: self.turn + next.turn }
    }

    pub fn inverse(self) -> Self {
        Self {
            shift: Self { shift: [0.0; 2], turn: -self.turn }.apply(self.shift.map(|mm| -mm)),
            turn: -self.turn,
        }
    }
}

/// A least-squares fit to pairs of points.
#[derive(Clone, Copy, Default)]
pub struct RigidFit {
    pub pairs: f64,
    from: Xy,
    to: Xy,
    dot: f64,
    cross: f64,
    squared_distance: f64,
}

impl RigidFit {
    pub fn add(&mut self, from: Xy, to: Xy) {
        self.pairs += 1.0;
        for axis in 0..2 {
            self.from[axis] += from[axis];
            self.to[axis] += to[axis];
            self.dot += from[axis] * to[axis];
            self.squared_distance += (to[axis] - from[axis]).powi(2);
        }
        self.cross += from[0] * to[1] - from[1] * to[0];
    }

    /// In x or y, before the motion.
    pub fn rms(&self) -> f64 {
        (self.squared_distance / (2.0 * self.pairs)).sqrt()
    }

    /// The error of the turn. It is large if the points lie close together.
    pub fn turn_error(&self) -> f64 {
        self.rms() / self.spread().sqrt()
    }

    pub fn motion(&self) -> Motion {
        let [from, to] = [self.from, self.to].map(|sums| sums.map(|sum| sum / self.pairs));
        let cross = self.cross - self.pairs * (from[0] * to[1] - from[1] * to[0]);
        // A spot that is no wider than the residuals tells nothing of a turn.
        let turn = cross.atan2(self.spread() + 10.0 * self.squared_distance / self.pairs);
        let turned = Motion { shift: [0.0; 2], turn }.apply(from);
        Motion { shift: [to[0] - turned[0], to[1] - turned[1]], turn }
    }

    fn spread(&self) -> f64 {
        self.dot - (self.from[0] * self.to[0] + self.from[1] * self.to[1]) / self.pairs
    }
}
