//! The search with SIMD. It gives what [`super::reference`] gives.
//!
//! The lanes of a vector hold a window of hits, which is one load since the hits are sorted. Whether a track finds a
//! hit cannot be predicted, so nothing branches on it: lists are written in full, and advance by 0 or 1.

mod candidates;
mod choose_tracks;
mod columns;
mod extend_tracks;
mod seed_tracks;
mod sort_hits;
mod unused;

use thresher_layout::Reason;
use zerocopy::FromZeros;

use super::event::{Points, SearchResult};
use super::rules::{self, LINKS_PER_HIT};
use super::selector::Searcher;
use super::settings::Settings;
use crate::compute::simd::{Register, SimdLevel, SimdWork};
use candidates::Candidates;
use choose_tracks::CloneKiller;
pub(super) use columns::{number, tagged, tags, vectors};
use extend_tracks::ActiveTracks;
use seed_tracks::Seeding;
use sort_hits::Hits;

/// Memory that is kept from one event to the next.
#[derive(FromZeros)]
struct Search {
    hits: Hits,
    found: Candidates,
    growing: ActiveTracks,
    seeding: Seeding,
    clone_killer: CloneKiller,
}

pub fn searcher(settings: Settings, level: SimdLevel) -> Searcher {
    struct Work<'a>(&'a mut Search, Points<'a>, &'a Settings, &'a mut Vec<u32>);
    impl SimdWork for Work<'_> {
        type Output = SearchResult;

        fn run<R: Register>(self, simd: R::Simd) -> SearchResult {
            self.0.run::<R>(simd, self.1, self.2, self.3)
        }
    }
    let proof = level.proof().expect("the level has been checked");
    let mut search = Search::new_box_zeroed().expect("there is memory for a search");
    Box::new(move |chunk, frame, out| proof.run(Work(&mut search, Points::of(chunk, frame), &settings, out)))
}

impl Search {
    /// Appends the event's tracks to `out`.
    fn run<R: Register>(
        &mut self,
        simd: R::Simd,
        event: Points,
        settings: &Settings,
        out: &mut Vec<u32>,
    ) -> SearchResult {
        rules::check_size(event, settings)?;
        let repeats = self.step::<R, _>(
            simd,
            settings,
            #[inline(always)]
            |it, settings| it.hits.sort::<R>(simd, event, settings),
        )?;
        (self.found.track_count, self.found.link_count, self.growing.count) = (0, 0, 0);
        for step in 2..self.hits.station_count {
            self.step::<R, _>(
                simd,
                settings,
                #[inline(always)]
                |it, settings| it.growing.extend::<R>(simd, step, &mut it.hits, &mut it.found, settings),
            );
            self.step::<R, _>(
                simd,
                settings,
                #[inline(always)]
                |it, settings| {
                    it.seeding.seed::<R>(simd, step, &it.hits, settings);
                    it.seeding.start_tracks(step, &it.hits, &mut it.found, &mut it.growing, settings);
                },
            );
            if self.found.link_count > LINKS_PER_HIT * event.hits() {
                return Err(Reason::TooManyTracks);
            }
        }
        self.step::<R, _>(
            simd,
            settings,
            #[inline(always)]
            |it, settings| it.clone_killer.choose(&it.hits, &it.found, settings, out),
        );
        Ok(repeats)
    }

    /// Compiles `work` for the instruction set. No store can reach its copy of the settings, so they stay in registers.
    #[inline(always)]
    fn step<R: Register, T>(
        &mut self,
        simd: R::Simd,
        settings: &Settings,
        work: impl FnOnce(&mut Self, &Settings) -> T,
    ) -> T {
        R::compiled(
            simd,
            #[inline(always)]
            move || work(self, &{ *settings }),
        )
    }
}
