//! A hit that a candidate lacks may only be out of time, by its time-walk or its sensor's clock. If so, its frame must
//! be stored too.

use thresher_layout::{Chunk, LAYERS};

use crate::mu3e::formulas::geometry::Point;
use crate::mu3e::formulas::triplet_fit::fit_triplets;
use crate::mu3e::raw::{Plan, RawHit, hits_of};

const REACH_FRAMES: usize = 3;
const MAX_CHI2: f32 = 25.0;
/// From the track's hit in the layer next to it, in gaps between the two.
const MAX_DISTANCE: f32 = 3.0;
/// A frame with more hits that are so near is stored without a fit, which bounds the time.
const MAX_FITS: usize = 8;

/// The hits around `frame` that would complete the track, whatever their times, each with its frame.
pub(super) fn mistimed_hits(
    track: [Option<RawHit>; LAYERS],
    (chunk, frame): (&Chunk, usize),
    plan: &Plan,
) -> Vec<(usize, RawHit)> {
    let Some(gap) = track.iter().position(Option::is_none) else { return Vec::new() };
    let point = |layer, hit| {
        let [x, y, z, _] = plan.place(layer, hit);
        Point::new(x, y, z)
    };
    let with = |hit| std::array::from_fn(|layer| point(layer, track[layer].unwrap_or(hit)));
    let (detector, next) = (&plan.space.detector, point(gap ^ 1, track[gap ^ 1].expect("one is missing")));
    let reach_mm = MAX_DISTANCE * (detector.layer_radius_mm[gap] - detector.layer_radius_mm[gap ^ 1]);
    let in_frame = |frame: usize| {
        let hits = hits_of(chunk.frame(frame).group(gap)).iter().copied();
        let mut near =
            Vec::from_iter(hits.filter(|&hit| (point(gap, hit) - next).norm2() < reach_mm * reach_mm));
        if near.len() <= MAX_FITS {
            near.retain(|&hit| fit_triplets(with(hit), detector).chi2 < MAX_CHI2);
        }
        near.into_iter().map(move |hit| (frame, hit))
    };
    (frame.saturating_sub(REACH_FRAMES)..chunk.frame_count().min(frame + REACH_FRAMES + 1))
        .flat_map(in_frame)
        .collect()
}
