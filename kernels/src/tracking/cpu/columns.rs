//! Lists of a fixed size, each with one coordinate, so that a vector is one load.
//!
//! Every place fits in 16 bits, which `limits.hits` sees to. Cutting an index to those proves that it is in bounds, and
//! all columns of a struct lie at fixed offsets from one address. Only the pages in use are ever touched.

use std::ops::{Index, IndexMut};

use zerocopy::FromZeros;

use crate::compute::simd::Register;
use crate::tracking::formulas::Point;
use crate::tracking::rules::TAG_BITS;

/// Room after a list: for the largest window to run past its end, and a vector more.
pub const PADDING: usize = 80;
pub const PLACES: usize = 1 << u16::BITS;

/// What lies past the part in use is stale.
#[derive(FromZeros)]
pub struct Column<T = u32>([T; PLACES + PADDING]);

/// No place is past the end, so this changes none. It spares the bounds checks.
#[inline(always)]
fn in_bounds(place: usize) -> usize {
    place % PLACES
}

impl<T> Index<usize> for Column<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, place: usize) -> &T {
        &self.0[in_bounds(place)]
    }
}

impl<T> IndexMut<usize> for Column<T> {
    #[inline(always)]
    fn index_mut(&mut self, place: usize) -> &mut T {
        &mut self.0[in_bounds(place)]
    }
}

impl<T> Column<T> {
    #[inline(always)]
    pub fn from(&mut self, first: usize) -> &mut [T] {
        &mut self.0[in_bounds(first)..]
    }
}

impl Column {
    #[inline(always)]
    pub fn load<R: Register>(&self, simd: R::Simd, first: usize) -> R {
        R::load(simd, &self.0[in_bounds(first)..])
    }
}

/// A float that a list holds, in all lanes.
#[inline(always)]
pub fn number<R: Register>(simd: R::Simd, word: u32) -> R {
    R::splat(simd, f32::from_bits(word))
}

#[derive(FromZeros)]
pub struct Columns(pub [Column; 3]);

impl Columns {
    #[inline(always)]
    pub fn get(&self, place: usize) -> [u32; 3] {
        let [x, y, z] = &self.0;
        [x[place], y[place], z[place]]
    }

    #[inline(always)]
    pub fn point(&self, place: usize) -> Point<f32> {
        let [x, y, z] = self.get(place);
        [f32::from_bits(x), f32::from_bits(y), f32::from_bits(z)]
    }

    /// One point, in all lanes.
    #[inline(always)]
    pub fn splat<R: Register>(&self, simd: R::Simd, place: usize) -> Point<R> {
        let [x, y, z] = self.get(place);
        [number(simd, x), number(simd, y), number(simd, z)]
    }

    #[inline(always)]
    pub fn load<R: Register>(&self, simd: R::Simd, first: usize) -> Point<R> {
        let [x, y, z] = &self.0;
        [x.load(simd, first), y.load(simd, first), z.load(simd, first)]
    }

    #[inline(always)]
    pub fn set(&mut self, place: usize, point: [u32; 3]) {
        let [x, y, z] = &mut self.0;
        [x[place], y[place], z[place]] = point;
    }

    #[inline(always)]
    pub fn store<R: Register>(&mut self, first: usize, points: Point<R>) {
        for (column, part) in self.0.iter_mut().zip(points) {
            part.store(column.from(first));
        }
    }

    #[inline(always)]
    pub fn store_where<R: Register>(&mut self, first: usize, mask: R::Mask, points: Point<R>) {
        for (column, part) in self.0.iter_mut().zip(points) {
            part.store_where(mask, column.from(first));
        }
    }

    /// Repeats the start of a list after its end, so that a window of this size need not wrap.
    #[inline(always)]
    pub fn wrap_around<R: Register>(&mut self, simd: R::Simd, first: usize, length: usize, window: usize) {
        for done in vectors::<R>(window) {
            self.store::<R>(first + length + done, self.load(simd, first + done));
        }
    }
}

/// Where each vector of a list of this length starts.
#[inline(always)]
pub fn vectors<R: Register>(length: usize) -> impl Iterator<Item = usize> {
    (0..length.div_ceil(R::LANES)).map(|vector| vector * R::LANES)
}

/// The tags of a window's candidates from `first` on. Those past its end turn any cost into NaN.
#[inline(always)]
pub fn tags<R: Register>(simd: R::Simd, first: usize, window: usize) -> R {
    R::counting(simd, first).only_first(simd, window - first)
}

#[inline(always)]
pub fn tagged<R: Register>(costs: R, tags: R) -> R {
    costs.keep_and_set(!TAG_BITS, tags)
}
