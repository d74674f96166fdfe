//! The SIMD backend.
//!
//! A mean frame has too few combinations to fill a vector, so a batch of frames goes through one stage
//! after another, and each stage packs its survivors into a list for the next:
//!
//! ```text
//! hits -> pairs -> windows -> triplets -> seeds -> quadruplets -> tracks -> track pairs -> triples -> vertices
//!       search    fit      search      fit     search         fit       search         search     fit
//! ```
//!
//! A search takes one frame at a time. A fit runs straight across frames, with every lane full. The stages are
//! compiled once for [`points`], and once for [`pixels`], which are `TIMED`.
//!
//! Everything below a stage is `#[inline(always)]`, closures too: code that is not inlined into
//! `Register::compiled` is compiled without the instruction set, and is many times slower.

mod batch;
mod combine_tracks;
mod find_seeds;
mod fit_tracks;
mod fit_vertices;
mod grid_hits;
mod join_hits;
mod matches;
mod missing_hit;
mod penalise_tracks;
mod pixels;
mod place_hits;
mod points;
mod rows;
mod settle_tracks;
mod stages;
mod summarise_tracks;
mod tracks;

pub use stages::CpuSelector;
