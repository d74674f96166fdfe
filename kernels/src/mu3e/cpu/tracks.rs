//! The tracks that a batch has settled on. For raw hits, those of its last frames go on into the next batch.

use std::ops::Range;

use thresher_layout::LAYERS;
use zerocopy::FromZeros;

use super::batch::{Batch, CARRIED_FRAMES};
use crate::compute::queue::{CAPACITY, Columns, FrameRows, high, low};
use crate::compute::simd::{MAX_LANES, Register};
use crate::mu3e::formulas::helix::Helix;
use crate::mu3e::formulas::timing::TrackTime;
use crate::mu3e::raw::FRAME_NS;

/// Positrons fill the lower half of the list, and electrons the upper.
const FIRST_ELECTRON: usize = CAPACITY / 2;

/// So many more of one charge fit, beside those that are carried over at the greatest `limits.tracks`.
pub const fn room_for_tracks(timed: bool) -> usize {
    FIRST_ELECTRON - MAX_LANES - if timed { CARRIED_FRAMES * 1024 } else { 0 }
}

/// One track by itself. The time of one on points means nothing.
#[derive(Clone, Copy, FromZeros)]
pub struct Track {
    pub hits: [u16; LAYERS],
    pub helix: [f32; 11],
    pub time: f32,
}

impl Track {
    /// A helix and a time for each lane.
    #[inline(always)]
    pub fn gather<'a, R: Register>(simd: R::Simd, track: impl Fn(usize) -> &'a Self) -> (Helix<R>, R) {
        let mut row = [R::splat(simd, 0.0); 12];
        for (column, vector) in row.iter_mut().enumerate() {
            *vector = R::from_fn(
                simd,
                #[inline(always)]
                |lane| track(lane).helix.get(column).unwrap_or(&track(lane).time).to_bits(),
            );
        }
        let [helix @ .., time] = row;
        (Helix::from_row(helix), time)
    }
}

#[derive(FromZeros)]
pub struct Tracks {
    /// As (a, b) and (c, d).
    pub hits: Columns<2>,
    pub helices: Columns<11>,
    pub times: Columns<2>,
    pub positrons: FrameRows,
    pub electrons: FrameRows,
}

impl Tracks {
    #[inline(always)]
    pub fn clear(&mut self) {
        self.positrons.begin(0, 0);
        self.electrons.begin(0, FIRST_ELECTRON);
    }

    #[inline(always)]
    pub fn count(&self, frame: usize) -> usize {
        self.positrons.of(frame).len() + self.electrons.of(frame).len()
    }

    /// The rows of each charge.
    #[inline(always)]
    pub fn of_all(&self, frames: Range<usize>) -> [Range<usize>; 2] {
        [self.positrons.of_all(frames.clone()), self.electrons.of_all(frames)]
    }

    #[inline(always)]
    pub fn hits_of(&self, row: u16) -> [u16; LAYERS] {
        let (inner, outer) = (self.hits.word(0, row.into()), self.hits.word(1, row.into()));
        [low(inner), high(inner), low(outer), high(outer)]
    }

    #[inline(always)]
    pub fn time_of(&self, row: u16) -> f32 {
        TrackTime::from_row(self.times.row(row.into())).mean
    }

    #[inline(always)]
    pub fn get(&self, row: u16) -> Track {
        Track { hits: self.hits_of(row), helix: self.helices.row(row.into()), time: self.time_of(row) }
    }

    #[inline(always)]
    pub fn is_electron(row: u16) -> bool {
        usize::from(row) >= FIRST_ELECTRON
    }

    #[inline(always)]
    pub fn frame_of<const TIMED: bool>(&self, row: u16, batch: &Batch<TIMED>) -> usize {
        batch.frame_of(low(self.hits.word(0, row.into())))
    }

    /// Forgets the tracks of those of the searched frames that are kept unjudged.
    #[cold]
    pub fn remove_closed<const TIMED: bool>(&mut self, batch: &Batch<TIMED>) {
        let mut both = [self.positrons, self.electrons];
        for (old, new) in [self.positrons, self.electrons].iter().zip(&mut both) {
            for frame in batch.searched() {
                let (rows, to) = (if batch.is_open(frame) { old.of(frame) } else { 0..0 }, new.before(frame));
                new.end_frame(frame, to + rows.len());
                self.move_rows(rows, to);
            }
        }
        [self.positrons, self.electrons] = both;
    }

    /// Keeps the tracks of the batch's last frames, as they will be once it has `dropped` so many at its start.
    pub fn slide(&mut self, batch: &Batch<true>, dropped: usize) {
        let shift = |layer| (batch.layer(dropped, layer).start - batch.layer(0, layer).start) as u32;
        let shifts = [shift(0) | shift(1) << 16, shift(2) | shift(3) << 16];
        let kept = batch.end.saturating_sub(CARRIED_FRAMES);
        for (rows, front) in self.of_all(kept..batch.end).into_iter().zip([0, FIRST_ELECTRON]) {
            for (column, shift) in shifts.into_iter().enumerate() {
                self.hits.column_mut(column, rows.clone()).iter_mut().for_each(|hits| *hits -= shift);
            }
            for time in self.times.column_mut(0, rows.clone()) {
                *time = (f32::from_bits(*time) - (dropped as u32 * FRAME_NS) as f32).to_bits();
            }
            self.move_rows(rows, front);
        }
        self.positrons.slide(dropped, kept);
        self.electrons.slide(dropped, kept);
    }

    fn move_rows(&mut self, rows: Range<usize>, to: usize) {
        self.hits.move_rows(rows.clone(), to);
        self.helices.move_rows(rows.clone(), to);
        self.times.move_rows(rows, to);
    }
}
