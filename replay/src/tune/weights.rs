//! Fits the score's weights by logistic regression on each frame's best candidate.
//!
//! Which candidate is best depends on the weights, so choosing and fitting take turns.

use anyhow::Result;
use thresher_kernels::formulas::score::{TERMS, VertexTerms};
use thresher_kernels::reference::{self, Step};
use thresher_kernels::{Settings, Tally, cut::Cut};

use super::frames::{Frames, Set};

/// A beam frame that scores this far over the threshold weighs e^-7 in the fit, and is left out.
const MARGIN: f32 = 7.0;
const TURNS: usize = 25;
/// Pulls a step towards no change, for a term that the sample says nothing about.
const DAMPING: f64 = 1.0;

/// The terms and then -1, or the weights and then the score at which signal and beam are equally likely.
type Vector = [f64; TERMS + 1];

struct Example {
    is_beam: bool,
    candidates: Vec<Vector>,
}

fn dot(one: &Vector, other: &Vector) -> f64 {
    one.iter().zip(other).map(|(a, b)| a * b).sum()
}

pub fn fit(settings: &mut Settings, frames: &Frames) -> Result<()> {
    let mut wide = *settings;
    wide.score.threshold += MARGIN;
    let mut examples = collect(&frames.signal, &wide, false)?;
    examples.append(&mut collect(&frames.beam, &wide, true)?);

    let mut weights = [f64::from(settings.score.threshold); TERMS + 1];
    for (weight, setting) in weights.iter_mut().zip(settings.score.weights()) {
        *weight = f64::from(*setting);
    }
    for _ in 0..TURNS {
        improve(&mut weights, &examples);
    }
    for (setting, weight) in settings.score.weights().into_iter().zip(weights) {
        *setting = (weight as f32 * 100.0).round() / 100.0;
    }
    Ok(settings.check()?)
}

fn collect(set: &Set, settings: &Settings, is_beam: bool) -> Result<Vec<Example>> {
    let with_vertex = set.kept(settings)?.into_iter().filter(|(_, score)| score.is_some());
    let examples = with_vertex.map(|(place, _)| {
        let mut candidates = Vec::new();
        reference::judge(
            set.frame(place),
            settings,
            &mut Tally::default(),
            |step: Step, cut: Option<Cut>| {
                let (Step::Vertex(fitted), None) = (step, cut) else { return };
                let terms = VertexTerms::of(&fitted.contender, &fitted.vertex, &settings.detector);
                let terms = terms.with_tracks(fitted.tracks.map(|track| track.terms));
                candidates
                    .push(std::array::from_fn(|term| terms.get(term).map_or(-1.0, |&value| value.into())));
            },
        );
        Example { is_beam, candidates }
    });
    Ok(examples.collect())
}

/// Half a step of Newton's method, which keeps every weight at or above zero.
fn improve(weights: &mut Vector, examples: &[Example]) {
    let (mut gradient, mut curvature) = ([0.0; TERMS + 1], [[0.0; TERMS + 1]; TERMS + 1]);
    for Example { is_beam, candidates } in examples {
        let Some(best) = candidates.iter().min_by(|a, b| dot(a, weights).total_cmp(&dot(b, weights))) else {
            continue;
        };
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
