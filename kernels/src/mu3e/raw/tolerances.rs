//! How far off a detector may be, and how the cuts widen for that.

use std::fmt;

use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use crate::compute::lane::Lane;
use crate::mu3e::settings::PixelSettings;

/// The r.m.s. errors that a chunk's tracks have shown, in whole steps. Each is 0 if the settings allow for enough.
/// Recordings hold these bytes, so the layout is fixed.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    FromBytes,
    IntoBytes,
    Immutable,
    KnownLayout,
)]
#[repr(C)]
pub struct Tolerances {
    /// As `time.resolution_ns`.
    pub resolution_ns: u8,
    /// As `detector.misalignment_mm`, in hundredths.
    pub misalignment: u8,
    /// How far the target may be from `target.centre_mm`, in tenths of a mm.
    pub target_offset: u8,
    unused: u8,
}

impl Tolerances {
    /// Rounds each to its steps.
    pub const fn new(resolution_ns: f32, misalignment_mm: f32, target_offset_mm: f32) -> Self {
        Self {
            resolution_ns: resolution_ns.round() as u8,
            misalignment: (100.0 * misalignment_mm).round() as u8,
            target_offset: (10.0 * target_offset_mm).round() as u8,
            unused: 0,
        }
    }

    pub(crate) fn at_most(self, limits: Self) -> Self {
        let [own, limits]: [[u8; 4]; 2] = zerocopy::transmute!([self, limits]);
        zerocopy::transmute!(std::array::from_fn::<_, 4, _>(|place| own[place].min(limits[place])))
    }

    /// Whether cuts for the other hide little of these.
    pub(crate) fn is_near(self, other: Self) -> bool {
        let [own, other]: [[u8; 4]; 2] = zerocopy::transmute!([self, other]);
        own.into_iter()
            .zip(other)
            .all(|(own, other)| own <= other.saturating_add(other / 5).saturating_add(4))
    }

    pub fn misalignment_mm(self) -> f32 {
        f32::from(self.misalignment) / 100.0
    }

    pub fn target_offset_mm(self) -> f32 {
        f32::from(self.target_offset) / 10.0
    }
}

impl fmt::Display for Tolerances {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let shown = [
            (f32::from(self.resolution_ns), "a time resolution of", "ns"),
            (self.misalignment_mm(), "a misalignment of", "mm"),
            (self.target_offset_mm(), "a target that is off by", "mm"),
        ];
        let shown = shown.into_iter().filter(|(value, ..)| *value > 0.0);
        out.write_str(
            &Vec::from_iter(shown.map(|(value, what, unit)| format!("{what} {value} {unit}"))).join(" and "),
        )
    }
}

impl PixelSettings {
    /// With the greater of each setting and its tolerance, and with cuts that allow for them.
    pub(super) fn widened(&self, tolerances: Tolerances) -> Self {
        let mut wide = self.clone();
        let PixelSettings { space, time, missing_hit, michel, .. } = &mut wide;
        time.resolution_ns = time.resolution_ns.max(tolerances.resolution_ns.into());
        space.detector.misalignment_mm = space.detector.misalignment_mm.max(tolerances.misalignment_mm());
        let (misalignment, offset) = (space.detector.misalignment_mm, tolerances.target_offset_mm());
        let [scattering, ..] = &mut space.detector.scattering_mev;
        // The roads of missing hits widen only up to 0.2 mm. Wider ones cost far more time than they gain signal.
        let for_roads = (0.2 / misalignment).min(1.0);
        // What a mm of misalignment, and a mm of the target's offset, add in quadrature. They are tuned on Geant4 decays.
        for (setting, by_misalignment, by_offset) in [
            (scattering, 1.0, 0.0),
            (&mut space.detector.hit_error_mm, 0.2, 0.0),
            (&mut space.seed.max_chord_mm, 10.0, 0.0),
            (&mut space.seed.max_axis_z_mm, 60.0, 15.0),
            (&mut space.seed.max_tan_dip, 2.0, 0.0),
            (&mut space.seed.target_margin_mm, 15.0, 1.3),
            (&mut space.seed.path_margin_mm, 5.0, 0.5),
            (&mut space.seed.reach_margin_mm, 8.0, 0.0),
            (&mut space.seed.window_mm, 16.0, 0.0),
            (&mut space.seed.max_kink_mev, 39.0, 0.0),
            (&mut space.track.max_momentum_mev, 1000.0, 0.0),
            (&mut space.track.max_miss_mev, 45.0, 0.0),
            (&mut space.track.max_target_miss_mm_mev, 150.0, 45.0),
            (&mut space.vertex.z_padding_mm_mev, 50.0, 0.0),
            (&mut space.vertex.max_recoil_error_mev, 150.0, 0.0),
            (&mut space.vertex.max_energy_error_mev, 100.0, 0.0),
            (&mut space.vertex.max_pz_mev, 50.0, 0.0),
            (&mut space.vertex.max_balance_radius_mm, 300.0, 0.0),
            (&mut space.vertex.max_momentum_mev, 60.0, 0.0),
            (&mut missing_hit.max_momentum_error, 0.6 * for_roads, 0.0),
            (&mut missing_hit.max_pair_score, 30.0 * for_roads, 0.0),
            (&mut missing_hit.road_mm, 15.0 * for_roads, 0.0),
            (&mut missing_hit.road_mev, 30.0 * for_roads, 0.0),
            (&mut missing_hit.max_vertex_chi2, 200.0 * for_roads, 0.0),
        ] {
            let more = (by_misalignment * misalignment).squared() + (by_offset * offset).squared();
            if more > 0.0 {
                *setting = (setting.squared() + more).sqrt();
            }
        }
        // A vertex's distance from a target whose place is in doubt tells less.
        space.score.target_distance /= 1.0 + (offset / 3.0).squared();
        // Scattering has long tails and misalignment has none, so the same share of tracks passes a lower cut.
        michel.max_chi2 *= 1.0 - 0.18 * misalignment.squared() / (misalignment.squared() + 0.05f32.squared());
        wide
    }
}
