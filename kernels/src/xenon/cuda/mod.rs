//! The `cuda` backend's host side. The samples go to the GPU once, and only figures and pulses come back.
//!
//! The kernels are in `kernels/cuda/xenon`.

#[cfg(test)]
mod generate;

use std::sync::Arc;

use zerocopy::IntoBytes;

use super::analyse::{Analysis, PodStats};
use super::finder::TICK;
use super::index::{Island, PodIndex, Trace};
use super::light_model::Search;
use super::plan::{Input, Plan, Rules};
use super::pulse::{Position, Pulse};
use crate::compute::gpu::GpuError::{self, Garbled};
use crate::compute::gpu::{Buffer, Gpu, Grid, Kernel, LANES, Stream};

pub(super) const PTX: &str = include_str!("../../../cuda/xenon/analyse.ptx");
const WARPS_PER_BLOCK: u32 = 4;
/// A warp adds up so many ticks at a time.
const TICKS_PER_WARP: u32 = 8;
/// It bounds a stream's memory for light patterns.
const MAX_LOCATING_WARPS: usize = 1024;

/// All that the kernels read and write. As the struct `Memory` in `rules.cuh`, where the counts follow.
#[derive(Default)]
struct Buffers {
    inputs: Buffer<Input>,
    thresholds: Buffer<i32>,
    sensors: Buffer<u8>,
    words: Buffer<u32>,
    copied: Buffer<u16>,
    traces: Buffer<Trace>,
    islands: Buffer<Island>,
    stats: Buffer<PodStats>,
    /// For each tick: its samples of the sum, and then how many PODs cover it.
    ticks: Buffer<[i32; TICK as usize + 1]>,
    /// Each island's pulses as they are found, from twice its first tick on.
    found: Buffer<[u32; 2]>,
    /// How many pulses there are. Then, for each island, the place of its first among them, and how many it has.
    places: Buffer<[u32; 2]>,
    /// For each pulse: its island, start and end.
    spans: Buffer<[u32; 3]>,
    pulses: Buffer<Pulse>,
    /// For each warp that finds positions, an entry for each sensor.
    lights: Buffer<u64>,
    /// Those that come from a table.
    patterns: Buffer<f32>,
    positions: Buffer<Position>,
}

/// As in `rules.cuh`.
#[derive(Clone, Copy, Default, IntoBytes, zerocopy::Immutable)]
#[repr(C)]
struct Counts {
    traces: u32,
    islands: u32,
    ticks: u32,
    pulses: u32,
    sensors: u32,
}

const BUFFERS: usize = 16;

impl Buffers {
    fn addresses(&self) -> [&[u8]; BUFFERS] {
        [
            self.inputs.address(),
            self.thresholds.address(),
            self.sensors.address(),
            self.words.address(),
            self.copied.address(),
            self.traces.address(),
            self.islands.address(),
            self.stats.address(),
            self.ticks.address(),
            self.found.address(),
            self.places.address(),
            self.spans.address(),
            self.pulses.address(),
            self.lights.address(),
            self.patterns.address(),
            self.positions.address(),
        ]
    }
}

#[derive(Clone, Copy, strum::EnumIter, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
enum Step {
    DescribePods,
    AddUp,
    FindPulses,
    MeasurePulses,
    LocatePulses,
    LocatePatterns,
}

pub(super) struct Launcher {
    stream: Stream,
    /// By step, each with the warps that fill the GPU twice.
    kernels: Vec<(Kernel, usize)>,
    rules: Rules,
    search: Search,
    buffers: Buffers,
    counts: Counts,
}

impl Launcher {
    pub fn new(gpu: &Arc<Gpu>, plan: &Plan) -> Result<Self, GpuError> {
        let mut stream = Stream::new(gpu)?;
        let kernel = |step: Step| {
            let kernel = gpu.kernel(step.into())?;
            gpu.resident_warps(&kernel, WARPS_PER_BLOCK).map(|warps| (kernel, 2 * warps as usize))
        };
        Ok(Self {
            kernels: <Step as strum::IntoEnumIterator>::iter().map(kernel).collect::<Result<_, _>>()?,
            rules: plan.rules,
            search: plan.light_model.search,
            buffers: Buffers {
                inputs: stream.table(&plan.inputs)?,
                thresholds: stream.table(&plan.thresholds)?,
                sensors: stream.table(plan.light_model.sensors.as_bytes())?,
                ..Buffers::default()
            },
            counts: Counts { sensors: plan.light_model.sensors.len() as u32, ..Counts::default() },
            stream,
        })
    }

    pub fn analyse(
        &mut self,
        words: &[u32],
        index: &PodIndex,
        analysis: &mut Analysis,
    ) -> Result<(), GpuError> {
        analysis.stats.clear();
        analysis.pulses.clear();
        analysis.pulse_ends.clear();
        if index.traces.is_empty() {
            return Ok(());
        }
        self.find_pulses(words, index)?;
        self.measure_pulses()?;
        analysis.stats.extend(self.buffers.stats.downloaded());
        // Islands take their places in the order in which they finish.
        for &[first, count] in &self.buffers.places.downloaded()[1..] {
            let own = self.buffers.pulses.downloaded().get(first as usize..first as usize + count as usize);
            analysis.pulses.extend(own.ok_or(Garbled)?);
            analysis.pulse_ends.push(analysis.pulses.len() as u32);
        }
        Ok(())
    }

    fn find_pulses(&mut self, words: &[u32], index: &PodIndex) -> Result<(), GpuError> {
        let (stream, buffers) = (&mut self.stream, &mut self.buffers);
        let (traces, islands, ticks) = (index.traces.len(), index.islands.len(), index.ticks);
        stream.upload(&mut buffers.words, words)?;
        stream.upload(&mut buffers.copied, &index.copied)?;
        stream.upload(&mut buffers.traces, &index.traces)?;
        stream.upload(&mut buffers.islands, &index.islands)?;
        stream.clear(&mut buffers.places, 1 + islands)?;
        stream.reserve(&mut buffers.stats, traces)?;
        stream.reserve(&mut buffers.ticks, ticks)?;
        // A pulse has a tick of its own, before it is split in two.
        stream.reserve(&mut buffers.found, 2 * ticks)?;
        stream.reserve(&mut buffers.spans, 2 * ticks)?;
        self.counts =
            Counts { traces: traces as u32, islands: islands as u32, ticks: ticks as u32, ..self.counts };
        // SAFETY: the index has checked each trace against the words and its island, and the buffers have room.
        unsafe {
            self.launch(Step::DescribePods, traces);
            self.launch(Step::AddUp, ticks.div_ceil(TICKS_PER_WARP as usize));
            self.launch(Step::FindPulses, islands);
        }
        self.stream.download(&mut self.buffers.stats, traces)?;
        self.stream.download(&mut self.buffers.places, 1 + islands)?;
        self.stream.finish()
    }

    fn measure_pulses(&mut self) -> Result<(), GpuError> {
        let pulses = self.buffers.places.downloaded()[0][0] as usize;
        if pulses > 2 * self.counts.ticks as usize {
            return Err(Garbled);
        }
        self.stream.reserve(&mut self.buffers.pulses, pulses)?;
        let warps = self.prepare_to_locate(pulses)?;
        // SAFETY: `find_pulses` has left so many spans, and the buffers have room.
        unsafe {
            self.launch(Step::MeasurePulses, pulses);
            self.launch(Step::LocatePulses, warps);
        }
        self.stream.download(&mut self.buffers.pulses, pulses)?;
        self.stream.finish()
    }

    /// Each pattern has a signal for each sensor.
    pub fn locate(&mut self, patterns: &[f32]) -> Result<Vec<Position>, GpuError> {
        let count = patterns.len() / self.counts.sensors as usize;
        self.stream.upload(&mut self.buffers.patterns, patterns)?;
        self.stream.reserve(&mut self.buffers.positions, count)?;
        let warps = self.prepare_to_locate(count)?;
        // SAFETY: the buffers have room.
        unsafe { self.launch(Step::LocatePatterns, warps) };
        self.stream.download(&mut self.buffers.positions, count)?;
        self.stream.finish()?;
        Ok(self.buffers.positions.downloaded().to_vec())
    }

    /// Returns how many warps have room for a light pattern.
    fn prepare_to_locate(&mut self, pulses: usize) -> Result<usize, GpuError> {
        let warps = pulses.min(MAX_LOCATING_WARPS).next_multiple_of(WARPS_PER_BLOCK as usize);
        self.counts.pulses = pulses as u32;
        self.stream.reserve(&mut self.buffers.lights, warps * self.counts.sensors as usize).map(|()| warps)
    }

    /// A warp for each item, up to what fills the GPU. From there on, each takes several.
    ///
    /// # Safety
    /// The buffers must be ready for the step and the counts, and not grow before the stream has finished.
    unsafe fn launch(&mut self, step: Step, items: usize) {
        let (kernel, max_warps) = &self.kernels[step as usize];
        let blocks = (items.min(*max_warps) as u32).div_ceil(WARPS_PER_BLOCK);
        let memory = self.buffers.addresses().concat();
        let arguments = [&memory, self.counts.as_bytes(), self.rules.as_bytes(), self.search.as_bytes()];
        if blocks > 0 {
            // SAFETY: the caller's promise. Every kernel has these parameters.
            unsafe {
                self.stream.launch(
                    kernel,
                    Grid { blocks, threads_per_block: LANES * WARPS_PER_BLOCK },
                    &arguments,
                )
            };
        }
    }
}
