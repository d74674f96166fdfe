//! Joins the tracks of an event into trees. A point carries no energy, so only geometry decides.
//!
//! Each track is held against a fixed number of others' hits, so the work grows as the event does. It is little,
//! and the host does it for every backend.

use thresher_layout::Chunk;
use zerocopy::{FromBytes, IntoBytes};

use super::keys::TreeSettings;
use crate::tracking::event::Points;
use crate::tracking::formulas::{Point, carry_to, slopes};
use crate::tracking::product::{Branch, Origin, tracks_in};
use crate::tracking::settings::Settings;

/// In each station, a track's beginning is held against so many tracks to either side of it in x.
const NEIGHBOURS: usize = 6;

/// A track at one of its hits.
#[derive(Clone, Copy)]
struct Crossing {
    point: Point<f32>,
    /// Towards its next hit; at the last, from the one before.
    slopes: [f32; 2],
    track: u32,
    /// The track's first station.
    begins: usize,
}

impl Crossing {
    fn squared_miss(&self, [x, y, z]: Point<f32>) -> f32 {
        let run = z - self.point[2];
        (self.point[0] + self.slopes[0] * run - x).powi(2)
            + (self.point[1] + self.slopes[1] * run - y).powi(2)
    }
}

pub struct Tree {
    settings: TreeSettings,
    layers_per_station: usize,
    /// For each station, in the order of x.
    crossings: Vec<Vec<Crossing>>,
    /// The first of each track.
    beginnings: Vec<Crossing>,
    branches: Vec<Branch>,
}

impl Tree {
    pub fn new(settings: TreeSettings, search: &Settings) -> Self {
        let layers_per_station = search.detector.layers_per_station as usize;
        Self {
            settings,
            layers_per_station,
            crossings: Vec::new(),
            beginnings: Vec::new(),
            branches: Vec::new(),
        }
    }

    /// The product ends with this frame's tracks, from `first_track` on.
    pub fn append_branches(
        &mut self,
        chunk: &Chunk,
        frame: usize,
        first_track: usize,
        product: &mut Vec<u32>,
    ) {
        self.collect(Points::of(chunk, frame), &product[first_track..]);
        self.branches.clear();
        for track in 0..self.beginnings.len() {
            self.branches.push(self.branch_of(&self.beginnings[track]));
        }
        // The earlier of a pair goes first, so that the later can take what it has.
        for station in &self.crossings {
            for own in station.iter().filter(|it| it.point == self.beginnings[it.track as usize].point) {
                if let Some(elder) = self.elder_sibling(own) {
                    let elder = &mut self.branches[elder.track as usize];
                    if elder.origin == Origin::Entering as u32 {
                        elder.origin = Origin::Photon as u32;
                    }
                    self.branches[own.track as usize] = *elder;
                }
            }
        }
        product.extend(<[u32]>::ref_from_bytes(self.branches.as_bytes()).expect("they are made of words"));
    }

    fn collect(&mut self, event: Points, tracks: &[u32]) {
        self.crossings.resize_with(event.layers().div_ceil(self.layers_per_station), Vec::new);
        self.crossings.iter_mut().for_each(Vec::clear);
        self.beginnings.clear();
        for (track, hits) in (0..).zip(tracks_in(tracks).map(|track| track.hits)) {
            let point = |hit: usize| event.layer(hits[hit].layer())[hits[hit].place()].map(f32::from_bits);
            let station = |hit: usize| hits[hit].layer() / self.layers_per_station;
            for hit in 0..hits.len() {
                let from = hit.min(hits.len() - 2);
                let crossing = Crossing {
                    point: point(hit),
                    slopes: slopes(point(from), point(from + 1)),
                    track,
                    begins: station(0),
                };
                self.crossings[station(hit)].push(crossing);
                self.beginnings.extend((hit == 0).then_some(crossing));
            }
        }
        self.crossings
            .iter_mut()
            .for_each(|station| station.sort_by(|a, b| a.point[0].total_cmp(&b.point[0])));
    }

    /// The tracks in a station that lie next to where `own` points back to.
    fn near(&self, station: usize, own: &Crossing) -> &[Crossing] {
        let all = &self.crossings[station];
        let Some(any) = all.first() else { return all };
        let [x, ..] = carry_to(own.point, own.slopes, any.point[2]);
        let centre = all.partition_point(|it| it.point[0] < x);
        &all[centre.saturating_sub(NEIGHBOURS)..all.len().min(centre + NEIGHBOURS)]
    }

    /// As if the track had no sibling. A parent begins in an earlier station, so the tree has no loops.
    fn branch_of(&self, own: &Crossing) -> Branch {
        let TreeSettings { attach_mm, photon_angle_rad, .. } = self.settings;
        let (origin, parent) = if let Some(before) = own.begins.checked_sub(1) {
            let passing = self.near(own.begins, own).iter().chain(self.near(before, own));
            let passing =
                passing.filter(|it| it.begins < own.begins).map(|it| (it.squared_miss(own.point), it));
            let earlier = (0..own.begins).flat_map(|station| self.near(station, own));
            let radiating =
                earlier.map(|it| (it.squared_miss(own.point) / (own.point[2] - it.point[2]).powi(2), it));
            match least_under(attach_mm, passing) {
                Some(parent) => (Origin::Track, Some(parent)),
                None => (Origin::Photon, least_under(photon_angle_rad, radiating)),
            }
        } else {
            (Origin::Entering, None)
        };
        let parent = parent.map_or(Branch::NONE, |it| it.track);
        Branch { origin: origin as u32, parent, vertex: own.track, point_mm: own.point }
    }

    /// A pair often shares its first pixel, so one of the two may begin a station later.
    fn elder_sibling(&self, own: &Crossing) -> Option<Crossing> {
        let is_elder =
            |it: &&Crossing| (it.begins, it.point[0], it.track) < (own.begins, own.point[0], own.track);
        let stations = own.begins.saturating_sub(1)..=own.begins;
        let beginning = stations
            .flat_map(|station| self.near(station, own).iter().filter(move |it| it.begins == station));
        least_under(
            self.settings.pair_mm,
            beginning.filter(is_elder).map(|it| (own.squared_miss(it.point), it)),
        )
        .copied()
    }
}

fn least_under<'a>(most: f32, squares: impl Iterator<Item = (f32, &'a Crossing)>) -> Option<&'a Crossing> {
    squares.filter(|(square, _)| *square < most * most).min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, it)| it)
}
