//! The SIMD backend.
//!
//! A mean frame has too few combinations to fill a vector, so a batch of frames goes through one stage
//! after another, and each stage packs its survivors into a list for the next:
//!
//! ```text
//! hits -> pairs -> windows -> triplets -> seeds -> quadruplets -> tracks -> couples -> triples -> vertices
//!       search    fit      search      fit     search         fit       search     search     fit
//! ```
//!
//! A search works within one frame. A fit runs straight across frames, with every lane full.
//!
//! Everything below a stage is `#[inline(always)]`, closures too: code that is not inlined into
//! `Register::compiled` is compiled without the instruction set, and is many times slower.

#[cfg(target_arch = "x86_64")]
mod avx512;
mod batch;
mod double;
mod fearless;
mod find_seeds;
mod find_vertices;
mod fit_tracks;
mod level;
mod penalise_tracks;
mod profile;
mod queue;
mod rows;
mod settle_tracks;
mod vector;

use thresher_layout::{Chunk, Reason};
use zerocopy::FromZeros;

use crate::candidate::Kept;
use crate::formulas::Formulas;
use crate::formulas::pointing::Pointing;
use crate::formulas::screen::screen;
use crate::formulas::thesis::Thesis;
use crate::settings::{Method, Settings};
use crate::tally::Tally;
use batch::Batch;
use fearless::Fearless;
use find_seeds::{Pairs, Triplets, Windows, find_pairs, find_triplets, open_windows};
use find_vertices::{
    Couples, Electrons, Findings, Found, Triples, find_couples, find_triples, fit_vertices, list_electrons,
};
use fit_tracks::{Quadruplets, Seeds, Tracks, find_outer_hits, fit_tracks, predict};
pub use level::SimdLevel;
use level::{Baseline, Proof};
use penalise_tracks::{Orbits, penalise_tracks};
use profile::Profiler;
pub use profile::{Stage, StageProfile};
use queue::Sieve;
use settle_tracks::{Rivals, count_tracks, settle_tracks};
use vector::Register;

/// Some megabytes of address space, of which ordinary frames touch only the start of each list.
#[derive(FromZeros)]
struct Lists {
    batch: Batch,
    sieves: [Sieve; 2],
    pairs: Pairs,
    windows: Windows,
    triplets: Triplets,
    seeds: Seeds,
    quadruplets: Quadruplets,
    tracks: Tracks,
    rivals: Rivals,
    orbits: Orbits,
    electrons: Electrons,
    couples: Couples,
    triples: Triples,
}

pub struct CpuSelector {
    proof: Proof,
    lists: Box<Lists>,
    findings: Box<Findings>,
    profiler: Profiler,
}

impl CpuSelector {
    /// Panics if the CPU does not have the level.
    pub fn new(level: SimdLevel) -> Self {
        Self {
            proof: level.proof().expect("the level has been checked"),
            lists: Lists::new_box_zeroed().expect("out of memory"),
            findings: Box::default(),
            profiler: Profiler::default(),
        }
    }

    pub fn take_profile(&mut self) -> Vec<StageProfile> {
        self.profiler.take()
    }

    pub fn select(&mut self, chunk: &Chunk, settings: &Settings, tally: &mut Tally) -> Vec<Kept> {
        match self.proof {
            #[cfg(target_arch = "x86_64")]
            Proof::Avx512(simd) => self.select_with::<avx512::Zmm>(simd, chunk, settings, tally),
            #[cfg(target_arch = "x86_64")]
            Proof::Avx2(simd) => {
                self.select_with::<Fearless<fearless_simd::Avx2>>(simd, chunk, settings, tally)
            }
            Proof::Portable(simd) => self.select_with::<Fearless<Baseline>>(simd, chunk, settings, tally),
        }
    }

    fn select_with<R: Register>(
        &mut self,
        simd: R::Simd,
        chunk: &Chunk,
        settings: &Settings,
        tally: &mut Tally,
    ) -> Vec<Kept> {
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
            if batch.frames == 0 {
                // Too large for a batch, and so for any setting of the hit limit.
                let frame = chunk.frame(first);
                tally.fill_hits(frame.layers.map(<[_]>::len));
                kept.extend(screen(frame, settings).map(|reason| Kept::new(first, reason, None)));
                first += 1;
                continue;
            }
            let threshold = match settings.selection.method {
                Method::None => 0.0,
                Method::Pointing => self.search::<R, Pointing>(simd, settings, tally),
                Method::Thesis => self.search::<R, Thesis>(simd, settings, tally),
            };

            let batch = &self.lists.batch;
            for frame in 0..batch.frames {
                tally.fill_hits(std::array::from_fn(|layer| batch.layer(frame, layer).len()));
                let best = &mut self.findings.best[frame];
                if let Some(reason) = batch.reason(frame) {
                    *best = None;
                    kept.push(Kept::new(first + frame, reason, None));
                } else if best.is_some()
                    && let Some(best) = best.take()
                {
                    tally.fill_vertex(&best);
                    if best.score < threshold {
                        kept.push(Kept::new(first + frame, Reason::Vertex, Some(best)));
                    }
                }
            }
            first += batch.frames;
        }
        kept
    }

    /// Runs the stages on the batch, which they may shorten. Returns the score that keeps a frame.
    fn search<R: Register, F: Formulas>(
        &mut self,
        simd: R::Simd,
        settings: &Settings,
        tally: &mut Tally,
    ) -> f32 {
        let Lists {
            batch,
            sieves,
            pairs,
            windows,
            triplets,
            seeds,
            quadruplets,
            tracks,
            rivals,
            orbits,
            electrons,
            couples,
            triples,
        } = &mut *self.lists;
        let (findings, sieve) = (&mut *self.findings, &mut sieves[0]);
        macro_rules! stage {
            ($stage:ident, |$settings:ident| $work:expr) => {
                self.profiler.run::<R, _>(
                    simd,
                    Stage::$stage,
                    #[inline(always)]
                    || {
                        // With a copy, the compiler knows that no store changes a setting.
                        let $settings = &{ *settings };
                        $work
                    },
                )
            };
        }

        stage!(Pairs, |settings| find_pairs::<R, F>(simd, settings, batch, pairs));
        stage!(Windows, |settings| open_windows::<R, F>(simd, settings, batch, pairs, sieve, windows));
        stage!(Triplets, |settings| find_triplets::<R>(simd, settings, batch, windows, triplets));
        self.profiler.count(Stage::Pairs, pairs.rows.before(batch.frames));
        let pairs = &windows.pairs;
        stage!(Seeds, |settings| predict::<R, F>(simd, settings, batch, (pairs, triplets), sieve, seeds));
        stage!(OuterHits, |settings| find_outer_hits::<R>(simd, settings, batch, seeds, tally, quadruplets));
        stage!(TrackFit, |settings| fit_tracks::<R, F>(
            simd,
            settings,
            batch,
            (pairs, quadruplets),
            sieve,
            tracks
        ));
        let sizes = (batch.frames, pairs.rows.before(batch.frames));
        stage!(Rivals, |settings| settle_tracks::<R, F>(simd, settings, sizes, rivals, sieves, tracks));
        stage!(Histograms, |settings| count_tracks::<R>(simd, settings, batch, tracks, tally));
        if F::COMPARES_TRACKS {
            stage!(Penalties, |settings| penalise_tracks::<R>(simd, settings, batch, orbits, tracks));
        }

        for (stage, rows) in [
            (Stage::Windows, &pairs.rows),
            (Stage::Triplets, &triplets.rows),
            (Stage::Seeds, &seeds.triplets.rows),
            (Stage::OuterHits, &quadruplets.rows),
            (Stage::TrackFit, &tracks.hits.rows),
            (Stage::Rivals, &tracks.positrons),
            (Stage::Rivals, &tracks.electrons),
        ] {
            self.profiler.count(stage, rows.of_first(batch.frames).len());
        }

        let mut found = Found { batch, pairs, tracks };
        stage!(Penalties, |settings| list_electrons::<R>(simd, settings, &found, electrons));
        self.profiler.count(Stage::Penalties, electrons.count);
        findings.triples.fill(0);
        let mut done = 0;
        while done < electrons.count {
            done = stage!(Couples, |settings| find_couples::<R, F>(
                simd,
                settings,
                &found,
                (electrons, done),
                couples
            ));
            self.profiler.count(Stage::Couples, couples.count);
            let mut resume = Some((0, 0));
            while let Some(from) = resume {
                resume =
                    stage!(Triples, |settings| find_triples::<R, F>(simd, settings, couples, from, triples));
                self.profiler.count(Stage::Triples, triples.count);
                stage!(VertexFit, |settings| fit_vertices::<R, F>(
                    simd, settings, &mut found, triples, findings
                ));
            }
        }
        F::threshold(settings)
    }
}
