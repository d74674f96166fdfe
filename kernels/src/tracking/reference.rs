//! The search in plain loops: the statement of the algorithm, which the other backends must match bit for bit.
//!
//! It sweeps from the last station to the first, since tracks lie furthest apart where they end. "Behind" a station
//! are those that the sweep has passed.

use thresher_layout::Reason;

use super::event::{Points, SearchResult};
use super::formulas::{self, Fit, Point, Ray};
use super::product::{HitId, TrackHead};
use super::rules::{
    self, Choice, Depths, FIRST_GAP_PARTNER, LINKS_PER_HIT, PARTNER_SHIFT, REPEAT_REACH, Window,
};
use super::selector::Searcher;
use super::settings::Settings;

struct Hit {
    point: Point<f32>,
    id: HitId,
    bin: usize,
    /// It is on a track of four hits or more, or is a repeat. No seed takes it.
    is_used: bool,
    /// The highest rank among its tracks.
    owner: u64,
}

struct Station {
    /// In the order of their bins, of which there are as many as hits.
    hits: Vec<Hit>,
    /// NaN if it has no hits.
    z: f32,
}

/// A station's place in the sweep, and a hit's in that station.
type Link = (usize, usize);

struct Track {
    links: Vec<Link>,
    cost: f32,
    leeway: f32,
    misses: u32,
}

pub fn searcher(settings: Settings) -> Searcher {
    Box::new(move |chunk, frame, out| search(Points::of(chunk, frame), &settings, out))
}

fn search(event: Points, settings: &Settings, out: &mut Vec<u32>) -> SearchResult {
    let stations = sort_hits(event, settings)?;
    let repeats = stations.iter().flat_map(|station| &station.hits).filter(|hit| hit.is_used).count();
    let mut search = Search { settings, stations, tracks: Vec::new() };
    for step in 2..search.stations.len() {
        search.extend_tracks(step);
        search.seed_tracks(step);
        if search.tracks.iter().map(|track| track.links.len()).sum::<usize>() > LINKS_PER_HIT * event.hits() {
            return Err(Reason::TooManyTracks);
        }
    }
    search.choose_tracks(out);
    Ok(repeats as u32)
}

fn sort_hits(event: Points, settings: &Settings) -> Result<Vec<Station>, Reason> {
    rules::check_size(event, settings)?;
    let (mut stations, mut depths) = (Vec::new(), Depths::START);
    for layers in event.stations(settings.detector.layers_per_station) {
        let (mut hits, bins) = (Vec::new(), event.span(layers.clone()).len());
        for layer in layers {
            for (place, words) in event.layer(layer).iter().enumerate() {
                let point = words.map(f32::from_bits);
                if !formulas::is_plausible(point, settings) {
                    return Err(Reason::Damaged);
                }
                let bin = formulas::bin(formulas::key(point, settings), bins as f32) as usize;
                hits.push(Hit { point, id: HitId::new(layer, place), bin, is_used: false, owner: 0 });
            }
        }
        hits.sort_by_key(|hit| hit.bin);
        for place in 0..hits.len() {
            let before = &hits[place.saturating_sub(REPEAT_REACH)..place];
            hits[place].is_used =
                before.iter().any(|other| formulas::coincide(other.point, hits[place].point));
        }
        let all_z = hits.iter().map(|hit| hit.point[2]);
        let z = match (all_z.clone().reduce(f32::min), all_z.reduce(f32::max)) {
            (Some(low), Some(high)) => depths.middle([low, high], settings).ok_or(Reason::Damaged)?,
            _ => f32::NAN,
        };
        stations.push(Station { hits, z });
    }
    Ok(stations)
}

impl Station {
    /// The place in the middle of the bin that a point falls in.
    fn centre(&self, point: Point<f32>, settings: &Settings) -> usize {
        let bin = formulas::bin(formulas::key(point, settings), self.hits.len() as f32) as usize;
        (self.hits.partition_point(|hit| hit.bin < bin) + self.hits.partition_point(|hit| hit.bin <= bin)) / 2
    }

    fn unused(&self) -> Vec<usize> {
        (0..self.hits.len()).filter(|&place| !self.hits[place].is_used).collect()
    }

    /// So many of `places`, around a point.
    fn nearest(&self, places: &[usize], point: Point<f32>, size: u32, settings: &Settings) -> Vec<usize> {
        let centre = self.centre(point, settings);
        let window = Window::around(places.partition_point(|&place| place < centre), size, places.len());
        (0..window.size).map(|candidate| places[window.place(candidate)]).collect()
    }

    /// The tagged cost of each of these hits, for a ray from `last`.
    fn costs(
        &self,
        places: &[usize],
        last: Point<f32>,
        ray: Ray<f32>,
        partner: usize,
    ) -> impl Iterator<Item = u32> {
        places.iter().enumerate().map(move |(candidate, &place)| {
            let cost = ray.cost(formulas::offset(last, self.hits[place].point));
            rules::tagged(cost, partner << PARTNER_SHIFT | candidate)
        })
    }
}

fn cheapest(costs: impl Iterator<Item = u32>, most: f32) -> Option<Choice> {
    costs.min().filter(|&least| least < rules::tagged(most, 0)).map(Choice::of)
}

struct Search<'a> {
    settings: &'a Settings,
    /// In the order of the sweep.
    stations: Vec<Station>,
    tracks: Vec<Track>,
}

impl Search<'_> {
    fn point(&self, (step, place): Link) -> Point<f32> {
        self.stations[step].hits[place].point
    }

    /// Each track takes the cheapest hit of this station, even one that another track has.
    fn extend_tracks(&mut self, step: usize) {
        let (settings, all) = (self.settings, Vec::from_iter(0..self.stations[step].hits.len()));
        for number in 0..self.tracks.len() {
            let (track, station) = (&self.tracks[number], &self.stations[step]);
            if track.misses > settings.track.max_misses {
                continue;
            }
            let [previous, last] = [2, 1].map(|back| self.point(track.links[track.links.len() - back]));
            let ray = Ray::of_track(previous, last, station.z, track.leeway, settings);
            let crossing = formulas::carry_to(last, ray.slopes, station.z);
            let candidates = station.nearest(&all, crossing, settings.track.candidates, settings);
            let choice = cheapest(station.costs(&candidates, last, ray, 0), settings.track.max_hit_cost);

            let track = &mut self.tracks[number];
            track.misses += 1;
            if let Some(choice) = choice {
                track.links.push((step, candidates[choice.candidate]));
                track.leeway = formulas::next_leeway(track.leeway, choice.cost, settings);
                (track.cost, track.misses) = (track.cost + choice.cost, 0);
                track.links.iter().for_each(|&(step, place)| self.stations[step].hits[place].is_used = true);
            }
        }
    }

    /// Each unused hit of the station behind becomes the middle of its cheapest seed, if it has one.
    fn seed_tracks(&mut self, step: usize) {
        let (settings, station) = (self.settings, &self.stations[step]);
        let unused =
            |behind| step.checked_sub(behind).map_or(Vec::new(), |step| self.stations[step].unused());
        let [all_thirds, middles, all_partners, all_beyond_gap] = [0, 1, 2, 3].map(unused);
        for place in middles {
            let middle = self.point((step - 1, place));
            let partners_in = |step: usize, places| {
                let nearest = self.stations[step].nearest(places, middle, settings.seed.partners, settings);
                nearest.into_iter().map(move |place| (step, place))
            };
            let mut partners = Vec::from_iter((0..).zip(partners_in(step - 2, &all_partners)));
            if step > 2 {
                let beyond = (FIRST_GAP_PARTNER..).zip(partners_in(step - 3, &all_beyond_gap));
                partners.extend(
                    beyond.filter(|&(_, it)| formulas::may_bridge_gap(self.point(it), middle, settings)),
                );
            }
            let thirds = station.nearest(&all_thirds, middle, settings.seed.thirds, settings);
            let costs = partners.iter().flat_map(|&(number, partner)| {
                let factor = if number < FIRST_GAP_PARTNER { 1.0 } else { settings.seed.gap_factor };
                let ray = Ray::of_pair(self.point(partner), middle, station.z, factor, settings);
                station.costs(&thirds, middle, ray, number)
            });
            if let Some(Choice { cost, partner, candidate }) = cheapest(costs, settings.seed.max_cost) {
                let (_, partner) =
                    partners.iter().find(|(number, _)| *number == partner).expect("it was tried");
                let links = vec![*partner, (step - 1, place), (step, thirds[candidate])];
                self.tracks.push(Track { links, cost, leeway: 1.0, misses: 0 });
            }
        }
    }

    /// Gives each hit to its best track, and writes the tracks that are left with enough of theirs.
    fn choose_tracks(mut self, out: &mut Vec<u32>) {
        let (settings, tracks) = (self.settings, std::mem::take(&mut self.tracks));
        let mut ranked = Vec::new();
        for (number, Track { links, cost, .. }) in tracks.iter().enumerate() {
            let ends = [links[0], links[links.len() - 1]].map(|link| self.point(link));
            let z_behind = links[0].0.checked_sub(1).map_or(f32::NAN, |step| self.stations[step].z);
            let cost = formulas::final_cost(*cost, ends, z_behind, settings);
            let rank = rules::rank(links.len() as u32, cost, number, settings);
            for &(step, place) in links {
                let owner = &mut self.stations[step].hits[place].owner;
                *owner = rank.max(*owner);
            }
            ranked.push((links, ends, cost, rank));
        }
        for (links, [first, last], cost, rank) in ranked {
            let (hits, count) =
                (links.iter().map(|&(step, place)| &self.stations[step].hits[place]), links.len() as u32);
            let own = hits.clone().filter(|hit| hit.owner == rank).count() as u32;
            if rank > 0 && rules::stands_alone(count, own, settings.track.max_shared) {
                let fit = hits.clone().fold(Fit::around(first), |fit, hit| fit.with(hit.point));
                out.extend(TrackHead::words(fit.line(count as f32).stated(last[2], settings), cost, count));
                out.extend(hits.rev().map(|hit| hit.id.0));
            }
        }
    }
}
