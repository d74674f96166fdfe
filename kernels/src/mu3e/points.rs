//! The selection on points, as the node sees it.

use thresher_layout::{Chunk, ChunkShape, FrameId};
use zerocopy::{FromBytes, IntoBytes};

use super::candidate::KeptFrame;
use super::cpu::CpuSelector;
use super::cuda::{OnGpu, PointLauncher};
use super::reference;
use super::settings::{Method, SECTIONS, Settings};
use super::tally::Tally;
use crate::compute::profile::StageProfile;
use crate::compute::simd::SimdLevel;
use crate::selection::{Configuration, Description, Device, SelectionOutput, Selector, to_table};

/// A larger chunk is judged in stretches, which bounds the memory for its verdicts.
const FRAMES_PER_PASS: usize = 1 << 16;

pub static POINTS: Description = Description {
    presets: &["default", "thesis", "commissioning"],
    preset: |name| to_table(&Settings::preset(name.parse().expect("it is one of the presets"))),
    check: |configuration| configuration.settings::<Settings>().check_together(configuration),
    uses,
    histograms: |_| Tally::default().histograms(),
    ptx: Some(crate::mu3e::cuda::PTX),
    frame_product: Some(|_| 0),
    joins_stretches: true,
    ..Description::new::<Settings>(&"mu3e", ChunkShape::POINTS, SECTIONS, |configuration, device| {
        Box::new(Backends::new(configuration.settings(), device))
    })
};

impl Settings {
    pub fn configuration(&self) -> Configuration {
        Configuration::of(&POINTS, self)
    }
}

fn uses(configuration: &Configuration, section: &str, key: &str) -> bool {
    let method = configuration.setting("selection", "method").and_then(|name| name.clone().try_into().ok());
    match (method.expect("every preset has one"), section, key) {
        (_, "selection", _)
        | (_, "detector", "layer_radius_mm" | "layer_half_length_mm" | "hit_tolerance_mm") => true,
        (Method::None, ..) => false,
        (Method::Pointing, ..) => section != "thesis",
        (Method::Thesis, "detector" | "limits" | "thesis", _) => true,
        (Method::Thesis, "track" | "vertex", _) => {
            matches!(key, "max_momentum_mev" | "max_chi2" | "max_energy_error_mev" | "max_target_distance_mm")
        }
        (Method::Thesis, ..) => false,
    }
}

/// One of the three, with its settings.
struct Backends {
    settings: Settings,
    backend: Backend,
}

enum Backend {
    Reference,
    Cpu(Box<CpuSelector<false>>),
    /// With what to go on if the GPU fails.
    Cuda(Box<OnGpu<PointLauncher>>, SimdLevel),
}

impl Backends {
    fn new(settings: Settings, device: Device) -> Self {
        let backend = match device {
            Device::Reference => Backend::Reference,
            Device::Cpu(simd) => Backend::Cpu(Box::new(CpuSelector::new(simd))),
            Device::Cuda(gpu, simd) => {
                Backend::Cuda(Box::new(OnGpu::new(gpu, || PointLauncher::new(gpu, &settings))), simd)
            }
        };
        Self { settings, backend }
    }

    fn select(&mut self, chunk: &Chunk, tally: &mut Tally) -> Vec<KeptFrame> {
        match &mut self.backend {
            Backend::Reference => reference::select(chunk, &self.settings, tally),
            Backend::Cpu(cpu) => cpu.select(chunk, &self.settings, tally),
            &mut Backend::Cuda(ref mut gpu, simd) => {
                gpu.attempt(|launcher| launcher.select(chunk, tally)).unwrap_or_else(|| {
                    self.backend = Backend::Cpu(Box::new(CpuSelector::new(simd)));
                    self.select(chunk, tally)
                })
            }
        }
    }
}

impl Selector for Backends {
    fn select(&mut self, chunk: &Chunk, _: FrameId, output: &mut SelectionOutput) {
        let (mut tally, frames) = (Tally::default(), chunk.frame_count());
        for start in (0..frames).step_by(FRAMES_PER_PASS) {
            let stretch = chunk.stretch(start..frames.min(start + FRAMES_PER_PASS));
            for KeptFrame { index, reason, candidate, .. } in self.select(&stretch, &mut tally) {
                output.keep(start + index, reason);
                if let Some(candidate) = candidate {
                    let words = <[u32]>::ref_from_bytes(candidate.as_bytes()).expect("it is made of words");
                    output.describe(start + index, words);
                }
            }
        }
        tally.copy_to(&mut output.histograms);
    }

    fn take_profile(&mut self) -> Vec<StageProfile> {
        match &mut self.backend {
            Backend::Cpu(cpu) => cpu.take_profile(),
            _ => Vec::new(),
        }
    }
}
