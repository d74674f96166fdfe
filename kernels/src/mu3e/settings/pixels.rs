//! The settings for raw hits: those of points, and some sections more.

use serde::{Deserialize, Serialize};

use super::keys::{self, Settings};
use super::lines::{self, Line};
use super::pixel_keys::{self, MichelSettings, TargetSettings, TimeSettings};
use crate::compute::schema::Section;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PixelSettings {
    #[serde(flatten)]
    pub space: Settings,
    #[serde(default)]
    pub time: TimeSettings,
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
    let ([selection, detector, limits, seed, track, vertex, score, _thesis, cuda], [time, target, michel]) =
        (keys::SECTIONS, pixel_keys::SECTIONS)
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
        copy(michel),
        copy(cuda),
        lines::SECTION,
    ]
};

impl Default for PixelSettings {
    fn default() -> Self {
        let (time, target, michel) = Default::default();
        // A crowd of tracks that are in time with each other tells more than one that only shares a frame.
        let mut space = Settings::default();
        (space.score.crowding, space.score.track_budget, space.score.threshold) = (2.0, 17.5, 22.6);
        (space.track.rival_chi2_margin, space.limits.triplets) = (12.0, 5120);
        Self { space, time, target, michel, line: lines::usual() }
    }
}
