//! Positions for light patterns that come from a table, and not from pulses.

use super::analyse::Backend;
use super::cuda::Launcher;
use super::light_model::LightModel;
use super::plan::Plan;
use super::pulse::Position;
use super::selector::{backend_on, launcher_on};
use crate::compute::gpu::OnGpu;
use crate::selection::Device;

pub struct Locator {
    light_model: LightModel,
    backend: Box<dyn Backend>,
    gpu: Option<OnGpu<Launcher>>,
}

impl Locator {
    pub fn new(plan: &Plan, device: Device) -> Self {
        Self {
            light_model: plan.light_model.clone(),
            backend: backend_on(device),
            gpu: launcher_on(device, plan),
        }
    }

    /// Each pattern is a finite signal for each of [`super::Channels::sensors`], of which there must be one at least.
    pub fn locate(&mut self, patterns: &[f32]) -> Vec<Position> {
        let patterns =
            &Vec::from_iter(patterns.iter().map(|&signal| if signal > 0.0 { signal } else { 0.0 }));
        self.gpu.as_mut().and_then(|gpu| gpu.attempt(|launcher| launcher.locate(patterns))).unwrap_or_else(
            || {
                let patterns = patterns.chunks_exact(self.light_model.sensors.len());
                patterns.map(|signals| self.backend.locate(&self.light_model, signals)).collect()
            },
        )
    }
}
