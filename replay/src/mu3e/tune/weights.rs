//! Fits the score's weights by logistic regression on each frame's best candidate.
//!
//! Which candidate is best depends on the weights, so choosing and fitting take turns.

use anyhow::Result;
use thresher_kernels::selection::Configuration;

use super::examples::{Example, OF_TRACKS, Vector, WEIGHTS, collect};
use super::frames::Frames;

const TERMS: usize = WEIGHTS.len();
/// A beam frame that scores this far over the threshold weighs e^-7 in the fit, and is left out.
const MARGIN: f32 = 7.0;
const TURNS: usize = 25;
/// Pulls a step towards no change, for a term that the sample says nothing about.
const DAMPING: f64 = 1.0;

fn dot(one: &Vector, other: &Vector) -> f64 {
    one.iter().zip(other).map(|(a, b)| a * b).sum()
}

/// The scale of the weights is free, as the threshold follows it, but `score.track_budget` does not. Where that cut
/// is not going to be fitted, `keeps_scale` leaves the signal's tracks with the penalties that they had, on average.
pub fn fit(settings: &mut Configuration, frames: &Frames, keeps_scale: bool) -> Result<()> {
    let value = |name: &str| {
        name.split_once('.').and_then(|(section, key)| settings.setting(section, key)?.as_float())
    };
    let (threshold, mut wide) = (value("score.threshold").expect("every score has one"), settings.clone());
    let known = WEIGHTS.map(value);
    wide.set(&format!("score.threshold={}", (threshold as f32 + MARGIN).min(1e4)))?;
    let mut examples = collect(&frames.signal, &wide, false);
    examples.append(&mut collect(&frames.beam, &wide, true));

    let mut weights =
        std::array::from_fn(|term| known.get(term).map_or(threshold, |weight| weight.unwrap_or(0.0)));
    let before = signal_penalties(&weights, &examples);
    for _ in 0..TURNS {
        improve(&mut weights, &examples);
    }
    let scale = before / signal_penalties(&weights, &examples);
    if keeps_scale && scale.is_normal() {
        weights = weights.map(|weight| weight * scale);
    }
    for ((name, weight), _) in WEIGHTS.iter().zip(weights).zip(known).filter(|(_, before)| before.is_some()) {
        settings.set(&format!("{name}={:.2}", weight.max(0.0)))?;
    }
    Ok(settings.check()?)
}

fn best_of<'a>(example: &'a Example, weights: &Vector) -> Option<&'a Vector> {
    example.candidates.iter().min_by(|a, b| dot(a, weights).total_cmp(&dot(b, weights)))
}

/// The part of their scores that comes from single tracks, summed over the signal's best candidates.
fn signal_penalties(weights: &Vector, examples: &[Example]) -> f64 {
    let best = examples.iter().filter(|it| !it.is_beam).filter_map(|it| best_of(it, weights));
    best.flat_map(|terms| OF_TRACKS.map(|term| terms[term] * weights[term])).sum()
}

/// Half a step of Newton's method, which keeps every weight at or above zero.
fn improve(weights: &mut Vector, examples: &[Example]) {
    let (mut gradient, mut curvature) = ([0.0; TERMS + 1], [[0.0; TERMS + 1]; TERMS + 1]);
    for example @ Example { is_beam, .. } in examples {
        let Some(best) = best_of(example, weights) else { continue };
        let chance_of_beam = 1.0 / (1.0 + (-dot(best, weights)).exp());
        for (row, term) in best.iter().enumerate() {
            gradient[row] += (f64::from(*is_beam) - chance_of_beam) * term;
            for (entry, other) in curvature[row].iter_mut().zip(best) {
                *entry += chance_of_beam * (1.0 - chance_of_beam) * term * other;
            }
        }
    }

    // Solving one unknown at a time lets each be held to its bound.
    let mut step = [0.0; TERMS + 1];
    for row in (0..=TERMS).cycle().take(100_000) {
        let residual = gradient[row] - dot(&curvature[row], &step) - DAMPING * step[row];
        step[row] = (step[row] + residual / (curvature[row][row] + DAMPING)).max(-weights[row]);
    }
    weights.iter_mut().zip(step).for_each(|(weight, change)| *weight += change / 2.0);
}
