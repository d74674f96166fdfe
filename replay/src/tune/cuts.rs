//! Makes each cut as tight as it can be for a given loss of signal.

use std::collections::HashSet;

use anyhow::Result;
use thresher_kernels::Settings;

use super::frames::Set;

/// The values tried for a cut, from open to tight, in equal ratios.
const RUNGS: u32 = 64;

pub struct Tunable {
    key: &'static str,
    open: f64,
    tight: f64,
}

/// The cuts that save time. The others only guard against nonsense, and stay as they are.
pub const CUTS: [Tunable; 18] = [
    Tunable { key: "seed.max_chord_mm", open: 25.0, tight: 8.0 },
    Tunable { key: "seed.max_axis_z_mm", open: 80.0, tight: 30.0 },
    Tunable { key: "seed.target_margin_mm", open: 10.0, tight: 0.5 },
    Tunable { key: "seed.path_margin_mm", open: 20.0, tight: 1.0 },
    Tunable { key: "seed.reach_margin_mm", open: 20.0, tight: 1.0 },
    Tunable { key: "seed.window_mm", open: 15.0, tight: 2.0 },
    Tunable { key: "seed.max_kink_mev", open: 15.0, tight: 2.0 },
    Tunable { key: "track.max_momentum_mev", open: 500.0, tight: 55.0 },
    Tunable { key: "track.max_miss_mev", open: 60.0, tight: 3.0 },
    Tunable { key: "track.max_target_miss_mm_mev", open: 400.0, tight: 20.0 },
    Tunable { key: "track.rival_chi2_margin", open: 100.0, tight: 0.1 },
    Tunable { key: "vertex.z_padding_mm_mev", open: 150.0, tight: 3.0 },
    Tunable { key: "vertex.min_centre_distance_mm", open: 1.0, tight: 50.0 },
    Tunable { key: "score.track_budget", open: 25.0, tight: 5.0 },
    Tunable { key: "vertex.max_recoil_error_mev", open: 150.0, tight: 15.0 },
    Tunable { key: "vertex.max_energy_error_mev", open: 150.0, tight: 15.0 },
    Tunable { key: "vertex.max_pz_mev", open: 100.0, tight: 5.0 },
    Tunable { key: "vertex.max_balance_radius_mm", open: 500.0, tight: 40.0 },
];

impl Tunable {
    /// Finds by bisection the last rung that loses at most `share` of the frames, from those kept when open.
    pub fn tighten(&self, settings: &mut Settings, signal: &Set, share: f64) -> Result<()> {
        let allowed = (share * signal.len() as f64) as usize;
        let mut kept_at = |rung: u32| -> Result<HashSet<_>> {
            let value = self.open * (self.tight / self.open).powf(f64::from(rung) / f64::from(RUNGS));
            settings.set(&format!("{}={value:.1e}", self.key))?;
            Ok(signal.kept(settings)?.into_iter().map(|(place, _)| place).collect())
        };
        let when_open = kept_at(0)?;
        let (mut good, mut bad) = (0, RUNGS);
        while bad - good > 1 {
            let middle = (good + bad) / 2;
            let lost = when_open.difference(&kept_at(middle)?).count();
            (good, bad) = if lost <= allowed { (middle, bad) } else { (good, middle) };
        }
        kept_at(good).map(drop)
    }
}
