//! Cuts an island's summed waveform into pulses. `finder.cuh` is the same, line for line.
//!
//! It walks over ticks of 16 samples, and sees only those with a sample over the threshold. A pulse ends
//!
//! ```text
//!   at a gap           at a deep valley     where a large one has died away     at the foot of a steep rise
//!    _         _          _      _                 _                                        _
//! __| |_______| |__    __/ \____/ \__           __/ \___                             .--.--./ \__
//!      |                      |                         ^--.--.--.                          ^
//! ```
//!
//! A flash, which has most of its light at once as an S1 does, is also cut out wherever a short gap lies on both sides.

use std::ops::Range;

pub(super) const TICK: u32 = 16;
/// A flash has so many tenths of its light at once.
pub(super) const PROMPT_TENTHS: u32 = 7;

/// Times are in samples, and heights in units a sample.
#[derive(Clone, Copy, zerocopy::IntoBytes, zerocopy::Immutable)]
#[repr(C)]
pub(super) struct FinderRules {
    pub lead: u32,
    pub trail: u32,
    pub gap: u32,
    pub wide_gap: u32,
    /// A pulse of so many ticks is as wide as an S2.
    pub wide_ticks: u32,
    /// No S2 takes so many to begin. What comes before such a rise is the tail of something else.
    pub plateau_ticks: u32,
    pub flash_gap: u32,
    /// Light within this time of a burst's start has come at once.
    pub prompt: u32,
    /// The least sum of a flash's ticks.
    pub flash_height: i32,
    pub valley_ratio: i32,
    pub tail_ratio: i32,
    /// Lower peaks are not split.
    pub split_height: i32,
    /// Lower peaks keep their tails.
    pub tail_height: i32,
}

#[derive(Clone, Copy)]
pub(super) struct Tick {
    /// A bit for each sample over the threshold. It is not 0.
    pub over: u32,
    /// The sum of its samples, each divided by [`TICK`] and rounded down.
    pub height: i32,
}

/// A place to cut at.
#[derive(Clone, Copy)]
struct Valley {
    /// Its height. That of a gap is the negative of its length, so the longest is the deepest.
    depth: i32,
    /// Of the pulse before it.
    end: u32,
    /// Of the pulse after it.
    start: u32,
}

const NO_VALLEY: Valley = Valley { depth: i32::MAX, end: 0, start: 0 };

/// The light since the last short gap.
#[derive(Clone, Copy)]
struct Burst {
    /// That gap, unless the open pulse starts there.
    gap: Option<Valley>,
    prompt_end: u32,
    prompt: i64,
    light: i64,
}

/// Its samples count from the island's start.
pub(super) struct Finder<'a> {
    rules: &'a FinderRules,
    /// Of the open pulse. With 0, there is none.
    ticks: u32,
    start: u32,
    /// Just after its last sample over the threshold.
    end: u32,
    peak: i32,
    /// The deepest since the peak.
    valley: Valley,
    /// Where the ticks began to set one new peak after another. Its depth is the peak before that.
    foot: Valley,
    burst: Burst,
}

impl<'a> Finder<'a> {
    #[inline(always)]
    pub fn new(rules: &'a FinderRules) -> Self {
        let burst = Burst { gap: None, prompt_end: 0, prompt: 0, light: 0 };
        Self { rules, ticks: 0, start: 0, end: 0, peak: 0, valley: NO_VALLEY, foot: NO_VALLEY, burst }
    }

    /// Takes the ticks in order. Appends the pulses that this one shows to be over.
    #[inline(always)]
    pub fn step(&mut self, place: u32, Tick { over, height }: Tick, ended: &mut Vec<Range<u32>>) {
        let (rules, height) = (self.rules, height.max(0));
        let (first, end) = (place * TICK + over.trailing_zeros(), place * TICK + over.ilog2() + 1);
        let silence = first - self.end;
        let start = first.saturating_sub(rules.lead).max(self.end);
        let gap = Valley { depth: -(silence as i32), end: (self.end + rules.trail).min(start), start };

        let (was_open, is_pause) = (self.ticks > 0, silence >= rules.flash_gap);
        let max_gap = if self.ticks < rules.wide_ticks { rules.gap } else { rules.wide_gap };
        if !was_open || (is_pause && self.cut_before_flash(ended)) || silence > max_gap {
            let pulse = self.cut(gap);
            ended.extend(was_open.then_some(pulse));
        } else {
            let lower_peak = self.peak.min(height);
            if place * TICK >= self.end + TICK && gap.depth < self.valley.depth {
                self.valley = gap;
            }
            let floor = i64::from(self.valley.depth.max(0));
            let is_deep = lower_peak >= rules.split_height
                && floor * i64::from(rules.valley_ratio) < i64::from(lower_peak);
            let has_died =
                self.peak >= rules.tail_height && floor * i64::from(rules.tail_ratio) < i64::from(self.peak);
            if is_deep || has_died {
                ended.push(self.cut(self.valley));
            } else if height >= rules.split_height
                && i64::from(self.foot.depth) * i64::from(rules.valley_ratio) < height.into()
            {
                ended.push(self.cut(self.foot));
            }
        }
        if self.ticks == 0 || is_pause {
            let gap = (self.ticks > 0).then_some(gap);
            self.burst = Burst { gap, prompt_end: first + rules.prompt, prompt: 0, light: 0 };
        }
        self.burst.light += i64::from(height);
        self.burst.prompt += i64::from(if place * TICK < self.burst.prompt_end { height } else { 0 });
        if height < self.peak && self.ticks >= rules.plateau_ticks {
            self.foot = Valley { depth: self.peak, end, start: end };
        }
        if height >= self.peak {
            (self.peak, self.valley) = (height, NO_VALLEY);
        } else if height < self.valley.depth {
            let middle = end.min(place * TICK + TICK / 2).max(first);
            self.valley = Valley { depth: height, end: middle, start: middle };
        }
        (self.ticks, self.end) = (self.ticks + 1, end);
    }

    /// Appends the last pulses of an island of so many samples.
    #[inline(always)]
    pub fn finish(mut self, samples: u32, ended: &mut Vec<Range<u32>>) {
        if self.ticks > 0 {
            self.cut_before_flash(ended);
            ended.push(self.start..samples.min(self.end + self.rules.trail));
        }
    }

    /// Returns whether the burst, which is over, was a flash.
    #[inline(always)]
    fn cut_before_flash(&mut self, ended: &mut Vec<Range<u32>>) -> bool {
        let Burst { gap, prompt, light, .. } = self.burst;
        let is_flash =
            light >= self.rules.flash_height.into() && 10 * prompt >= i64::from(PROMPT_TENTHS) * light;
        ended.extend(gap.filter(|_| is_flash).map(|gap| self.cut(gap)));
        is_flash
    }

    #[inline(always)]
    fn cut(&mut self, valley: Valley) -> Range<u32> {
        (self.ticks, self.peak, self.foot) = (0, 0, NO_VALLEY);
        std::mem::replace(&mut self.start, valley.start)..valley.end
    }
}
