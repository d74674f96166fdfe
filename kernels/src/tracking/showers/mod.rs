//! What `--preset calorimeter` adds to the search: its own settings, and the tree that joins the tracks.

mod keys;
mod tree;

use serde::{Deserialize, Serialize};

pub(super) use tree::Tree;

use super::settings::{
    self, DetectorSettings, Layout, ScatterSettings, SeedSettings, Settings, TrackSettings,
};
use crate::compute::schema::Section;
use keys::TreeSettings;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct ShowerSettings {
    #[serde(flatten)]
    pub search: Settings,
    #[serde(default)]
    pub tree: TreeSettings,
}

pub(super) const SECTIONS: &[Section] = &{
    const fn copy(section: &Section) -> Section {
        Section { ..*section }
    }
    let ([selection, detector, scatter, seed, track, limits, cuda], [tree]) =
        (settings::SECTIONS, keys::SECTIONS)
    else {
        panic!("every section is named here")
    };
    [
        copy(selection),
        copy(detector),
        copy(scatter),
        copy(seed),
        copy(track),
        copy(tree),
        copy(limits),
        copy(cuda),
    ]
};

impl Default for ShowerSettings {
    fn default() -> Self {
        let search = Settings {
            detector: DetectorSettings {
                layout: Layout::InBeam,
                layers_per_station: 1,
                station_depth_mm: 1.0,
                radii_mm: [0.0, 250.0],
                covered_radii_mm: [0.0, 0.0],
            },
            scatter: ScatterSettings { hit_mm: 0.077, angle_rad: 0.06, angle_per_slope_rad: 0.094 },
            seed: SeedSettings {
                partners: 16,
                thirds: 16,
                max_slope: 1.5,

                base_cost: 4.5,
                impact_penalty: 0.0,
                impact_scale_mm: 1.0,
                slope_cost: 8.9,
                gap_max_impact_mm: 0.0,
                gap_factor: 1.0,
                max_cost: 39.0,
            },
            track: TrackSettings {
                candidates: 16,
                max_hit_cost: 7.0,
                leeway: 2.0,
                leeway_per_cost: 0.1,
                max_misses: 0,
                hole_factor: 1.0,
                max_short_costs: [3.0, 56.0],
                max_shared: 0.4,
            },
            ..Settings::default()
        };
        Self { search, tree: TreeSettings::default() }
    }
}
