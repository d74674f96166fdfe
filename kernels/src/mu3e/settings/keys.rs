//! Every setting. The comments are those that `thresher config` prints.

use serde::{Deserialize, Serialize};

use crate::compute::schema::settings;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[repr(u32)]
pub enum Method {
    None,
    Pointing,
    Thesis,
}

settings! {
    /// What is run on each frame.
    selection: SelectionSettings {
        /// "pointing" finds tracks that point at the target and scores their vertex; "thesis" is the
        /// published algorithm; "none" fits nothing. Choose one with --preset, which sets its cuts too.
        method: Method = Method::Pointing;
        /// Keep one frame in this many whatever it holds, chosen by a hash of run and frame number.
        /// 1 keeps all, 0 none.
        prescale: u32 = 100_000, in 0..=4e9;
    }

    /// The central station. Lists run from the innermost layer outwards.
    detector: DetectorSettings {
        /// The field along z. It is negative when positrons turn anticlockwise seen from +z.
        field_tesla: f32 = -1.0, in -10..=10;
        /// The mean distance of each layer's hits from the axis.
        layer_radius_mm: [f32; 4] = [23.81, 30.16, 72.27, 85.23], in 1..=2000;
        /// Each layer reaches this far to either side of z = 0.
        layer_half_length_mm: [f32; 4] = [62.0, 62.0, 175.8, 186.2], in 1..=5000;
        /// A hit further than this from its layer, in radius or past its end, makes the frame `damaged`.
        hit_tolerance_mm: f32 = 4.0, in 0.01..=1000;
        /// The error of a hit's position, in the vertex fit.
        hit_error_mm: f32 = 0.05, in 0.001..=10;
        /// The r.m.s. error of the sensors' places, which the track fit allows for. On raw hits the cuts widen with it,
        /// and a chunk whose tracks show a greater one is searched with that.
        misalignment_mm: f32 = 0.0, in 0..=1;
        /// Scattering angle times momentum at layers 0, 1 and 2, for a track at right angles to the axis.
        scattering_mev: [f32; 3] = [0.38, 0.45, 0.55], in 0.001..=100;
        /// The target is a hollow double cone with this radius at z = 0.
        target_radius_mm: f32 = 19.0, in 0.1..=1000;
        /// The tips of the cones lie this far to either side of z = 0.
        target_half_length_mm: f32 = 50.0, in 0.1..=5000;
    }

    /// Work limits. A frame that goes past one is kept, for the reason named.
    limits: LimitsSettings {
        /// Hits in any one layer (`too_many_hits`).
        hits_per_layer: u32 = 512, in 1..=1024;
        /// Pairs of hits, and separately layer 2 hits inside the pairs' windows (`too_many_triplets`).
        combinations: u32 = 8192, in 1..=8192;
        /// Triplets that pass the selection cuts, called seeds (`too_many_triplets`).
        triplets: u32 = 4096, in 1..=8192;
        /// Tracks (`too_many_tracks`).
        tracks: u32 = 512, in 1..=1024;
        /// Sets of three tracks that go to the vertex fit (`too_many_candidates`).
        candidates: u32 = 4096, in 1..=65536;
    }

    /// Selection cuts on the hits of layers 0, 1 and 2, for method "pointing".
    seed: SeedSettings {
        /// The transverse distance between the hits in layers 0 and 1.
        max_chord_mm: f32 = 13.0, in 0.1..=1000;
        /// The line through those hits passes the axis within this distance of z = 0.
        max_axis_z_mm: f32 = 52.0, in 0.1..=5000;
        /// The slope of that line, rise in z over transverse distance.
        max_tan_dip: f32 = 2.8, in 0.01..=100;
        /// A circle through those hits must come this close to the target.
        target_margin_mm: f32 = 2.2, in 0..=100;
        /// How far the path from layer 0 back to the axis may differ from a straight line's.
        path_margin_mm: f32 = 3.8, in 0..=100;
        /// That circle must also come this close to layer 3.
        reach_margin_mm: f32 = 6.2, in 0..=100;
        /// Half the width in z of the window on layer 2, for a stiff track with no dip.
        window_mm: f32 = 6.9, in 0.01..=1000;
        /// The kink in dip at layer 1 times the momentum.
        max_kink_mev: f32 = 6.9, in 0.01..=1000;
    }

    /// Cuts on the four-hit track.
    track: TrackSettings {
        /// The momentum, of the seed (method "pointing") and of the fit.
        max_momentum_mev: f32 = 150.0, in 1..=1e6;
        /// Method "pointing": the angle by which the seed misses the nearest hit in layer 3, times the momentum.
        max_miss_mev: f32 = 26.0, in 0.01..=10000;
        /// The chi2 of the triplet fit, which has three degrees of freedom.
        max_chi2: f32 = 1000.0, in 0.01..=1e6;
        /// Method "pointing": the distance by which the helix misses the target, times the momentum.
        max_target_miss_mm_mev: f32 = 110.0, in 0..=1e5;
        /// Method "pointing": of the tracks with one charge and one pair of inner hits, those whose chi2
        /// is more than this above the best are dropped.
        rival_chi2_margin: f32 = 22.0, in 0..=1e6;
    }

    /// Cuts on two positrons and an electron.
    vertex: VertexSettings {
        /// Method "pointing": the stretches of z in which the tracks cross the target must overlap, once
        /// each is padded by this over its momentum.
        z_padding_mm_mev: f32 = 26.0, in 0..=1e5;
        /// Method "pointing": the distance between the centres of the electron's and each positron's
        /// circle. A looper's way in and way out share their centre.
        min_centre_distance_mm: f32 = 1.0, in 0..=1000;
        /// Method "pointing": the energy that the electron and a positron leave for the third track
        /// differs by at most this from the momentum that they leave for it. It shrinks as
        /// `score.track_budget` is used up.
        max_recoil_error_mev: f32 = 79.0, in 0.01..=1000;
        /// The difference between the sum of the energies and the muon mass. For method "pointing", this and
        /// the next two are the half axes of an ellipsoid, which shrinks as `score.track_budget` is used up.
        max_energy_error_mev: f32 = 61.0, in 0.01..=1000;
        /// Method "pointing": the sum of the momenta along z, before the fit.
        max_pz_mev: f32 = 51.0, in 0.01..=1000;
        /// Method "pointing": the distance from the axis at which the transverse momenta would balance.
        max_balance_radius_mm: f32 = 190.0, in 0.1..=5000;
        /// The chi2 of the vertex fit.
        max_chi2: f32 = 3000.0, in 0.01..=1e6;
        /// The radial distance between the vertex and the target's surface.
        max_target_distance_mm: f32 = 12.0, in 0.01..=1000;
        /// The length of the sum of the momenta at the vertex.
        max_momentum_mev: f32 = 32.0, in 0.01..=1000;
    }

    /// Method "pointing": the score is a weighted sum of terms that are small for a real decay.
    /// `thresher tune` fits these. The first six weights make up the tracks' penalties.
    score: ScoreSettings {
        /// A frame is kept if its best candidate scores under this.
        threshold: f32 = 20.16, in 0..=1e4;
        /// Tracks whose penalties add up to this get no vertex fit.
        track_budget: f32 = 15.0, in 0.01..=1e4;
        /// The weight of each positron's chi2.
        positron_chi2: f32 = 0.4, in 0..=100;
        /// The weight of how well some electron continues each positron, as a looper's way in would.
        positron_looper: f32 = 1.61, in 0..=100;
        /// The weight of the electron's chi2.
        electron_chi2: f32 = 2.16, in 0..=100;
        /// The weight of how well some positron continues the electron.
        electron_looper: f32 = 2.8, in 0..=100;
        /// The weight of the electron having next to no dip, as the longest loopers do.
        electron_flat_dip: f32 = 1.08, in 0..=100;
        /// The weight of the logarithm of the frame's track count.
        crowding: f32 = 1.0, in 0..=100;
        /// The weight of the vertex fit's chi2.
        vertex_chi2: f32 = 1.98, in 0..=100;
        /// The weight of the chi2 for the momenta summing to zero.
        momentum_sum: f32 = 1.59, in 0..=100;
        /// The weight of the chi2 for the energies summing to the muon mass.
        energy_sum: f32 = 0.68, in 0..=100;
        /// The weight of the chi2 for the vertex lying on the target.
        target_distance: f32 = 1.05, in 0..=100;
        /// The weight of two tracks sharing a hit.
        shared_hit: f32 = 3.3, in 0..=100;
    }

    /// The cuts that only method "thesis" makes.
    thesis: ThesisSettings {
        /// The layer 2 hit lies this close in z to the line through layers 0 and 1, at their mean radii.
        max_z_residual_mm: f32 = 30.0, in 0.01..=5000;
        /// The cosine of the azimuth between the hits in layers 0 and 1.
        min_cos_phi_01: f32 = 0.8, in -1..=1;
        /// The cosine of the azimuth between the hits in layers 1 and 2.
        min_cos_phi_12: f32 = 0.6, in -1..=1;
        /// The least radius of the circle through the three hits.
        min_radius_mm: f32 = 30.0, in 0..=1e5;
        /// The greatest radius of that circle.
        max_radius_mm: f32 = 250.0, in 1..=1e5;
        /// Two tracks' circles must cross within this distance of the axis.
        max_crossing_radius_mm: f32 = 25.0, in 0.1..=1000;
    }

    /// How the GPU is driven. These change speed and never a result.
    cuda: CudaSettings {
        /// Streams on each GPU. Each has a thread, and one chunk in flight. With 0, they follow from the GPU's size.
        streams: u32 = 0, in 0..=64;
        /// Warps in a block. A warp judges one frame at a time.
        warps_per_block: u32 = 4, in 1..=8;
        /// Blocks in a launch. With 0, they follow from the chunk's frames and the GPU's size.
        blocks: u32 = 0, in 0..=4096;
    }
}
