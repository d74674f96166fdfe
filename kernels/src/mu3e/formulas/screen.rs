//! What is decided about a frame before any hits are combined.

use thresher_layout::{PointFrame, Reason};

use super::geometry::Point;
use crate::compute::lane::Lane;
use crate::mu3e::settings::{DetectorSettings, Method, Settings};

/// Where the hits of a layer may lie.
#[derive(Clone, Copy)]
pub struct Shell<L> {
    pub least_radius2: L,
    pub greatest_radius2: L,
    pub half_length: L,
}

impl Shell<f32> {
    #[inline(always)]
    pub fn of(layer: usize, detector: &DetectorSettings) -> Self {
        let (radius, tolerance) = (detector.layer_radius_mm[layer], detector.hit_tolerance_mm);
        Self {
            least_radius2: (radius - tolerance).at_least(0.0).squared(),
            greatest_radius2: (radius + tolerance).squared(),
            half_length: detector.layer_half_length_mm[layer] + tolerance,
        }
    }
}

impl<L: Lane> Shell<L> {
    /// False for a hit that is not finite.
    #[inline(always)]
    pub fn holds(&self, hit: Point<L>) -> L::Mask {
        let radius2 = hit.xy.norm2();
        self.least_radius2.less(radius2)
            & radius2.less(self.greatest_radius2)
            & hit.z.abs().less(self.half_length)
    }
}

pub fn is_damaged(frame: PointFrame, detector: &DetectorSettings) -> bool {
    frame.layers.iter().enumerate().any(|(layer, hits)| {
        let shell = Shell::of(layer, detector);
        !hits.iter().all(|&hit| shell.holds(hit.into()))
    })
}

/// The reason to keep a frame without looking for tracks, if there is one.
pub fn screen(frame: PointFrame, settings: &Settings) -> Option<Reason> {
    let too_many = |hits: &&[_]| hits.len() > settings.limits.hits_per_layer as usize;
    if is_damaged(frame, &settings.detector) {
        Some(Reason::Damaged)
    } else if settings.selection.method != Method::None && frame.layers.iter().any(too_many) {
        Some(Reason::TooManyHits)
    } else {
        None
    }
}
