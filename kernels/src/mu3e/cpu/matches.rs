//! The matches of a join, noted as masks and turned into rows afterwards.
//!
//! Most tests of a vector match nothing, and noting a mask takes no branch and no vector unit.

use zerocopy::FromZeros;

use crate::compute::queue::{Columns, Half};

/// Each entry is a mask that is not empty, and above it the row that its first lane stands for.
#[derive(FromZeros)]
pub struct Matches([u64; 1 << 16]);

/// How far [`Matches`] is filled.
#[derive(Clone, Copy, Default)]
pub struct Filled {
    entries: usize,
    pub rows: usize,
}

impl Matches {
    #[inline(always)]
    pub fn note(&mut self, filled: &mut Filled, lanes: u32, first_row: usize) {
        self.0[filled.entries as u16 as usize] = u64::from(lanes) | (first_row as u64) << 32;
        filled.entries += usize::from(lanes != 0);
        filled.rows += lanes.count_ones() as usize;
    }

    /// Writes a row for each match. The lanes count in this half of it.
    #[inline(always)]
    pub fn list(&self, filled: Filled, half: Half, out: &mut Columns<1>) {
        /// So many are written whether they are there or not. Few entries have more.
        const USUAL: usize = 4;
        let mut len = 0;
        for &entry in &self.0[..filled.entries] {
            let (mut lanes, first, mut place) = (entry as u32, (entry >> 32) as u32, len);
            len += lanes.count_ones() as usize;
            while {
                for row in &mut out.words_mut(0, place)[..USUAL] {
                    let id = first.wrapping_add(lanes.trailing_zeros() << (16 * half as u32));
                    // SAFETY: it writes through a reference. Volatile, or the compiler packs the four into a vector.
                    unsafe { std::ptr::write_volatile(row, id) };
                    lanes &= lanes.wrapping_sub(1);
                }
                lanes != 0
            } {
                place += USUAL;
            }
        }
    }
}
