//! The unused hits of one station, and each middle hit's window among them.

use zerocopy::FromZeros;

use super::columns::{Column, Columns, number, vectors};
use super::sort_hits::{Hits, Station};
use crate::compute::simd::Register;
use crate::tracking::rules::{self, Window};

#[derive(FromZeros)]
pub struct Unused {
    pub count: usize,
    /// The size of the windows.
    pub window: usize,
    pub points: Columns,
    /// Their places in [`Hits`].
    pub places: Column,
    /// For each middle hit: first its bin in this station, and then where its window starts in this list.
    pub starts: Column,
    /// For each vector of the station's hits: how many before it are unused, and which of its own.
    tallies: Column<[u32; 2]>,
}

impl Unused {
    #[inline(always)]
    pub fn collect<R: Register>(&mut self, simd: R::Simd, station: Station, hits: &Hits) {
        let mut count = 0;
        for vector in 0..station.hits / R::LANES + 1 {
            let first = station.first + vector * R::LANES;
            let is_unused = hits.used.load::<R>(simd, first).word_less(number(simd, 1))
                & R::first(simd, station.hits - vector * R::LANES);
            self.points.store_where::<R>(count, is_unused, hits.points.load(simd, first));
            R::counting(simd, first).store_where(is_unused, self.places.from(count));
            self.tallies[vector] = [count as u32, R::bits(is_unused)];
            count += R::bits(is_unused).count_ones() as usize;
        }
        self.count = count;
    }

    /// `keys` are those of so many middle hits.
    #[inline(always)]
    pub fn open_windows<R: Register>(
        &mut self,
        simd: R::Simd,
        station: Station,
        hits: &Hits,
        (keys, middles): (&Column, usize),
        size: u32,
    ) {
        let count = self.count;
        self.window = count.min(size as usize);
        if self.window == count {
            return self.starts.from(0)[..middles].fill(0);
        }
        for first in vectors::<R>(middles) {
            station.store_bins(keys.load::<R>(simd, first), self.starts.from(first));
        }
        for middle in 0..middles {
            let centre = hits.centre(&station, self.starts[middle]);
            let [before, lanes] = self.tallies[centre / R::LANES];
            let centre = before + (lanes & ((1 << (centre % R::LANES)) - 1)).count_ones();
            self.starts[middle] = Window::start_within(centre as usize, self.window, count) as u32;
        }
        self.points.wrap_around::<R>(simd, 0, count, self.window);
    }

    /// The place in [`Hits`] of a candidate in a middle hit's window.
    #[inline(always)]
    pub fn place(&self, middle: usize, candidate: usize) -> u16 {
        self.places[rules::wrap(self.starts[middle] as usize + candidate, self.count)] as u16
    }
}
