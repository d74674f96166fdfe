//! Checks the heads of some frames' PODs, and puts them in order of time.
//!
//! Samples stay in the chunk, unless they must be changed: records that adjoin are copied together into one POD, and
//! positive pulses are inverted.
//!
//! A frame is mostly silence, so its PODs are gathered into islands: stretches of one detector's time with no long
//! gap. No pulse reaches from one island into another, and the work depends on their length, not the frame's.

use std::ops::Range;

use zerocopy::{Immutable, IntoBytes};

use super::finder::TICK;
use super::plan::Plan;
use super::pod::{HEAD_WORDS, Pod, prefetch, samples_in};

/// The islands of one frame may last so many samples together. It bounds the memory for sums, and their size.
const MAX_TIMELINE: u64 = 1 << 26;
/// The low bits of a key hold the POD's place in its frame, the next 32 its start, and the highest its detector.
const PLACE_BITS: u32 = 30;
const WORDS_AHEAD: usize = 512;
/// Marks an offset among the copied samples. No chunk has so many.
pub(super) const COPIED: u32 = 1 << 31;

/// Those of a chunk, and those that have been copied.
#[derive(Clone, Copy)]
pub(super) struct Samples<'a>(&'a [u16], &'a [u16]);

impl<'a> Samples<'a> {
    /// From a trace's offset on, and past its end.
    #[inline(always)]
    pub fn at(self, offset: u32) -> &'a [u16] {
        if offset >= COPIED {
            std::hint::cold_path();
            return &self.1[(offset - COPIED) as usize..];
        }
        &self.0[offset as usize..]
    }
}

/// A record that continues a trace.
struct Continuation {
    /// The place of that.
    trace: u32,
    record: Trace,
}

/// As the struct of that name in `rules.cuh`.
#[derive(Clone, Copy, Debug, IntoBytes, Immutable)]
#[repr(C)]
pub(super) struct Trace {
    pub input: u32,
    pub start: u32,
    pub end: u32,
    /// Of its first sample among the [`Samples`].
    pub offset: u32,
}

impl Trace {
    #[inline(always)]
    pub fn length(&self) -> u32 {
        self.end - self.start
    }
}

/// As the struct of that name in `rules.cuh`.
#[derive(Clone, Copy, Debug, IntoBytes, Immutable)]
#[repr(C)]
pub(super) struct Island {
    pub detector: u32,
    pub start: u32,
    pub end: u32,
    /// The ticks of all islands before it.
    pub first_tick: u32,
    /// The length of its longest trace.
    pub longest: u32,
    /// The first of its traces, and the end. They are in order of their starts.
    pub traces: [u32; 2],
    /// The same for all low-gain traces of its frame, which are in order of input and start.
    pub low_traces: [u32; 2],
}

impl Island {
    #[inline(always)]
    pub fn ticks(&self) -> usize {
        (self.end - self.start).div_ceil(TICK) as usize
    }
}

#[inline(always)]
pub(super) fn range([first, end]: [u32; 2]) -> Range<usize> {
    first as usize..end as usize
}

/// What is left out of a frame.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Skipped {
    pub off_pods: u64,
    pub unknown_pods: u64,
    pub overlapping_pods: u64,
    /// Its words end in no whole POD.
    pub is_broken: bool,
    /// It has passed [`MAX_TIMELINE`], and has no traces or islands.
    pub is_too_long: bool,
}

pub(super) struct IndexedFrame {
    /// In its chunk.
    pub place: usize,
    pub islands: Range<usize>,
    pub low_traces: Range<usize>,
    pub skipped: Skipped,
    /// From the run's start, if it says so.
    pub time_ns: Option<u64>,
}

#[derive(Default)]
pub(super) struct PodIndex {
    pub frames: Vec<IndexedFrame>,
    pub traces: Vec<Trace>,
    pub islands: Vec<Island>,
    /// Of all islands.
    pub ticks: usize,
    unsorted: Vec<Trace>,
    keys: Vec<u64>,
    unsorted_low: Vec<Trace>,
    /// For each input, where its latest trace ends, and its place. All are 0 between frames.
    latest: Vec<(u32, u32)>,
    continuations: Vec<Continuation>,
    pub copied: Vec<u16>,
}

impl PodIndex {
    pub fn clear(&mut self) {
        self.frames.clear();
        self.traces.clear();
        self.islands.clear();
        self.copied.clear();
        self.ticks = 0;
    }

    /// `words` are the chunk's.
    pub fn samples<'a>(&'a self, words: &'a [u32]) -> Samples<'a> {
        Samples(samples_in(words), &self.copied)
    }

    /// Whether it is time to analyse the frames, and to begin anew.
    pub fn is_full(&self, max_traces: usize) -> bool {
        self.traces.len() >= max_traces || self.ticks as u64 * u64::from(TICK) >= MAX_TIMELINE / 4
    }

    /// `frame` says which of the chunk's `words` are its own.
    pub fn add_frame(&mut self, plan: &Plan, place: usize, words: &[u32], frame: Range<usize>) {
        let (first_trace, first_island, ticks) = (self.traces.len(), self.islands.len(), self.ticks);
        let (mut skipped, time_ns) = self.read_heads(plan, &words[..frame.end], frame.start);
        self.latest.resize(plan.inputs.len(), (0, 0));
        self.unsorted_low.sort_by_key(|trace| (trace.input, trace.start));
        self.keys.sort_unstable();

        for low in 0..self.unsorted_low.len() {
            skipped.overlapping_pods += u64::from(self.admit(self.unsorted_low[low]).is_none());
        }
        let mut low_traces = [first_trace as u32, self.traces.len() as u32];
        for key in 0..self.keys.len() {
            let trace = self.unsorted[self.keys[key] as usize % (1 << PLACE_BITS)];
            let Some(length) = self.admit(trace) else {
                skipped.overlapping_pods += 1;
                continue;
            };
            let (detector, end) = ((self.keys[key] >> 62) as u32, self.traces.len() as u32);
            match self.islands[first_island..].last_mut() {
                Some(last)
                    if last.detector == detector && trace.start <= last.end + plan.rules.finder.wide_gap =>
                {
                    (last.end, last.traces[1]) = (last.end.max(trace.end), end);
                    last.longest = last.longest.max(length);
                }
                _ => {
                    let (start, longest, traces) = (trace.start, trace.length(), [end - 1, end]);
                    self.islands.push(Island {
                        detector,
                        start,
                        end: trace.end,
                        first_tick: 0,
                        longest,
                        traces,
                        low_traces,
                    });
                }
            }
        }
        self.traces[first_trace..].iter().for_each(|trace| self.latest[trace.input as usize] = (0, 0));
        self.copy_samples(samples_in(words), first_trace, plan.is_positive());

        for island in &mut self.islands[first_island..] {
            island.first_tick = self.ticks as u32;
            self.ticks += island.ticks();
        }
        if (self.ticks - ticks) as u64 * u64::from(TICK) > MAX_TIMELINE {
            self.traces.truncate(first_trace);
            self.islands.truncate(first_island);
            (self.ticks, low_traces[1], skipped.is_too_long) = (ticks, low_traces[0], true);
        }
        let islands = first_island..self.islands.len();
        self.frames.push(IndexedFrame { place, islands, low_traces: range(low_traces), skipped, time_ns });
    }

    /// Of the PODs from `first` to the end of `words`. Also returns the frame's time.
    fn read_heads(&mut self, plan: &Plan, words: &[u32], first: usize) -> (Skipped, Option<u64>) {
        self.unsorted.clear();
        self.keys.clear();
        self.unsorted_low.clear();
        let (mut skipped, mut rest, high_gain_inputs) =
            (Skipped::default(), &words[first..], plan.channels.iter().len());
        let mut time_ns = None;
        loop {
            let offset = 2 * (words.len() - rest.len() + HEAD_WORDS) as u32;
            // Each head tells where the next is, so the CPU cannot run ahead by itself.
            prefetch(rest, WORDS_AHEAD);
            let Some(pod @ Pod { channel, start, samples }) = Pod::take(&mut rest) else { break };
            match plan.readout_of(channel) {
                None => match pod.as_frame_time() {
                    Some(own) => time_ns = Some(own.min(time_ns.unwrap_or(own))),
                    None => skipped.unknown_pods += 1,
                },
                Some(input) if plan.inputs[input].factor == 0 => skipped.off_pods += 1,
                Some(_) if samples.is_empty() => {}
                Some(input) => {
                    let trace =
                        Trace { input: input as u32, start, end: start + samples.len() as u32, offset };
                    if input < high_gain_inputs {
                        let (detector, place) =
                            (plan.inputs[input].array.detector() as u64, self.unsorted.len() as u64);
                        self.keys.push(detector << 62 | u64::from(start) << PLACE_BITS | place);
                        self.unsorted.push(trace);
                    } else {
                        self.unsorted_low.push(trace);
                    }
                }
            }
        }
        (Skipped { is_broken: !rest.is_empty(), ..skipped }, time_ns)
    }

    /// Appends it, or joins it to the latest trace of its input. Returns the length of the trace that it then ends, or
    /// `None` if the two overlap.
    #[inline(always)]
    fn admit(&mut self, record: Trace) -> Option<u32> {
        let (end, place) = &mut self.latest[record.input as usize];
        if record.start > *end || *end == 0 {
            (*end, *place) = (record.end, self.traces.len() as u32);
            self.traces.push(record);
            return Some(record.length());
        }
        std::hint::cold_path();
        if record.start < *end {
            return None;
        }
        self.continuations.push(Continuation { trace: *place, record });
        let trace = &mut self.traces[*place as usize];
        (*end, trace.end) = (record.end, record.end);
        Some(trace.length())
    }

    /// For the traces from `first` on.
    fn copy_samples(&mut self, samples: &[u16], first: usize, inverts: bool) {
        if self.continuations.is_empty() && !inverts {
            return;
        }
        self.continuations.sort_by_key(|it| it.trace);
        let (mut rest, before) = (&self.continuations[..], self.copied.len());
        for (place, trace) in self.traces.iter_mut().enumerate().skip(first) {
            let own;
            (own, rest) = rest.split_at(rest.iter().take_while(|it| it.trace as usize == place).count());
            if inverts || !own.is_empty() {
                let head = Trace { end: own.first().map_or(trace.end, |next| next.record.start), ..*trace };
                trace.offset = COPIED + self.copied.len() as u32;
                for record in [head].into_iter().chain(own.iter().map(|it| it.record)) {
                    self.copied.extend(&samples[record.offset as usize..][..record.length() as usize]);
                }
            }
        }
        if inverts {
            self.copied[before..].iter_mut().for_each(|count| *count = !*count);
        }
        self.continuations.clear();
    }
}
