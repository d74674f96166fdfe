//! From triples of tracks to each frame's best candidate.

use thresher_layout::{LAYERS, Reason};
use zerocopy::FromZeros;

use super::batch::{Batch, NO_HIT};
use super::tracks::Track;
use crate::compute::queue::MAX_FRAMES;
use crate::compute::simd::{MAX_LANES, Register};
use crate::mu3e::candidate::{self, Candidate};
use crate::mu3e::cut::Passed;
use crate::mu3e::formulas::combine::{VertexInput, first_two_layers, most_shared_hits};
use crate::mu3e::formulas::geometry::Point;
use crate::mu3e::formulas::helix::Helix;
use crate::mu3e::formulas::lines::PartialDecay;
use crate::mu3e::formulas::method::Formulas;
use crate::mu3e::formulas::vertex_fit::Vertex;
use crate::mu3e::settings::Settings;

/// A frame's best triple so far.
#[derive(Clone, Copy)]
pub struct Best {
    score: f32,
    tracks: [Track; 3],
    pub point: Point<f32>,
    chi2: f32,
}

impl Best {
    /// Its hits are those of the batch.
    #[inline(always)]
    pub fn candidate(&self, settings: &Settings) -> Candidate {
        let (mut hits, mut helices) = ([[0; LAYERS]; 3], [Helix::default(); 3]);
        for (place, track) in self.tracks.iter().enumerate() {
            helices[place] = Helix::from_row(track.helix);
            hits[place] = track.hits.map(|hit| if hit == NO_HIT { candidate::NO_HIT } else { hit.into() });
        }
        Candidate::new(hits, &helices, (self.point, self.chi2), self.score, &settings.detector)
    }

    pub fn times(&self) -> [f32; 3] {
        self.tracks.map(|track| track.time)
    }
}

/// Fits triples as soon as they fill a vector.
pub struct VertexFitter {
    pub best: [Option<Best>; MAX_FRAMES],
    /// How many triples each frame has had.
    pub triples: [u32; MAX_FRAMES],
    /// Those that wait, with their frames.
    pending: [([Track; 3], usize); MAX_LANES],
    count: usize,
}

impl Default for VertexFitter {
    fn default() -> Self {
        let pending = [([Track::new_zeroed(); 3], 0); _];
        Self { best: [None; _], triples: [0; _], pending, count: 0 }
    }
}

impl VertexFitter {
    /// Takes two positrons and an electron, if their frame can pay for them.
    #[inline(always)]
    pub fn push<R: Register, F: Formulas, const TIMED: bool>(
        &mut self,
        simd: R::Simd,
        settings: &Settings,
        (batch, frame): (&mut Batch<TIMED>, usize),
        mut tracks: [Track; 3],
    ) {
        self.triples[frame] += 1;
        if self.triples[frame] > settings.limits.candidates
            || !batch.budgets[frame].affords_vertex_fits(1, settings.selection.method)
        {
            return batch.keep(frame, Reason::TooManyCandidates);
        }
        if batch.order(&tracks[1].hits, &tracks[0].hits).is_lt() {
            tracks.swap(0, 1);
        }
        self.pending[self.count] = (tracks, frame);
        self.count += 1;
        if self.count == R::LANES {
            self.flush::<R, F, _>(simd, settings, batch);
        }
    }

    #[inline(never)]
    pub fn flush<R: Register, F: Formulas, const TIMED: bool>(
        &mut self,
        simd: R::Simd,
        settings: &Settings,
        batch: &mut Batch<TIMED>,
    ) {
        if self.count > 0 {
            R::compiled(
                simd,
                #[inline(always)]
                || self.fit::<R, F, _>(simd, settings, batch),
            );
            self.count = 0;
        }
    }

    #[inline(always)]
    fn input<R: Register, const TIMED: bool>(
        &self,
        simd: R::Simd,
        batch: &Batch<TIMED>,
    ) -> (VertexInput<R>, [R; 3]) {
        let zero = R::splat(simd, 0.0);
        let mut input = VertexInput {
            helices: [Helix::from_row([zero; _]); 3],
            chords: [Point::new(zero, zero, zero); 3],
            shared_hits: R::from_fn(
                simd,
                #[inline(always)]
                |lane| most_shared_hits(&self.pending[lane].0.map(|track| track.hits)).to_bits(),
            ),
        };
        let mut times = [zero; 3];
        for (place, time) in times.iter_mut().enumerate() {
            (input.helices[place], *time) = Track::gather(
                simd,
                #[inline(always)]
                |lane| &self.pending[lane].0[place],
            );
            let mut ends = [input.chords[place]; 2];
            for (end, point) in ends.iter_mut().enumerate() {
                (*point, _) = batch.gather(
                    simd,
                    #[inline(always)]
                    |lane| {
                        let hits = self.pending[lane].0[place].hits;
                        hits[if TIMED { first_two_layers(hits, NO_HIT)[end] } else { end }]
                    },
                );
            }
            input.chords[place] = ends[1] - ends[0];
        }
        (input, times)
    }

    #[inline(always)]
    fn fit<R: Register, F: Formulas, const TIMED: bool>(
        &mut self,
        simd: R::Simd,
        settings: &Settings,
        batch: &mut Batch<TIMED>,
    ) {
        let (input, times) = self.input::<R, _>(simd, batch);
        let mut passed = Passed(R::first(simd, self.count));
        let (vertex @ Vertex { point, chi2, .. }, mut scores) = F::vertex(&input, settings, &mut passed);
        if TIMED {
            let params = batch.params;
            scores = params.timing.penalise_vertex(scores, times);
            let decay = PartialDecay::of(&input, &vertex, times, settings, &params.timing);
            for (flag, window) in params.lines.of_vertices() {
                for lane in R::lanes_of(passed.0 & window.holds(&decay)) {
                    batch.summaries[self.pending[lane].1].raise(flag, true);
                }
            }
        }

        for lane in R::lanes_of(passed.0) {
            let ((tracks, frame), score) = (&self.pending[lane], scores.lane(lane));
            // Ties go by the hits' ranks, so the order of finding does not matter.
            let ranks = |tracks: &[Track; 3]| tracks.map(|track| track.hits.map(|hit| batch.rank(hit)));
            let beats = |best: &Best| {
                score < best.score || score == best.score && ranks(tracks) < ranks(&best.tracks)
            };
            if self.best[*frame].as_ref().is_none_or(beats) {
                let point = Point::new(point.xy.x.lane(lane), point.xy.y.lane(lane), point.z.lane(lane));
                self.best[*frame] = Some(Best { score, tracks: *tracks, point, chi2: chi2.lane(lane) });
            }
        }
    }
}
