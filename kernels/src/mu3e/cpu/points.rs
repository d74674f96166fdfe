//! Takes a chunk of points through the stages, one batch after another.

use thresher_layout::{Chunk, LAYERS};
use zerocopy::IntoBytes;

use super::batch::Batch;
use super::stages::CpuSelector;
use crate::compute::queue::MAX_FRAMES;
use crate::compute::simd::{Register, SimdWork};
use crate::mu3e::budget::Budget;
use crate::mu3e::candidate::KeptFrame;
use crate::mu3e::formulas::pointing::Pointing;
use crate::mu3e::formulas::screen::{Shell, screen};
use crate::mu3e::formulas::thesis::Thesis;
use crate::mu3e::settings::{Method, Settings};
use crate::mu3e::stage::Stage;
use crate::mu3e::tally::Tally;

/// What the greatest `limits.hits_per_layer` allows in one frame.
const MAX_HITS: usize = LAYERS * 1024;

/// In a batch, so that a byte names frame and layer.
const POINT_FRAMES: usize = 256 / LAYERS;

impl CpuSelector<false> {
    pub fn select(&mut self, chunk: &Chunk, settings: &Settings, tally: &mut Tally) -> Vec<KeptFrame> {
        struct Work<'a, 'c>(&'a mut CpuSelector<false>, &'a Chunk<'c>, &'a Settings, &'a mut Tally);
        impl SimdWork for Work<'_, '_> {
            type Output = Vec<KeptFrame>;

            fn run<R: Register>(self, simd: R::Simd) -> Vec<KeptFrame> {
                self.0.select_with::<R>(simd, self.1, self.2, self.3)
            }
        }
        self.proof.run(Work(self, chunk, settings, tally))
    }

    fn select_with<R: Register>(
        &mut self,
        simd: R::Simd,
        chunk: &Chunk,
        settings: &Settings,
        tally: &mut Tally,
    ) -> Vec<KeptFrame> {
        let mut kept = Vec::new();
        let mut first = 0;
        while first < chunk.frame_count() {
            let batch = &mut self.lists.batch;
            self.profiler.run::<R, _>(
                simd,
                Stage::Load,
                #[inline(always)]
                || batch.load::<R>(simd, chunk, first, settings),
            );
            if batch.end == 0 {
                // Too large for a batch, and so for any setting of the hit limit.
                let frame = chunk.frame(first).points();
                tally.fill_hits(frame.layers.map(<[_]>::len));
                kept.extend(screen(frame, settings).map(|reason| KeptFrame::new(first, reason, None)));
                first += 1;
                continue;
            }
            self.lists.tracks.clear();
            match settings.selection.method {
                Method::None => {}
                Method::Pointing => {
                    self.find_tracks::<R, Pointing>(simd, settings, tally);
                    self.find_vertices::<R, Pointing>(simd, settings, self.lists.batch.searched());
                }
                Method::Thesis => {
                    self.find_tracks::<R, Thesis>(simd, settings, tally);
                    self.find_vertices::<R, Thesis>(simd, settings, self.lists.batch.searched());
                }
            }
            for frame in self.lists.batch.searched() {
                tally.fill_hits(std::array::from_fn(|layer| self.lists.batch.layer(frame, layer).len()));
                kept.extend(self.verdict::<R>(simd, settings, (first, frame), tally));
            }
            first += self.lists.batch.end;
        }
        kept
    }
}

impl Batch<false> {
    /// Takes frames from `first` on, and screens them. Takes none if that frame alone is too large.
    /// Work on frames that a stage leaves for the next batch is wasted, so a short batch is followed by a short one.
    #[inline(always)]
    fn load<R: Register>(&mut self, simd: R::Simd, chunk: &Chunk, first: usize, settings: &Settings) {
        let starts = &chunk.starts()[LAYERS * first..];
        let base = starts[0] as usize;
        let mut frames = POINT_FRAMES.min(starts.len() / LAYERS).min(2 * self.end + 1);
        while starts[LAYERS * frames] as usize - base > MAX_HITS {
            frames -= 1;
        }
        (self.end, self.loaded, self.reasons) = (frames, frames, [0; MAX_FRAMES]);

        let starts = &starts[..=LAYERS * frames];
        let mut most_hits = 0;
        for (home, &[start, end]) in starts.array_windows().enumerate() {
            let (start, end) = (start as usize - base, end as usize - base);
            self.bounds.as_flattened_mut()[home] = [start, end];
            most_hits = most_hits.max(end - start);
            self.set_homes(start..end, home);
        }
        for frame in 0..frames {
            let hits = starts[LAYERS * (frame + 1)] - starts[LAYERS * frame];
            self.budgets[frame] = Budget::of(hits as usize, &settings.limits);
        }
        let count = starts[LAYERS * frames] as usize - base;
        let hits = chunk.points()[base..][..count].as_bytes();
        self.words.as_mut_bytes()[..hits.len()].copy_from_slice(hits);

        if !self.survey_hits::<R>(simd, count, settings)
            || most_hits > settings.limits.hits_per_layer as usize
        {
            for frame in 0..frames {
                if let Some(reason) = screen(chunk.frame(first + frame).points(), settings) {
                    self.keep(frame, reason);
                }
            }
        }
    }

    /// Fills `norms2`, and returns whether all hits lie on their layers.
    #[inline(always)]
    fn survey_hits<R: Register>(&mut self, simd: R::Simd, count: usize, settings: &Settings) -> bool {
        let shells: [_; LAYERS] = std::array::from_fn(|layer| Shell::of(layer, &settings.detector));
        let least = shells.map(|shell| shell.least_radius2);
        let greatest = shells.map(|shell| shell.greatest_radius2);
        let length = shells.map(|shell| shell.half_length);

        let mut strays = R::first(simd, 0);
        for place in (0..count).step_by(R::LANES) {
            let homes = &self.homes[place as u16 as usize..][..R::LANES];
            let shell = Shell {
                least_radius2: R::look_up(simd, least, homes),
                greatest_radius2: R::look_up(simd, greatest, homes),
                half_length: R::look_up(simd, length, homes),
            };
            let (hits, _) = self.consecutive(simd, place);
            strays = strays | R::first(simd, count - place) & !shell.holds(hits);
            hits.norm2().store(&mut self.norms2[place..]);
        }
        R::bits(strays) == 0
    }
}
