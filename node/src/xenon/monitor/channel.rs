//! Follows one channel: its rate against those of its array, its gain, and its baseline.

use thresher_kernels::xenon::AlarmSettings;
use thresher_layout::Axis;

use super::trend::{Moments, Trend};

const PODS_A_BLOCK: f64 = 100.0;
/// A block of rates lasts until the usual channel has sent so many PODs.
const CLOCK_A_BLOCK: f64 = 25.0;
/// PODs come in bursts, so nothing is concluded from fewer frames.
pub(super) const MIN_FRAMES: u64 = 10;
/// A silence is a death once the logarithm of its chance is under minus this.
const SURPRISE: f64 = 30.0;
/// A channel that has never sent is dead once the usual one has sent so many PODs.
const FIRST_SILENCE: f64 = 100.0;
const HISTORY_POINTS: usize = 32;

/// How many PODs the usual channel of an array has sent, lone and in company; and in how many frames.
#[derive(Clone, Copy, Default)]
pub(super) struct Clock {
    pub pods: [f64; 2],
    pub frames: u64,
}

/// The rows of a chunk's histograms that are one channel's.
pub(super) struct Rows<'a> {
    pub pods: [f64; 2],
    pub lone_areas: (&'a Axis, &'a [u64]),
    pub swings: (&'a Axis, &'a [u64]),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Fault {
    /// With the PODs that the usual channel has sent meanwhile.
    Dead(f64),
    /// These are factors.
    Busy(f64),
    Unsteady(f64),
    Drifting(f64),
}

/// The early means of its two shares, its gain and its swing.
pub(super) type ChannelNorms = [Option<f64>; 4];

#[derive(Clone, Default)]
pub(super) struct ChannelWatch {
    pods: [f64; 2],
    last_heard: Clock,
    /// Over the usual channel's, for each kind of POD. Each has the clock at which its open block began.
    shares: [(Trend, Clock); 2],
    pub gain: Trend,
    swing: Trend,
    gain_blocks: usize,
    /// The late gain over the early one, at equal steps since the start.
    pub history: Vec<f32>,
    /// A step is 2 to this power of blocks.
    history_scale: u32,
}

impl ChannelWatch {
    /// `now` includes the chunk.
    pub fn take(&mut self, rows: Rows, now: Clock) {
        if rows.pods != [0.0; 2] {
            self.last_heard = now;
            if gather(&mut self.gain, rows.lone_areas, rows.pods[0]) {
                self.note_gain();
            }
            gather(&mut self.swing, rows.swings, 1.0);
        }
        for (kind, (share, began)) in self.shares.iter_mut().enumerate() {
            self.pods[kind] += rows.pods[kind];
            share.open.sum += rows.pods[kind];
            let clock = now.pods[kind] - began.pods[kind];
            if clock >= CLOCK_A_BLOCK && now.frames - began.frames >= MIN_FRAMES {
                (share.open, *began) = (Moments::of_count(share.open.sum, clock), now);
                share.close_block();
            }
        }
    }

    pub fn has_sent(&self) -> bool {
        self.pods != [0.0; 2]
    }

    fn trends(&self) -> [&Trend; 4] {
        [&self.shares[0].0, &self.shares[1].0, &self.gain, &self.swing]
    }

    pub fn norms(&self) -> ChannelNorms {
        self.trends().map(Trend::norm)
    }

    pub fn restored(norms: ChannelNorms) -> Self {
        let [lone, in_company, gain, swing] = norms.map(Trend::restored);
        Self {
            shares: [lone, in_company].map(|share| (share, Clock::default())),
            gain,
            swing,
            ..Self::default()
        }
    }

    pub fn is_catching_up(&self) -> bool {
        self.trends().into_iter().any(Trend::is_catching_up)
    }

    fn note_gain(&mut self) {
        let Some([early, late]) = self.gain.means() else { return };
        self.gain_blocks += 1;
        if self.gain_blocks.is_multiple_of(1 << self.history_scale) {
            self.history.push((late / early) as f32);
        }
        if self.history.len() == HISTORY_POINTS {
            self.history = self.history.iter().copied().skip(1).step_by(2).collect();
            self.history_scale += 1;
        }
    }

    /// The gravest, since noise also spoils the gain.
    pub fn fault(&self, now: Clock, settings: &AlarmSettings) -> Option<Fault> {
        let most = f64::from(settings.noisy_rate);
        let busy = self.shares.iter().filter_map(|(share, _)| share.means());
        // One that has been busy from the start is allowed only so much.
        let mut busy = busy.filter(|[early, late]| *late > most * early.clamp(1.0, most));
        let swing = || self.swing.change().map(|[early, late]| (late - early).exp2());
        let gain = || self.gain.change().map(|[early, late]| late / early);
        (self.silence(now).map(Fault::Dead))
            .or_else(|| busy.next().map(|[_, late]| Fault::Busy(late)))
            .or_else(|| swing().filter(|&it| it > settings.noisy_baseline.into()).map(Fault::Unsteady))
            .or_else(|| {
                gain().filter(|it| (it - 1.0).abs() > settings.gain_drift.into()).map(Fault::Drifting)
            })
    }

    fn silence(&self, now: Clock) -> Option<f64> {
        let then = self.last_heard;
        if now.frames - then.frames < MIN_FRAMES {
            return None;
        }
        let missed = now.pods[0] - then.pods[0] + now.pods[1] - then.pods[1];
        // Were n PODs spread at random over the time until now, all would come before `then` with the chance
        // (then / now)^n. A channel that was busier than the usual one may have calmed down.
        let surprise = |kind: usize| match self.pods[kind].min(then.pods[kind]) {
            0.0 => 0.0,
            pods => pods * (now.pods[kind] / then.pods[kind]).ln(),
        };
        let is_new = self.pods[0] + self.pods[1] < SURPRISE;
        let is_dead = surprise(0) + surprise(1) > SURPRISE;
        let is_nearly_silent =
            is_new && missed > FIRST_SILENCE && missed > 10.0 * (then.pods[0] + then.pods[1]);
        (is_dead || is_nearly_silent).then_some(missed)
    }
}

/// Adds a row of a histogram, less its underflow and overflow, unless it can have no `entries`. Returns whether that
/// has completed a block.
fn gather(trend: &mut Trend, row: (&Axis, &[u64]), entries: f64) -> bool {
    if entries > 0.0 {
        trend.open += moments_of(row);
    }
    let is_full = trend.open.weight >= PODS_A_BLOCK;
    if is_full {
        trend.close_block();
    }
    is_full
}

pub(super) fn moments_of((axis, row): (&Axis, &[u64])) -> Moments {
    let (low, width) = (f64::from(axis.low), f64::from(axis.high - axis.low) / f64::from(axis.bins));
    let filled = row[1..row.len() - 1].iter().enumerate().filter(|(_, count)| **count > 0);
    filled.map(|(bin, &count)| Moments::of(low + (bin as f64 + 0.5) * width, count as f64)).sum()
}
