//! Finds the cheapest seed of each unused hit. Its third hits fill the lanes, and its partners take turns.

use std::ops::Range;

use zerocopy::FromZeros;

use super::candidates::{Candidates, Link, MAX_LINKS, Track};
use super::columns::{Column, number, tagged, tags, vectors};
use super::extend_tracks::ActiveTracks;
use super::sort_hits::{Hits, Station};
use super::unused::Unused;
use crate::compute::simd::Register;
use crate::tracking::formulas::{self, Point, Ray};
use crate::tracking::rules::{self, Choice, FIRST_GAP_PARTNER, PARTNER_SHIFT};
use crate::tracking::settings::Settings;

/// The rays of so many middle hits are made at a time.
const BATCH: usize = 32;
const WIDEST_REGISTER: usize = 16;

#[derive(FromZeros)]
pub struct Seeding {
    thirds: Unused,
    middles: Unused,
    partners: Unused,
    beyond_gap: Unused,
    /// For each middle hit.
    keys: Column,
    choices: Column,
    /// The middle hits that have a seed.
    seeded: Column,
    /// For each middle hit of the batch and each of a vector of partners: two slopes, the weight and the base.
    rays: [[[u32; WIDEST_REGISTER]; 4]; BATCH],
}

impl Seeding {
    #[inline(always)]
    pub fn seed<R: Register>(&mut self, simd: R::Simd, step: usize, hits: &Hits, settings: &Settings) {
        let (stations, seed) = (&hits.stations, &settings.seed);
        let beyond_gap = if step > 2 { stations[step - 3] } else { Station { hits: 0, ..stations[0] } };
        self.middles.collect::<R>(simd, stations[step - 1], hits);
        self.thirds.collect::<R>(simd, stations[step], hits);
        self.partners.collect::<R>(simd, stations[step - 2], hits);
        self.beyond_gap.collect::<R>(simd, beyond_gap, hits);
        let count = self.middles.count;
        for first in vectors::<R>(count) {
            formulas::key(self.middles.points.load::<R>(simd, first), settings).store(self.keys.from(first));
            number::<R>(simd, rules::tagged(seed.max_cost, 0)).store(self.choices.from(first));
        }
        self.thirds.open_windows::<R>(simd, stations[step], hits, (&self.keys, count), seed.thirds);
        self.partners.open_windows::<R>(simd, stations[step - 2], hits, (&self.keys, count), seed.partners);
        let z = R::splat(simd, stations[step].z);
        for first in (0..count).step_by(BATCH) {
            self.try_partners(simd, first..count.min(first + BATCH), z, settings);
        }
        if seed.gap_max_impact_mm > 0.0 {
            self.beyond_gap.open_windows::<R>(simd, beyond_gap, hits, (&self.keys, count), seed.partners);
            self.try_beyond_gap(simd, z, settings);
        }
    }

    #[inline(always)]
    fn try_partners<R: Register>(&mut self, simd: R::Simd, middles: Range<usize>, z: R, settings: &Settings) {
        for first_partner in vectors::<R>(self.partners.window) {
            // A pass of its own, since its divisions would hold up the next.
            for middle in middles.clone() {
                let partners =
                    self.partners.points.load(simd, self.partners.starts[middle] as usize + first_partner);
                let Ray { slopes: [tx, ty], weight, base } = Ray::of_pair(
                    partners,
                    self.middles.points.splat(simd, middle),
                    z,
                    z.constant(1.0),
                    settings,
                );
                for (column, part) in self.rays[middle % BATCH].iter_mut().zip([tx, ty, weight, base]) {
                    part.store(column);
                }
            }
            let partners = first_partner..self.partners.window.min(first_partner + R::LANES);
            for first in (0..self.thirds.window).step_by(2 * R::LANES) {
                if self.thirds.window - first > R::LANES {
                    self.try_thirds::<R, 2>(simd, middles.clone(), partners.clone(), first);
                } else {
                    self.try_thirds::<R, 1>(simd, middles.clone(), partners.clone(), first);
                }
            }
        }
    }

    /// Holds the rays against so many vectors of third hits, from `first` on. Those share the loads of each ray.
    #[inline(always)]
    fn try_thirds<R: Register, const VECTORS: usize>(
        &mut self,
        simd: R::Simd,
        middles: Range<usize>,
        partners: Range<usize>,
        first: usize,
    ) {
        let (zero, turns) = (R::splat(simd, 0.0), partners.len().min(R::LANES));
        let mut third_tags = [zero; VECTORS];
        for (vector, own) in third_tags.iter_mut().enumerate() {
            *own = tags(simd, first + vector * R::LANES, self.thirds.window);
        }
        for middle in middles {
            let (rays, start) = (&self.rays[middle % BATCH], self.thirds.starts[middle] as usize + first);
            let (mut offsets, mut least) = ([[zero; 3]; VECTORS], [zero.constant(f32::MAX); VECTORS]);
            for (vector, own) in offsets.iter_mut().enumerate() {
                *own = formulas::offset(
                    self.middles.points.splat(simd, middle),
                    self.thirds.points.load(simd, start + vector * R::LANES),
                );
            }
            let mut tag = number::<R>(simd, (partners.start as u32) << PARTNER_SHIFT);
            for turn in 0..turns {
                let [tx, ty, weight, base] = rays;
                let slopes = [number(simd, tx[turn]), number(simd, ty[turn])];
                let ray =
                    Ray::<R> { slopes, weight: number(simd, weight[turn]), base: number(simd, base[turn]) };
                for (least, offset) in least.iter_mut().zip(offsets) {
                    *least = tagged(ray.cost(offset), tag).lesser(*least);
                }
                tag = tag.add_word(1 << PARTNER_SHIFT);
            }
            let mut choice = number::<R>(simd, self.choices[middle]);
            for (least, tags) in least.into_iter().zip(third_tags) {
                choice = least.keep_and_set(u32::MAX, tags).lesser(choice);
            }
            self.choices[middle] = choice.least().to_bits();
        }
    }

    /// Few pairs may bridge a gap, so they are picked out first.
    #[inline(always)]
    fn try_beyond_gap<R: Register>(&mut self, simd: R::Simd, z: R, settings: &Settings) {
        let (partners, factor) = (&self.beyond_gap.points, z.constant(settings.seed.gap_factor));
        for first_partner in vectors::<R>(self.beyond_gap.window) {
            let present = R::bits(R::first(simd, self.beyond_gap.window - first_partner));
            for row in 0..self.middles.count {
                let start = self.beyond_gap.starts[row] as usize + first_partner;
                let middle: Point<R> = self.middles.points.splat(simd, row);
                let mut lanes =
                    present & R::bits(formulas::may_bridge_gap(partners.load(simd, start), middle, settings));
                while lanes != 0 {
                    let lane = lanes.trailing_zeros() as usize;
                    lanes &= lanes - 1;
                    let ray = Ray::of_pair(partners.splat(simd, start + lane), middle, z, factor, settings);
                    let partner = ((FIRST_GAP_PARTNER + first_partner + lane) as u32) << PARTNER_SHIFT;
                    let mut choice = number::<R>(simd, self.choices[row]);
                    for first in vectors::<R>(self.thirds.window) {
                        let thirds = self.thirds.points.load(simd, self.thirds.starts[row] as usize + first);
                        let tags = tags::<R>(simd, first, self.thirds.window).add_word(partner);
                        choice = tagged(ray.cost(formulas::offset(middle, thirds)), tags).lesser(choice);
                    }
                    self.choices[row] = choice.least().to_bits();
                }
            }
        }
    }

    #[inline(always)]
    pub fn start_tracks(
        &mut self,
        step: usize,
        hits: &Hits,
        found: &mut Candidates,
        growing: &mut ActiveTracks,
        settings: &Settings,
    ) {
        let (limit, mut seeds) = (rules::tagged(settings.seed.max_cost, 0), 0);
        for middle in 0..self.middles.count {
            self.seeded[seeds] = middle as u32;
            seeds += usize::from(self.choices[middle] < limit);
        }
        let (tracks, links, rows) = (found.track_count, found.link_count, growing.count);
        for new in 0..seeds {
            let (middle, number) = (self.seeded[new] as usize, tracks + new);
            let Choice { cost, partner, candidate } = Choice::of(self.choices[middle]);
            let gaps = partner / FIRST_GAP_PARTNER;
            let partner = [&self.partners, &self.beyond_gap][gaps].place(middle, partner % FIRST_GAP_PARTNER);
            let seed = [partner, self.middles.places[middle] as u16, self.thirds.place(middle, candidate)];
            found.tracks[number] =
                Track { seed, last: seed[2], hits: 3, first_step: (step - 2 - gaps) as u16, cost };
            for (link, hit) in (links + 3 * new..).zip(seed) {
                found.links[link % MAX_LINKS] = Link { track: number as u16, hit };
            }
            growing.set(rows + new, number, self.middles.points.get(middle), hits.points.get(seed[2].into()));
        }
        (found.track_count, found.link_count, growing.count) =
            (tracks + seeds, links + 3 * seeds, rows + seeds);
    }
}
