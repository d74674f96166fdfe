//! The lists between stages: columns of words, filled and read a vector at a time.

use std::ops::Range;

use zerocopy::FromZeros;

use super::simd::{MAX_LANES, Register, Shorts, Vector};

/// In a batch: enough to fill the lanes of the last stages, and few enough for the cache.
pub const MAX_FRAMES: usize = 128;

/// A power of two. Places are taken modulo it, which spares the bounds checks; stages never fill it.
pub const CAPACITY: usize = 1 << 15;

/// The odd number of cache lines keeps the columns out of each other's cache sets.
const STRIDE: usize = CAPACITY + 2 * MAX_LANES + 16;

#[derive(FromZeros)]
#[repr(C, align(64))]
pub struct Columns<const N: usize>([[u32; STRIDE]; N]);

impl<const N: usize> Columns<N> {
    #[inline(always)]
    pub fn word(&self, column: usize, place: usize) -> u32 {
        self.0[column][place % CAPACITY]
    }

    /// One of the two indices in a word. Read as `volatile`, or the compiler works out a gather's addresses
    /// in a vector and then spends longer taking them out again.
    #[inline(always)]
    pub fn half(&self, column: usize, place: usize, half: Half) -> u16 {
        let halves: &[u16; 2] = zerocopy::transmute_ref!(&self.0[column][place]);
        // SAFETY: it reads through a reference.
        unsafe { std::ptr::read_volatile(&halves[half as usize]) }
    }

    #[inline(always)]
    pub fn set_row(&mut self, place: usize, row: [f32; N]) {
        for (column, value) in self.0.iter_mut().zip(row) {
            column[place % CAPACITY] = value.to_bits();
        }
    }

    #[inline(always)]
    pub fn words(&self, column: usize, place: usize) -> &[u32] {
        &self.0[column][place % CAPACITY..][..MAX_LANES]
    }

    #[inline(always)]
    pub fn words_mut(&mut self, column: usize, place: usize) -> &mut [u32] {
        &mut self.0[column][place % CAPACITY..][..MAX_LANES]
    }

    #[inline(always)]
    pub fn row(&self, place: usize) -> [f32; N] {
        std::array::from_fn(|column| f32::from_bits(self.word(column, place)))
    }

    /// The rows from `place` on. Lanes past the end of the list hold stale values.
    #[inline(always)]
    pub fn load<V: Vector>(&self, simd: V::Simd, place: usize) -> [V; N] {
        let mut row = [V::load(simd, self.words(0, place)); N];
        for (column, vector) in row.iter_mut().enumerate() {
            *vector = V::load(simd, self.words(column, place));
        }
        row
    }

    #[inline(always)]
    pub fn store<R: Register>(&mut self, place: usize, rows: [R; N]) {
        for (column, vector) in rows.into_iter().enumerate() {
            vector.store(self.words_mut(column, place));
        }
    }

    /// As fixed-point numbers, for [`Self::splat_doubled`].
    #[inline(always)]
    pub fn store_doubled<R: Register>(&mut self, simd: R::Simd, place: usize, rows: [R; N]) {
        for (column, vector) in rows.into_iter().enumerate() {
            vector.to_doubled(simd).store(self.words_mut(column, place));
        }
    }

    /// Each of these rows of fixed-point numbers in turn, in every lane.
    #[inline(always)]
    pub fn splat_doubled<S: Shorts>(
        &self,
        simd: S::Simd,
        rows: Range<usize>,
    ) -> impl Iterator<Item = [S; N]> {
        assert!(rows.end <= CAPACITY);
        rows.map(
            #[inline(always)]
            move |place| {
                let mut row = [S::splat_doubled(simd, 0); N];
                for (vector, column) in row.iter_mut().zip(&self.0) {
                    *vector = S::splat_doubled(simd, column[place]);
                }
                row
            },
        )
    }

    /// One row in every lane.
    #[inline(always)]
    pub fn splat<R: Register>(&self, simd: R::Simd, place: usize) -> [R; N] {
        R::splat_each(simd, self.row(place))
    }

    /// A row for each lane.
    #[inline(always)]
    pub fn gather<R: Register>(&self, simd: R::Simd, places: &[u16; MAX_LANES]) -> [R; N] {
        let mut row = [R::splat(simd, 0.0); N];
        for (column, vector) in row.iter_mut().enumerate() {
            *vector = R::from_fn(
                simd,
                #[inline(always)]
                |lane| self.word(column, places[lane].into()),
            );
        }
        row
    }

    pub fn move_rows(&mut self, rows: Range<usize>, to: usize) {
        self.0.iter_mut().for_each(|column| column.copy_within(rows.clone(), to));
    }

    pub fn column_mut(&mut self, column: usize, rows: Range<usize>) -> &mut [u32] {
        &mut self.0[column][rows]
    }

    /// Appends the lanes in `mask` to a list of `len` rows.
    #[inline(always)]
    pub fn push<V: Vector>(&mut self, len: &mut usize, mask: V::Mask, row: [V; N]) {
        for (column, vector) in row.into_iter().enumerate() {
            vector.store_where(mask, self.words_mut(column, *len));
        }
        *len += V::bits(mask).count_ones() as usize;
    }
}

impl Columns<1> {
    /// As [`Self::push`], for lanes that count up as those of [`Register::counting`] do.
    #[inline(always)]
    pub fn push_counting<R: Register>(&mut self, len: &mut usize, mask: R::Mask, ids: R) {
        ids.store_counting_where(mask, self.words_mut(0, *len));
        *len += R::bits(mask).count_ones() as usize;
    }
}

/// As [`Columns`], of fixed-point numbers.
#[derive(FromZeros)]
#[repr(C, align(64))]
pub struct FixedColumns<const N: usize>([[i16; STRIDE + 16]; N]);

impl<const N: usize> FixedColumns<N> {
    #[inline(always)]
    pub fn store<R: Register>(&mut self, place: usize, rows: [R; N]) {
        for (column, vector) in self.0.iter_mut().zip(rows) {
            vector.store_fixed(&mut column[place % CAPACITY..]);
        }
    }

    #[inline(always)]
    pub fn load<S: Shorts>(&self, simd: S::Simd, place: usize) -> [S; N] {
        let mut row = [S::splat(simd, 0); N];
        for (vector, column) in row.iter_mut().zip(&self.0) {
            *vector = S::load(simd, &column[place % CAPACITY..]);
        }
        row
    }

    pub fn row(&self, place: usize) -> [i16; N] {
        std::array::from_fn(|column| self.0[column][place])
    }
}

/// Which rows of a list belong to which frame of the batch.
#[derive(Clone, Copy, FromZeros)]
pub struct FrameRows {
    starts: [usize; MAX_FRAMES + 1],
}

impl FrameRows {
    #[inline(always)]
    pub fn of(&self, frame: usize) -> Range<usize> {
        self.starts[frame]..self.starts[frame + 1]
    }

    #[inline(always)]
    pub fn of_all(&self, frames: Range<usize>) -> Range<usize> {
        self.starts[frames.start]..self.starts[frames.end]
    }

    /// No frame before `frame` has rows, and the first row is at `place`.
    #[inline(always)]
    pub fn begin(&mut self, frame: usize, place: usize) {
        self.starts[..=frame].fill(place);
    }

    /// Forgets the first so many `frames`, and the rows of those before `kept`. The rest move to the front.
    pub fn slide(&mut self, frames: usize, kept: usize) {
        let (front, first_kept) = (self.starts[0], self.starts[kept]);
        self.starts.copy_within(frames.., 0);
        self.starts.iter_mut().for_each(|start| *start = front + start.saturating_sub(first_kept));
    }

    /// Takes the rows of these frames from `other`.
    #[inline(always)]
    pub fn copy_from(&mut self, other: &Self, frames: Range<usize>) {
        self.starts[frames.start..=frames.end].copy_from_slice(&other.starts[frames.start..=frames.end]);
    }

    /// The rows of the frames before `frame`.
    #[inline(always)]
    pub fn before(&self, frame: usize) -> usize {
        self.starts[frame]
    }

    #[inline(always)]
    pub fn end_frame(&mut self, frame: usize, len: usize) {
        self.starts[frame + 1] = len;
    }
}

/// Remembers which rows a stage passed on, so that it can run across frames without looking at them.
#[derive(FromZeros)]
pub struct Compaction {
    /// For each vector of the input: the rows passed on before it, and its mask.
    steps: [[u32; 2]; CAPACITY / 4 + 1],
}

impl Compaction {
    #[inline(always)]
    pub fn note<V: Vector>(&mut self, place: usize, len: usize, mask: V::Mask) {
        self.steps[place % CAPACITY / V::LANES] = [len as u32, V::bits(mask)];
    }

    /// Moves `rows` from the stage's input to its output, which has `len` rows.
    #[inline(always)]
    pub fn map<V: Vector>(&mut self, frames: usize, len: usize, rows: &mut FrameRows) {
        self.steps[rows.before(frames).div_ceil(V::LANES)] = [len as u32, 0];
        for start in &mut rows.starts[..=frames] {
            let place = *start;
            let [before, mask] = self.steps[place % CAPACITY / V::LANES];
            *start = (before + (mask & ((1 << (place % V::LANES)) - 1)).count_ones()) as usize;
        }
    }
}

/// In memory, which is little-endian.
#[derive(Clone, Copy)]
pub enum Half {
    Low,
    High,
}

/// Two indices in one word.
#[inline(always)]
pub fn low(word: u32) -> u16 {
    word as u16
}

#[inline(always)]
pub fn high(word: u32) -> u16 {
    (word >> 16) as u16
}
