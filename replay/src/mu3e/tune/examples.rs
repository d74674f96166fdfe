//! The terms of the score, for each candidate of a frame.

use thresher_kernels::mu3e::candidate::NO_HIT;
use thresher_kernels::mu3e::cut::Cut;
use thresher_kernels::mu3e::formulas::score::{TERMS, VertexTerms};
use thresher_kernels::mu3e::formulas::timing::time_term;
use thresher_kernels::mu3e::pixels::Plan;
use thresher_kernels::mu3e::reference::{self, FittedTriple, PlacedChunk, Step};
use thresher_kernels::mu3e::settings::Settings;
use thresher_kernels::mu3e::tally::Tally;
use thresher_kernels::selection::Configuration;
use thresher_layout::{Chunk, ChunkWriter};

use super::frames::Set;

/// In the order of the terms. Points lack the last three.
pub const WEIGHTS: [&str; TERMS + 3] = [
    "score.positron_chi2",
    "score.positron_looper",
    "score.electron_chi2",
    "score.electron_looper",
    "score.electron_flat_dip",
    "score.crowding",
    "score.vertex_chi2",
    "score.momentum_sum",
    "score.energy_sum",
    "score.target_distance",
    "score.shared_hit",
    "time.track_weight",
    "time.vertex_weight",
    "missing_hit.penalty",
];

/// The places among them of those that make up the tracks' penalties.
pub const OF_TRACKS: [usize; 7] = [0, 1, 2, 3, 4, 5, TERMS];

/// The terms and then -1, or the weights and then the score at which signal and beam are equally likely.
pub type Vector = [f64; WEIGHTS.len() + 1];

pub struct Example {
    pub is_beam: bool,
    pub candidates: Vec<Vector>,
}

/// One for each frame that is kept for a vertex. Beside a signal decay there may be others, which are left out.
pub fn collect(set: &Set, configuration: &Configuration, is_beam: bool) -> Vec<Example> {
    let plan = Plan::of(configuration);
    let settings = plan.as_ref().map_or_else(|| configuration.settings(), |plan| plan.space);
    set.judge(configuration, |held, stored| {
        let (chunk, is_wanted) =
            (held.chunk(), |frame| is_beam || held.decays.iter().any(|it| it.contains(&frame)));
        let plan = plan.as_ref().map(|plan| plan.for_chunk(&chunk));
        let frames = stored.into_iter().filter(|&(frame, score)| score.is_some() && is_wanted(frame));
        let candidates = frames.map(|(frame, _)| match &plan {
            Some(plan) => of_raw_hits(&chunk, frame, plan),
            None => of_points(&chunk, frame, &settings),
        });
        candidates.map(|candidates| Example { is_beam, candidates }).collect()
    })
}

fn vector(fitted: &FittedTriple, of_raw_hits: [f32; 3], settings: &Settings) -> Vector {
    let terms = VertexTerms::of(&fitted.input, &fitted.vertex, &settings.detector);
    let mut terms = terms.with_tracks(fitted.tracks.map(|track| track.terms)).into_iter().chain(of_raw_hits);
    std::array::from_fn(|_| terms.next().map_or(-1.0, f64::from))
}

fn of_points(chunk: &Chunk, frame: usize, settings: &Settings) -> Vec<Vector> {
    let mut candidates = Vec::new();
    reference::judge(
        chunk.frame(frame).points(),
        settings,
        &mut Tally::default(),
        |step: Step, cut: Option<Cut>| {
            if let (Step::Vertex(fitted), None) = (step, cut) {
                candidates.push(vector(fitted, [0.0; 3], settings));
            }
        },
    );
    candidates
}

fn of_raw_hits(chunk: &Chunk, frame: usize, plan: &Plan) -> Vec<Vector> {
    let (frames, mut room) =
        (frame.saturating_sub(2)..chunk.frame_count().min(frame + 3), ChunkWriter::new(chunk.shape()));
    let (mut candidates, placed) =
        (Vec::new(), PlacedChunk::new(&plan.corrections.apply(chunk, frames, &mut room), plan));
    placed.observe(|found_in, step, ending| {
        if let (Step::Vertex(fitted), None, 0..=1) = (step, ending, found_in.abs_diff(frame.min(2))) {
            let times = fitted.tracks.map(|track| placed.time_of(track.hits, found_in));
            let of_tracks = times.iter().map(|time| time_term(time.chi2)).sum();
            let of_vertex = time_term(plan.timing().vertex_chi2(times.map(|time| time.mean)));
            let lacks_a_hit = fitted.tracks.iter().any(|track| track.hits.contains(&NO_HIT));
            candidates.push(vector(fitted, [of_tracks, of_vertex, lacks_a_hit.into()], &plan.space));
        }
    });
    candidates
}
