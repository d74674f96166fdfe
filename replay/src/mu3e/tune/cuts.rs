//! Sets each cut where the time that it saves is just worth the signal that it loses.

use anyhow::Result;
use thresher_kernels::mu3e::stage::Stage;
use thresher_kernels::selection::Configuration;

use super::frames::Frames;

/// The values tried for a cut, from open to tight, in equal ratios.
const RUNGS: u32 = 18;

/// A share of the signal. Once a rung is so much worse than the best, no tighter one is tried.
const CLEARLY_WORSE: f64 = 0.001;

/// What a row that leaves each stage costs in the stages after it, in ns, from `thresher profile` with AVX-512.
/// Counting rows gives the same settings on every machine, where timing would not.
const ROW_NS: [(Stage, f64); 11] = [
    (Stage::Pairs, 3.0),
    (Stage::Windows, 5.0),
    (Stage::Triplets, 2.3),
    (Stage::Seeds, 3.4),
    (Stage::OuterHits, 6.0),
    (Stage::TrackFit, 2.0),
    (Stage::Rivals, 7.0),
    (Stage::Penalties, 45.0),
    (Stage::MissingHits, 25.0),
    (Stage::Couples, 5.5),
    (Stage::Triples, 55.0),
];

/// The cost is estimated on so many chunks of beam.
const COSTED_CHUNKS: usize = 24;

pub struct Tunable {
    key: &'static str,
    open: f64,
    tight: f64,
}

/// The cuts that save time. The others only guard against nonsense, and stay as they are.
const CUTS: [Tunable; 18] = [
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

const TIME_CUTS: [Tunable; 2] = [
    Tunable { key: "time.hit_sigmas", open: 5.0, tight: 2.5 },
    Tunable { key: "time.track_sigmas", open: 6.0, tight: 2.0 },
];

pub fn of(configuration: &Configuration) -> impl Iterator<Item = &'static Tunable> + use<> {
    let has_times = configuration.setting("time", "hit_sigmas").is_some();
    CUTS.iter().chain(TIME_CUTS.iter().filter(move |_| has_times))
}

impl Tunable {
    /// `price` is the share of signal decays that one ns a beam frame is worth.
    pub fn adjust(&self, settings: &mut Configuration, frames: &Frames, price: f64) -> Result<()> {
        let (mut trial, mut least) = (settings.clone(), f64::INFINITY);
        let mut kept_when_open = None;
        for rung in 0..=RUNGS {
            let value = self.open * (self.tight / self.open).powf(f64::from(rung) / f64::from(RUNGS));
            trial.set(&format!("{}={value:.1e}", self.key))?;
            // At a poor resolution, the widest cuts in time reach past what the backends have room for.
            if trial.check().is_err() {
                continue;
            }
            let kept = frames.signal.kept_decays(&trial);
            let when_open = kept_when_open.get_or_insert_with(|| kept.clone());
            let lost = when_open.iter().zip(&kept).filter(|&(&before, &now)| before && !now).count();
            let total = lost as f64 / kept.len() as f64 + price * nanoseconds(&trial, frames);
            if total < least {
                (*settings, least) = (trial.clone(), total);
            } else if total > least + CLEARLY_WORSE {
                break;
            }
        }
        Ok(())
    }
}

/// For a beam frame, in the stages that cuts shorten.
fn nanoseconds(settings: &Configuration, frames: &Frames) -> f64 {
    let (profile, count) = frames.beam.profile(settings, COSTED_CHUNKS);
    let cost = |&(stage, ns): &(Stage, f64)| {
        ns * profile.iter().filter(|it| it.stage == stage.name()).filter_map(|it| it.rows).sum::<u64>() as f64
    };
    ROW_NS.iter().map(cost).sum::<f64>() / count as f64
}
