//! Finds the triples of which one track lacks a hit. [`formulas::missing_hit`] says how.
//!
//! [`formulas::missing_hit`]: crate::mu3e::formulas::missing_hit

use std::array;
use std::ops::Range;

use thresher_layout::{LAYERS, Reason};

use super::search::{Search, Times, attempt, require, within};
use super::step::{Step, Track};
use crate::mu3e::candidate::NO_HIT;
use crate::mu3e::cut::Cut;
use crate::mu3e::formulas::missing_hit::{
    MAX_SHORT_TRACKS, Recoil, Road, for_each_choice, is_clean, is_searchable,
};
use crate::mu3e::formulas::pointing::Pointing;
use crate::mu3e::settings::MissingHitSettings;

const REASON: Reason = Reason::TooManyCandidates;

impl Search<'_, Pointing> {
    /// A pair belongs to the frame of its electron, or of its first positron. The third track's hits are `among` these.
    pub fn find_incomplete_triples(
        &mut self,
        (own, near): (&[Track], &[Track]),
        among: &[Range<usize>; LAYERS],
        (times, limits): (Times, &MissingHitSettings),
    ) -> Result<Vec<[Track; 3]>, Reason> {
        let (settings, mut triples) = (self.settings, Vec::new());
        for pair @ [one, other] in self.find_recoil_pairs(own, near, limits)? {
            let (road, cut) = attempt(|cuts| Road::of(&[one.helix, other.helix], settings, limits, cuts));
            if cut.is_some() {
                (self.observe)(Step::Road([&one, &other]), cut);
                continue;
            }
            require(self.budget.affords_road_hits(among.iter().map(Range::len).sum()), REASON)?;
            for mut third in self.follow(pair, &road, among, (times, limits))? {
                require(self.budget.affords_short_track(near.len()), REASON)?;
                third = self.penalised(&[third], near)[0];
                third.helix.penalty += limits.penalty;
                let is_worth_it =
                    third.helix.is_worth_adding([one.helix.penalty, other.helix.penalty], settings);
                let mut triple = if other.helix.is_electron(&settings.detector) {
                    [one, third, other]
                } else {
                    [one, other, third]
                };
                triple[..2].sort_by_key(|track| track.hits);
                if self.passes(Step::Triple(&triple), (!is_worth_it).then_some(Cut::Penalty)) {
                    self.take_triple(triple, &mut triples)?;
                }
            }
        }
        within(triples.len(), MAX_SHORT_TRACKS, REASON)?;
        Ok(triples)
    }

    /// Each is a positron and an electron, or two positrons in the order of their hits.
    fn find_recoil_pairs(
        &mut self,
        own: &[Track],
        near: &[Track],
        limits: &MissingHitSettings,
    ) -> Result<Vec<[Track; 2]>, Reason> {
        let (settings, mut pairs) = (self.settings, Vec::new());
        let is_electron = |track: &Track| track.helix.is_electron(&settings.detector);
        let recoil = |track: &Track| Recoil::of(&track.helix, settings, limits);
        let is_clean = |track: &&Track| is_clean(&track.helix, settings, limits);
        for track in own.iter().filter(is_clean) {
            let charge = if is_electron(track) { -1.0 } else { 1.0 };
            for positron in near
                .iter()
                .filter(is_clean)
                .filter(|it| !is_electron(it) && (charge < 0.0 || track.hits < it.hits))
            {
                let pair = if charge < 0.0 { [*positron, *track] } else { [*track, *positron] };
                let (_, cut) = attempt(|cuts| recoil(track).pair(charge, &recoil(positron), cuts));
                match self.track_time_cut(track, positron).or(cut) {
                    None => pairs.push(pair),
                    cut => (self.observe)(Step::Road(pair.each_ref()), cut),
                }
            }
        }
        require(self.budget.affords_roads(pairs.len()), REASON)?;
        Ok(pairs)
    }

    /// The tracks of three hits on a road.
    fn follow(
        &mut self,
        [one, other]: [Track; 2],
        road: &Road<f32>,
        among: &[Range<usize>; LAYERS],
        (times, limits): (Times, &MissingHitSettings),
    ) -> Result<Vec<Track>, Reason> {
        let span = times.params.timing.span_around([one, other].map(|track| times.of_track(track.hits).mean));
        let found: [Vec<_>; LAYERS] = array::from_fn(|layer| {
            let hits =
                self.hits_of(layer, &among[layer]).map(|(hit, at)| (hit, times.params.around_target(at)));
            let is_free = |hit| hit != one.hits[layer] && hit != other.hits[layer];
            hits.filter(|&(hit, at)| is_free(hit) && span.holds(times.of(layer, hit)) && road.holds(at))
                .collect()
        });
        let (counts, mut tracks) = (found.each_ref().map(Vec::len), Vec::new());
        let choices = is_searchable(counts, limits);
        (self.observe)(Step::Road([&one, &other]), choices.is_none().then_some(Cut::RoadHits));
        let Some(choices) = choices else { return Ok(tracks) };
        require(self.budget.affords_short_track_fits(choices), REASON)?;
        for_each_choice(counts, |gap, places| {
            let mut hits = [NO_HIT; LAYERS];
            let points = array::from_fn(|number| {
                let layer = number + usize::from(number >= gap);
                let (hit, point) = found[layer][places[number]];
                hits[layer] = hit;
                point
            });
            let (helix, cut) = attempt(|cuts| road.track(points, self.settings, limits, cuts));
            let track = Track { hits, helix, ..Track::default() };
            if self.passes(Step::ShortTrack(&track), cut) {
                tracks.push(track);
            }
        });
        Ok(tracks)
    }
}
