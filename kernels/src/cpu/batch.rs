//! Some consecutive frames, copied to where they can be indexed by 16 bits without bounds checks.

use std::ops::Range;

use thresher_layout::{Chunk, LAYERS, Reason};
use zerocopy::{FromZeros, IntoBytes};

use super::vector::{MOST_LANES, Register, Vector};
use crate::formulas::geometry::Point;
use crate::formulas::screen::{Shell, screen};
use crate::settings::Settings;

/// Enough frames to fill the lanes of the last stages, and few enough that a byte names frame and layer.
pub const MOST_FRAMES: usize = 64;

/// What the greatest `limits.hits_per_layer` allows in one frame.
pub const MOST_HITS: usize = LAYERS * 1024;

const ADDRESSABLE: usize = 1 << 16;
const HOME_STEP: usize = 64;

#[derive(FromZeros)]
#[repr(C, align(64))]
pub struct Batch {
    /// x, y and z of each hit.
    words: [u32; 3 * (ADDRESSABLE + MOST_LANES)],
    /// The squared distance of each hit from the origin.
    norms2: [u32; MOST_HITS + MOST_LANES],
    /// `LAYERS * frame + layer` of each hit.
    homes: [u8; ADDRESSABLE + HOME_STEP],
    starts: [usize; LAYERS * MOST_FRAMES + 1],
    pub frames: usize,
    /// The code of the reason to keep each frame, or 0. Stages pass over frames that have one.
    reasons: [u8; MOST_FRAMES],
}

impl Batch {
    /// Takes frames from `first` on, and screens them. Takes none if that frame alone is too large.
    #[inline(always)]
    pub fn load<R: Register>(&mut self, simd: R::Simd, chunk: &Chunk, first: usize, settings: &Settings) {
        let starts = &chunk.starts()[LAYERS * first..];
        let base = starts[0] as usize;
        let mut frames = MOST_FRAMES.min(starts.len() / LAYERS);
        while starts[LAYERS * frames] as usize - base > MOST_HITS {
            frames -= 1;
        }
        (self.frames, self.reasons) = (frames, [0; MOST_FRAMES]);

        let starts = &starts[..=LAYERS * frames];
        let mut most_hits = 0;
        for (home, &[start, end]) in starts.array_windows().enumerate() {
            let (start, end) = (start as usize - base, end as usize - base);
            self.starts[home + 1] = end;
            most_hits = most_hits.max(end - start);
            // Whole steps, since the next layer writes over the excess.
            self.homes[start as u16 as usize..][..HOME_STEP].fill(home as u8);
            if end - start > HOME_STEP {
                self.homes[start..end].fill(home as u8);
            }
        }
        let hits = chunk.hits()[base..][..self.starts[LAYERS * frames]].as_bytes();
        self.words.as_mut_bytes()[..hits.len()].copy_from_slice(hits);

        if !self.survey_hits::<R>(simd, settings) || most_hits > settings.limits.hits_per_layer as usize {
            for frame in 0..frames {
                if let Some(reason) = screen(chunk.frame(first + frame), settings) {
                    self.keep(frame, reason);
                }
            }
        }
    }

    /// Fills `norms2`, and returns whether all hits lie on their layers.
    #[inline(always)]
    fn survey_hits<R: Register>(&mut self, simd: R::Simd, settings: &Settings) -> bool {
        let shells: [_; LAYERS] = std::array::from_fn(|layer| Shell::of(layer, &settings.detector));
        let least = shells.map(|shell| shell.least_radius2);
        let greatest = shells.map(|shell| shell.greatest_radius2);
        let length = shells.map(|shell| shell.half_length);

        let count = self.starts[LAYERS * self.frames];
        let mut strays = R::first(simd, 0);
        for place in (0..count).step_by(R::LANES) {
            let homes = &self.homes[place as u16 as usize..][..R::LANES];
            let shell = Shell {
                least_radius2: R::look_up(simd, least, homes),
                greatest_radius2: R::look_up(simd, greatest, homes),
                half_length: R::look_up(simd, length, homes),
            };
            let hits = self.consecutive(simd, place);
            strays = strays | R::first(simd, count - place) & !shell.holds(hits);
            hits.norm2().store(&mut self.norms2[place..]);
        }
        R::bits(strays) == 0
    }

    #[inline(always)]
    pub fn layer(&self, frame: usize, layer: usize) -> Range<usize> {
        self.starts[LAYERS * frame + layer]..self.starts[LAYERS * frame + layer + 1]
    }

    #[inline(always)]
    pub fn hits(&self, range: Range<usize>) -> &[[u32; 3]] {
        &self.words.as_chunks().0[range]
    }

    #[inline(always)]
    pub fn norms2(&self, range: Range<usize>) -> &[u32] {
        &self.norms2[range]
    }

    #[inline(always)]
    pub fn frame_of(&self, hit: u16) -> usize {
        usize::from(self.homes[usize::from(hit)]) / LAYERS
    }

    #[inline(always)]
    pub fn consecutive<R: Register>(&self, simd: R::Simd, first: usize) -> Point<R> {
        R::load_points(simd, &self.words[3 * (first as u16 as usize)..][..3 * MOST_LANES])
    }

    #[inline(always)]
    pub fn gather<V: Vector>(&self, simd: V::Simd, hit: impl Fn(usize) -> u16) -> Point<V> {
        V::gather(
            simd,
            #[inline(always)]
            |lane| self.words[3 * usize::from(hit(lane))..].first_chunk().expect("the list is padded"),
        )
    }

    #[inline(always)]
    pub fn is_open(&self, frame: usize) -> bool {
        self.reasons[frame] == 0
    }

    #[inline(always)]
    pub fn keep(&mut self, frame: usize, reason: Reason) {
        self.reasons[frame] = reason as u8;
    }

    #[inline(always)]
    pub fn reason(&self, frame: usize) -> Option<Reason> {
        if self.is_open(frame) { None } else { Reason::from_code(self.reasons[frame].into()) }
    }
}
