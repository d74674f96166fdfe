//! What a validation finds. It is written as JSON under these names.

use std::collections::BTreeMap;

use serde::Serialize;
use thresher_layout::{LAYERS, Reason};

#[derive(Serialize)]
pub struct Report {
    pub signal: Signal,
    pub beam: Beam,
    pub tracks: Tracks,
    #[serde(flatten)]
    pub raw: Option<RawFigures>,
}

impl Report {
    pub fn has_damage(&self) -> bool {
        [&self.signal.kept_by_reason, &self.beam.kept_by_reason]
            .iter()
            .any(|kept| kept[&Reason::Damaged].count > 0)
    }
}

/// Of raw hits, where a decay is kept only if all the frames that hold its hits are stored.
#[derive(Serialize)]
pub struct RawFigures {
    /// The beam frames that are stored for a line or as a neighbour.
    pub beam_kept_otherwise: BTreeMap<String, Share>,
    /// The decays whose hits lie in more than one frame.
    pub across_frames: Share,
    /// The decays whose three tracks each have a hit in all four layers.
    pub with_every_hit: Share,
    /// For each layer: of the decays that lack just one hit, and lack it there, those that are stored whole.
    pub kept_without_a_hit: [Share; LAYERS],
    /// The error of a stamp, as the signal's hits show it. The setting is `time.resolution_ns`.
    pub time_resolution_ns: Option<f32>,
}

/// The frames that hold a findable signal decay.
#[derive(Serialize)]
pub struct Signal {
    pub kept: Share,
    pub kept_by_reason: BTreeMap<Reason, Share>,
    /// Kept, with the decay's own three tracks as the best candidate.
    pub true_candidate: Share,
    /// In the order in which the cuts are made.
    pub lost_at: Vec<(String, Share)>,
    /// x, y and z, of the true candidates.
    pub vertex_resolution_mm: [Option<Resolution>; 3],
    pub efficiency: Vec<Binned>,
}

/// All other frames.
#[derive(Serialize)]
pub struct Beam {
    pub kept: Share,
    pub kept_by_reason: BTreeMap<Reason, Share>,
    pub bytes_kept: Share,
    pub bytes_kept_by_reason: BTreeMap<Reason, Share>,
}

/// In all frames with truth.
#[derive(Serialize)]
pub struct Tracks {
    pub signal_efficiency: Share,
    pub efficiency: Share,
    pub ghosts: Share,
    /// Of the tracks that are not ghosts.
    pub clones: Share,
    /// The clones that lie on another pass of a looper, of the same tracks.
    pub looper_passes: Share,
    pub purity: Share,
    pub momentum_resolution_mev: Option<Resolution>,
}

#[derive(Serialize)]
pub struct Binned {
    pub name: &'static str,
    /// One for each axis.
    pub labels: Vec<&'static str>,
    /// Those that hold a decay.
    pub bins: Vec<Bin>,
}

#[derive(Serialize)]
pub struct Bin {
    pub low: Vec<f32>,
    pub high: Vec<f32>,
    pub kept: Share,
}

#[derive(Clone, Copy, Serialize)]
pub struct Share {
    pub count: u64,
    pub of: u64,
    /// NaN, which JSON writes as null, if there is nothing to take a share of.
    pub percent: f64,
    /// Half of Wilson's interval for one standard deviation, which does not vanish at 0 or 100 %.
    pub error: f64,
}

impl Share {
    pub fn of(count: u64, of: u64) -> Self {
        let (share, trials) = (count as f64 / of as f64, of as f64);
        let error = (share * (1.0 - share) * trials + 0.25).sqrt() / (trials + 1.0);
        Self { count, of, percent: 100.0 * share, error: 100.0 * error }
    }

    /// For bytes, which are kept a frame at a time and so have the frames' relative error.
    pub(super) fn with_entries(self, frames: Self) -> Self {
        let error =
            if frames.count == 0 { frames.error } else { self.percent * frames.error / frames.percent };
        Self { error, ..self }
    }
}

/// The successes, and all.
#[derive(Clone, Copy, Default)]
pub struct Tries([u64; 2]);

impl Tries {
    pub fn add(&mut self, is_success: bool) {
        self.0 = [self.0[0] + u64::from(is_success), self.0[1] + 1];
    }

    pub fn share(self) -> Share {
        Share::of(self.0[0], self.0[1])
    }
}

/// Of fitted less true values. Scattering has long tails, so these are quantiles and not moments.
#[derive(Clone, Copy, Serialize)]
pub struct Resolution {
    pub median: f32,
    /// Half the width of the central 68 %.
    pub width: f32,
    /// Of the width, as for a Gaussian. The median's is 1.3 times this.
    pub error: f32,
}

impl Resolution {
    pub(super) fn of(mut residuals: Vec<f32>) -> Option<Self> {
        residuals.sort_unstable_by(f32::total_cmp);
        let quantile = |share: f64| residuals.get((share * residuals.len() as f64) as usize).copied();
        let width = (quantile(0.8413)? - quantile(0.1587)?) / 2.0;
        Some(Self { median: quantile(0.5)?, width, error: 0.96 * width / (residuals.len() as f32).sqrt() })
    }
}
