//! For raw hits: finds the triples of which one track lacks a hit. [`formulas::missing_hit`] says how.
//!
//! [`formulas::missing_hit`]: crate::mu3e::formulas::missing_hit

use std::ops::Range;

use thresher_layout::{LAYERS, Reason};
use zerocopy::FromZeros;

use super::batch::{Batch, NO_HIT};
use super::fit_vertices::VertexFitter;
use super::penalise_tracks::{Orbits, penalty_of_short_track};
use super::tracks::{Track, Tracks};
use crate::compute::queue::{Columns, Compaction, FrameRows, MAX_FRAMES, high, low};
use crate::compute::simd::{MAX_LANES, Register};
use crate::mu3e::budget::Budget;
use crate::mu3e::cut::Passed;
use crate::mu3e::formulas::geometry::Point;
use crate::mu3e::formulas::helix::Helix;
use crate::mu3e::formulas::missing_hit::{
    MAX_ROAD_HITS, MAX_SHORT_TRACKS, Recoil, Road, for_each_choice, is_clean, is_searchable,
};
use crate::mu3e::formulas::pointing::Pointing;
use crate::mu3e::formulas::timing::TrackTime;
use crate::mu3e::settings::{MissingHitSettings, Settings};

/// The positrons that may predict a third track.
#[derive(FromZeros)]
pub struct CleanPositrons {
    recoils: Columns<8>,
    /// The row in `Tracks`, the frame and the time.
    places: Columns<3>,
    rows: FrameRows,
    /// As (a row, how many rows later the other is).
    pairs: Columns<1>,
}

/// A positron and an electron, or two positrons in the order of their hits, as rows of `Tracks`.
#[derive(Clone, Copy, FromZeros)]
struct Pair {
    rows: [u16; 2],
    frame: usize,
}

/// Three hits on the road of two tracks.
#[derive(Clone, Copy, FromZeros)]
struct Choice {
    pair: Pair,
    road: [f32; 10],
    hits: [u16; LAYERS],
    /// The same without the gap.
    three: [u16; 3],
}

/// The pairs and the choices of hits that wait for a fit, which they get as soon as they fill a vector.
#[derive(FromZeros)]
pub struct Pending {
    pairs: [Pair; MAX_LANES],
    pair_count: usize,
    choices: [Choice; MAX_LANES],
    choice_count: usize,
}

pub struct RoadSearch<'a> {
    pub settings: &'a Settings,
    pub limits: &'a MissingHitSettings,
    pub batch: &'a mut Batch<true>,
    pub tracks: &'a Tracks,
    pub orbits: &'a Orbits,
    pub pending: &'a mut Pending,
    pub fitter: &'a mut VertexFitter,
    /// How many pairs it has found.
    pub pairs: usize,
}

impl RoadSearch<'_> {
    /// Hands the triples of these frames to the vertex fit.
    #[inline(always)]
    pub fn run<R: Register>(
        &mut self,
        simd: R::Simd,
        frames: Range<usize>,
        positrons: &mut CleanPositrons,
        compaction: &mut Compaction,
    ) {
        self.list_positrons::<R>(simd, compaction, positrons);
        self.pair_positrons::<R>(simd, positrons, frames.clone());
        self.pair_electrons::<R>(simd, positrons, frames);
        self.follow_pairs::<R>(simd);
        self.fit_choices::<R>(simd);
    }

    #[inline(always)]
    fn list_positrons<R: Register>(
        &self,
        simd: R::Simd,
        compaction: &mut Compaction,
        out: &mut CleanPositrons,
    ) {
        let (count, mut len) = (self.tracks.positrons.before(self.batch.end), 0);
        for place in (0..count).step_by(R::LANES) {
            let helix = Helix::from_row(self.tracks.helices.load::<R>(simd, place));
            let time = TrackTime::from_row(self.tracks.times.load::<R>(simd, place)).mean;
            let frame = R::from_fn(
                simd,
                #[inline(always)]
                |lane| self.tracks.frame_of((place + lane) as u16, self.batch) as u32,
            );
            let stays = R::first(simd, count - place) & is_clean(&helix, self.settings, self.limits);
            compaction.note::<R>(place, len, stays);
            out.places.push(&mut { len }, stays, [R::counting(simd, place), frame, time]);
            out.recoils.push(&mut len, stays, Recoil::of(&helix, self.settings, self.limits).to_row());
        }
        // They are in no frame's reach.
        out.places.words_mut(1, len).fill(MAX_FRAMES as u32 + 2);
        out.rows = self.tracks.positrons;
        compaction.map::<R>(self.batch.end, len, &mut out.rows);
    }

    /// Lanes hold positrons, and are tried against those that follow, up to the end of the next frame.
    #[inline(always)]
    fn pair_positrons<R: Register>(
        &mut self,
        simd: R::Simd,
        positrons: &mut CleanPositrons,
        frames: Range<usize>,
    ) {
        let (timing, own, mut len) = (self.batch.params.timing, positrons.rows.of_all(frames), 0);
        for first in own.clone().step_by(R::LANES) {
            let (one, [_, frame, time]) = (
                Recoil::from_row(positrons.recoils.load::<R>(simd, first)),
                positrons.places.load::<R>(simd, first),
            );
            let end = R::select(R::first(simd, own.end - first), frame.add_word(2), R::splat(simd, 0.0));
            for offset in 1.. {
                let [_, other_frame, other_time] = positrons.places.load::<R>(simd, first + offset);
                let is_near = other_frame.word_less(end);
                if R::bits(is_near) == 0 {
                    break;
                }
                let mut passed = Passed(is_near & timing.coincide(time, other_time));
                one.pair(
                    R::splat(simd, 1.0),
                    &Recoil::from_row(positrons.recoils.load(simd, first + offset)),
                    &mut passed,
                );
                positrons.pairs.push_counting(&mut len, passed.0, R::counting(simd, first + (offset << 16)));
            }
            if len > MAX_FRAMES || first + R::LANES >= own.end {
                self.take_matches::<R>(simd, positrons, std::mem::take(&mut len));
            }
        }
    }

    #[inline(always)]
    fn take_matches<R: Register>(&mut self, simd: R::Simd, positrons: &CleanPositrons, count: usize) {
        for id in (0..count).map(|row| positrons.pairs.word(0, row)) {
            let (first, offset) = (usize::from(low(id)), usize::from(high(id)));
            let [one, other] = [first, first + offset].map(|place| positrons.places.word(0, place) as u16);
            let is_swapped = self.batch.order(&self.tracks.hits_of(other), &self.tracks.hits_of(one)).is_lt();
            let rows = std::hint::select_unpredictable(is_swapped, [other, one], [one, other]);
            self.take::<R>(simd, Pair { rows, frame: positrons.places.word(1, first) as usize });
        }
    }

    /// Lanes hold positrons, and an electron is tried against them.
    #[inline(always)]
    fn pair_electrons<R: Register>(
        &mut self,
        simd: R::Simd,
        positrons: &CleanPositrons,
        frames: Range<usize>,
    ) {
        let (timing, rows) = (self.batch.params.timing, self.tracks.electrons.of_all(frames));
        for place in rows.clone().step_by(R::LANES) {
            let helices = Helix::from_row(self.tracks.helices.load::<R>(simd, place));
            let clean = R::first(simd, rows.end - place) & is_clean(&helices, self.settings, self.limits);
            for row in R::lanes_of(clean).map(|lane| place + lane) {
                let electron = Recoil::of(
                    &Helix::from_row(self.tracks.helices.splat::<R>(simd, row)),
                    self.settings,
                    self.limits,
                );
                let (frame, time) = (
                    self.tracks.frame_of(row as u16, self.batch),
                    R::splat(simd, self.tracks.time_of(row as u16)),
                );
                let near = positrons.rows.of_all(self.batch.around(frame));
                for first in near.clone().step_by(R::LANES) {
                    let [.., other_time] = positrons.places.load::<R>(simd, first);
                    let mut passed =
                        Passed(R::first(simd, near.end - first) & timing.coincide(time, other_time));
                    electron.pair(
                        R::splat(simd, -1.0),
                        &Recoil::from_row(positrons.recoils.load(simd, first)),
                        &mut passed,
                    );
                    for lane in R::lanes_of(passed.0) {
                        self.take::<R>(
                            simd,
                            Pair { rows: [positrons.places.word(0, first + lane) as u16, row as u16], frame },
                        );
                    }
                }
            }
        }
    }

    #[inline(always)]
    fn take<R: Register>(&mut self, simd: R::Simd, pair: Pair) {
        if self.pay(pair.frame, |budget| budget.affords_roads(1)) {
            self.pending.pairs[self.pending.pair_count] = pair;
            self.pending.pair_count += 1;
            if self.pending.pair_count == R::LANES {
                self.follow_pairs::<R>(simd);
            }
        }
    }

    #[inline(never)]
    fn follow_pairs<R: Register>(&mut self, simd: R::Simd) {
        R::compiled(
            simd,
            #[inline(always)]
            || self.follow_lanes::<R>(simd),
        );
    }

    #[inline(always)]
    fn follow_lanes<R: Register>(&mut self, simd: R::Simd) {
        let (pairs, count) = (self.pending.pairs, std::mem::take(&mut self.pending.pair_count));
        let helices = [
            Helix::from_row(self.tracks.helices.gather::<R>(simd, &pairs.map(|pair| pair.rows[0]))),
            Helix::from_row(self.tracks.helices.gather::<R>(simd, &pairs.map(|pair| pair.rows[1]))),
        ];
        let mut passed = Passed(R::first(simd, count));
        let roads = R::to_words(Road::of(&helices, self.settings, self.limits, &mut passed).to_row());
        self.pairs += count;
        for lane in R::lanes_of(passed.0) {
            let (pair, road) =
                (pairs[lane], std::array::from_fn(|column| f32::from_bits(roads[column][lane])));
            let Some((found, counts)) = self.hits_on::<R>(simd, pair, road) else { continue };
            for_each_choice(counts, |gap, places| {
                let mut choice = Choice { pair, road, hits: [NO_HIT; LAYERS], three: [0; 3] };
                for (number, place) in places.into_iter().enumerate() {
                    let layer = number + usize::from(number >= gap);
                    (choice.hits[layer], choice.three[number]) = (found[layer][place], found[layer][place]);
                }
                self.pending.choices[self.pending.choice_count] = choice;
                self.pending.choice_count += 1;
                if self.pending.choice_count == R::LANES {
                    self.fit_choices::<R>(simd);
                }
            });
        }
    }

    /// Lanes hold hits. Gives those of each layer and their numbers, if they are worth a fit and the frame can pay.
    #[inline(always)]
    fn hits_on<R: Register>(
        &mut self,
        simd: R::Simd,
        Pair { rows: pair, frame }: Pair,
        road: [f32; 10],
    ) -> Option<([[u16; MAX_ROAD_HITS]; LAYERS], [usize; LAYERS])> {
        let near = (0..LAYERS).map(|layer| self.batch.in_reach(frame, layer).len()).sum();
        self.pay(frame, |budget| budget.affords_road_hits(near)).then_some(())?;
        let params = &self.batch.params;
        let (road, [one, other]) =
            (Road::from_row(R::splat_each(simd, road)), pair.map(|row| self.tracks.hits_of(row)));
        let times =
            [R::splat(simd, self.tracks.time_of(pair[0])), R::splat(simd, self.tracks.time_of(pair[1]))];
        let span = params.timing.span_around(times);

        let (mut found, mut counts) = ([[0; MAX_ROAD_HITS]; LAYERS], [0; LAYERS]);
        for layer in 0..LAYERS {
            let near = self.batch.in_reach(frame, layer);
            for first in near.clone().step_by(R::LANES) {
                let (hit, time) = self.batch.consecutive::<R>(simd, first);
                let is_on = R::first(simd, near.end - first)
                    & span.holds(time)
                    & road.holds(params.around_target(hit));
                for hit in R::lanes_of(is_on).map(|lane| (first + lane) as u16) {
                    if hit != one[layer] && hit != other[layer] {
                        *found[layer].get_mut(counts[layer])? = hit;
                        counts[layer] += 1;
                    }
                }
            }
            if counts[..=layer].iter().filter(|&&count| count == 0).count() > 1 {
                return None;
            }
        }
        let choices = is_searchable(counts, self.limits)?;
        self.pay(frame, |budget| budget.affords_short_track_fits(choices)).then_some((found, counts))
    }

    /// Returns whether the frame may go on.
    #[inline(always)]
    fn pay(&mut self, frame: usize, affords: impl FnOnce(&mut Budget) -> bool) -> bool {
        if !affords(&mut self.batch.budgets[frame]) {
            self.batch.keep(frame, Reason::TooManyCandidates);
        }
        self.batch.is_open(frame)
    }

    #[inline(never)]
    fn fit_choices<R: Register>(&mut self, simd: R::Simd) {
        if self.pending.choice_count > 0 {
            R::compiled(
                simd,
                #[inline(always)]
                || self.fit_lanes::<R>(simd),
            );
        }
    }

    #[inline(always)]
    fn fit_lanes<R: Register>(&mut self, simd: R::Simd) {
        let (choices, count) = (&self.pending.choices, std::mem::take(&mut self.pending.choice_count));
        let (params, zero) = (self.batch.params, R::splat(simd, 0.0));
        let (mut road, mut points, mut times) = ([zero; 10], [Point::new(zero, zero, zero); 3], [zero; 3]);
        for (column, vector) in road.iter_mut().enumerate() {
            *vector = R::from_fn(
                simd,
                #[inline(always)]
                |lane| choices[lane].road[column].to_bits(),
            );
        }
        for number in 0..3 {
            let (point, time) = self.batch.gather(
                simd,
                #[inline(always)]
                |lane| choices[lane].three[number],
            );
            (points[number], times[number]) = (params.around_target(point), time);
        }
        let mut passed = Passed(R::first(simd, count));
        let helix = Road::from_row(road).track(points, self.settings, self.limits, &mut passed).to_row();
        let time = params.timing.short_track_time(times);

        for lane in R::lanes_of(passed.0) {
            let Choice { pair: Pair { rows: pair, frame }, hits, .. } = self.pending.choices[lane];
            let near = self.tracks.of_all(self.batch.around(frame));
            let met = near[0].len() + near[1].len();
            if !self.pay(frame, |budget| budget.affords_short_track(met)) {
                continue;
            }
            let mut third = Helix::from_row(std::array::from_fn(|column| helix[column].lane(lane)));
            let time = TrackTime { mean: time.mean.lane(lane), chi2: time.chi2.lane(lane) };
            let others = (self.tracks, self.orbits, near);
            third.penalty =
                penalty_of_short_track::<R>(simd, (self.settings, &params.timing), (&third, time), others)
                    + self.limits.penalty;
            let [one, other] = pair.map(|row| self.tracks.get(row));
            let penalties = [Helix::from_row(one.helix).penalty, Helix::from_row(other.helix).penalty];
            if third.is_worth_adding(penalties, self.settings) {
                let third = Track { hits, helix: third.to_row(), time: time.mean };
                let triple =
                    if Tracks::is_electron(pair[1]) { [one, third, other] } else { [one, other, third] };
                self.fitter.push::<R, Pointing, _>(simd, self.settings, (self.batch, frame), triple);
                // So far, the frame has had no other triples.
                if self.fitter.triples[frame] > MAX_SHORT_TRACKS {
                    self.batch.keep(frame, Reason::TooManyCandidates);
                }
            }
        }
    }
}
