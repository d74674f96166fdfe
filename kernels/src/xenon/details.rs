//! One frame with all that the chain makes of it on the way, for displays and for `dump`.

use std::ops::Range;

use super::analyse::{Analysis, Backend, Loops, Piece, Signals};
use super::channels::{Array, Detector};
use super::cpu::Cpu;
use super::event::Event;
use super::index::{Island, PodIndex, Trace, range};
use super::plan::Plan;
use super::pulse::Pulse;
use super::reference::PlainLoops;
use crate::compute::simd::SimdLevel;

pub struct FrameDetails<'a> {
    plan: &'a Plan,
    words: &'a [u32],
    index: PodIndex,
    analysis: Analysis,
}

#[derive(Clone)]
pub struct PodDetails {
    pub channel: u16,
    /// In samples from the frame's start, as are the saturated ranges.
    pub times: Range<u32>,
    pub baseline_counts: f64,
    pub area_phe: f32,
    pub height_phe: f32,
    pub saturated: Vec<Range<u32>>,
}

/// Part of a detector's summed waveform. Between two such parts it is zero.
pub struct Waveform {
    pub detector: Detector,
    /// In samples from the frame's start.
    pub start: u32,
    /// In phe a sample, for each of its arrays.
    pub sums: Vec<(Array, Vec<f32>)>,
}

impl<'a> FrameDetails<'a> {
    pub fn of(plan: &'a Plan, frame: &'a [u32]) -> Self {
        let (mut index, mut analysis) = (PodIndex::default(), Analysis::default());
        index.add_frame(plan, 0, frame, 0..frame.len());
        Cpu::new(SimdLevel::best()).analyse(plan, index.samples(frame), &index, &mut analysis);
        analysis.name_remnants(0..index.islands.len());
        Self { plan, words: frame, index, analysis }
    }

    pub fn pulses(&self) -> &[Pulse] {
        &self.analysis.pulses
    }

    pub fn event(&self) -> Event {
        Event::of(0, self.pulses(), &self.plan.settings.keys)
    }

    /// Those that were analysed, in order of channel and time. Records that adjoin are one.
    pub fn pods(&self) -> Vec<PodDetails> {
        let ids = Vec::from_iter(self.plan.channels.readouts().map(|readout| readout.id));
        let as_sent = |counts| if self.plan.is_positive() { f64::from(u16::MAX) - counts } else { counts };
        let pods = self.index.traces.iter().zip(&self.analysis.stats).map(|(trace, stats)| PodDetails {
            channel: ids[trace.input as usize],
            times: trace.start..trace.end,
            baseline_counts: as_sent(
                f64::from(stats.zero) / f64::from(self.plan.inputs[trace.input as usize].factor),
            ),
            area_phe: self.plan.phe(stats.area),
            height_phe: self.plan.phe(stats.height.into()),
            saturated: self.saturated_ranges(trace),
        });
        let mut pods = Vec::from_iter(pods);
        pods.sort_by_key(|pod| (pod.channel, pod.times.start));
        pods
    }

    /// By detector, and then in order of time.
    pub fn waveforms(&self) -> impl Iterator<Item = Waveform> {
        self.index.islands.iter().map(|island| {
            let detector = Detector::ALL[island.detector as usize];
            let arrays = Array::ALL.into_iter().filter(|array| array.detector() == detector);
            Waveform {
                detector,
                start: island.start,
                sums: arrays.map(|array| (array, self.sum(island, array))).collect(),
            }
        })
    }

    /// What each of the table's channels has in a pulse, in phe.
    pub fn pattern(&self, pulse: &Pulse) -> Vec<f32> {
        let (mut areas, times) =
            (vec![0; self.plan.channels.iter().len()], pulse.start..pulse.start + pulse.samples);
        let holds = |it: &&Island| {
            it.detector == pulse.detector() as u32 && (it.start..it.end).contains(&pulse.start)
        };
        for island in self.index.islands.iter().filter(holds) {
            for own in range(island.traces) {
                areas[self.index.traces[own].input as usize] +=
                    self.signals().area(&PlainLoops, island, own, times.clone()).0;
            }
        }
        areas.into_iter().map(|area| self.plan.phe(area)).collect()
    }

    fn signals(&self) -> Signals<'_> {
        Signals {
            plan: self.plan,
            samples: self.index.samples(self.words),
            traces: &self.index.traces,
            stats: &self.analysis.stats,
        }
    }

    fn sum(&self, island: &Island, array: Array) -> Vec<f32> {
        let mut sum = vec![0; (island.end - island.start) as usize];
        for own in range(island.traces)
            .filter(|&own| self.plan.inputs[self.index.traces[own].input as usize].array == array)
        {
            self.signals().for_each_piece(
                island,
                own,
                island.start..island.end,
                |Piece { times, samples, input, zero }| {
                    PlainLoops.add(
                        samples,
                        times.len(),
                        input,
                        zero,
                        &mut sum[(times.start - island.start) as usize..],
                    );
                },
            );
        }
        sum.into_iter().map(|units| self.plan.phe(units.into())).collect()
    }

    fn saturated_ranges(&self, trace: &Trace) -> Vec<Range<u32>> {
        let mut ranges = Vec::<Range<u32>>::new();
        let samples = (trace.start..trace.end).zip(self.signals().samples.at(trace.offset));
        for (time, _) in samples.filter(|&(_, &count)| self.plan.rules.is_saturated(count)) {
            match ranges.last_mut() {
                Some(last) if last.end == time => last.end += 1,
                _ => ranges.push(time..time + 1),
            }
        }
        ranges
    }
}
