//! Takes a chunk of raw hits through the stages, with a batch that slides along it.
//!
//! ```text
//! | reach | 4 frames whose tracks are carried over | frames that are searched | reach |      hits
//!                         |<-------------- frames that are judged ----------->|  2  |
//! ```
//!
//! A frame's vertices need the penalties of its neighbours' tracks, and those need the tracks of their neighbours.

use thresher_layout::Chunk;

use super::batch::{CARRIED_FRAMES, LAG};
use super::stages::{CpuSelector, Lists};
use super::summarise_tracks::summarise_tracks;
use crate::compute::queue::MAX_FRAMES;
use crate::compute::simd::{Register, SimdWork};
use crate::mu3e::formulas::pointing::Pointing;
use crate::mu3e::raw::{MichelTrack, Plan, SearchOutput, hit_counts};
use crate::mu3e::stage::Stage;
use crate::mu3e::tally::Tally;

struct Work<'a, 'c> {
    selector: &'a mut CpuSelector<true>,
    chunk: &'a Chunk<'c>,
    plan: &'a Plan,
    tally: &'a mut Tally,
    sample: Option<&'a mut Vec<MichelTrack>>,
}

impl SimdWork for Work<'_, '_> {
    type Output = SearchOutput;

    fn run<R: Register>(self, simd: R::Simd) -> SearchOutput {
        self.selector.search_with::<R>(simd, (self.chunk, self.plan), self.tally, self.sample)
    }
}

impl CpuSelector<true> {
    pub(crate) fn search(&mut self, chunk: &Chunk, plan: &Plan, tally: &mut Tally) -> SearchOutput {
        self.proof.run(Work { selector: self, chunk, plan, tally, sample: None })
    }

    /// In any order. It stops short of the vertices.
    pub(crate) fn michel_tracks(&mut self, chunk: &Chunk, plan: &Plan) -> Vec<MichelTrack> {
        let (mut sample, tally, profiler) =
            (Vec::new(), &mut Tally::default(), std::mem::take(&mut self.profiler));
        self.proof.run(Work { selector: self, chunk, plan, tally, sample: Some(&mut sample) });
        self.profiler = profiler;
        sample
    }

    fn search_with<R: Register>(
        &mut self,
        simd: R::Simd,
        (chunk, plan): (&Chunk, &Plan),
        tally: &mut Tally,
        mut sample: Option<&mut Vec<MichelTrack>>,
    ) -> SearchOutput {
        let (settings, frames, mut found) = (&plan.space, chunk.frame_count(), SearchOutput::default());
        self.lists.batch.params = plan.params;
        self.lists.tracks.clear();
        // These count in the chunk: the batch's first frame, the first to search, and the first to judge.
        let (mut origin, mut searched, mut judged) = (0, 0usize, 0);
        let mut wanted = MAX_FRAMES;
        while searched < frames {
            let Lists { batch, tracks, joins, .. } = &mut *self.lists;
            let dropped = searched.saturating_sub(CARRIED_FRAMES + plan.params.reach) - origin;
            origin += dropped;
            self.profiler.run::<R, _>(
                simd,
                Stage::Load,
                #[inline(always)]
                || {
                    if searched > 0 {
                        tracks.slide(batch, dropped);
                        batch.reasons.copy_within(dropped.., 0);
                        batch.budgets.copy_within(dropped.., 0);
                    }
                    batch.load::<R>(
                        simd,
                        (chunk, plan),
                        origin,
                        searched..searched + wanted,
                        &mut joins.hits,
                    );
                },
            );
            self.find_tracks::<R, Pointing>(simd, settings, tally);
            // Work on frames that a stage leaves for the next batch is wasted, so a short batch is followed by a short one.
            wanted = 2 * self.lists.batch.searched().len() + 1;
            searched = origin + self.lists.batch.end;

            let ripe = judged..if searched == frames { frames } else { searched.saturating_sub(LAG) };
            judged = ripe.end;
            let ripe = ripe.start - origin..ripe.end - origin;
            let Lists { batch, tracks, compactions: [compaction, _], michels, .. } = &mut *self.lists;
            self.profiler.run::<R, _>(
                simd,
                Stage::Histograms,
                #[inline(always)]
                || {
                    summarise_tracks::<R>(
                        simd,
                        batch,
                        (tracks, ripe.clone()),
                        compaction,
                        michels,
                        sample.as_deref_mut(),
                    )
                },
            );
            if sample.is_some() {
                continue;
            }
            self.find_incomplete_triples::<R>(simd, (settings, plan.settings.missing_hit), ripe.clone());
            self.find_vertices::<R, Pointing>(simd, settings, ripe.clone());
            for frame in ripe {
                found.summaries.push(
                    self.lists.batch.summaries[frame].with_work(self.lists.batch.budgets[frame].spent()),
                );
                tally.fill_hits(hit_counts(chunk, origin + frame));
                if let Some(kept) = self.verdict::<R>(simd, settings, (origin, frame), tally) {
                    found.keep(kept);
                }
            }
        }
        found
    }
}
