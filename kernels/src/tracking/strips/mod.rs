//! Tracks in the VELO's first detector, whose strips measure either the radius or the azimuth. After FastVelo.
//!
//! The steps are in this order: `sort_hits`, `find_radial_tracks`, `add_phi_hits`, `choose_tracks`.

mod add_phi_hits;
mod choose_tracks;
mod find_radial_tracks;
pub(super) mod formulas;
pub mod geometry;
mod scan;
pub mod settings;
mod sort_hits;
pub(super) mod track;

use super::event::{Event, SearchResult};
use super::selector::Searcher;
use crate::compute::simd::{Register, SimdLevel, SimdWork};
use choose_tracks::CloneKiller;
#[cfg(test)]
pub(super) use find_radial_tracks::TRUSTED_HITS;
use geometry::Geometry;
use scan::{InVectors, OneByOne, Scan};
use settings::Settings;
use sort_hits::Hits;
pub(super) use sort_hits::check_size;
use track::Track;

/// Two tracks with nearly the same radii may take the same phi hits. The loser tries again among those that are left.
pub(super) const ROUNDS: usize = 2;

struct Search {
    settings: Settings,
    geometry: Box<Geometry>,
    hits: Hits,
    tracks: Vec<Track>,
    clone_killer: CloneKiller,
}

/// With no level, it is the reference.
pub(super) fn searcher(settings: Settings, level: Option<SimdLevel>) -> Searcher {
    struct Work<'a>(&'a mut Search, Event<'a, 1>, &'a mut Vec<u32>);
    impl SimdWork for Work<'_> {
        type Output = SearchResult;

        fn run<R: Register>(self, simd: R::Simd) -> SearchResult {
            self.0.run(InVectors::<R>(simd), self.1, self.2)
        }
    }
    let (hits, tracks, clone_killer) = Default::default();
    let mut search = Search { settings, geometry: Geometry::of(&settings), hits, tracks, clone_killer };
    let proof = level.map(|level| level.proof().expect("the level has been checked"));
    Box::new(move |chunk, frame, out| match proof {
        Some(proof) => proof.run(Work(&mut search, Event::of(chunk, frame), out)),
        None => search.run(OneByOne, Event::of(chunk, frame), out),
    })
}

impl Search {
    fn run(&mut self, scan: impl Scan, event: Event<1>, out: &mut Vec<u32>) -> SearchResult {
        let Self { settings, geometry, hits, tracks, clone_killer } = self;
        let repeats = hits.sort(event, geometry, settings)?;
        scan.compiled(
            #[inline(always)]
            || find_radial_tracks::find(scan, hits, geometry, settings, tracks),
        )?;
        clone_killer.begin(tracks.len());
        for round in 0..ROUNDS {
            scan.compiled(
                #[inline(always)]
                || {
                    for (number, track) in tracks.iter_mut().enumerate() {
                        if clone_killer.is_to_try(number) {
                            add_phi_hits::add(scan, hits, geometry, settings, track);
                        }
                    }
                },
            );
            clone_killer.share_hits(hits, tracks, settings);
            if round + 1 < ROUNDS {
                clone_killer.reserve_phi_hits(hits, tracks);
            }
        }
        scan.compiled(
            #[inline(always)]
            || clone_killer.write(scan, hits, tracks, settings, out),
        );
        Ok(repeats)
    }
}
