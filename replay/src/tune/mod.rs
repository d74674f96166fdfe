//! Derives the fitted settings from samples with truth: the cuts that buy speed, the score's weights,
//! and its threshold.

mod cuts;
mod frames;
mod weights;

use anyhow::{Result, ensure};
use thresher_kernels::Settings;
use thresher_kernels::settings::Method;

pub use frames::Frames;

/// The greatest `score.threshold`, which every candidate passes.
const OPEN_THRESHOLD: f32 = 1e4;

/// With fewer frames than this on the rare side of the threshold, its place is mostly chance.
const LEAST_FRAMES: usize = 20;

/// The steps that `tune` reports.
pub const STEPS: u64 = cuts::CUTS.len() as u64 + 2;

#[derive(Clone, Copy)]
pub struct Aims {
    /// The share of beam frames to keep, all reasons together.
    pub beam_share: f64,
    /// The share of signal frames that is worth losing to save 100 ns a beam frame.
    pub price_of_time: f64,
}

/// Starts from `settings`, whose score must already tell signal from beam roughly.
pub fn tune(
    mut settings: Settings,
    frames: &Frames,
    aims: Aims,
    mut step_done: impl FnMut(),
) -> Result<Settings> {
    ensure!(settings.selection.method == Method::Pointing, "only method \"pointing\" has settings to fit");
    let (signal, beam) = (frames.signal.len(), frames.beam.len());
    ensure!(
        signal >= 50 * LEAST_FRAMES,
        "{signal} signal frames are too few: give at least {}",
        50 * LEAST_FRAMES
    );
    let needed = (LEAST_FRAMES as f64 / aims.beam_share).ceil();
    ensure!(
        beam as f64 >= needed,
        "{beam} beam frames are too few for this --beam-share: give at least {needed}"
    );

    // A cut loses only what the score would keep, and the score is fitted to what the cuts pass.
    fit_score(&mut settings, frames, aims)?;
    step_done();
    for cut in &cuts::CUTS {
        cut.adjust(&mut settings, frames, aims.price_of_time / 100.0)?;
        step_done();
    }
    fit_score(&mut settings, frames, aims)?;
    step_done();

    let percent = |set: &frames::Set| {
        Ok::<_, anyhow::Error>(100.0 * set.kept(&settings)?.len() as f64 / set.len() as f64)
    };
    let (signal, beam) = (percent(&frames.signal)?, percent(&frames.beam)?);
    log::info!(
        "{signal:.2} % of these signal frames and {beam:.3} % of these beam frames are kept: validate on others"
    );
    Ok(settings)
}

fn fit_score(settings: &mut Settings, frames: &Frames, aims: Aims) -> Result<()> {
    place_threshold(settings, frames, aims)?;
    weights::fit(settings, frames)?;
    place_threshold(settings, frames, aims)
}

fn place_threshold(settings: &mut Settings, frames: &Frames, aims: Aims) -> Result<()> {
    let mut open = *settings;
    open.score.threshold = OPEN_THRESHOLD;
    let kept = frames.beam.kept(&open)?;
    let mut scores: Vec<_> = kept.iter().filter_map(|(_, score)| *score).collect();
    scores.sort_unstable_by(f32::total_cmp);

    let prescaled = frames.beam.len().checked_div(settings.selection.prescale as usize).unwrap_or(0);
    let kept_anyway = kept.len() - scores.len() + prescaled;
    let allowed = (aims.beam_share * frames.beam.len() as f64) as usize;
    ensure!(
        kept_anyway < allowed,
        "{kept_anyway} beam frames are kept for other reasons than a vertex, and --beam-share allows {allowed}: \
         raise it, or the work limits"
    );
    let first_dropped = scores.get(allowed - kept_anyway);
    settings.score.threshold = first_dropped.map_or(OPEN_THRESHOLD, |score| (score * 100.0).floor() / 100.0);
    Ok(())
}
