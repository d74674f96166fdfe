//! Finds the target from the edge of where tracks pass.
//!
//! Every track from the target passes through it or grazes it, and those that graze it are the most frequent. So the
//! distribution of [`Helix::miss`] ends in a peak, which is sharpest for the right centre. Where the muons stop on the
//! target does not matter.

use nalgebra::{Matrix5, Vector5};
use rayon::prelude::*;
use thresher_layout::Histogram;

use super::counts::Span;
use super::detector::{Detector, Point};
use super::finder::Track;
use super::fit::Helix;

const MIN_TRACKS: usize = 2000;
const MAX_TRACKS: usize = 40_000;
/// Flatter tracks may be loopers, on a later turn.
const MIN_SLOPE: f32 = 0.25;
/// The peak is sought with a kernel that narrows in these steps.
const WIDTHS_MM: [f32; 3] = [3.0, 1.2, 0.5];
const STEPS_A_WIDTH: usize = 5;
const NUDGE_MM: f32 = 0.02;
const BINS: usize = 64;
const MISSES_MM: Span = Span(8.0);

pub(super) struct Edge<'a> {
    detector: &'a Detector,
    helices: Vec<Helix>,
}

/// Each with its error.
#[derive(Clone, Copy)]
pub(super) struct Target {
    pub centre: [Point; 2],
    /// How far to its left every track would have to move, for the edge to be the same on both sides of the target.
    /// It is zero unless layers are turned.
    pub skew_mm: [f32; 2],
}

impl<'a> Edge<'a> {
    pub fn new(tracks: &[Track], detector: &'a Detector) -> Self {
        let helix =
            |track: &Track| Helix::fitted(track.map(|stamp| detector.point(stamp)), &detector.settings);
        let some = tracks.iter().step_by(tracks.len().div_ceil(MAX_TRACKS).max(1));
        Self { detector, helices: some.map(helix).filter(|helix| helix.slope.abs() > MIN_SLOPE).collect() }
    }

    /// `None` unless there are enough tracks, and they have an edge.
    pub fn fit(&self) -> Option<Target> {
        // The centre, the skew, and where the peak lies.
        let (mut unknowns, mut variances) = (Vector5::zeros(), None);
        for width in WIDTHS_MM.into_iter().flat_map(|width| [width; STEPS_A_WIDTH]) {
            let (downhill, [stiffness, curvature, noise]) = self.sums(unknowns, width);
            // Each plain step would go less than half of the way.
            unknowns += stiffness.cholesky()?.solve(&downhill) * 1.6;
            variances = curvature
                .cholesky()
                .map(|it| it.inverse())
                .map(|inverse| (inverse * noise * inverse).diagonal());
        }
        let errors = variances.filter(|_| self.helices.len() >= MIN_TRACKS)?.map(f32::sqrt);
        Some(Target {
            centre: [unknowns.xyz() + self.detector.centre, errors.xyz()],
            skew_mm: [unknowns.w, errors.w],
        })
    }

    fn sums(&self, unknowns: Vector5<f32>, width: f32) -> (Vector5<f32>, [Matrix5<f32>; 3]) {
        let of_batch = |helices: &[Helix]| {
            let (mut downhill, mut sums) = (Vector5::zeros(), [Matrix5::zeros(); 3]);
            for helix in helices {
                let residual_at =
                    |at: Vector5<f32>| helix.moved_left(at.w).miss(at.xyz(), &self.detector.settings) - at.a;
                let residual = residual_at(unknowns);
                if residual.abs() < 3.5 * width {
                    let slope = |place, _| {
                        (residual_at(unknowns + Vector5::ith(place, NUDGE_MM)) - residual) / NUDGE_MM
                    };
                    let (slopes, pull2) = (Vector5::from_fn(slope), (residual / width).powi(2));
                    let weight = (-0.5 * pull2).exp();
                    downhill -= slopes * (weight * residual);
                    for (sum, factor) in
                        sums.iter_mut().zip([weight, weight * (1.0 - pull2), (weight * residual).powi(2)])
                    {
                        *sum += slopes * slopes.transpose() * factor;
                    }
                }
            }
            (downhill, sums)
        };
        // Summed in order, so that the result does not depend on the threads.
        let batches: Vec<_> = self.helices.par_chunks(2048).map(of_batch).collect();
        (
            batches.iter().map(|batch| batch.0).sum(),
            [0, 1, 2].map(|sum| batches.iter().map(|batch| batch.1[sum]).sum()),
        )
    }

    pub fn histogram(&self, target: Point) -> Histogram {
        let mut counts = vec![0; BINS + 2];
        for helix in &self.helices {
            let miss = helix.miss(target - self.detector.centre, &self.detector.settings);
            MISSES_MM.fill(&mut counts, miss);
        }
        MISSES_MM.histogram(
            &counts,
            "target_miss".into(),
            "how far outside the target a track passes / mm".into(),
        )
    }
}
