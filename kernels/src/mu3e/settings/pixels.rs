//! The settings for raw hits: those of points, and some sections more.

use serde::{Deserialize, Serialize};

use super::keys::{self, SeedSettings, Settings, TrackSettings};
use super::lines::{self, Line};
use super::pixel_keys::{self, MichelSettings, MissingHitSettings, TargetSettings, TimeSettings};
use crate::compute::schema::Section;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PixelSettings {
    #[serde(flatten)]
    pub space: Settings,
    #[serde(default)]
    pub time: TimeSettings,
    #[serde(default)]
    pub missing_hit: MissingHitSettings,
    #[serde(default)]
    pub target: TargetSettings,
    #[serde(default)]
    pub michel: MichelSettings,
    #[serde(default)]
    pub line: Vec<Line>,
}

/// There is no `[thesis]`.
pub(crate) const SECTIONS: &[Section] = &{
    const fn copy(section: &Section) -> Section {
        Section { ..*section }
    }
    let (
        [selection, detector, limits, seed, track, vertex, score, _thesis, cuda],
        [time, missing_hit, target, michel],
    ) = (keys::SECTIONS, pixel_keys::SECTIONS)
    else {
        panic!("every section is named here")
    };
    [
        copy(selection),
        copy(detector),
        copy(target),
        copy(time),
        copy(limits),
        copy(seed),
        copy(track),
        copy(vertex),
        copy(score),
        copy(missing_hit),
        copy(michel),
        copy(cuda),
        lines::SECTION,
    ]
};

impl Default for PixelSettings {
    fn default() -> Self {
        let (time, missing_hit, target, michel) = Default::default();
        // A crowd of tracks that are in time with each other tells more than one that only shares a frame.
        let mut space = Settings::default();
        (space.score.crowding, space.score.track_budget, space.score.threshold) = (2.0, 16.5, 23.0);
        // A track that these cuts lose is mostly found again, as one that lacks a hit. So they can be tighter than for points.
        space.seed = SeedSettings {
            max_chord_mm: 11.0,
            max_tan_dip: 2.3,
            target_margin_mm: 1.7,
            path_margin_mm: 2.0,
            reach_margin_mm: 3.0,
            window_mm: 4.0,
            max_kink_mev: 3.6,
            ..space.seed
        };
        space.track = TrackSettings {
            max_momentum_mev: 80.0,
            max_miss_mev: 7.0,
            max_chi2: 80.0,
            max_target_miss_mm_mev: 70.0,
            rival_chi2_margin: 4.0,
        };
        (space.vertex.z_padding_mm_mev, space.vertex.max_recoil_error_mev) = (16.0, 60.0);
        // A decay with twin hits makes many triples that lack a hit.
        (space.limits.triplets, space.limits.candidates) = (5120, 8192);
        Self { space, time, missing_hit, target, michel, line: lines::usual() }
    }
}
