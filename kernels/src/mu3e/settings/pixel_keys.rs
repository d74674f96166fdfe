//! The settings that raw hits have beyond those of points.

use crate::compute::schema::settings;

settings! {
    /// Time stamps. Cuts and margins are in units of a hit's error, so they follow the resolution.
    /// `thresher tune` fits the two weights.
    time: TimeSettings {
        /// The r.m.s. error of a hit's time, before it is rounded to a step. A chunk whose tracks show a greater one is
        /// searched with that.
        resolution_ns: f32 = 8.0, in 0..=32;
        /// The step in which stamps count.
        step_ns: f32 = 8.0, in 1..=32;
        /// The time-walk: how late a hit is stamped, for each time over threshold from 0 to 31. `thresher calibrate`
        /// measures it.
        walk_ns: [f32; 32] = [0.0; 32], in -500..=500;
        /// A hit lies within this many errors of the mean time of its track's inner hits.
        hit_sigmas: f32 = 3.5, in 1..=10;
        /// Two tracks meet, in a vertex or as halves of a looper, only if their times agree within this many errors.
        track_sigmas: f32 = 3.5, in 1..=20;
        /// The frames within this many errors of a candidate's time are stored.
        margin_sigmas: f32 = 3.0, in 0..=20;
        /// The margin reaches this much further after the candidate, for its hits in the outer detectors.
        flight_ns: f32 = 2.0, in 0..=1000;
        /// The weight in the score of each track's chi2 for its four times being one.
        track_weight: f32 = 1.0, in 0..=100;
        /// The weight of the chi2 for the three tracks' times being one.
        vertex_weight: f32 = 1.0, in 0..=100;
    }

    /// The search for a decay of which one track lacks one hit. Two whole tracks predict a road for the third.
    missing_hit: MissingHitSettings {
        /// What a missing hit adds to the score.
        penalty: f32 = 5.0, in 0..=1e4;
        /// The chi2 of the two whole tracks' fits, and of that of the three hits.
        max_chi2: f32 = 40.0, in 0.01..=1e6;
        /// The penalty of each whole track: for a positron, and for an electron.
        max_track_penalty: [f32; 2] = [3.0, 10.5], in 0..=1e4;
        /// The two must leave a massless particle, if their momenta are off by at most this share.
        max_momentum_error: f32 = 0.13, in 0..=10;
        /// The score of their vertex: the terms for its chi2, for the target, and for that mass.
        max_pair_score: f32 = 4.5, in 0..=1e4;
        /// Half the width of the road at the vertex.
        road_mm: f32 = 2.5, in 0..=100;
        /// The angle by which the road opens, times the transverse momentum of the third track.
        road_mev: f32 = 6.0, in 0..=1000;
        /// A road is followed if there are at most so many ways to choose three of its hits. 0 follows none.
        max_choices: u32 = 128, in 0..=1024;
        /// The chi2 for the three hits pointing at the vertex.
        max_vertex_chi2: f32 = 30.0, in 0.01..=1e6;
    }

    /// Where the target really is. `thresher calibrate` measures it.
    target: TargetSettings {
        /// The position of its centre: x, y and z. While x and y are both 0, it is taken to be on the layers' own axis.
        centre_mm: [f32; 3] = [0.0, 0.0, 0.0], in -10..=10;
    }

    /// The positrons that `michel_tracks` counts. Of those that share a hit, only the best fit counts.
    michel: MichelSettings {
        /// The least momentum.
        min_momentum_mev: f32 = 20.0, in 0..=1e4;
        /// The greatest momentum.
        max_momentum_mev: f32 = 60.0, in 0..=1e4;
        /// Flatter tracks are loopers, which pass through the target again and again.
        min_tan_dip: f32 = 0.3, in 0..=100;
        /// The chi2 of the track fit.
        max_chi2: f32 = 10.0, in 0..=1e6;
    }
}
