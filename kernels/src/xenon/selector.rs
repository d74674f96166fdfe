//! Takes a chunk through a backend, and turns the pulses into events, counts, histograms and the product.

use thresher_layout::{Chunk, FrameId, KeepReason};

use super::analyse::{Analysis, Backend};
use super::counters::*;
use super::cpu::Cpu;
use super::cuda::Launcher;
use super::event::{Class, Event};
use super::index::{IndexedFrame, PodIndex, range};
use super::plan::Plan;
use super::plots::HistogramFiller;
use super::pulse::Kind;
use super::reference::Reference;
use crate::compute::gpu::OnGpu;
use crate::selection::{Device, Prescale, SelectionOutput, Selector};

pub(super) const TOO_LONG: KeepReason = KeepReason::named("too_long");
pub(super) const MULTIPLE_SCATTER: KeepReason = KeepReason::named("multiple_scatter");
pub(super) const SINGLE_SCATTER: KeepReason = KeepReason::named("single_scatter");

/// A CPU takes a few frames at a time, so that what the index has touched is still in its cache.
const TRACES_PER_BATCH: usize = 512;

/// What runs on the CPU: all of it, or what is left when a GPU fails.
pub(super) fn backend_on(device: Device) -> Box<dyn Backend> {
    match device {
        Device::Reference => Box::new(Reference::default()),
        Device::Cpu(level) | Device::Cuda(_, level) => Box::new(Cpu::new(level)),
    }
}

pub(super) fn launcher_on(device: Device, plan: &Plan) -> Option<OnGpu<Launcher>> {
    let Device::Cuda(gpu, _) = device else { return None };
    Some(OnGpu::new(gpu, || Launcher::new(gpu, plan)))
}

pub(super) struct XenonSelector {
    plan: Plan,
    backend: Box<dyn Backend>,
    gpu: Option<OnGpu<Launcher>>,
    filler: HistogramFiller,
    index: PodIndex,
    analysis: Analysis,
}

/// Sums over a chunk. They go into the output once, since that looks each name up.
#[derive(Default)]
struct ChunkCounts {
    samples: u64,
    pods: u64,
    lone_pods: u64,
    saturated_pods: u64,
    pulses: [u64; Kind::ALL.len()],
    off_pods: u64,
    upright_pods: u64,
    inverted_pods: u64,
}

impl XenonSelector {
    pub fn new(plan: Plan, device: Device) -> Self {
        let (backend, gpu, filler) =
            (backend_on(device), launcher_on(device, &plan), HistogramFiller::new(&plan));
        Self { plan, backend, gpu, filler, index: PodIndex::default(), analysis: Analysis::default() }
    }

    fn analyse(&mut self, words: &[u32]) {
        let Self { plan, index, analysis, .. } = self;
        let on_gpu = self.gpu.as_mut().and_then(|gpu| gpu.attempt(|it| it.analyse(words, index, analysis)));
        if on_gpu.is_none() {
            self.backend.analyse(plan, index.samples(words), index, analysis);
        }
        index.frames.iter().for_each(|frame| analysis.name_remnants(frame.islands.clone()));
    }

    fn note_pods(&self, frame: &IndexedFrame, counts: &mut ChunkCounts, output: &mut SelectionOutput) {
        let islands = self.index.islands[frame.islands.clone()].iter().map(|island| range(island.traces));
        for (traces, is_lone) in
            islands.map(|own| (own.clone(), own.len() == 1)).chain([(frame.low_traces.clone(), false)])
        {
            for (trace, stats) in self.index.traces[traces.clone()].iter().zip(&self.analysis.stats[traces]) {
                self.filler.fill_pod(&mut output.histograms, &self.plan, trace.input, stats, is_lone);
                counts.samples += u64::from(trace.length());
                counts.pods += 1;
                counts.upright_pods +=
                    u64::from(stats.is_inverted == 0 && stats.height > self.plan.thresholds[0]);
                counts.inverted_pods += u64::from(stats.is_inverted);
                counts.lone_pods += u64::from(is_lone);
                counts.saturated_pods += u64::from(stats.saturated_samples > 0);
            }
        }
        let skipped = frame.skipped;
        counts.off_pods += skipped.off_pods;
        for (counter, count) in [
            (UNKNOWN_PODS, skipped.unknown_pods),
            (OVERLAPPING_PODS, skipped.overlapping_pods),
            (BROKEN_FRAMES, skipped.is_broken.into()),
        ] {
            if count > 0 {
                output.count(counter, count);
                output.keep(frame.place, KeepReason::DAMAGED);
            }
        }
        if skipped.is_too_long {
            output.keep(frame.place, TOO_LONG);
        }
    }

    fn note_pulses(
        &self,
        frame: &IndexedFrame,
        first: FrameId,
        counts: &mut ChunkCounts,
        output: &mut SelectionOutput,
    ) {
        let (pulses, keys) = (self.analysis.pulses_of(frame.islands.clone()), &self.plan.settings.keys);
        if pulses.is_empty() {
            return;
        }
        pulses.iter().for_each(|pulse| counts.pulses[pulse.kind() as usize] += 1);
        let event = Event::of(frame.place, pulses, keys);
        if event.is_misnamed(pulses, keys) {
            output.count(MISNAMED_EVENTS, 1);
        }
        event.append_to(frame.time_ns, pulses, &mut output.product);
        self.filler.fill_event(&mut output.histograms, &self.plan, &event, pulses);
        if event.scatters > 0 {
            output.count(EVENTS, 1);
        }
        let (counter, reason, prescale) = match event.class() {
            Class::SingleScatter => (SINGLE_SCATTERS, SINGLE_SCATTER, keys.selection.single_scatter),
            Class::MultipleScatter => (MULTIPLE_SCATTERS, MULTIPLE_SCATTER, keys.selection.multiple_scatter),
            _ => return,
        };
        output.count(counter, 1);
        if Prescale(prescale).chooser(first, event.class() as u64)(frame.place) {
            output.keep(frame.place, reason);
        }
    }
}

impl Selector for XenonSelector {
    fn select(&mut self, chunk: &Chunk, first: FrameId, output: &mut SelectionOutput) {
        let at_a_time = if self.gpu.is_some() { usize::MAX } else { TRACES_PER_BATCH };
        let frames = chunk.starts().array_windows().map(|&[start, end]| start as usize..end as usize);
        let (mut frames, mut counts) =
            (frames.enumerate().filter(|(_, words)| !words.is_empty()).peekable(), ChunkCounts::default());
        while frames.peek().is_some() {
            self.index.clear();
            while let Some((place, own)) = frames.next_if(|_| !self.index.is_full(at_a_time)) {
                self.index.add_frame(&self.plan, place, chunk.words(), own);
            }
            self.analyse(chunk.words());
            for frame in &self.index.frames {
                self.note_pods(frame, &mut counts, output);
                self.note_pulses(frame, first, &mut counts, output);
            }
        }
        for (counter, count) in [
            (SAMPLES, counts.samples),
            (PODS, counts.pods),
            (LONE_PODS, counts.lone_pods),
            (SATURATED_PODS, counts.saturated_pods),
            (OFF_PODS, counts.off_pods),
            (UPRIGHT_PODS, counts.upright_pods),
            (INVERTED_PODS, counts.inverted_pods),
            (ELECTRON_PULSES, counts.pulses[Kind::SingleElectron as usize]),
            (PULSES, counts.pulses.iter().sum()),
            (S1_PULSES, counts.pulses[Kind::S1 as usize]),
            (S2_PULSES, counts.pulses[Kind::S2 as usize]),
        ] {
            output.count(counter, count);
        }
    }
}
