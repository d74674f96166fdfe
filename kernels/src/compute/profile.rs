//! Where the time goes, and how much each stage leaves for the next.

use std::time::{Duration, Instant};

use super::simd::Register;

pub struct StageProfile {
    pub stage: &'static str,
    pub time: Duration,
    /// The rows that it has passed on, if it makes a list.
    pub rows: Option<u64>,
}

/// It notes nothing until it is first asked.
#[derive(Default)]
pub struct Profiler(Vec<StageProfile>);

impl Profiler {
    /// The other calls give a stage by its place among these names.
    pub fn take(&mut self, stages: &[&'static str]) -> Vec<StageProfile> {
        let fresh = stages.iter().map(|&stage| StageProfile { stage, time: Duration::ZERO, rows: None });
        std::mem::replace(&mut self.0, fresh.collect())
    }

    /// Compiles `work` for the instruction set, and runs it.
    #[inline(always)]
    pub fn run<R: Register, T>(
        &mut self,
        simd: R::Simd,
        stage: impl Into<usize>,
        work: impl FnOnce() -> T,
    ) -> T {
        let timed = self.0.get_mut(stage.into()).map(|profile| (profile, Instant::now()));
        let result = R::compiled(simd, work);
        if let Some((profile, start)) = timed {
            profile.time += start.elapsed();
        }
        result
    }

    pub fn count(&mut self, stage: impl Into<usize>, rows: usize) {
        if let Some(profile) = self.0.get_mut(stage.into()) {
            *profile.rows.get_or_insert(0) += rows as u64;
        }
    }
}
