//! The steps from samples to positions, on a CPU. `reference` and `cpu` differ in their innermost [`Loops`].
//!
//! It takes one island at a time, so that its samples and its sum are still in the cache when its pulses are measured.

use std::ops::Range;

use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::baseline::dark_samples;
use super::channels::{Array, Detector};
use super::finder::{Finder, TICK, Tick};
use super::formulas::pulse::asymmetry;
use super::index::{Island, PodIndex, Samples, Trace, range};
use super::light_model::LightModel;
use super::measure::{Running, measure};
use super::plan::{Input, MAX_COVER, NONE, Plan};
use super::pod::prefetch;
use super::pulse::{Kind, Position, Pulse};

const TRACES_AHEAD: usize = 4;
/// See [`Analysis::name_remnants`].
const REMNANT_RATIO: f32 = 100.0;

/// A POD's own figures, in units. As the struct of that name in `rules.cuh`.
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub(super) struct PodStats {
    pub area: i64,
    /// The baseline times the input's factor.
    pub zero: i32,
    /// Of its highest sample.
    pub height: i32,
    pub saturated_samples: u32,
    /// From the lowest to the highest sample of its baseline, in counts.
    pub swing: u16,
    /// 1 if it has a pulse that goes the wrong way.
    pub is_inverted: u16,
}

/// What a backend makes of a [`PodIndex`].
#[derive(Default)]
pub(super) struct Analysis {
    /// One for each trace.
    pub stats: Vec<PodStats>,
    /// By island, and then in order of time.
    pub pulses: Vec<Pulse>,
    /// For each island, how many pulses there are up to its end.
    pub pulse_ends: Vec<u32>,
}

impl Analysis {
    /// The cut that ends an S2 may go through an electron, and what is left of that is as narrow as an S1.
    pub fn name_remnants(&mut self, islands: Range<usize>) {
        for place in self.places_of(islands).skip(1) {
            let [last, pulse] = &mut self.pulses[place - 1..=place] else { unreachable!("they are two") };
            if (last.kind(), pulse.kind()) == (Kind::S2, Kind::S1)
                && last.start + last.samples == pulse.start
                && last.area_phe > REMNANT_RATIO * pulse.area_phe
            {
                pulse.kind = Kind::Other as u16;
            }
        }
    }

    pub fn pulses_of(&self, islands: Range<usize>) -> &[Pulse] {
        &self.pulses[self.places_of(islands)]
    }

    fn places_of(&self, islands: Range<usize>) -> Range<usize> {
        let before = |island: usize| island.checked_sub(1).map_or(0, |last| self.pulse_ends[last] as usize);
        before(islands.start)..before(islands.end)
    }
}

pub(super) trait Backend: Send {
    fn analyse(&mut self, plan: &Plan, samples: Samples, index: &PodIndex, analysis: &mut Analysis);

    /// `signals` has one for each sensor. That of a saturated one has its sign turned, and no other is negative.
    fn locate(&mut self, light_model: &LightModel, signals: &[f32]) -> Position;
}

/// Of some samples, in counts.
#[derive(Clone, Copy)]
pub(super) struct Scan {
    pub total: u64,
    pub lowest: u16,
    pub highest: u16,
}

/// `samples` run on to the chunk's end, and the first `length` of them count.
pub(super) trait Loops {
    fn scan(&self, samples: &[u16], length: usize) -> Scan;
    /// Adds the normalised samples to the start of `sum`, which has a tick to spare.
    fn add(&self, samples: &[u16], length: usize, input: &Input, zero: i32, sum: &mut [i32]);
    /// `None` if no sample is over the threshold.
    fn tick(&self, sum: &[i32; TICK as usize], threshold: i32) -> Option<Tick>;
    fn locate(&mut self, light_model: &LightModel, signals: &[f32]) -> Position;
}

/// The traces of a index, once they have their figures.
#[derive(Clone, Copy)]
pub(super) struct Signals<'a> {
    pub plan: &'a Plan,
    pub samples: Samples<'a>,
    pub traces: &'a [Trace],
    pub stats: &'a [PodStats],
}

/// Samples that count for a channel.
pub(super) struct Piece<'a> {
    pub times: Range<u32>,
    pub samples: &'a [u16],
    pub input: &'a Input,
    pub zero: i32,
}

impl<'a> Signals<'a> {
    /// Shows what counts for a trace within `times`. If it is saturated, low gain stands in wherever there is any.
    #[inline(always)]
    pub fn for_each_piece(
        self,
        island: &Island,
        own: usize,
        times: Range<u32>,
        mut take: impl FnMut(Piece<'a>),
    ) {
        let trace = &self.traces[own];
        let (mut from, end) = (times.start.max(trace.start), times.end.min(trace.end));
        let partner = self.plan.inputs[trace.input as usize].partner;
        let mut low = range(island.low_traces);
        if self.stats[own].saturated_samples == 0 || partner == NONE {
            low.start = low.end;
        } else {
            low.start +=
                self.traces[low.clone()].partition_point(|low| (low.input, low.end) <= (partner, from));
        }
        while from < end {
            let (source, until) = match self.traces[low.clone()].first().filter(|next| next.input == partner)
            {
                Some(next) if next.start <= from => (low.next().unwrap_or(own), end.min(next.end)),
                Some(next) => (own, end.min(next.start)),
                None => (own, end),
            };
            let Trace { input, start, offset, .. } = self.traces[source];
            take(Piece {
                times: from..until,
                samples: self.samples.at(offset + (from - start)),
                input: &self.plan.inputs[input as usize],
                zero: self.stats[source].zero,
            });
            from = until;
        }
    }

    /// What a trace has within `times`, in units, and whether saturation has cut that short.
    #[inline(always)]
    pub fn area(self, loops: &impl Loops, island: &Island, own: usize, times: Range<u32>) -> (i64, bool) {
        let (trace, stats, mut area, mut is_clipped) = (&self.traces[own], &self.stats[own], 0, false);
        if (times.start <= trace.start) & (trace.end <= times.end) & (stats.saturated_samples == 0) {
            return (stats.area, false);
        }
        self.for_each_piece(
            island,
            own,
            times,
            #[inline(always)]
            |Piece { times, samples, input, zero }| {
                let Scan { total, lowest, .. } = loops.scan(samples, times.len());
                area += input.area(zero, times.len() as u32, total);
                is_clipped |= self.plan.rules.is_saturated(lowest);
            },
        );
        (area, is_clipped)
    }
}

#[derive(Default)]
pub(super) struct Analyser {
    /// The island's summed waveform.
    sum: Vec<i32>,
    /// For each tick, how many more PODs cover it than the tick before.
    cover_steps: Vec<i32>,
    /// The pulses, before and after they are split.
    whole: Vec<Range<u32>>,
    found: Vec<Range<u32>>,
    running: Vec<Running>,
    /// The traces that may reach into the pulse in hand, each with its [`Signals::area`] there.
    active: Vec<(usize, (i64, bool))>,
    /// For each input, the last pulse that it has counted for: as lit, and as saturated.
    counted_for: Vec<[u64; 2]>,
    pulses_seen: u64,
    pattern: Vec<(i64, bool)>,
    signals: Vec<f32>,
}

impl Analyser {
    #[inline(always)]
    pub fn analyse(
        &mut self,
        loops: &mut impl Loops,
        plan: &Plan,
        samples: Samples,
        index: &PodIndex,
        out: &mut Analysis,
    ) {
        let Analysis { stats, pulses, pulse_ends } = out;
        stats.resize(index.traces.len(), PodStats::default());
        pulses.clear();
        pulse_ends.clear();
        self.counted_for.resize(plan.inputs.len(), [0; 2]);
        for frame in &index.frames {
            for own in frame.low_traces.clone() {
                stats[own] = describe(loops, plan, samples, &index.traces[own]);
            }
            for island in &index.islands[frame.islands.clone()] {
                self.begin_sum(island);
                for own in range(island.traces) {
                    // They are in order of time, and their samples in any other.
                    prefetch(
                        index.traces.get(own + TRACES_AHEAD).map_or(&[], |next| samples.at(next.offset)),
                        0,
                    );
                    stats[own] = describe(loops, plan, samples, &index.traces[own]);
                    self.add_up(loops, Signals { plan, samples, traces: &index.traces, stats }, island, own);
                }
                let signals = Signals { plan, samples, traces: &index.traces, stats };
                self.find_pulses(loops, plan, island);
                self.measure_pulses(loops, signals, island, pulses);
                pulse_ends.push(pulses.len() as u32);
            }
        }
    }

    #[inline(always)]
    fn begin_sum(&mut self, island: &Island) {
        self.sum.clear();
        self.sum.resize((island.ticks() + 1) * TICK as usize, 0);
        self.cover_steps.clear();
        self.cover_steps.resize(island.ticks() + 1, 0);
    }

    #[inline(always)]
    fn add_up(&mut self, loops: &impl Loops, signals: Signals, island: &Island, own: usize) {
        let Trace { start, end, .. } = signals.traces[own];
        self.cover_steps[((start - island.start) / TICK) as usize] += 1;
        self.cover_steps[(end - island.start).div_ceil(TICK) as usize] -= 1;
        signals.for_each_piece(
            island,
            own,
            start..end,
            #[inline(always)]
            |Piece { times, samples, input, zero }| {
                loops.add(
                    samples,
                    times.len(),
                    input,
                    zero,
                    &mut self.sum[(times.start - island.start) as usize..],
                );
            },
        );
    }

    #[inline(always)]
    fn find_pulses(&mut self, loops: &impl Loops, plan: &Plan, island: &Island) {
        let (mut finder, mut cover) = (Finder::new(&plan.rules.finder), 0);
        self.whole.clear();
        self.found.clear();
        for (place, (samples, step)) in
            self.sum.as_chunks().0.iter().zip(&self.cover_steps[..island.ticks()]).enumerate()
        {
            cover += step;
            if let Some(tick) = loops.tick(samples, plan.thresholds[(cover as usize).min(MAX_COVER)]) {
                finder.step(place as u32, tick, &mut self.whole);
            }
        }
        finder.finish(island.end - island.start, &mut self.whole);
        for &Range { start, end } in self.whole.iter().filter(|pulse| pulse.start < pulse.end) {
            match plan.rules.split.natural_break(&self.sum[start as usize..end as usize]) {
                Some(place) => self.found.extend([start..start + place, start + place..end]),
                None => self.found.push(start..end),
            }
        }
    }

    #[inline(always)]
    fn measure_pulses(
        &mut self,
        loops: &mut impl Loops,
        signals: Signals,
        island: &Island,
        out: &mut Vec<Pulse>,
    ) {
        let (Signals { plan, traces, .. }, mut waiting) = (signals, range(island.traces));
        self.active.clear();
        for found in 0..self.found.len() {
            let Range { start, end } = self.found[found];
            let mut pulse = measure(plan, &self.sum[start as usize..end as usize], &mut self.running);
            (pulse.start, pulse.detector) = (island.start + start, island.detector as u16);
            while waiting.start < waiting.end && traces[waiting.start].start < island.start + end {
                self.active.push((waiting.start, (0, false)));
                waiting.start += 1;
            }
            self.active.retain(|&(own, _)| traces[own].end > pulse.start);
            self.share_out(loops, signals, island, &mut pulse);

            let (cuts, channels) = (&plan.rules.cuts, f32::from(pulse.channels));
            pulse.kind = match pulse.detector() {
                Detector::Tpc => cuts.kind(pulse.area_phe, channels, pulse.width_ns()),
                _ => cuts.kind_in_veto(pulse.area_phe, channels),
            } as u16;
            if pulse.kind().is_s2() && pulse.area_phe >= plan.rules.min_position_phe {
                self.gather_pattern(signals);
                pulse.position = loops.locate(&plan.light_model, &self.signals);
            }
            out.push(pulse);
        }
    }

    /// Finds what each trace has in the pulse.
    #[inline(always)]
    fn share_out(&mut self, loops: &impl Loops, signals: Signals, island: &Island, pulse: &mut Pulse) {
        let (plan, mut by_array) = (signals.plan, [0; Array::ALL.len()]);
        self.pulses_seen += 1;
        for (own, share) in &mut self.active {
            *share = signals.area(loops, island, *own, pulse.start..pulse.start + pulse.samples);
            let (input, area) = (signals.traces[*own].input as usize, share.0);
            by_array[plan.inputs[input].array as usize] += area;
            let facts = [area >= plan.rules.channel_area.into(), signals.stats[*own].saturated_samples > 0];
            let counts = [&mut pulse.channels, &mut pulse.saturated_channels];
            for ((count, holds), last) in counts.into_iter().zip(facts).zip(&mut self.counted_for[input]) {
                *count += u16::from(holds & (*last != self.pulses_seen));
                *last = if holds { self.pulses_seen } else { *last };
            }
        }
        pulse.asymmetry =
            asymmetry(by_array[Array::Top as usize] as f32, by_array[Array::Bottom as usize] as f32);
    }

    #[inline(always)]
    fn gather_pattern(&mut self, Signals { plan, traces, .. }: Signals) {
        self.pattern.clear();
        self.pattern.resize(plan.light_model.sensors.len(), (0, false));
        for &(own, (area, is_clipped)) in &self.active {
            if let Some(sum) = self.pattern.get_mut(plan.inputs[traces[own].input as usize].sensor as usize) {
                *sum = (sum.0 + area, sum.1 | is_clipped);
            }
        }
        self.signals.clear();
        let signal = |&(area, is_clipped): &(i64, bool)| {
            plan.phe(area.max(0)).copysign(if is_clipped { -1.0 } else { 1.0 })
        };
        self.signals.extend(self.pattern.iter().map(signal));
    }
}

#[inline(always)]
fn describe(loops: &impl Loops, plan: &Plan, samples: Samples, trace: &Trace) -> PodStats {
    let (samples, length) = (samples.at(trace.offset), trace.length());
    let (input, rules) = (&plan.inputs[trace.input as usize], &plan.rules);
    let window = length.min(rules.baseline_samples);
    let (first, whole) = (loops.scan(samples, window as usize), loops.scan(samples, length as usize));
    let (swing, mut dark) = (first.highest - first.lowest, (first.total, window.into()));
    if (i32::from(swing) * input.factor) >> input.shift > rules.max_dark_swing
        || rules.is_saturated(first.lowest)
    {
        std::hint::cold_path();
        dark = dark_samples(&samples[..length as usize], window, rules.saturated).unwrap_or(dark);
    }
    let zero = ((dark.0 * input.factor as u64 + dark.1 / 2) / dark.1) as i32;
    let (height, depth) = (input.normalise(zero, whole.lowest), -input.normalise(zero, whole.highest));
    let suspects = if u32::from(whole.lowest) <= rules.saturated[1] { length as usize } else { 0 };
    PodStats {
        area: input.area(zero, length, whole.total),
        zero,
        height,
        saturated_samples: samples[..suspects].iter().filter(|&&count| rules.is_saturated(count)).count()
            as u32,
        swing,
        is_inverted: (depth / 2 > height && depth > rules.max_dark_swing).into(),
    }
}
