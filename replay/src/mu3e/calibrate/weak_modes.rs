//! The deformations of the whole detector that leave circles nearly circles.
//!
//! Kinks hardly show them, so the least bias of the fit would pass for one, and turn a layer by tens of mrad. The
//! tracks are therefore made blind to them. The one that matters most, which moves every track to its left, is
//! measured on the target's edge instead, and the priors hold the others.

use nalgebra::{DMatrix, Rotation3, Vector2, Vector4};
use thresher_kernels::mu3e::pixels::Sensor;
use thresher_layout::LAYERS;

use super::detector::{Detector, Point, middle_of};
use super::finder::Track;
use super::fit::Helix;
use super::least_squares::{Equations, median};
use super::target::Edge;

/// What the skew of a perfect detector may seem to be.
const SKEW_BIAS_MM: f32 = 0.03;
const TRACKS_FOR_DERIVATIVES: usize = 500;

/// One way in which each layer can change as a whole. A column is a layer, and the rows are the alignment's constants.
pub(super) struct Modes {
    changes: DMatrix<f64>,
    /// Measures how much of it any change holds.
    pub amounts: DMatrix<f64>,
    /// How many combinations of the layers' changes the kinks show well.
    seen: usize,
}

/// The turns about the beam in mrad, and the radii in mm. `tracks` counts those of each node.
pub(super) fn of(sensors: &[Sensor], pivot: Point, tracks: &[u32]) -> [Modes; 2] {
    let blank = DMatrix::zeros(3 * tracks.len(), LAYERS);
    let [mut turns, mut radii] =
        [1, 2].map(|seen| Modes { changes: blank.clone(), amounts: blank.clone(), seen });
    for layer in 0..LAYERS {
        let of_turn = (3 * (sensors.len() + layer) + 2, layer);
        (turns.changes[of_turn], turns.amounts[of_turn]) = (1.0, 1.0);

        // Sensors count by their tracks, and from their own middle, so that a shift of the layer is neither of these.
        let share = |node: usize| f64::from(tracks[node]) / f64::from(tracks[sensors.len() + layer].max(1));
        let own = sensors.iter().enumerate().filter(|(_, sensor)| sensor.layer() == layer);
        let arms =
            Vec::from_iter(own.map(|(node, sensor)| (node, (middle_of(sensor) - pivot).xy().cast::<f64>())));
        let middle: Vector2<f64> = arms.iter().map(|&(node, arm)| arm * share(node)).sum();
        let spread =
            arms.iter().map(|&(node, arm)| (arm - middle).norm_squared() * share(node)).sum::<f64>().max(1.0);
        for (node, arm) in arms {
            let (outward, weighted) = (arm / spread.sqrt(), (arm - middle) * share(node));
            let set = |matrix: &mut DMatrix<f64>, xy: Vector2<f64>| {
                matrix.fixed_view_mut::<2, 1>(3 * node, layer).copy_from(&xy)
            };
            set(&mut turns.amounts, Vector2::new(-weighted.y, weighted.x) * 1e3 / spread);
            set(&mut radii.changes, outward);
            set(&mut radii.amounts, weighted / spread.sqrt());
        }
    }
    [turns, radii]
}

pub(super) fn hide(all: [Modes; 2], equations: &mut Equations<3>) {
    let (mut hidden, mut measures) = (Vec::new(), Vec::new());
    for Modes { changes, amounts, seen } in all {
        let stiffness = changes.tr_mul(&equations.response(&changes)).symmetric_eigen();
        let mut combinations =
            Vec::from_iter(stiffness.eigenvalues.iter().zip(stiffness.eigenvectors.column_iter()));
        combinations.sort_by(|one, other| other.0.total_cmp(one.0));
        for (_, combination) in &combinations[seen..] {
            hidden.push(&changes * combination);
            measures.push(&amounts * combination);
        }
    }
    equations.blind_to(DMatrix::from_columns(&hidden), DMatrix::from_columns(&measures));
}

/// The pull of the target's skew, and its derivatives by the layers' turns.
pub(super) fn skew(tracks: &[Track], detector: &Detector) -> Option<(f64, Vector4<f64>)> {
    let [skew, error] = Edge::new(tracks, detector).fit()?.skew_mm;
    let (error, turn) = (error.hypot(SKEW_BIAS_MM), Rotation3::new(Point::z() * 1e-3));
    let by_turn = |layer: usize, _| {
        let moved = |track: &Track| {
            let hits = track.map(|stamp| detector.point(stamp));
            let mut turned = hits;
            turned[layer] = turn * hits[layer];
            Helix::fitted(turned, &detector.settings).aside()
                - Helix::fitted(hits, &detector.settings).aside()
        };
        let some = tracks.iter().step_by(tracks.len().div_ceil(TRACKS_FOR_DERIVATIVES));
        median(some.map(moved).filter(|moved| moved.is_finite())).unwrap_or_default()
    };
    // A turn of all four moves no track aside.
    let by_turns = Vector4::from_fn(by_turn);
    Some((f64::from(-skew / error), (by_turns.add_scalar(-by_turns.mean()) / error).cast()))
}
