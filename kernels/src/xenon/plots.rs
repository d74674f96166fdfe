//! The selection's histograms. Those of channels go by the place in [`super::Channels::readouts`].

use thresher_layout::{Axis, Histogram};

use super::analyse::PodStats;
use super::event::Event;
use super::formulas::ln;
use super::light_model::LightModel;
use super::plan::Plan;
use super::pulse::{Kind, Pulse};

pub const CHANNEL_PODS: &str = "channel_pods";
pub const LONE_POD_AREA: &str = "lone_pod_area";
pub const BASELINE_SWING: &str = "baseline_swing";
pub const S2_AGAINST_S1: &str = "s2_against_s1";
pub const S2_AGAINST_DRIFT: &str = "s2_against_drift";
pub const POSITIONS: &str = "positions";

/// The second axis of [`CHANNEL_PODS`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PodKind {
    /// No other POD of its detector is near it in time. Most are one photoelectron.
    Lone,
    InCompany,
    Saturated,
}

#[derive(Clone, Copy)]
enum Plot {
    S1Area,
    S2Area,
    DriftTime,
    PodHeight,
    S2AgainstS1,
    Positions,
    ChannelPods,
    LonePodArea,
    BaselineSwing,
    S2AgainstDrift,
}

/// In the order of [`Plot`].
pub(super) fn blank(plan: &Plan) -> Vec<Histogram> {
    let axis =
        |label: &str, bins: usize, low, high| Axis { label: label.into(), bins: bins as u32, low, high };
    let (s1, s2) = (axis("log10(S1 / phe)", 50, 0.0, 5.0), axis("log10(S2 / phe)", 60, 1.0, 7.0));
    let drift = |bins| axis("drift time / us", bins, 0.0, plan.settings.keys.events.max_drift_us.max(1.0));
    let by_channel = |count: usize| axis("place in the channel table", count, 0.0, count as f32);
    let Plan { channels, light_model: LightModel { search, .. }, .. } = plan;
    let side = |axis_of_plane: usize, label| {
        let (centre, half) =
            (search.bounds.centre[axis_of_plane], search.bounds.half_sides[axis_of_plane].max(1.0));
        axis(label, 48, centre - half, centre + half)
    };
    let histogram = |(name, axes): (&str, Vec<Axis>)| {
        let counts = vec![0; axes.iter().map(|axis| axis.bins as usize + 2).product()];
        Histogram { name: name.into(), axes, counts }
    };
    let all = [
        ("s1_area", vec![s1.clone()]),
        ("s2_area", vec![s2.clone()]),
        ("drift_time", vec![drift(50)]),
        ("pod_height", vec![axis("height of a POD / phe a sample", 64, 0.0, 2.0)]),
        (S2_AGAINST_S1, vec![s1, s2]),
        (POSITIONS, vec![side(0, "x / mm"), side(1, "y / mm")]),
        (
            CHANNEL_PODS,
            vec![
                by_channel(channels.readouts().count()),
                axis("POD: 0 lone, 1 in company, 2 saturated", 3, 0.0, 3.0),
            ],
        ),
        (
            LONE_POD_AREA,
            vec![by_channel(channels.iter().len()), axis("area of a lone POD / phe", 32, 0.0, 3.2)],
        ),
        (
            BASELINE_SWING,
            vec![
                by_channel(channels.iter().len()),
                axis("log2(swing of a POD's baseline / counts)", 16, 0.0, 8.0),
            ],
        ),
        (S2_AGAINST_DRIFT, vec![drift(20), axis("log10(S2 / phe)", 240, 1.0, 7.0)]),
    ];
    all.map(histogram).into()
}

/// A value's place among an axis' counts, with no division.
#[derive(Clone, Copy)]
struct Binning {
    low: f32,
    bins_per_unit: f32,
    slots: usize,
}

impl Binning {
    #[inline(always)]
    fn slot(&self, value: f32) -> usize {
        (((value - self.low) * self.bins_per_unit + 1.0) as u32 as usize).min(self.slots - 1)
    }
}

pub(super) struct HistogramFiller(Vec<[Binning; 2]>);

impl HistogramFiller {
    pub fn new(plan: &Plan) -> Self {
        let binning = |&Axis { bins, low, high, .. }: &Axis| Binning {
            low,
            bins_per_unit: bins as f32 / (high - low),
            slots: bins as usize + 2,
        };
        Self(
            blank(plan)
                .iter()
                .map(|Histogram { axes, .. }| [&axes[0], &axes[axes.len() - 1]].map(binning))
                .collect(),
        )
    }

    #[inline(always)]
    pub fn fill_pod(&self, all: &mut [Histogram], plan: &Plan, input: u32, stats: &PodStats, is_lone: bool) {
        let kind = match is_lone {
            _ if stats.saturated_samples > 0 => PodKind::Saturated,
            true => PodKind::Lone,
            false => PodKind::InCompany,
        };
        let row = |plot: Plot| (input as usize + 1) * self.0[plot as usize][1].slots;
        all[Plot::ChannelPods as usize].counts[row(Plot::ChannelPods) + 1 + kind as usize] += 1;
        self.fill(all, Plot::PodHeight, plan.phe(stats.height.into()));
        if (input as usize) < plan.channels.iter().len() {
            // Twice the logarithm, in whole numbers.
            let slot =
                u32::from(stats.swing).pow(2).checked_ilog2().map_or(0, |bin| 1 + bin.min(16) as usize);
            all[Plot::BaselineSwing as usize].counts[row(Plot::BaselineSwing) + slot] += 1;
        }
        if kind == PodKind::Lone {
            let slot = self.0[Plot::LonePodArea as usize][1].slot(plan.phe(stats.area));
            all[Plot::LonePodArea as usize].counts[row(Plot::LonePodArea) + slot] += 1;
        }
    }

    pub fn fill_event(&self, all: &mut [Histogram], plan: &Plan, event: &Event, pulses: &[Pulse]) {
        let log10 = |pulse: &Pulse| ln(pulse.area_phe.max(0.1)) * std::f32::consts::LOG10_E;
        for pulse in pulses {
            match pulse.kind() {
                Kind::S1 => self.fill(all, Plot::S1Area, log10(pulse)),
                Kind::S2 | Kind::SingleElectron => self.fill(all, Plot::S2Area, log10(pulse)),
                _ => {}
            }
        }
        let Some(s2) = event.s2(pulses) else { return };
        if s2.position.exists() {
            self.fill_plane(all, Plot::Positions, [s2.position.x_mm, s2.position.y_mm]);
        }
        if let (Some(s1), Some(drift_ns)) = (event.s1(pulses), event.drift_ns(pulses, s2, plan.sample_ns())) {
            self.fill_plane(all, Plot::S2AgainstS1, [log10(s1), log10(s2)]);
            self.fill(all, Plot::DriftTime, (drift_ns / 1e3) as f32);
            if event.scatters == 1 {
                self.fill_plane(all, Plot::S2AgainstDrift, [(drift_ns / 1e3) as f32, log10(s2)]);
            }
        }
    }

    #[inline(always)]
    fn fill(&self, all: &mut [Histogram], plot: Plot, value: f32) {
        all[plot as usize].counts[self.0[plot as usize][0].slot(value)] += 1;
    }

    fn fill_plane(&self, all: &mut [Histogram], plot: Plot, [x, y]: [f32; 2]) {
        let [across, up] = self.0[plot as usize];
        all[plot as usize].counts[across.slot(x) * up.slots + up.slot(y)] += 1;
    }
}
