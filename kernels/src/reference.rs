//! The algorithm in plain loops, one combination at a time.
//!
//! The other backends must match it bit for bit, counts and histograms included, so any pruning goes in
//! here first. It tells an observer what became of every combination.

use std::collections::HashMap;
use std::marker::PhantomData;

use thresher_layout::{Chunk, Frame, LAYERS, Reason};

use crate::candidate::{Candidate, Kept};
use crate::cut::{Cut, FirstFailure};
use crate::formulas::combine::Couple;
use crate::formulas::geometry::Point;
use crate::formulas::helix::Helix;
use crate::formulas::looper::{Orbit, UNMATCHED_CHI2, continuation_chi2};
use crate::formulas::pointing::Pointing;
use crate::formulas::score::TrackTerms;
use crate::formulas::screen::screen;
use crate::formulas::seed::{Prediction, Window};
use crate::formulas::thesis::Thesis;
use crate::formulas::vertex_fit::Vertex;
use crate::formulas::{Contender, Formulas, most_shared_hits};
use crate::lane::Lane;
use crate::settings::{Method, Settings};
use crate::tally::{Plot, Tally};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Track {
    /// The place of each hit among the frame's hits in that layer.
    pub hits: [u32; LAYERS],
    pub helix: Helix<f32>,
    /// What its penalty is made of.
    pub terms: TrackTerms<f32>,
}

/// A triple after its fit.
pub struct Fitted<'a> {
    pub tracks: &'a [Track; 3],
    pub contender: Contender<f32>,
    pub vertex: Vertex<f32>,
    pub score: f32,
}

/// The first `N` hits of a track, and where the next may be.
type Stub<const N: usize, Next> = ([u32; N], Next);

/// A combination that the selection looked at. Hits are given by their place in their layer.
#[derive(Clone, Copy)]
pub enum Step<'a> {
    Pair([u32; 2]),
    Seed([u32; 3]),
    Track(&'a Track),
    /// A positron and an electron.
    Couple([&'a Track; 2]),
    /// Two positrons and an electron, before the vertex fit.
    Triple(&'a [Track; 3]),
    Vertex(&'a Fitted<'a>),
}

/// Hears of each step, with the cut that ended it or `None` if it went on.
pub trait Observer: FnMut(Step, Option<Cut>) {}
impl<T: FnMut(Step, Option<Cut>)> Observer for T {}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Judgement {
    /// `None` drops the frame, unless the prescale chooses it.
    pub reason: Option<Reason>,
    /// The best candidate that passed the vertex cuts, whatever its score.
    pub best: Option<Candidate>,
}

pub(crate) fn select(chunk: &Chunk, settings: &Settings, tally: &mut Tally) -> Vec<Kept> {
    let keep = |(index, frame)| {
        let Judgement { reason, best } = judge(frame, settings, tally, |_: Step, _| {});
        Some(Kept::new(index, reason?, best))
    };
    chunk.frames().enumerate().filter_map(keep).collect()
}

pub fn judge(frame: Frame, settings: &Settings, tally: &mut Tally, observe: impl Observer) -> Judgement {
    tally.fill_hits(frame.layers.map(<[_]>::len));
    let found = match (screen(frame, settings), settings.selection.method) {
        (Some(reason), _) => Err(reason),
        (None, Method::None) => Ok(Judgement::default()),
        (None, Method::Pointing) => Search::<Pointing, _>::new(frame, settings, observe).run(tally),
        (None, Method::Thesis) => Search::<Thesis, _>::new(frame, settings, observe).run(tally),
    };
    found.unwrap_or_else(|reason| Judgement { reason: Some(reason), best: None })
}

/// Each stage returns the reason to keep the frame as an error, if it is past a work limit.
struct Search<'a, F, O> {
    frame: Frame<'a>,
    settings: &'a Settings,
    observe: O,
    formulas: PhantomData<F>,
}

fn within(count: usize, limit: u32, reason: Reason) -> Result<(), Reason> {
    if count <= limit as usize { Ok(()) } else { Err(reason) }
}

/// Runs a formula, and returns its result with the first cut that failed.
fn attempt<T>(formula: impl FnOnce(&mut FirstFailure) -> T) -> (T, Option<Cut>) {
    let mut cuts = FirstFailure::default();
    (formula(&mut cuts), cuts.0)
}

impl<'a, F: Formulas, O: Observer> Search<'a, F, O> {
    fn new(frame: Frame<'a>, settings: &'a Settings, observe: O) -> Self {
        Self { frame, settings, observe, formulas: PhantomData }
    }

    fn run(mut self, tally: &mut Tally) -> Result<Judgement, Reason> {
        let limits = &self.settings.limits;
        let pairs = self.find_pairs()?;
        let seeds = self.find_seeds(&pairs)?;
        tally.fill_count(Plot::Seeds, seeds.len());
        within(seeds.len(), limits.triplets, Reason::TooManyTriplets)?;

        let tracks = self.fit_tracks(&seeds);
        let mut tracks = self.drop_rivals(tracks);
        tally.fill_count(Plot::Tracks, tracks.len());
        tracks.iter().for_each(|track| tally.fill_track(&track.helix, &self.settings.detector));
        within(tracks.len(), limits.tracks, Reason::TooManyTracks)?;
        if F::COMPARES_TRACKS {
            self.penalise_tracks(&mut tracks);
        }

        let triples = self.combine_tracks(&tracks)?;
        let best = self.fit_vertices(&triples);
        best.iter().for_each(|best| tally.fill_vertex(best));
        let reason =
            best.is_some_and(|best| best.score < F::threshold(self.settings)).then_some(Reason::Vertex);
        Ok(Judgement { reason, best })
    }

    fn hits_of(&self, layer: usize) -> impl Iterator<Item = (u32, Point<f32>)> + use<'a, F, O> {
        (0..).zip(self.frame.layers[layer].iter().map(|&hit| hit.into()))
    }

    fn points<const N: usize>(&self, hits: [u32; N]) -> [Point<f32>; N] {
        std::array::from_fn(|layer| self.frame.layers[layer][hits[layer] as usize].into())
    }

    /// Tells the observer, and returns whether the step goes on.
    fn passes(&mut self, step: Step, failure: Option<Cut>) -> bool {
        (self.observe)(step, failure);
        failure.is_none()
    }

    fn find_pairs(&mut self) -> Result<Vec<Stub<2, Window<f32>>>, Reason> {
        let (mut pairs, mut combinations) = (Vec::new(), 0);
        for (i, a) in self.hits_of(0) {
            for (j, b) in self.hits_of(1) {
                if let (_, Some(cut)) = attempt(|cuts| F::pair(a, b, self.settings, cuts)) {
                    (self.observe)(Step::Pair([i, j]), Some(cut));
                    continue;
                }
                combinations += 1;
                within(combinations, self.settings.limits.combinations, Reason::TooManyTriplets)?;
                let (window, failure) = attempt(|cuts| F::window(a, b, self.settings, cuts));
                if self.passes(Step::Pair([i, j]), failure) {
                    pairs.push(([i, j], window));
                }
            }
        }
        Ok(pairs)
    }

    fn find_seeds(
        &mut self,
        pairs: &[Stub<2, Window<f32>>],
    ) -> Result<Vec<Stub<3, Prediction<f32>>>, Reason> {
        let (mut seeds, mut combinations) = (Vec::new(), 0);
        for &([i, j], window) in pairs {
            for (k, c) in self.hits_of(2) {
                let hits = [i, j, k];
                if let (_, Some(cut)) = attempt(|cuts| window.admit(c, cuts)) {
                    (self.observe)(Step::Seed(hits), Some(cut));
                    continue;
                }
                combinations += 1;
                within(combinations, self.settings.limits.combinations, Reason::TooManyTriplets)?;
                match attempt(|cuts| F::seed(self.points(hits), self.settings, cuts)) {
                    (prediction, None) => seeds.push((hits, prediction)),
                    (_, failure) => (self.observe)(Step::Seed(hits), failure),
                }
            }
        }
        Ok(seeds)
    }

    fn fit_tracks(&mut self, seeds: &[Stub<3, Prediction<f32>>]) -> Vec<Track> {
        let mut tracks = Vec::new();
        for &([i, j, k], prediction) in seeds {
            let (mut nearest, mut least) = (None, prediction.max_remoteness);
            for (l, d) in self.hits_of(3) {
                let remoteness = prediction.remoteness(d, d.norm2());
                if remoteness < least {
                    (nearest, least) = (Some(l), remoteness);
                }
            }
            (self.observe)(Step::Seed([i, j, k]), nearest.is_none().then_some(Cut::OuterHit));
            let Some(l) = nearest else { continue };

            let hits = [i, j, k, l];
            let (helix, failure) = attempt(|cuts| F::track(self.points(hits), self.settings, cuts));
            let track = Track { hits, helix, ..Track::default() };
            match failure {
                None => tracks.push(track),
                failure => (self.observe)(Step::Track(&track), failure),
            }
        }
        tracks
    }

    /// Two hits and a charge are one particle, so only the best tracks through them stay.
    fn drop_rivals(&mut self, mut tracks: Vec<Track>) -> Vec<Track> {
        let family = |track: &Track| (track.hits[0], track.hits[1], track.helix.radius < 0.0);
        let mut best = HashMap::new();
        for track in &tracks {
            let least = best.entry(family(track)).or_insert(f32::MAX);
            *least = track.helix.chi2.at_most(*least);
        }
        tracks.retain(|track| {
            let beaten = best[&family(track)] + self.settings.track.rival_chi2_margin < track.helix.chi2;
            self.passes(Step::Track(track), (F::COMPARES_TRACKS && beaten).then_some(Cut::Rival))
        });
        tracks
    }

    fn penalise_tracks(&self, tracks: &mut [Track]) {
        let detector = &self.settings.detector;
        let describe = |track: &Track| (track.helix.is_electron(detector), Orbit::of(&track.helix, detector));
        let orbits: Vec<_> = tracks.iter().map(describe).collect();
        for (track, (is_electron, orbit)) in tracks.iter_mut().zip(&orbits) {
            let mut least = UNMATCHED_CHI2;
            for (_, other) in orbits.iter().filter(|(other_is_electron, _)| other_is_electron != is_electron)
            {
                let (positron, electron) = if *is_electron { (other, orbit) } else { (orbit, other) };
                least = continuation_chi2(positron, electron).at_most(least);
            }
            track.terms = TrackTerms::of(&track.helix, least, orbits.len() as f32);
            track.helix.penalty = track.terms.penalty(*is_electron, &self.settings.score);
        }
    }

    /// The tracks are in the order of their hits, and so are the positrons of each triple.
    fn combine_tracks(&mut self, tracks: &[Track]) -> Result<Vec<[Track; 3]>, Reason> {
        let settings = self.settings;
        let (electrons, positrons): (Vec<&Track>, Vec<_>) =
            tracks.iter().partition(|track| track.helix.is_electron(&settings.detector));
        let mut triples = Vec::new();
        for electron in electrons {
            let mut couples = Vec::new();
            for &positron in &positrons {
                let (_, failure) =
                    attempt(|cuts| F::couple(&positron.helix, &electron.helix, settings, cuts));
                if self.passes(Step::Couple([positron, electron]), failure) {
                    couples
                        .push((positron, Couple::of(&positron.helix, &electron.helix, &settings.detector)));
                }
            }
            for (place, (first, one)) in couples.iter().enumerate() {
                for (second, other) in &couples[place + 1..] {
                    let triple = [**first, **second, *electron];
                    let (_, failure) = attempt(|cuts| F::triple(one, other, settings, cuts));
                    if self.passes(Step::Triple(&triple), failure) {
                        triples.push(triple);
                        within(triples.len(), settings.limits.candidates, Reason::TooManyCandidates)?;
                    }
                }
            }
        }
        Ok(triples)
    }

    fn fit_vertices(&mut self, triples: &[[Track; 3]]) -> Option<Candidate> {
        let (settings, mut best) = (self.settings, None);
        for tracks in triples {
            let (hits, helices) = (tracks.map(|track| track.hits), tracks.map(|track| track.helix));
            let chords = hits.map(|hits| self.points(hits)).map(|[a, b, ..]| b - a);
            let contender = Contender { helices, chords, shared_hits: most_shared_hits(&hits) };
            let ((vertex, score), failure) = attempt(|cuts| F::vertex(&contender, settings, cuts));
            if failure.is_none() {
                Candidate::new(hits, &helices, (vertex.point, vertex.chi2), score, &settings.detector)
                    .challenge(&mut best);
            }
            let failure = failure.or((score >= F::threshold(settings)).then_some(Cut::Score));
            (self.observe)(Step::Vertex(&Fitted { tracks, contender, vertex, score }), failure);
        }
        best
    }
}
