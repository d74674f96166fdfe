//! The `cpu` backend. Its lanes run over a POD's samples, and over the nodes of a grid.

mod locate;
mod samples;

use fearless_simd::Simd;

use super::analyse::{Analyser, Analysis, Backend};
use super::index::{PodIndex, Samples};
use super::light_model::LightModel;
use super::plan::Plan;
use super::pulse::Position;
use crate::compute::simd::{Proof, SimdLevel};
use locate::Grids;
use samples::VectorLoops;

pub(super) struct Cpu {
    /// For the samples. PODs are too short to gain from AVX-512, which only the grids use.
    proof: Proof,
    analyser: Analyser,
    grids: Grids,
}

impl Cpu {
    pub fn new(level: SimdLevel) -> Self {
        let narrower = if level == SimdLevel::Avx512 { SimdLevel::Avx2 } else { level };
        let [proof, of_grids] =
            [narrower, level].map(|level| level.proof().expect("the level has been checked"));
        Self { proof, analyser: Analyser::default(), grids: Grids::new(of_grids) }
    }

    fn analyse_with(
        &mut self,
        simd: impl Simd,
        plan: &Plan,
        samples: Samples,
        index: &PodIndex,
        analysis: &mut Analysis,
    ) {
        let mut loops = VectorLoops { simd, grids: &mut self.grids };
        simd.vectorize(
            #[inline(always)]
            || self.analyser.analyse(&mut loops, plan, samples, index, analysis),
        );
    }
}

impl Backend for Cpu {
    fn analyse(&mut self, plan: &Plan, samples: Samples, index: &PodIndex, analysis: &mut Analysis) {
        match self.proof {
            #[cfg(target_arch = "x86_64")]
            Proof::Avx512(_) => unreachable!("`new` has taken AVX2 in its place"),
            #[cfg(target_arch = "x86_64")]
            Proof::Avx2(simd) => self.analyse_with(simd, plan, samples, index, analysis),
            Proof::Portable(simd) => self.analyse_with(simd, plan, samples, index, analysis),
        }
    }

    fn locate(&mut self, light_model: &LightModel, signals: &[f32]) -> Position {
        self.grids.locate(light_model, signals)
    }
}
