//! Derives the fitted settings from samples with truth: the cuts that buy speed, the score's weights,
//! and its threshold.

mod cuts;
mod examples;
mod frames;
mod weights;

use anyhow::{Result, ensure};
use thresher_kernels::mu3e::pixels::{PIXELS, PixelSettings, Plan};
use thresher_kernels::selection::Configuration;

use super::calibrate::MAX_RESOLUTION_NS;

pub use frames::Frames;

/// The greatest `score.threshold`, which every candidate passes.
const OPEN_THRESHOLD: f32 = 1e4;

/// With fewer frames than this on the rare side of the threshold, its place is mostly chance.
const MIN_FRAMES: usize = 20;

/// The part of the beam frames to keep that tuning may spend on those past a work limit.
const MAX_UNJUDGED: f64 = 0.25;
/// The greatest `limits.candidates`.
const MAX_CANDIDATES: i64 = 65_536;

#[derive(Clone, Copy)]
pub struct Targets {
    /// The share of beam frames to keep, all reasons together. Of the trigger lines, only the signal's counts.
    pub beam_share: f64,
    /// The share of signal frames that is worth losing to save 100 ns a beam frame. 0 leaves the cuts as they are.
    pub price_of_time: f64,
}

/// The steps that [`tune`] reports.
pub fn steps(configuration: &Configuration) -> u64 {
    cuts::of(configuration).count() as u64 + 2
}

/// Starts from `given`, whose score must already tell signal from beam roughly.
pub fn tune(
    given: Configuration,
    frames: &Frames,
    targets: Targets,
    mut step_done: impl FnMut(),
) -> Result<Configuration> {
    let method = given.setting("selection", "method").and_then(|method| method.as_str());
    ensure!(method == Some("pointing"), "only method \"pointing\" has settings to fit");
    let (signal, beam) = (frames.signal.decays(), frames.beam.frames());
    ensure!(
        signal >= 50 * MIN_FRAMES,
        "{signal} signal frames are too few: give at least {}",
        50 * MIN_FRAMES
    );
    let needed = (MIN_FRAMES as f64 / targets.beam_share).ceil();
    ensure!(
        beam as f64 >= needed,
        "{beam} beam frames are too few for this --beam-share: give at least {needed}"
    );

    // The frames have lost their numbers, so what a prescale keeps is reckoned and not found.
    let (mut settings, is_raw) = (given.clone(), given.description().name == PIXELS.name);
    let prescale = given.setting("selection", "prescale").and_then(|it| it.as_integer()).unwrap_or(0);
    let prescaled = beam.checked_div(prescale as usize).unwrap_or(0) * if is_raw { 3 } else { 1 };
    settings.apply_toml(if is_raw {
        "line = []\nselection.prescale = 0"
    } else {
        "selection.prescale = 0"
    })?;

    // The few frames that some steps judge are too few to show what the whole beam does.
    if let Some(shown) = Plan::of(&settings).and_then(|plan| frames.beam.surveyed(&plan)) {
        settings.set(&format!(
            "time.resolution_ns={}",
            shown.settings.time.resolution_ns.min(MAX_RESOLUTION_NS)
        ))?;
        settings.set(&format!("detector.misalignment_mm={}", shown.space.detector.misalignment_mm))?;
    }

    make_room(&mut settings, frames, targets)?;

    // A cut loses only what the score would keep, and the score is fitted to what the cuts pass.
    let fit_score = |settings: &mut Configuration| {
        place_threshold(settings, frames, targets, prescaled)?;
        within_limits(settings, frames, targets, |it| {
            weights::fit(it, frames, targets.price_of_time == 0.0)
        })?;
        place_threshold(settings, frames, targets, prescaled)
    };
    fit_score(&mut settings)?;
    step_done();
    for cut in cuts::of(&settings) {
        if targets.price_of_time > 0.0 {
            within_limits(&mut settings, frames, targets, |it| {
                cut.adjust(it, frames, targets.price_of_time / 100.0)
            })?;
        }
        step_done();
    }
    fit_score(&mut settings)?;
    step_done();

    let kept = frames.signal.kept_decays(&settings).into_iter().filter(|&is_kept| is_kept).count();
    let [signal, beam] = [(kept, signal), (frames.beam.stored(&settings).len(), beam)]
        .map(|(kept, all)| 100.0 * kept as f64 / all as f64);
    log::info!(
        "{signal:.2} % of these signal frames and {beam:.3} % of these beam frames are kept: validate on others"
    );
    settings.set(&format!("selection.prescale={prescale}"))?;
    if is_raw {
        let tuned = PixelSettings { line: given.settings::<PixelSettings>().line, ..settings.settings() };
        settings = tuned.without_tables();
        settings.tables = given.tables;
    }
    Ok(settings)
}

/// The share of beam frames that are kept unjudged, or for being near one that is.
fn unjudged(settings: &Configuration, frames: &Frames) -> Result<f64> {
    let mut closed = settings.clone();
    closed.set("score.threshold=0")?;
    Ok(frames.beam.stored(&closed).len() as f64 / frames.beam.frames() as f64)
}

/// Wide cuts take more work. This raises the budget for it, as far as that leaves fewer frames unjudged.
fn make_room(settings: &mut Configuration, frames: &Frames, targets: Targets) -> Result<()> {
    let mut share = unjudged(settings, frames)?;
    while share > MAX_UNJUDGED * targets.beam_share {
        let (mut roomier, limit) = (settings.clone(), settings.setting("limits", "candidates"));
        let limit = limit.and_then(|it| it.as_integer()).expect("both selections have it");
        roomier.set(&format!("limits.candidates={}", (2 * limit).min(MAX_CANDIDATES)))?;
        let lower = unjudged(&roomier, frames)?;
        if lower >= share {
            break;
        }
        (*settings, share) = (roomier, lower);
    }
    Ok(())
}

/// Makes a change, unless beam frames then pass the work limits. They would be kept unjudged, which looks to a cut or
/// a weight like signal gained and time saved.
fn within_limits(
    settings: &mut Configuration,
    frames: &Frames,
    targets: Targets,
    change: impl FnOnce(&mut Configuration) -> Result<()>,
) -> Result<()> {
    let mut changed = settings.clone();
    change(&mut changed)?;
    if changed != *settings {
        let after = unjudged(&changed, frames)?;
        if after <= MAX_UNJUDGED * targets.beam_share || after <= unjudged(settings, frames)? {
            *settings = changed;
        }
    }
    Ok(())
}

/// A candidate of raw hits brings its neighbours, so the place is found in two steps: the first tells how many.
fn place_threshold(
    settings: &mut Configuration,
    frames: &Frames,
    targets: Targets,
    prescaled: usize,
) -> Result<()> {
    let mut stored_under = |threshold: f32| {
        settings.set(&format!("score.threshold={threshold}"))?;
        anyhow::Ok(frames.beam.stored(settings))
    };
    let (unjudged, allowed) =
        (stored_under(0.0)?.len(), (targets.beam_share * frames.beam.frames() as f64) as usize);
    let kept_anyway = unjudged + prescaled;
    ensure!(
        kept_anyway < allowed,
        "{kept_anyway} beam frames are kept for other reasons than a vertex, and --beam-share allows {allowed}: \
         raise it, or the work limits"
    );
    let mut scores: Vec<_> = stored_under(OPEN_THRESHOLD)?.into_iter().flatten().collect();
    scores.sort_unstable_by(f32::total_cmp);
    let keeping = |candidates: usize| {
        scores.get(candidates).map_or(OPEN_THRESHOLD, |score| (score * 100.0).floor() / 100.0)
    };

    let stored = stored_under(keeping(allowed - kept_anyway))?;
    let (candidates, their_frames) = (stored.iter().flatten().count(), stored.len().saturating_sub(unjudged));
    let threshold =
        keeping((allowed - kept_anyway) * candidates.max(1) / their_frames.max(candidates).max(1));
    Ok(settings.set(&format!("score.threshold={threshold}"))?)
}
