//! Gives each growing track its cheapest hit in the next station.

use zerocopy::FromZeros;

use super::candidates::{Candidates, Link, MAX_LINKS};
use super::columns::{Column, Columns, number, tagged, tags, vectors};
use super::sort_hits::{Hits, Station};
use crate::compute::simd::Register;
use crate::tracking::formulas::{self, Ray};
use crate::tracking::rules::{self, Choice, Window};
use crate::tracking::settings::Settings;

/// The tracks that have not ended.
#[derive(FromZeros)]
pub struct ActiveTracks {
    pub count: usize,
    previous: Columns,
    last: Columns,
    numbers: Column,
    misses: Column,
    leeways: Column,
    /// The rest is of the step in hand. These are each ray's slopes and weight.
    rays: Columns,
    /// First a bin, then where its window starts, and last the tagged cost of each new link.
    starts: Column,
    /// The least tagged cost, and that hit.
    choices: Column,
    chosen: Columns,
}

impl ActiveTracks {
    /// For a new seed.
    #[inline(always)]
    pub fn set(&mut self, row: usize, number: usize, previous: [u32; 3], last: [u32; 3]) {
        self.previous.set(row, previous);
        self.last.set(row, last);
        (self.numbers[row], self.misses[row], self.leeways[row]) = (number as u32, 0, 1.0_f32.to_bits());
    }

    #[inline(always)]
    pub fn extend<R: Register>(
        &mut self,
        simd: R::Simd,
        step: usize,
        hits: &mut Hits,
        found: &mut Candidates,
        settings: &Settings,
    ) {
        let (station, limit) = (hits.stations[step], rules::tagged(settings.track.max_hit_cost, 0));
        self.aim::<R>(simd, &station, limit, settings);
        self.choose::<R>(simd, &station, hits, settings.track.candidates);
        self.link(&station, hits, found, limit);
        self.move_on::<R>(simd, limit, settings);
    }

    #[inline(always)]
    fn aim<R: Register>(&mut self, simd: R::Simd, station: &Station, limit: u32, settings: &Settings) {
        let z = R::splat(simd, station.z);
        for first in vectors::<R>(self.count) {
            let (last, leeways) = (self.last.load(simd, first), self.leeways.load(simd, first));
            let Ray { slopes, weight, .. } =
                Ray::of_track(self.previous.load(simd, first), last, z, leeways, settings);
            self.rays.store(first, [slopes[0], slopes[1], weight]);
            station.store_bins(
                formulas::key(formulas::carry_to(last, slopes, z), settings),
                self.starts.from(first),
            );
            number::<R>(simd, limit).store(self.choices.from(first));
        }
    }

    #[inline(always)]
    fn choose<R: Register>(&mut self, simd: R::Simd, station: &Station, hits: &Hits, candidates: u32) {
        let (count, window) = (self.count, station.hits.min(candidates as usize));
        if window == station.hits {
            self.starts.from(0)[..count].fill(0);
        } else {
            for row in 0..count {
                self.starts[row] =
                    Window::start_within(hits.centre(station, self.starts[row]), window, station.hits) as u32;
            }
        }
        for first in vectors::<R>(window) {
            let tags = tags::<R>(simd, first, window);
            for row in 0..count {
                let [tx, ty, weight] = self.rays.splat::<R>(simd, row);
                let ray = Ray { slopes: [tx, ty], weight, base: R::splat(simd, 0.0) };
                let candidates = hits.points.load(simd, station.first + first + self.starts[row] as usize);
                let costs = ray.cost(formulas::offset(self.last.splat(simd, row), candidates));
                self.choices[row] =
                    tagged(costs, tags).lesser(number(simd, self.choices[row])).least().to_bits();
            }
        }
    }

    #[inline(always)]
    fn link(&mut self, station: &Station, hits: &mut Hits, found: &mut Candidates, limit: u32) {
        let mut link_count = found.link_count;
        for row in 0..self.count {
            let (word, number) = (self.choices[row], self.numbers[row]);
            let hit = station.first
                + rules::wrap(self.starts[row] as usize + Choice::of(word).candidate, station.hits);
            self.chosen.set(row, hits.points.get(hit));
            found.links[link_count % MAX_LINKS] = Link { track: number as u16, hit: hit as u16 };
            self.starts[link_count - found.link_count] = word;
            link_count += usize::from(word < limit);
        }
        for new in 0..link_count - found.link_count {
            let Link { track, hit } = found.links[(found.link_count + new) % MAX_LINKS];
            let track = &mut found.tracks[track.into()];
            (track.hits, track.last, track.cost) =
                (track.hits + 1, hit, track.cost + Choice::of(self.starts[new]).cost);
            for marked in [hit, track.seed[0], track.seed[1], track.seed[2]] {
                hits.used[marked.into()] = 1;
            }
        }
        found.link_count = link_count;
    }

    #[inline(always)]
    fn move_on<R: Register>(&mut self, simd: R::Simd, limit: u32, settings: &Settings) {
        let mut kept = 0;
        for first in vectors::<R>(self.count) {
            let (choices, leeways) = (self.choices.load::<R>(simd, first), self.leeways.load(simd, first));
            let is_found = choices.word_less(number(simd, limit));
            let leeways = R::select(
                is_found,
                formulas::next_leeway(leeways, tagged(choices, number(simd, 0)), settings),
                leeways,
            );
            let misses = R::select(is_found, number(simd, 0), self.misses.load::<R>(simd, first).add_word(1));
            let goes_on = misses.word_less(number(simd, settings.track.max_misses + 1))
                & R::first(simd, self.count - first);
            let (mut older, mut newer) =
                (self.previous.load::<R>(simd, first), self.last.load::<R>(simd, first));
            for (axis, hit) in self.chosen.load(simd, first).into_iter().enumerate() {
                older[axis] = R::select(is_found, newer[axis], older[axis]);
                newer[axis] = R::select(is_found, hit, newer[axis]);
            }
            self.previous.store_where(kept, goes_on, older);
            self.last.store_where(kept, goes_on, newer);
            leeways.store_where(goes_on, self.leeways.from(kept));
            misses.store_where(goes_on, self.misses.from(kept));
            self.numbers.load::<R>(simd, first).store_where(goes_on, self.numbers.from(kept));
            kept += R::bits(goes_on).count_ones() as usize;
        }
        self.count = kept;
    }
}
