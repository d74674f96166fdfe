//! The settings of `--preset velo-strips`.

use crate::compute::schema::settings;

pub const STATIONS: usize = 21;

settings! {
    /// Which events are stored with their hits. The tracks of all are stored.
    selection: SelectionSettings {
        /// Keep one event in this many, chosen by a hash of run and frame number. 1 keeps all, 0 none.
        prescale: u32 = 100, in 0..=4e9;
    }

    /// Each station has a left half (x > 0) and a right one, and each half an R sensor and a phi sensor.
    detector: DetectorSettings {
        /// Of the left R sensors, rising.
        station_z_mm: [f32; STATIONS] = [
            -175.0, -145.0, -115.0, -85.0, -55.0, -25.0, 5.0, 35.0, 65.0, 95.0, 125.0, 155.0, 185.0, 215.0,
            245.0, 275.0, 435.0, 585.0, 635.0, 685.0, 735.0,
        ], in -10000..=10000;
        /// How much further along z the right half lies.
        right_offset_mm: f32 = 15.0, in -1000..=1000;
        /// How much further a phi sensor lies than its R sensor.
        phi_offset_mm: f32 = 2.0, in -1000..=1000;
        /// Where the sensors begin and end.
        radii_mm: [f32; 2] = [8.17, 42.0], in 1..=1000;
        /// The pitch of the R strips grows linearly with the radius, by this factor in all.
        pitch_growth: f32 = 2.54, in 1.001..=100;
        /// The radius at which the inner phi strips end and the outer begin.
        phi_boundary_mm: f32 = 17.25, in 1..=1000;
        /// How far from the z axis the line of an inner phi strip passes, and of an outer. Every second sensor is flipped.
        stereo_mm: [f32; 2] = [2.8, -3.1], in -100..=100;
    }

    /// How far a hit is expected to lie from the line through the two before it. The parts add in squares.
    /// A hit's cost is the square of its distance over that.
    scatter: ScatterSettings {
        /// The error of one hit, on the z axis.
        hit_mm: f32 = 0.008, in 0.0001..=100;
        /// It grows by so much for each mm of radius.
        hit_per_radius: f32 = 0.0005, in 0..=1;
        /// The kink of any track.
        angle_rad: f32 = 0.0004, in 0..=1;
        /// The kink for each unit of a track's slope, since steep tracks are slow.
        angle_per_slope_rad: f32 = 0.0024, in 0..=1;
    }

    /// First, straight tracks in radius and z are found within each zone of the R sensors.
    radial: RadialSettings {
        /// The steepest track, as radius over z.
        max_slope: f32 = 0.8, in 0.001..=100;
        /// How far from z = 0 a track may seem to leave the z axis.
        max_origin_mm: f32 = 300.0, in 0.001..=100000;
        /// The most that a further hit may cost.
        max_hit_cost: f32 = 14.0, in 0.001..=1e6;
        /// Added for each sensor that the track crosses without a hit.
        miss_cost: f32 = 13.0, in 0..=1e6;
        /// A track ends when more sensors in a row than these give it no hit.
        max_misses: u32 = 1, in 0..=4;
    }

    /// Then each of those takes the phi hits that make it straight in space.
    phi: PhiSettings {
        /// How far outside its zone a hit may lie.
        zone_margin_rad: f32 = 0.02, in 0..=1;
        /// The sine of the largest turn about the z axis between the first two hits.
        max_turn: f32 = 0.41, in 0.0001..=1;
        /// Added if those two point far past the z axis.
        impact_cost: f32 = 17.0, in 0..=1e6;
        /// At this distance from the z axis, half of that applies.
        impact_scale_mm: f32 = 1.0, in 0.001..=1000;
        /// The most that a further hit may cost.
        max_hit_cost: f32 = 16.0, in 0.001..=1e6;
        /// Added for each R hit that gets no phi hit.
        miss_cost: f32 = 13.0, in 0..=1e6;
        /// The search ends when more sensors in a row than these give no hit.
        max_misses: u32 = 1, in 0..=4;
    }

    /// Last, each track is fitted, and clones are removed.
    track: TrackSettings {
        /// While a phi hit costs more than this against the fitted line, the worst is dropped.
        max_residual_cost: f32 = 19.0, in 0.001..=1e6;
        /// The most that a track with three phi hits may cost, and one with four. 0 allows none.
        max_short_costs: [f32; 2] = [150.0, 240.0], in 0..=1e6;
        /// A track is a clone if better ones have more than this share of its hits.
        max_shared: f32 = 0.3, in 0..=0.5;
        /// Two tracks that share one module at most are pieces of one if their slopes differ by less than this.
        piece_angle_rad: f32 = 0.004, in 0..=1;
        /// They must also pass this near to each other. The shorter is then dropped.
        piece_mm: f32 = 0.7, in 0..=1000;
    }

    /// An event that is past a limit is stored with its hits, and has no tracks.
    limits: LimitsSettings {
        /// In a zone of an R sensor, or among the inner or the outer strips of a phi sensor.
        hits_per_zone: u32 = 96, in 0..=128;
        /// Tracks in radius and z, clones included.
        tracks: u32 = 1500, in 0..=4000;
    }

    /// How the GPU is driven. This changes speed and never a result.
    cuda: CudaSettings {
        /// Streams on each GPU. Each has a thread, and one chunk in flight. With 0, they follow from the GPU's size.
        streams: u32 = 0, in 0..=64;
    }
}
