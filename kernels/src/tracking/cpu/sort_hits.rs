//! Checks each station's hits, and sorts them into as many bins as there are hits.

use std::ops::Range;

use thresher_layout::Reason;
use zerocopy::FromZeros;

use super::columns::{Column, Columns, PADDING, vectors};
use crate::compute::simd::{MAX_LANES, Register};
use crate::tracking::event::{Points, SearchResult};
use crate::tracking::formulas::{self, NEVER, Point};
use crate::tracking::product::HitId;
use crate::tracking::rules::{Depths, MAX_STATIONS, REPEAT_REACH};
use crate::tracking::settings::Settings;

#[derive(Clone, Copy, FromZeros)]
pub struct Station {
    /// Where its part of each list begins.
    pub first: usize,
    pub hits: usize,
    pub z: f32,
}

impl Station {
    #[inline(always)]
    pub fn store_bins<R: Register>(&self, keys: R, bins: &mut [u32]) {
        formulas::bin(keys, keys.constant(self.hits as f32)).store_whole(bins);
    }
}

/// The stations lie one after another, with padding between.
#[derive(FromZeros)]
pub struct Hits {
    pub station_count: usize,
    /// In the order of the sweep.
    pub stations: [Station; MAX_STATIONS],
    pub points: Columns,
    pub ids: Column,
    /// 0 or 1.
    pub used: Column,
    /// Where each bin starts in its station, and where the last ends.
    starts: Column,
    /// For each hit of the station in hand, in the input's order: its bin, and its place in that.
    bins: Column,
    places: Column,
}

impl Hits {
    /// The place in a station of the middle of one of its bins.
    #[inline(always)]
    pub fn centre(&self, station: &Station, bin: u32) -> usize {
        let bin = station.first + bin as usize;
        (self.starts[bin] + self.starts[bin + 1]) as usize / 2
    }

    #[inline(always)]
    pub fn sort<R: Register>(&mut self, simd: R::Simd, event: Points, settings: &Settings) -> SearchResult {
        let (mut first, mut depths) = (REPEAT_REACH, Depths::START);
        for (step, layers) in event.stations(settings.detector.layers_per_station).enumerate() {
            let span = event.span(layers.clone());
            let mut station = Station { first, hits: span.len(), z: f32::NAN };
            let extent = self.find_bins::<R>(simd, &event.items[span.start..], &station, settings)?;
            if station.hits > 0 {
                station.z = depths.middle(extent, settings).ok_or(Reason::Damaged)?;
            }
            self.scatter(event, layers, &station);
            (self.stations[step], self.station_count) = (station, step + 1);
            first += station.hits + PADDING + REPEAT_REACH;
        }
        // Apart from the scattering, since a vector cannot be loaded from single words that are still being stored.
        let mut repeats = 0;
        for step in 0..self.station_count {
            let station = self.stations[step];
            self.points.wrap_around::<R>(
                simd,
                station.first,
                station.hits,
                settings.track.candidates as usize,
            );
        }
        for step in 0..self.station_count {
            repeats += self.mark_repeats::<R>(simd, self.stations[step]);
        }
        Ok(repeats)
    }

    /// `items` starts with the station's. Returns their lowest and highest z.
    #[inline(always)]
    fn find_bins<R: Register>(
        &mut self,
        simd: R::Simd,
        items: &[[u32; 3]],
        station: &Station,
        settings: &Settings,
    ) -> Result<[f32; 2], Reason> {
        let far = R::splat(simd, NEVER);
        let (mut low, mut negated_high, mut implausible) = (far, far, R::first(simd, 0));
        for first in vectors::<R>(station.hits) {
            let (hits, present) =
                (load_items::<R>(simd, &items[first..]), R::first(simd, station.hits - first));
            implausible = implausible | (present & !formulas::is_plausible(hits, settings));
            low = R::select(present, hits[2], far).lesser(low);
            negated_high = R::select(present, -hits[2], far).lesser(negated_high);
            station.store_bins(formulas::key(hits, settings), self.bins.from(first));
        }
        if R::bits(implausible) == 0 {
            Ok([low.least(), -negated_high.least()])
        } else {
            Err(Reason::Damaged)
        }
    }

    #[inline(always)]
    fn scatter(&mut self, event: Points, layers: Range<usize>, &Station { first, hits, .. }: &Station) {
        self.starts.from(first)[..hits + 2].fill(0);
        for hit in 0..hits {
            let count = &mut self.starts[first + self.bins[hit] as usize];
            self.places[hit] = *count;
            *count += 1;
        }
        let mut before = 0;
        for start in &mut self.starts.from(first)[..hits + 2] {
            before += std::mem::replace(start, before);
        }
        let mut hit = 0;
        for layer in layers {
            for (id, &item) in (HitId::new(layer, 0).0..).zip(event.layer(layer)) {
                let place =
                    first + (self.starts[first + self.bins[hit] as usize] + self.places[hit]) as usize;
                self.points.set(place, item);
                self.ids[place] = id;
                hit += 1;
            }
        }
        self.points.0[0].from(first - REPEAT_REACH)[..REPEAT_REACH].fill(f32::NAN.to_bits());
    }

    #[inline(always)]
    fn mark_repeats<R: Register>(&mut self, simd: R::Simd, station: Station) -> u32 {
        let mut repeats = 0;
        for done in vectors::<R>(station.hits) {
            let first = station.first + done;
            let hits = self.points.load::<R>(simd, first);
            let mut is_repeat = R::first(simd, 0);
            for back in 1..REPEAT_REACH + 1 {
                is_repeat = is_repeat | formulas::coincide(self.points.load(simd, first - back), hits);
            }
            R::splat(simd, 0.0).count_where(is_repeat).store(self.used.from(first));
            repeats += R::bits(is_repeat & R::first(simd, station.hits - done)).count_ones();
        }
        repeats
    }
}

/// Near the chunk's end, the lanes past it are zeros.
#[inline(always)]
fn load_items<R: Register>(simd: R::Simd, items: &[[u32; 3]]) -> Point<R> {
    if items.len() > R::LANES {
        return R::load_threes(simd, items.as_flattened());
    }
    let mut padded = [[0; 3]; MAX_LANES];
    padded[..items.len()].copy_from_slice(items);
    R::load_threes(simd, padded.as_flattened())
}
