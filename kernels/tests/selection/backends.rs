//! Runs frames through every backend, and insists on one answer.

use std::process::Command;
use std::sync::LazyLock;

use libloading::Library;
use thresher_kernels::mu3e::candidate::{Candidate, KeptFrame};
use thresher_kernels::mu3e::points::POINTS;
use thresher_kernels::mu3e::settings::Settings;
use thresher_kernels::mu3e::tally::Tally;
use thresher_kernels::selection::{Devices, SelectionOutput};
use thresher_kernels::{Backend, BackendOptions, SimdLevel};
use thresher_layout::{ChunkShape, ChunkWriter, FrameId, PointFrame, Reason};
use zerocopy::{FromBytes, IntoBytes};

use crate::frames::Hits;

/// Once it is loaded, the loader answers every request for `libcuda.so` with it.
/// With THRESHER_REAL_GPU set, the tests use the machine's driver instead.
pub static EMULATOR: LazyLock<Option<Library>> = LazyLock::new(|| {
    std::env::var_os("THRESHER_REAL_GPU").is_none().then(|| {
        let folder = concat!(env!("CARGO_TARGET_TMPDIR"), "/emulator");
        let built = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/emulator/build")).arg(folder).status();
        assert!(built.unwrap().success(), "the emulator needs a C++20 compiler");
        // On a busy machine, one emulated launch can take longer than a real GPU is given.
        // SAFETY: only the emulator, which is not loaded yet, reads the environment without the standard library's lock.
        unsafe { std::env::set_var("THRESHER_GPU_TIMEOUT", "300") };
        // SAFETY: it has just been built from this project's source.
        unsafe { Library::new(format!("{folder}/libcuda.so")) }.unwrap()
    })
});

#[derive(Debug, PartialEq)]
pub struct Answer {
    /// For each chunk.
    pub kept: Vec<Vec<KeptFrame>>,
    pub tally: Tally,
}

impl Answer {
    /// For each of the first chunk's frames.
    pub fn reasons(&self, frames: usize) -> Vec<Option<Reason>> {
        (0..frames)
            .map(|index| self.kept[0].iter().find(|kept| kept.index == index).map(|kept| kept.reason))
            .collect()
    }
}

/// One selector judges the chunks in turn.
pub fn answer(chunks: &[&[Hits]], settings: &Settings, backend: Backend, simd: Option<SimdLevel>) -> Answer {
    if backend == Backend::Cuda {
        LazyLock::force(&EMULATOR);
    }
    let configuration = settings.configuration();
    let devices = Devices::open(&configuration, BackendOptions { backend, simd, threads: Some(1) }).unwrap();
    let mut selector = (POINTS.selector)(&configuration, devices.device(0));
    let (mut output, mut tally) = (SelectionOutput::new(&configuration), Tally::default());
    let selector = |frames: &&[Hits]| {
        let mut writer = ChunkWriter::new(ChunkShape::POINTS);
        frames.iter().for_each(|hits| writer.push(PointFrame::of(hits)));
        output.select(&mut *selector, &writer.as_chunk(), FrameId::default());
        tally.add(&Tally::of(&output.histograms));
        Vec::from_iter(output.kept().map(|kept| KeptFrame {
            index: kept.frame,
            reason: kept.reason.as_common().unwrap(),
            candidate: Candidate::read_from_bytes(kept.candidate.as_bytes()).ok(),
        }))
    };
    let kept = chunks.iter().map(selector).collect();
    assert_eq!(devices.gpu_fallbacks(), 0, "the CPU stood in for the GPU");
    Answer { kept, tally }
}

/// The reference's answer, which every SIMD level of this CPU and the CUDA kernels must give too.
/// `simd_levels.rs` reports the other levels as ignored.
#[track_caller]
pub fn agreed(chunks: &[&[Hits]], settings: &Settings) -> Answer {
    let expected = answer(chunks, settings, Backend::Reference, None);
    let levels = SimdLevel::ALL.into_iter().filter(|level| level.is_available());
    for (backend, simd) in levels.map(|level| (Backend::Cpu, Some(level))).chain([(Backend::Cuda, None)]) {
        let found = answer(chunks, settings, backend, simd);
        // As text, -0 differs from 0. As values, a NaN differs from itself.
        assert_eq!(format!("{:?}", found.kept), format!("{:?}", expected.kept), "{backend} {simd:?}");
        assert!(found.kept == expected.kept, "a candidate holds a NaN");
        assert_eq!(found.tally, expected.tally, "{backend} {simd:?}");
    }
    expected
}

#[track_caller]
pub fn reasons(frames: &[Hits], settings: &Settings) -> Vec<Option<Reason>> {
    agreed(&[frames], settings).reasons(frames.len())
}

pub fn with(settings: Settings, assignments: &[&str]) -> Settings {
    let mut configuration = settings.configuration();
    assignments.iter().for_each(|assignment| configuration.set(assignment).unwrap());
    configuration.check().unwrap();
    configuration.settings()
}
