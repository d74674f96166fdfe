//! Every way in which a combination of hits or tracks can fail.

use crate::compute::lane::{Lane, With};

/// In the order in which they are made, but that those in time come first in every step. Each
/// displays as the setting that moves it, if one does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::Display)]
pub enum Cut {
    #[strum(to_string = "time.hit_sigmas")]
    HitTime,
    #[strum(to_string = "time.track_sigmas")]
    TrackTime,
    #[strum(to_string = "seed.max_chord_mm")]
    Chord,
    #[strum(to_string = "seed.max_axis_z_mm")]
    AxisZ,
    #[strum(to_string = "thesis.min_cos_phi_01")]
    InnerAzimuth,
    #[strum(to_string = "seed.max_tan_dip")]
    Dip,
    #[strum(to_string = "no circle from the target reaches layer 3")]
    CurvatureRange,
    #[strum(to_string = "layer 2 window in azimuth")]
    WindowAzimuth,
    #[strum(to_string = "layer 2 window in z")]
    WindowZ,
    #[strum(to_string = "thesis.min_radius_mm")]
    LeastRadius,
    #[strum(to_string = "thesis.max_radius_mm")]
    GreatestRadius,
    #[strum(to_string = "track.max_momentum_mev (seed)")]
    SeedMomentum,
    #[strum(to_string = "seed.max_kink_mev")]
    Kink,
    #[strum(to_string = "no hit in layer 3 is near")]
    OuterHit,
    #[strum(to_string = "track.max_momentum_mev")]
    TrackMomentum,
    #[strum(to_string = "track.max_chi2")]
    TrackChi2,
    #[strum(to_string = "track.max_target_miss_mm_mev")]
    TargetMiss,
    #[strum(to_string = "track.rival_chi2_margin")]
    Rival,
    #[strum(to_string = "score.track_budget")]
    Penalty,
    #[strum(to_string = "vertex.z_padding_mm_mev")]
    ZOverlap,
    #[strum(to_string = "vertex.min_centre_distance_mm")]
    CentreDistance,
    #[strum(to_string = "vertex.max_recoil_error_mev")]
    Recoil,
    #[strum(to_string = "missing_hit.max_chi2 or max_track_penalty")]
    Clean,
    #[strum(to_string = "missing_hit.max_momentum_error")]
    RecoilMass,
    #[strum(to_string = "the two tracks run side by side")]
    PairMass,
    #[strum(to_string = "missing_hit.max_pair_score")]
    PairScore,
    #[strum(to_string = "the third track would not reach layer 2")]
    RoadMomentum,
    #[strum(to_string = "missing_hit.road_mm and road_mev")]
    Road,
    #[strum(to_string = "too few or too many hits on the road")]
    RoadHits,
    #[strum(to_string = "the three hits bend the wrong way")]
    TrackCharge,
    #[strum(to_string = "missing_hit.max_chi2 (three hits)")]
    ShortTrackChi2,
    #[strum(to_string = "missing_hit.max_vertex_chi2")]
    VertexMiss,
    #[strum(to_string = "vertex.z_padding_mm_mev (positrons)")]
    PositronZOverlap,
    #[strum(to_string = "vertex.max_energy_error_mev")]
    Energy,
    #[strum(to_string = "sums of energy and momentum, with penalties")]
    Sums,
    #[strum(to_string = "two tracks share two hits")]
    SharedHits,
    #[strum(to_string = "thesis.max_crossing_radius_mm")]
    Crossing,
    #[strum(to_string = "vertex.max_chi2")]
    VertexChi2,
    #[strum(to_string = "vertex.max_target_distance_mm")]
    TargetDistance,
    #[strum(to_string = "vertex.max_momentum_mev")]
    Momentum,
    #[strum(to_string = "score.threshold")]
    Score,
}

/// Takes the cuts that a formula makes. SIMD code wants a mask; the reference wants a name.
pub trait Cuts<L: Lane> {
    fn require(&mut self, cut: Cut, passed: L::Mask);

    /// NaN fails, and so does a value exactly on the limit.
    #[inline(always)]
    fn below<A>(&mut self, cut: Cut, value: L, limit: A)
    where
        L: With<A>,
    {
        self.require(cut, value.less(value.lift(limit)));
    }

    #[inline(always)]
    fn above<A>(&mut self, cut: Cut, value: L, limit: A)
    where
        L: With<A>,
    {
        self.require(cut, value.lift(limit).less(value));
    }
}

/// The lanes that have passed every cut so far.
pub struct Passed<L: Lane>(pub L::Mask);

impl<L: Lane> Cuts<L> for Passed<L> {
    #[inline(always)]
    fn require(&mut self, _: Cut, passed: L::Mask) {
        self.0 = self.0 & passed;
    }
}

#[derive(Default)]
pub struct FirstFailure(pub Option<Cut>);

impl Cuts<f32> for FirstFailure {
    #[inline(always)]
    fn require(&mut self, cut: Cut, passed: bool) {
        self.0 = self.0.or((!passed).then_some(cut));
    }
}
