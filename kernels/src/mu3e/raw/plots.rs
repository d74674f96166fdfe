//! Fills the histograms that only raw hits have.

use super::plan::PixelParams;
use crate::compute::lane::Lane;
use crate::mu3e::formulas::geometry::Point;
use crate::mu3e::formulas::muon::MUON_MASS_MEV;
use crate::mu3e::formulas::score::logarithm;
use crate::mu3e::settings::DetectorSettings;
use crate::mu3e::tally::PixelPlot;

#[inline(always)]
pub fn track_slots<L: Lane>(chi2: L, time_chi2: L) -> [L; 2] {
    [PixelPlot::TrackTimeChi2.slot(time_chi2), PixelPlot::TrackLogChi2.slot(logarithm(chi2 + 1.0))]
}

/// Of a frame's best candidate. Takes its vertex as it is fitted, and its tracks' times.
#[inline(always)]
pub fn vertex_slots<L: Lane>(
    vertex: Point<L>,
    [chi2, score, energy]: [L; 3],
    times: [L; 3],
    (params, detector): (&PixelParams, &DetectorSettings),
) -> [L; 8] {
    let ([x, y, z], target) = (vertex.to_array(), params.target);
    // The mean of z would not do: it follows the acceptance more than the target.
    let shift = (detector.target_distance(vertex) * detector.target_slope().inverse()).times_sign_of(z);
    [
        PixelPlot::VertexTimeChi2.slot(params.timing.vertex_chi2(times)),
        PixelPlot::VertexLogChi2.slot(logarithm(chi2 + 1.0)),
        PixelPlot::VertexScore.slot(score),
        PixelPlot::VertexMissingEnergy.slot(-energy + MUON_MASS_MEV),
        PixelPlot::VertexX.slot(x + target[0]),
        PixelPlot::VertexY.slot(y + target[1]),
        PixelPlot::VertexZ.slot(z + target[2]),
        PixelPlot::TargetZ.slot(shift + target[2]),
    ]
}
