//! A test for each SIMD level, which is reported as ignored if this CPU lacks the level.
//!
//! The tests in `selection` run on the levels that are there, and cannot say so: their harness fixes what is ignored
//! when it is compiled.

#[expect(dead_code)]
#[path = "selection/backends.rs"]
mod backends;
#[expect(dead_code)]
#[path = "selection/frames.rs"]
mod frames;

use libtest_mimic::{Arguments, Trial};
use thresher_kernels::{Backend, SimdLevel};

fn main() {
    let trial = |level: SimdLevel| {
        let test = move || {
            let (signal, settings) = (frames::geant4("signal"), Default::default());
            let answer = |backend, simd| backends::answer(&[&signal], &settings, backend, simd);
            assert_eq!(answer(Backend::Cpu, Some(level)), answer(Backend::Reference, None));
            Ok(())
        };
        Trial::test(format!("{level}_gives_the_answer_of_the_reference"), test)
            .with_ignored_flag(!level.is_available())
    };
    libtest_mimic::run(&Arguments::from_args(), SimdLevel::ALL.map(trial).into()).exit()
}
