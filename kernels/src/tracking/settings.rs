//! The settings of the search for straight lines. The defaults are those of `--preset velo`.

use serde::{Deserialize, Serialize};

use crate::compute::schema::settings;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Layout {
    AroundBeam,
    InBeam,
}

settings! {
    /// Which events are stored with their hits. The tracks of all are stored.
    selection: SelectionSettings {
        /// Keep one event in this many, chosen by a hash of run and frame number. 1 keeps all, 0 none.
        prescale: u32 = 100, in 0..=4e9;
    }

    /// Planes across the z axis. Their places follow from the hits.
    detector: DetectorSettings {
        /// "around_beam": tracks fan out from the z axis, and a line is stated where it comes nearest to that.
        /// "in_beam": they cross the planes anywhere, and a line is stated at its first hit.
        layout: Layout = Layout::AroundBeam;
        /// So many consecutive layers make a station. A track has one hit in a station at most. With 1, the layers
        /// may have any numbers and tilts. With 2, they are numbered with rising z.
        layers_per_station: u32 = 2, in 1..=2;
        /// An event is damaged if the hits of a station of two layers differ by more in z.
        station_depth_mm: f32 = 15.0, in 0.001..=1000;
        /// An event is damaged if a hit lies nearer to the z axis than the first, or further than the second.
        radii_mm: [f32; 2] = [4.5, 55.0], in 0..=10000;
        /// Between these radii a station has no gaps, so a track that crosses it leaves a hit.
        covered_radii_mm: [f32; 2] = [8.0, 30.0], in 0..=10000;
    }

    /// How far a hit is expected to lie from the line through the two before it. The three parts add in squares.
    /// A hit's cost is the square of its distance over that.
    scatter: ScatterSettings {
        /// The error of one hit.
        hit_mm: f32 = 0.02, in 0.0001..=100;
        /// The kink of any track.
        angle_rad: f32 = 0.00042, in 0..=1;
        /// The kink for each unit of a track's slope, since steep tracks are slow.
        angle_per_slope_rad: f32 = 0.0029, in 0..=1;
    }

    /// A seed is three unused hits: a middle one, its partner in the station behind, and a third in the station before.
    seed: SeedSettings {
        /// A middle hit tries so many partners: those next to it in azimuth, or in x.
        partners: u32 = 8, in 1..=32;
        /// And with each, so many third hits.
        thirds: u32 = 16, in 1..=64;
        /// The steepest track, as transverse length over z.
        max_slope: f32 = 1.1, in 0.001..=100;
        /// Added to the third hit's cost.
        base_cost: f32 = 1.9, in 0..=1000;
        /// The cost of a seed that passes far from the z axis grows by this share.
        impact_penalty: f32 = 0.92, in 0..=1000;
        /// At this distance from the z axis, half of that applies.
        impact_scale_mm: f32 = 0.86, in 0.001..=1000;
        /// Added to a seed's cost for each unit of its squared slope.
        slope_cost: f32 = 4.8, in 0..=1e6;
        /// A partner may lie one station further if the seed passes this near to the z axis. 0 allows none.
        gap_max_impact_mm: f32 = 0.4, in 0..=100000;
        /// Multiplies the cost of such a seed.
        gap_factor: f32 = 1.2, in 1..=1000;
        /// The most that a seed may cost.
        max_cost: f32 = 36.0, in 0.001..=1e6;
    }

    /// Seeds grow into tracks, a station at a time.
    track: TrackSettings {
        /// A track tries so many hits of a station: those next to where it points.
        candidates: u32 = 8, in 1..=64;
        /// The most that a further hit may cost.
        max_hit_cost: f32 = 8.1, in 0.001..=1e6;
        /// From its fifth hit on, a track's variance is multiplied by this, which lets it follow a kink.
        leeway: f32 = 1.0, in 0.01..=100;
        /// That factor grows by so much for each unit that the hit before would have cost without it.
        leeway_per_cost: f32 = 0.25, in 0..=100;
        /// A track ends when more stations in a row than these give it no hit.
        max_misses: u32 = 1, in 0..=4;
        /// Multiplies the cost of a track that should have left a hit in the station behind it.
        hole_factor: f32 = 2.0, in 1..=1000;
        /// The most that a track of three hits may cost, and one of four. 0 allows none.
        max_short_costs: [f32; 2] = [31.0, 115.0], in 0..=1e6;
        /// A track is a clone if better ones have more than this share of its hits, or leave it fewer than three.
        max_shared: f32 = 0.4, in 0..=0.5;
    }

    /// An event that is past a limit is stored with its hits, and has no tracks.
    limits: LimitsSettings {
        /// In the whole event.
        hits: u32 = 60_000, in 0..=60_000;
        /// In one layer.
        hits_per_layer: u32 = 4000, in 0..=20_000;
    }

    /// How the GPU is driven. This changes speed and never a result.
    cuda: CudaSettings {
        /// Streams on each GPU. Each has a thread, and one chunk in flight. With 0, they follow from the GPU's size.
        streams: u32 = 0, in 0..=64;
    }
}
