//! Finds dead, noisy and drifting channels, and changes of rate.
//!
//! It takes each chunk's histograms in turn, so that a replay finds the same however fast it runs.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, MutexGuard};

use serde::{Deserialize, Serialize};
use thresher_kernels::xenon::plots::{BASELINE_SWING, CHANNEL_PODS, LONE_POD_AREA, POSITIONS, PodKind};
use thresher_kernels::xenon::{AlarmSettings, Array, Channel, Plan};
use thresher_layout::histogram::frames_covered;
use thresher_layout::{Axis, Histogram};

use super::channel::{ChannelNorms, ChannelWatch, Clock, Fault, Rows};
use super::trend::{Moments, Trend};
use crate::inspection::inspector::Follower;
use crate::inspection::recent::Recent;
use crate::problem::{Kind, Part, Severity, Symptom, counted};

const DEAD_CHANNEL: Kind = Kind {
    name: "dead_channel",
    severity: Severity::Critical,
    advice: "Check its high voltage and its digitiser. If it stays off, give it the gain 0 in the channel table.",
};
const NOISY_CHANNEL: Kind = Kind {
    name: "noisy_channel",
    severity: Severity::Warning,
    advice: "Look at its noise spectrum on the page. A sensor that flashes may have to be turned off.",
};
const GAIN_DRIFT: Kind = Kind {
    name: "gain_drift",
    severity: Severity::Warning,
    advice: "Check its high voltage. If the change stays, calibrate it, and mend the channel table.",
};
const RATE_CHANGE: Kind = Kind {
    name: "rate_change",
    severity: Severity::Warning,
    advice: "Nothing, if a source was moved. Otherwise look for a light leak, a discharge or a change of the trigger.",
};
pub(super) const KINDS: [&Kind; 4] = [&DEAD_CHANNEL, &NOISY_CHANNEL, &GAIN_DRIFT, &RATE_CHANGE];

/// Further channels with a fault of one kind share one problem.
const MAX_NAMED_ALONE: usize = 8;
/// A block of a rate has so many frames at least, and so many counts, real or due.
const BLOCK_FRAMES: f64 = 50.0;
const BLOCK_COUNTS: f64 = 25.0;
/// The frames' own rate is taken over stretches of this length, and so many of them are compared.
const STRETCH_SECONDS: f64 = 10.0;
const MAX_RANGES: usize = 3;

pub(super) struct Alarms {
    settings: AlarmSettings,
    channels: Vec<Channel>,
    state: Mutex<State>,
}

#[derive(Default)]
pub(super) struct State {
    pub channels: Vec<ChannelWatch>,
    clocks: [Clock; Array::ALL.len()],
    /// In a frame: the lone PODs of each array, and then the events.
    rates: [Trend; Array::ALL.len() + 1],
    frame_rate: Trend<MAX_RANGES>,
    stretch_ended: f64,
    now: Found,
    ever: Found,
}

#[derive(Default)]
struct Found {
    /// By the name of their kind, and the channel.
    faults: BTreeMap<(&'static str, u16), Fault>,
    /// The early and the late value, by the rate's place.
    changes: BTreeMap<usize, [f64; 2]>,
}

/// The early means of the channels and rates that are faulty, or that have not yet shown otherwise since a restart.
#[derive(Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Norms {
    channels: BTreeMap<u16, ChannelNorms>,
    /// By their places.
    rates: BTreeMap<usize, f64>,
    frame_rate: Option<f64>,
}

impl Alarms {
    pub fn new(plan: &Plan) -> Self {
        let channels = Vec::from_iter(plan.channels.iter().copied());
        let state = State { channels: vec![ChannelWatch::default(); channels.len()], ..State::default() };
        Self { settings: plan.settings.keys.alarms, channels, state: Mutex::new(state) }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// Of a live node, what holds now. Of a job, what has held at any time.
    pub fn symptoms(&self, recent: &Recent) -> Vec<Symptom> {
        let state = &mut *self.state();
        let mut symptoms = Vec::from_iter(recent.is_live.then(|| self.frame_rate(state, recent)).flatten());
        let found = if recent.is_live { &state.now } else { &state.ever };
        for kind in [&DEAD_CHANNEL, &NOISY_CHANNEL, &GAIN_DRIFT] {
            let mut own = found
                .faults
                .iter()
                .filter(|((name, _), _)| *name == kind.name)
                .map(|(key, &fault)| (key.1, fault));
            symptoms.extend(
                own.by_ref().take(MAX_NAMED_ALONE).map(|(channel, fault)| symptom_of(channel, fault)),
            );
            let others = Vec::from_iter(own.map(|(channel, _)| channel));
            if !others.is_empty() {
                let text = format!(
                    "the same in {}: {:.200}",
                    counted(others.len() as u64, "more channel"),
                    format!("{others:?}")
                );
                symptoms.push(kind.symptom(text).figure("channels", others));
            }
        }
        symptoms.extend(
            found.changes.iter().map(|(&place, &means)| rate_change(rate_name(place), "frame", means)),
        );
        symptoms
    }

    /// It takes long to see a fault anew. A dead channel must be heard, and another have sent enough, unless it is off.
    pub fn can_clear(&self, problem: &Symptom) -> bool {
        let state = self.state();
        if let Some(Part::Rate(name)) = &problem.part {
            let place = (0..state.rates.len()).find(|&place| rate_name(place) == *name);
            return !place
                .map_or(state.frame_rate.is_catching_up(), |place| state.rates[place].is_catching_up());
        }
        let ids = problem.figures.get("channels").filter(|_| KINDS.iter().any(|kind| kind.is(problem)));
        let ids = ids.and_then(|ids| BTreeSet::<u16>::deserialize(ids).ok()).unwrap_or_default();
        let mut named =
            self.channels.iter().zip(&state.channels).filter(|(it, _)| it.gain > 0.0 && ids.contains(&it.id));
        named.all(
            |(_, watch)| if DEAD_CHANNEL.is(problem) { watch.has_sent() } else { !watch.is_catching_up() },
        )
    }

    /// `None` if all is well.
    pub fn norms(&self) -> Option<Norms> {
        let State { channels, rates, frame_rate, now, .. } = &*self.state();
        let faulty = BTreeSet::from_iter(now.faults.keys().map(|&(_, id)| id));
        let channels = self.channels.iter().map(|channel| channel.id).zip(channels);
        let channels = channels.filter(|(id, watch)| faulty.contains(id) || watch.is_catching_up());
        let norms = Norms {
            channels: channels.map(|(id, watch)| (id, watch.norms())).collect(),
            rates: (0..)
                .zip(rates)
                .filter_map(|(place, rate)| Some((place, self.norm_in_doubt(rate)?)))
                .collect(),
            frame_rate: self.norm_in_doubt(frame_rate),
        };
        (norms != Norms::default()).then_some(norms)
    }

    fn norm_in_doubt<const LATE: usize>(&self, rate: &Trend<LATE>) -> Option<f64> {
        rate.norm().filter(|_| rate.is_catching_up() || self.change_of(rate).is_some())
    }

    pub fn restore(&self, norms: Norms) {
        let State { channels, rates, frame_rate, .. } = &mut *self.state();
        for (channel, watch) in self.channels.iter().zip(channels) {
            *watch = ChannelWatch::restored(norms.channels.get(&channel.id).copied().unwrap_or_default());
        }
        *rates = std::array::from_fn(|place| Trend::restored(norms.rates.get(&place).copied()));
        *frame_rate = Trend::restored(norms.frame_rate);
    }

    /// Files that arrive in bursts make it scatter, and so raise nothing.
    fn frame_rate(&self, state: &mut State, recent: &Recent) -> Option<Symptom> {
        if recent.seconds >= STRETCH_SECONDS && recent.until - state.stretch_ended >= STRETCH_SECONDS {
            (state.stretch_ended, state.frame_rate.open) =
                (recent.until, Moments::of(recent.sums.frames as f64 / recent.seconds, 1.0));
            state.frame_rate.close_block();
        }
        let change =
            self.change_of(&state.frame_rate).filter(|_| state.frame_rate.late.weight >= MAX_RANGES as f64);
        change.map(|means| rate_change("frames".into(), "second", means))
    }

    fn change_of<const LATE: usize>(&self, rate: &Trend<LATE>) -> Option<[f64; 2]> {
        rate.change().filter(|[early, late]| {
            early.max(*late) > early.min(*late) * f64::from(self.settings.rate_change)
        })
    }

    /// Moves an array's clock on by the mean of its channels, of which a busy one counts only for so much. Returns
    /// that of the lone PODs times the number of channels.
    fn advance(&self, clock: &mut Clock, array: Array, pods: &[[f64; 2]], frames: u64) -> f64 {
        let own = self
            .channels
            .iter()
            .zip(pods)
            .filter(|(channel, _)| channel.array == array && channel.gain > 0.0);
        let channels = own.clone().count().max(1) as f64;
        let sums = [0, 1].map(|kind| {
            let sum_under = |most: f64| own.clone().map(|(_, pods)| pods[kind].min(most)).sum::<f64>();
            (0..3).fold(sum_under(f64::INFINITY), |sum, _| sum_under(3.0 + 2.0 * sum / channels))
        });
        *clock = Clock {
            pods: [0, 1].map(|kind| clock.pods[kind] + sums[kind] / channels),
            frames: clock.frames + frames,
        };
        sums[0]
    }
}

impl Follower for Alarms {
    fn take(&self, histograms: &[Histogram]) {
        let Some(plots) = ChannelPlots::of(histograms, self.channels.len()) else { return };
        let (frames, pods) = (
            frames_covered(histograms),
            Vec::from_iter((0..self.channels.len()).map(|place| plots.pods(place))),
        );
        let State { channels, clocks, rates, now, ever, .. } = &mut *self.state();
        let lone = Array::ALL.map(|array| self.advance(&mut clocks[array as usize], array, &pods, frames));
        let events = histograms.iter().find(|it| it.name == POSITIONS).map_or(0, Histogram::entries);

        *now = Found::default();
        for (place, (rate, count)) in
            rates.iter_mut().zip(lone.into_iter().chain([events as f64])).enumerate()
        {
            rate.open = Moments::of_count(rate.open.sum + count, rate.open.weight + frames as f64);
            let due = if rate.early_blocks > 0 { rate.early.mean() * rate.open.weight } else { 0.0 };
            if rate.open.weight >= BLOCK_FRAMES && rate.open.sum.max(due) >= BLOCK_COUNTS {
                rate.close_block();
            }
            now.changes.extend(self.change_of(rate).map(|means| (place, means)));
        }
        for (place, (watch, channel)) in
            channels.iter_mut().zip(&self.channels).enumerate().filter(|(_, it)| it.1.gain > 0.0)
        {
            let clock = clocks[channel.array as usize];
            watch.take(
                Rows {
                    pods: pods[place],
                    lone_areas: plots.lone_areas(place),
                    swings: row(plots.swings, place),
                },
                clock,
            );
            now.faults.extend(
                watch.fault(clock, &self.settings).map(|fault| ((kind_of(fault).name, channel.id), fault)),
            );
        }
        ever.faults.extend(&now.faults);
        ever.changes.extend(&now.changes);
    }
}

/// The histograms that have a row for each channel.
pub(super) struct ChannelPlots<'a> {
    pods: &'a Histogram,
    lone_areas: &'a Histogram,
    swings: &'a Histogram,
}

impl<'a> ChannelPlots<'a> {
    /// `None` unless they are for so many channels.
    pub fn of(histograms: &'a [Histogram], channels: usize) -> Option<Self> {
        let named = |name: &str| {
            let found = histograms.iter().find(|it| it.name == name)?;
            let [rows, columns] = &found.axes[..] else { return None };
            let slots = (rows.bins as usize + 2) * (columns.bins as usize + 2);
            (rows.bins as usize >= channels && columns.bins >= 3 && found.counts.len() == slots)
                .then_some(found)
        };
        let lone_areas = named(LONE_POD_AREA).filter(|it| it.axes[0].bins as usize == channels)?;
        Some(Self { pods: named(CHANNEL_PODS)?, lone_areas, swings: named(BASELINE_SWING)? })
    }

    /// Lone ones, and all others.
    pub fn pods(&self, place: usize) -> [f64; 2] {
        let count = |kind: PodKind| row(self.pods, place).1[1 + kind as usize] as f64;
        [count(PodKind::Lone), count(PodKind::InCompany) + count(PodKind::Saturated)]
    }

    pub fn lone_areas(&self, place: usize) -> (&'a Axis, &'a [u64]) {
        row(self.lone_areas, place)
    }
}

fn row(histogram: &Histogram, place: usize) -> (&Axis, &[u64]) {
    let slots = histogram.axes[1].bins as usize + 2;
    (&histogram.axes[1], &histogram.counts[(place + 1) * slots..][..slots])
}

fn kind_of(fault: Fault) -> &'static Kind {
    match fault {
        Fault::Dead(_) => &DEAD_CHANNEL,
        Fault::Busy(_) | Fault::Unsteady(_) => &NOISY_CHANNEL,
        Fault::Drifting(_) => &GAIN_DRIFT,
    }
}

fn symptom_of(channel: u16, fault: Fault) -> Symptom {
    let (what, figure, value) = match fault {
        Fault::Dead(pods) => {
            (format!("has sent nothing while the others sent {pods:.0} PODs each"), "missed_pods", pods)
        }
        Fault::Busy(times) => {
            (format!("sends {times:.1} times as many PODs as the others"), "rate_ratio", times)
        }
        Fault::Unsteady(times) => (format!("has {times:.1} times its earlier noise"), "noise_ratio", times),
        Fault::Drifting(times) => {
            (format!("has changed its gain by {:+.1} %", 100.0 * (times - 1.0)), "gain_ratio", times)
        }
    };
    let symptom = kind_of(fault).symptom(format!("channel {channel} {what}")).of(Part::Channel(channel));
    symptom.figure("channels", [channel]).figure(figure, value)
}

fn rate_name(place: usize) -> String {
    Array::ALL.get(place).map_or("events".into(), |array| format!("lone PODs of the {array} array"))
}

fn rate_change(name: String, per: &str, [early, late]: [f64; 2]) -> Symptom {
    let symptom = RATE_CHANGE.symptom(format!("the {name} have gone from {early:.3} to {late:.3} a {per}"));
    symptom.of(Part::Rate(name)).figure("earlier", early).figure("now", late)
}
