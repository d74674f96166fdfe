//! Sets each cut where the time that it saves is just worth the signal that it loses.

use std::ops::Range;

use anyhow::Result;
use thresher_kernels::mu3e::stage::Stage;
use thresher_kernels::selection::Configuration;

use super::frames::{Frames, Set};

/// The values tried for a cut, from open to tight, in equal ratios.
const RUNGS: u32 = 18;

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
const COSTED_CHUNKS: usize = 4;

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
        let mut rungs = Vec::new();
        for rung in 0..=RUNGS {
            let (value, mut trial) = (
                self.open * (self.tight / self.open).powf(f64::from(rung) / f64::from(RUNGS)),
                settings.clone(),
            );
            trial.set(&format!("{}={value:.1e}", self.key))?;
            // At a poor resolution, the widest cuts in time reach past what the backends have room for.
            rungs.extend(trial.check().is_ok().then_some(trial));
        }
        let mut search = Bisection { rungs: &rungs, frames, price, best: (f64::INFINITY, 0) };
        search.among(0..rungs.len(), &frames.signal, 0.0, 0.0);
        if let Some(best) = rungs.get(search.best.1) {
            settings.clone_from(best);
        }
        Ok(())
    }
}

/// A tighter cut loses more and costs less. So each trial bounds those on either side, and few are needed.
struct Bisection<'a> {
    rungs: &'a [Configuration],
    frames: &'a Frames,
    price: f64,
    /// The least sum of loss and cost so far, and its rung. Of equals, the most open wins.
    best: (f64, usize),
}

impl Bisection<'_> {
    /// Only the decays `at_risk` can be lost on these rungs. Losses and costs are shares of the signal.
    fn among(&mut self, rungs: Range<usize>, at_risk: &Set, min_loss: f64, min_cost: f64) {
        if rungs.is_empty() || (min_loss + min_cost, rungs.start) > self.best {
            return;
        }
        let middle = rungs.start.midpoint(rungs.end);
        let kept = at_risk.kept_decays(&self.rungs[middle]);
        let loss =
            kept.iter().filter(|&&is_kept| !is_kept).count() as f64 / self.frames.signal.decays() as f64;
        let cost = self.price * nanoseconds(&self.rungs[middle], self.frames);
        if (loss + cost, middle) < self.best {
            self.best = (loss + cost, middle);
        }
        self.among(middle + 1..rungs.end, at_risk, loss, min_cost);
        self.among(rungs.start..middle, &at_risk.lost_decays(&kept), min_loss, cost);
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
