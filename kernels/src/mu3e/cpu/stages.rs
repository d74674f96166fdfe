//! The lists of a batch, and the order in which the stages fill them.

use std::ops::Range;

use strum::VariantNames;
use thresher_layout::Reason;
use zerocopy::FromZeros;

use super::batch::Batch;
use super::combine_tracks::{
    BatchTracks, Electrons, TrackPairs, TrackTriples, find_track_pairs, find_track_triples, fit_vertices,
    list_electrons,
};
use super::find_seeds::{HitPairs, HitTriplets, Windows, find_hit_pairs, find_hit_triplets, open_windows};
use super::fit_tracks::{
    FittedTracks, HitQuadruplets, Seeds, count_seeds, find_outer_hits, fit_tracks, predict,
};
use super::fit_vertices::VertexFitter;
use super::join_hits::{Joins, join_hit_pairs, join_hit_triplets, join_outer_hits};
use super::missing_hit::{CleanPositrons, Pending, RoadSearch};
use super::penalise_tracks::{Orbits, penalise_tracks};
use super::settle_tracks::{Rivals, count_tracks, settle_tracks};
use super::summarise_tracks::Michels;
use super::tracks::Tracks;
use crate::compute::pages::Pages;
use crate::compute::profile::{Profiler, StageProfile};
use crate::compute::queue::Compaction;
use crate::compute::simd::{Proof, Register, SimdLevel};
use crate::mu3e::candidate::KeptFrame;
use crate::mu3e::formulas::method::Formulas;
use crate::mu3e::formulas::pointing::Pointing;
use crate::mu3e::formulas::thesis::Thesis;
use crate::mu3e::raw::plots;
use crate::mu3e::settings::{Method, MissingHitSettings, Settings};
use crate::mu3e::stage::Stage;
use crate::mu3e::tally::Tally;

/// Some megabytes of address space, of which ordinary frames touch only the start of each list.
#[derive(FromZeros)]
pub struct Lists<const TIMED: bool> {
    pub(super) batch: Batch<TIMED>,
    pub(super) joins: Joins,
    pub(super) compactions: [Compaction; 2],
    pairs: HitPairs,
    windows: Windows,
    triplets: HitTriplets,
    seeds: Seeds,
    quadruplets: HitQuadruplets,
    fitted: FittedTracks,
    rivals: Rivals,
    pub(super) tracks: Tracks,
    orbits: Orbits,
    pub(super) michels: Michels,
    electrons: Electrons,
    track_pairs: TrackPairs,
    triples: TrackTriples,
    clean_positrons: CleanPositrons,
    pending: Pending,
}

pub struct CpuSelector<const TIMED: bool> {
    pub(super) proof: Proof,
    pub(super) lists: Pages<Lists<TIMED>>,
    fitter: Box<VertexFitter>,
    pub(super) profiler: Profiler,
}

/// Defines `stage!`, which runs and times one stage.
macro_rules! stages {
    ($profiler:expr, $simd:ident, $all_settings:ident) => {
        macro_rules! stage {
            ($stage:ident, |$settings:ident| $work:expr) => {
                $profiler.run::<R, _>(
                    $simd,
                    Stage::$stage,
                    #[inline(always)]
                    || {
                        // With a copy, the compiler knows that no store changes a setting.
                        let $settings = &{ *$all_settings };
                        $work
                    },
                )
            };
        }
    };
}

impl<const TIMED: bool> CpuSelector<TIMED> {
    /// Panics if the CPU does not have the level.
    pub fn new(level: SimdLevel) -> Self {
        Self {
            proof: level.proof().expect("the level has been checked"),
            lists: Pages::default(),
            fitter: Box::default(),
            profiler: Profiler::default(),
        }
    }

    pub fn take_profile(&mut self) -> Vec<StageProfile> {
        let mut stages = self.profiler.take(Stage::VARIANTS);
        stages.retain(|it| TIMED || it.stage != Stage::MissingHits.name());
        stages
    }

    /// Adds the tracks of the batch's searched frames to those that are there. It may shorten the batch.
    pub(super) fn find_tracks<R: Register, F: Formulas>(
        &mut self,
        simd: R::Simd,
        settings: &Settings,
        tally: &mut Tally,
    ) {
        let Lists {
            batch,
            joins,
            compactions,
            pairs,
            windows,
            triplets,
            seeds,
            quadruplets,
            fitted,
            rivals,
            tracks,
            orbits,
            ..
        } = &mut *self.lists;
        let compaction = &mut compactions[0];
        stages!(self.profiler, simd, settings);

        stage!(Pairs, |settings| if TIMED {
            join_hit_pairs::<R, _>(simd, settings, batch, joins, pairs)
        } else {
            find_hit_pairs::<R, F, _>(simd, settings, batch, pairs)
        });
        stage!(Windows, |settings| open_windows::<R, F, _>(
            simd, settings, batch, pairs, compaction, windows
        ));
        stage!(Triplets, |settings| if TIMED {
            join_hit_triplets::<R, _>(simd, settings, batch, (windows, joins), triplets)
        } else {
            find_hit_triplets::<R, _>(simd, settings, batch, windows, triplets)
        });
        let (all_pairs, pairs) = (&*pairs, &windows.pairs);
        stage!(Seeds, |settings| predict::<R, F, _>(
            simd,
            settings,
            batch,
            (pairs, triplets),
            compaction,
            seeds
        ));
        stage!(OuterHits, |settings| {
            count_seeds(settings, batch, seeds, tally);
            if TIMED {
                join_outer_hits::<R, _>(simd, settings, batch, (seeds, joins), compaction, quadruplets);
            } else {
                find_outer_hits::<R, _>(simd, batch, seeds, quadruplets);
            }
        });
        stage!(TrackFit, |settings| fit_tracks::<R, F, _>(
            simd,
            settings,
            batch,
            (pairs, quadruplets),
            compaction,
            fitted
        ));
        stage!(Rivals, |settings| settle_tracks::<R, F, _>(
            simd,
            settings,
            batch,
            (pairs, fitted),
            (rivals, compactions),
            tracks
        ));
        for (stage, rows) in [
            (Stage::Pairs, &all_pairs.rows),
            (Stage::Windows, &pairs.rows),
            (Stage::Triplets, &triplets.rows),
            (Stage::Seeds, &seeds.triplets.rows),
            (Stage::OuterHits, &quadruplets.rows),
            (Stage::TrackFit, &fitted.hits.rows),
            (Stage::Rivals, &tracks.positrons),
            (Stage::Rivals, &tracks.electrons),
        ] {
            self.profiler.count(stage, rows.of_all(batch.searched()).len());
        }
        stage!(Histograms, |settings| count_tracks::<R, _>(simd, settings, batch, tracks, tally));
        if F::COMPARES_TRACKS {
            stage!(Penalties, |settings| penalise_tracks::<R, _>(simd, settings, batch, orbits, tracks));
        }
    }

    /// Finds the best triple of each of these frames.
    pub(super) fn find_vertices<R: Register, F: Formulas>(
        &mut self,
        simd: R::Simd,
        settings: &Settings,
        frames: Range<usize>,
    ) {
        let Lists { batch, tracks, electrons, track_pairs, triples, .. } = &mut *self.lists;
        let (fitter, mut found) = (&mut *self.fitter, BatchTracks { batch, tracks });
        stages!(self.profiler, simd, settings);

        stage!(Penalties, |settings| list_electrons::<R>(simd, settings, tracks, frames, electrons));
        self.profiler.count(Stage::Penalties, electrons.count);
        let mut done = 0;
        while done < electrons.count {
            done = stage!(Couples, |settings| find_track_pairs::<R, F, _>(
                simd,
                settings,
                &mut found,
                (electrons, done),
                track_pairs
            ));
            self.profiler.count(Stage::Couples, track_pairs.count);
            let mut resume = Some((0, 0));
            while let Some(from) = resume {
                resume = stage!(Triples, |settings| find_track_triples::<R, F, _>(
                    simd,
                    settings,
                    &found,
                    (track_pairs, from),
                    triples
                ));
                self.profiler.count(Stage::Triples, triples.count);
                stage!(VertexFit, |settings| fit_vertices::<R, F, _>(
                    simd, settings, &mut found, triples, fitter
                ));
                if resume.is_some() {
                    track_pairs.invalidate_those_of_kept_frames(&found);
                }
            }
        }
        stage!(VertexFit, |settings| fitter.flush::<R, F, _>(simd, settings, found.batch));
        fitter.triples.fill(0);
    }

    /// Of one of the batch's frames. `origin` is the place in the chunk of the batch's first.
    #[inline(always)]
    pub(super) fn verdict<R: Register>(
        &mut self,
        simd: R::Simd,
        settings: &Settings,
        (origin, frame): (usize, usize),
        tally: &mut Tally,
    ) -> Option<KeptFrame> {
        let (Lists { batch, .. }, best) = (&*self.lists, &mut self.fitter.best[frame]);
        if let Some(reason) = batch.reason(frame) {
            *best = None;
            return Some(KeptFrame::new(origin + frame, reason, None));
        }
        // Most frames have none, and `take` would copy it all the same.
        best.as_ref()?;
        let best = best.take()?;
        let candidate = R::compiled(
            simd,
            #[inline(always)]
            || best.candidate(settings),
        );
        tally.fill_vertex(&candidate);
        if TIMED {
            let values = [candidate.chi2, candidate.score, candidate.energy_mev];
            tally.fill(plots::vertex_slots(
                best.point,
                values,
                best.times(),
                (&batch.params, &settings.detector),
            ));
        }
        let threshold = match settings.selection.method {
            Method::Thesis => Thesis::threshold(settings),
            _ => Pointing::threshold(settings),
        };
        (candidate.score < threshold).then(|| {
            let candidate =
                candidate.with_hits_renumbered(|layer, hit| batch.place_from(frame, layer, hit as u16));
            KeptFrame::new(origin + frame, Reason::Vertex, Some(candidate))
        })
    }
}

impl CpuSelector<true> {
    /// Hands the triples of these frames that lack a hit to the vertex fit. [`Self::find_vertices`] must follow.
    pub(super) fn find_incomplete_triples<R: Register>(
        &mut self,
        simd: R::Simd,
        (settings, limits): (&Settings, MissingHitSettings),
        frames: Range<usize>,
    ) {
        let Lists { batch, tracks, orbits, clean_positrons, pending, compactions: [compaction, _], .. } =
            &mut *self.lists;
        let (fitter, limits) = (&mut *self.fitter, &limits);
        stages!(self.profiler, simd, settings);

        let pairs = stage!(MissingHits, |settings| {
            let mut search =
                RoadSearch { settings, limits, batch, tracks, orbits, pending, fitter, pairs: 0 };
            search.run::<R>(simd, frames, clean_positrons, compaction);
            search.pairs
        });
        self.profiler.count(Stage::MissingHits, pairs);
    }
}
