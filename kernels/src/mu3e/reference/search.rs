//! The stages that one frame goes through, on points or on raw hits.

use std::array;
use std::collections::HashMap;
use std::marker::PhantomData;
use std::ops::Range;

use thresher_layout::{LAYERS, PointFrame, Reason};

use super::step::{FittedTriple, Step, Track};
use crate::compute::fixed::to_fixed;
use crate::compute::lane::Lane;
use crate::mu3e::budget::Budget;
use crate::mu3e::candidate::{Candidate, NO_HIT};
use crate::mu3e::cut::{Cut, FirstFailure};
use crate::mu3e::formulas::combine::{TrackPair, VertexInput, first_two_layers, most_shared_hits};
use crate::mu3e::formulas::geometry::Point;
use crate::mu3e::formulas::grid;
use crate::mu3e::formulas::lines::PartialDecay;
use crate::mu3e::formulas::looper::{Orbit, UNMATCHED_CHI2, continuation_chi2};
use crate::mu3e::formulas::method::Formulas;
use crate::mu3e::formulas::score::TrackTerms;
use crate::mu3e::formulas::seed::{Prediction, Window};
use crate::mu3e::formulas::timing::TrackTime;
use crate::mu3e::raw::{FrameSummary, PixelParams, plots};
use crate::mu3e::settings::Settings;
use crate::mu3e::tally::{Plot, Tally};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct FrameResult {
    /// `None` drops the frame, unless the prescale chooses it.
    pub reason: Option<Reason>,
    /// The best candidate that passed the vertex cuts, whatever its score.
    pub best: Option<Candidate>,
}

/// The first `N` hits of a track, and where the next may be.
type PartialTrack<const N: usize, Next> = ([u32; N], Next);

/// What raw hits have beyond points: a time for each, and more settings.
#[derive(Clone, Copy)]
pub(crate) struct Times<'a> {
    pub params: &'a PixelParams,
    /// Those of a damaged frame have none.
    pub ns: &'a [Vec<Option<i64>>; LAYERS],
    /// Any time near the hits in question, so that theirs are small enough for an `f32`.
    pub origin: i64,
}

impl Times<'_> {
    pub fn of(&self, layer: usize, hit: u32) -> f32 {
        self.ns[layer][hit as usize].map_or(f32::NAN, |ns| (ns - self.origin) as f32)
    }

    /// Whether a hit in the next layer is in time with these.
    fn admit<const N: usize>(&self, hits: [u32; N], next: u32) -> bool {
        self.params
            .timing
            .span_after::<f32, N>(array::from_fn(|layer| self.of(layer, hits[layer])))
            .holds(self.of(N, next))
    }

    pub fn of_track(&self, hits: [u32; LAYERS]) -> TrackTime<f32> {
        let time = |layer: usize| (hits[layer] != NO_HIT).then(|| self.of(layer, hits[layer]));
        self.params.timing.time_of_hits(array::from_fn(time))
    }

    pub fn means(&self, hits: [[u32; LAYERS]; 3]) -> [f32; 3] {
        hits.map(|hits| self.of_track(hits).mean)
    }
}

/// Each stage returns the reason to keep the frame as an error, if it is past a limit or its budget.
pub(crate) struct Search<'a, F> {
    /// The frame's own for points. For raw hits, those of a whole chunk.
    hits: PointFrame<'a>,
    times: Option<Times<'a>>,
    pub settings: &'a Settings,
    pub budget: &'a mut Budget,
    pub observe: &'a mut dyn FnMut(Step, Option<Cut>),
    formulas: PhantomData<F>,
}

pub fn within(count: usize, limit: u32, reason: Reason) -> Result<(), Reason> {
    require(count <= limit as usize, reason)
}

pub fn require(may_go_on: bool, reason: Reason) -> Result<(), Reason> {
    if may_go_on { Ok(()) } else { Err(reason) }
}

/// Runs a formula, and returns its result with the first cut that failed.
pub fn attempt<T>(formula: impl FnOnce(&mut FirstFailure) -> T) -> (T, Option<Cut>) {
    let mut cuts = FirstFailure::default();
    (formula(&mut cuts), cuts.0)
}

fn first_failure(cuts: [Cut; 2], passed: [bool; 2]) -> Option<Cut> {
    cuts.into_iter().zip(passed).find_map(|(cut, passed)| (!passed).then_some(cut))
}

impl<'a, F: Formulas> Search<'a, F> {
    pub fn new(
        hits: PointFrame<'a>,
        times: Option<Times<'a>>,
        settings: &'a Settings,
        budget: &'a mut Budget,
        observe: &'a mut dyn FnMut(Step, Option<Cut>),
    ) -> Self {
        Self { hits, times, settings, budget, observe, formulas: PhantomData }
    }

    /// The tracks through these hits of each layer, in the order of their hits.
    pub fn find_tracks(
        &mut self,
        among: [Range<usize>; LAYERS],
        tally: &mut Tally,
    ) -> Result<Vec<Track>, Reason> {
        let limits = &self.settings.limits;
        let pairs = self.find_hit_pairs(&among)?;
        let seeds = self.find_seeds(&pairs, &among[2])?;
        tally.fill_count(Plot::Seeds, seeds.len());
        within(seeds.len(), limits.triplets, Reason::TooManyTriplets)?;
        require(self.budget.affords_seeds(seeds.len(), among[3].len()), Reason::TooManyTriplets)?;

        let tracks = self.fit_tracks(&seeds, &among[3]);
        let tracks = self.drop_rivals(tracks);
        tally.fill_count(Plot::Tracks, tracks.len());
        for track in &tracks {
            tally.fill_track(&track.helix, &self.settings.detector);
            if let Some(times) = self.times {
                tally.fill(plots::track_slots(track.helix.chi2, times.of_track(track.hits).chi2));
            }
        }
        within(tracks.len(), limits.tracks, Reason::TooManyTracks)?;
        require(self.budget.affords_tracks(tracks.len()), Reason::TooManyTracks)?;
        Ok(tracks)
    }

    /// The frame's `own` tracks with their penalties. `near` are all that they may meet, their own included.
    pub fn penalised(&self, own: &[Track], near: &[Track]) -> Vec<Track> {
        let detector = &self.settings.detector;
        let describe = |track: &Track| (track.helix.is_electron(detector), Orbit::of(&track.helix, detector));
        let orbits: Vec<_> = near.iter().map(describe).collect();
        let penalise = |&(mut track): &Track| {
            let ((is_electron, orbit), mut least, mut met) = (describe(&track), UNMATCHED_CHI2, 0);
            for (other, (other_is_electron, other_orbit)) in near.iter().zip(&orbits) {
                if *other_is_electron != is_electron && self.are_in_time(&track, other) {
                    let (positron, electron) =
                        if is_electron { (other_orbit, &orbit) } else { (&orbit, other_orbit) };
                    least = continuation_chi2(positron, electron).at_most(least);
                    met += 1;
                }
            }
            let crowd = if self.times.is_some() { 1 + met } else { near.len() };
            track.terms = TrackTerms::of(&track.helix, least, crowd as f32);
            let penalty = track.terms.penalty(is_electron, &self.settings.score);
            let with_time =
                |times: Times| times.params.timing.penalise_track(penalty, times.of_track(track.hits).chi2);
            track.helix.penalty = self.times.map_or(penalty, with_time);
            track
        };
        own.iter().map(penalise).collect()
    }

    /// Looks for a vertex of an electron among `own` and two positrons among `near`, and of the `triples`
    /// that have been found in another way.
    pub fn judge(
        &mut self,
        (own, near): (&[Track], &[Track]),
        mut triples: Vec<[Track; 3]>,
        tally: &mut Tally,
        summary: &mut FrameSummary,
    ) -> Result<FrameResult, Reason> {
        self.combine_tracks(own, near, &mut triples)?;
        let best = self.fit_vertices(&triples, summary);
        best.iter().for_each(|best| tally.fill_vertex(best));
        if let (Some(best), Some(times)) = (best, self.times) {
            let ([x, y, z], means) = (best.position_mm, times.means(best.tracks.map(|track| track.hits)));
            tally.fill(plots::vertex_slots(
                Point::new(x, y, z),
                [best.chi2, best.score, best.energy_mev],
                means,
                (times.params, &self.settings.detector),
            ));
        }
        let reason =
            best.is_some_and(|best| best.score < F::threshold(self.settings)).then_some(Reason::Vertex);
        Ok(FrameResult { reason, best })
    }

    pub fn hits_of(
        &self,
        layer: usize,
        among: &Range<usize>,
    ) -> impl Iterator<Item = (u32, Point<f32>)> + use<'a, F> {
        (among.start as u32..).zip(self.hits.layers[layer][among.clone()].iter().map(|&hit| hit.into()))
    }

    fn point(&self, layer: usize, hit: u32) -> Point<f32> {
        self.hits.layers[layer][hit as usize].into()
    }

    fn points<const N: usize>(&self, hits: [u32; N]) -> [Point<f32>; N] {
        array::from_fn(|layer| self.point(layer, hits[layer]))
    }

    fn points_to_fit(&self, hits: [u32; LAYERS]) -> [Point<f32>; LAYERS] {
        self.points(hits).map(|hit| self.times.map_or(hit, |times| times.params.around_target(hit)))
    }

    fn hit_time_cut<const N: usize>(&self, hits: [u32; N], next: u32) -> Option<Cut> {
        self.times.is_some_and(|times| !times.admit(hits, next)).then_some(Cut::HitTime)
    }

    /// Raw hits make this cut and the next two on a grid.
    fn pair_cut(&self, a: Point<f32>, b: Point<f32>) -> Option<Cut> {
        if self.times.is_none() {
            return attempt(|cuts| F::pair(a, b, self.settings, cuts)).1;
        }
        first_failure(
            [Cut::Chord, Cut::AxisZ],
            grid::pair(self.on_grid(0, a), self.on_grid(1, b), self.settings),
        )
    }

    fn window_cut(&self, window: &Window<f32>, c: Point<f32>) -> Option<Cut> {
        if self.times.is_none() {
            return attempt(|cuts| window.admit(c, cuts)).1;
        }
        let window = window.on_grid(&self.settings.detector).map(to_fixed);
        first_failure([Cut::WindowAzimuth, Cut::WindowZ], grid::admits(window, self.on_grid(2, c)))
    }

    fn remoteness(&self, prediction: &Prediction<f32>, d: Point<f32>) -> f32 {
        if self.times.is_none() {
            return prediction.remoteness(d, d.norm2());
        }
        grid::distance(prediction.on_grid(&self.settings.detector).0.map(to_fixed), self.on_grid(3, d)).into()
    }

    fn max_remoteness(&self, prediction: &Prediction<f32>) -> f32 {
        let on_grid = |_| to_fixed(prediction.on_grid(&self.settings.detector).1).into();
        self.times.map_or(prediction.max_remoteness, on_grid)
    }

    fn on_grid(&self, layer: usize, hit: Point<f32>) -> [i16; 3] {
        grid::on_grid(hit, layer, &self.settings.detector).map(to_fixed)
    }

    fn are_in_time(&self, one: &Track, other: &Track) -> bool {
        self.times.is_none_or(|times| {
            times.params.timing.coincide(times.of_track(one.hits).mean, times.of_track(other.hits).mean)
        })
    }

    pub fn track_time_cut(&self, one: &Track, other: &Track) -> Option<Cut> {
        (!self.are_in_time(one, other)).then_some(Cut::TrackTime)
    }

    /// Tells the observer, and returns whether the step goes on.
    pub fn passes(&mut self, step: Step, cut: Option<Cut>) -> bool {
        (self.observe)(step, cut);
        cut.is_none()
    }

    fn find_hit_pairs(
        &mut self,
        among: &[Range<usize>; LAYERS],
    ) -> Result<Vec<PartialTrack<2, Window<f32>>>, Reason> {
        let (mut pairs, mut combinations) = (Vec::new(), 0);
        for (i, a) in self.hits_of(0, &among[0]) {
            for (j, b) in self.hits_of(1, &among[1]) {
                let cut = self.hit_time_cut([i], j).or_else(|| self.pair_cut(a, b));
                if cut.is_some() {
                    (self.observe)(Step::Pair([i, j]), cut);
                    continue;
                }
                combinations += 1;
                within(combinations, self.settings.limits.combinations, Reason::TooManyTriplets)?;
                let (window, cut) = attempt(|cuts| F::window(a, b, self.settings, cuts));
                if self.passes(Step::Pair([i, j]), cut) {
                    pairs.push(([i, j], window));
                }
            }
        }
        require(self.budget.affords_hit_pairs(combinations, among[2].len()), Reason::TooManyTriplets)?;
        Ok(pairs)
    }

    fn find_seeds(
        &mut self,
        pairs: &[PartialTrack<2, Window<f32>>],
        among: &Range<usize>,
    ) -> Result<Vec<PartialTrack<3, Prediction<f32>>>, Reason> {
        let (mut seeds, mut combinations) = (Vec::new(), 0);
        for &([i, j], window) in pairs {
            for (k, c) in self.hits_of(2, among) {
                let hits = [i, j, k];
                let cut = self.hit_time_cut([i, j], k).or_else(|| self.window_cut(&window, c));
                if cut.is_some() {
                    (self.observe)(Step::Seed(hits), cut);
                    continue;
                }
                combinations += 1;
                within(combinations, self.settings.limits.combinations, Reason::TooManyTriplets)?;
                match attempt(|cuts| F::seed(self.points(hits), self.settings, cuts)) {
                    (prediction, None) => seeds.push((hits, prediction)),
                    (_, cut) => (self.observe)(Step::Seed(hits), cut),
                }
            }
        }
        require(self.budget.affords_triplets(combinations), Reason::TooManyTriplets)?;
        Ok(seeds)
    }

    fn fit_tracks(&mut self, seeds: &[PartialTrack<3, Prediction<f32>>], among: &Range<usize>) -> Vec<Track> {
        let mut tracks = Vec::new();
        for &([i, j, k], prediction) in seeds {
            let (mut nearest, mut least) = (None, self.max_remoteness(&prediction));
            for (l, d) in self.hits_of(3, among) {
                let remoteness = self.remoteness(&prediction, d);
                if remoteness < least && self.hit_time_cut([i, j, k], l).is_none() {
                    (nearest, least) = (Some(l), remoteness);
                }
            }
            (self.observe)(Step::Seed([i, j, k]), nearest.is_none().then_some(Cut::OuterHit));
            let Some(l) = nearest else { continue };

            let hits = [i, j, k, l];
            let (helix, cut) = attempt(|cuts| F::track(self.points_to_fit(hits), self.settings, cuts));
            let track = Track { hits, helix, ..Track::default() };
            match cut {
                None => tracks.push(track),
                cut => (self.observe)(Step::Track(&track), cut),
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
            let beaten = F::COMPARES_TRACKS && track.helix.is_beaten(best[&family(track)], self.settings);
            self.passes(Step::Track(track), beaten.then_some(Cut::Rival))
        });
        tracks
    }

    /// The tracks are in the order of their hits, and so are the positrons of each triple.
    fn combine_tracks(
        &mut self,
        own: &[Track],
        near: &[Track],
        triples: &mut Vec<[Track; 3]>,
    ) -> Result<(), Reason> {
        let settings = self.settings;
        let is_electron = |track: &&Track| track.helix.is_electron(&settings.detector);
        for electron in own.iter().filter(is_electron) {
            let mut pairs = Vec::new();
            for positron in near.iter().filter(|track| !is_electron(track)) {
                let (_, cut) =
                    attempt(|cuts| F::track_pair(&positron.helix, &electron.helix, settings, cuts));
                if self.passes(
                    Step::TrackPair([positron, electron]),
                    self.track_time_cut(positron, electron).or(cut),
                ) {
                    pairs.push((
                        positron,
                        TrackPair::of(&positron.helix, &electron.helix, &settings.detector),
                    ));
                }
            }
            require(self.budget.affords_track_pairs(pairs.len()), Reason::TooManyCandidates)?;
            for (place, (first, one)) in pairs.iter().enumerate() {
                for (second, other) in &pairs[place + 1..] {
                    let triple = [**first, **second, *electron];
                    let (_, cut) = attempt(|cuts| F::triple(one, other, settings, cuts));
                    if self.passes(Step::Triple(&triple), self.track_time_cut(first, second).or(cut)) {
                        self.take_triple(triple, triples)?;
                    }
                }
            }
        }
        Ok(())
    }

    pub fn take_triple(&mut self, triple: [Track; 3], triples: &mut Vec<[Track; 3]>) -> Result<(), Reason> {
        triples.push(triple);
        within(triples.len(), self.settings.limits.candidates, Reason::TooManyCandidates)?;
        require(self.budget.affords_vertex_fits(1, self.settings.selection.method), Reason::TooManyCandidates)
    }

    fn fit_vertices(&mut self, triples: &[[Track; 3]], summary: &mut FrameSummary) -> Option<Candidate> {
        let (settings, mut best) = (self.settings, None);
        for tracks in triples {
            let (hits, helices) = (tracks.map(|track| track.hits), tracks.map(|track| track.helix));
            let chords = hits
                .map(|hits| first_two_layers(hits, NO_HIT).map(|layer| self.point(layer, hits[layer])))
                .map(|[a, b]| b - a);
            let input = VertexInput { helices, chords, shared_hits: most_shared_hits(&hits) };
            let ((vertex, score), cut) = attempt(|cuts| F::vertex(&input, settings, cuts));
            let score = self
                .times
                .map_or(score, |times| times.params.timing.penalise_vertex(score, times.means(hits)));
            if let (None, Some(times)) = (cut, self.times) {
                let decay =
                    PartialDecay::of(&input, &vertex, times.means(hits), settings, &times.params.timing);
                times
                    .params
                    .lines
                    .of_vertices()
                    .for_each(|(flag, window)| summary.raise(flag, window.holds(&decay)));
            }
            if cut.is_none() {
                Candidate::new(hits, &helices, (vertex.point, vertex.chi2), score, &settings.detector)
                    .replace_if_better(&mut best);
            }
            let cut = cut.or((score >= F::threshold(settings)).then_some(Cut::Score));
            (self.observe)(Step::Vertex(&FittedTriple { tracks, input, vertex, score }), cut);
        }
        best
    }
}
