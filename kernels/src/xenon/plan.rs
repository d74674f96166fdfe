//! The settings and the channel table, worked out once into what the loops read.

use super::channels::{Array, CHANNELS, Channels, Detector};
use super::finder::{FinderRules, TICK};
use super::formulas::pulse::{BreakCuts, KindCuts};
use super::light_model::LightModel;
use super::pulse::FIXED_TIMES_NS;
use super::settings::{Polarity, XenonSettings};
use super::split::{MAX_SPLIT_SAMPLES, SplitRules};
use crate::selection::Configuration;

/// For an index.
pub(super) const NONE: u32 = u32::MAX;
/// The threshold rises no further where more PODs overlap.
pub(super) const MAX_COVER: usize = 1023;
/// A factor has 15 bits, so that its product with any sample fits an `i32`.
const MAX_FACTOR: f64 = 32767.0;
const MAX_SHIFT: u32 = 16;

/// The settings give thresholds for a sample of this time, and heights for a tick of such samples.
const SETTINGS_SAMPLE_NS: f32 = 10.0;
/// See [`FinderRules`].
const WIDE_NS: f32 = 800.0;
const PLATEAU_NS: f32 = 5120.0;
/// See [`SplitRules`]. A longer pulse has gaps that the finder cuts at, or is an S2.
const MAX_SPLIT_NS: f32 = 2500.0;
const FEW_PHOTONS_PHE: f32 = 15.0;

/// One of [`Channels::readouts`]. As the struct of that name in `rules.cuh`.
#[derive(Clone, Copy, zerocopy::IntoBytes, zerocopy::Immutable)]
#[repr(C)]
pub(super) struct Input {
    /// A count is `factor >> shift` units. With 0, it is off.
    pub factor: i32,
    pub shift: u32,
    pub array: Array,
    /// The input that stands in for it, or [`NONE`].
    pub partner: u32,
    /// Its place in a light pattern, or [`NONE`].
    pub sensor: u32,
}

impl Input {
    /// A sample in units. `zero` is the baseline times the factor.
    #[inline(always)]
    pub fn normalise(&self, zero: i32, count: u16) -> i32 {
        (self.rounded(zero) - self.factor * i32::from(count)) >> self.shift
    }

    /// With half a unit more, so that the shift rounds to the nearest.
    #[inline(always)]
    pub fn rounded(&self, zero: i32) -> i32 {
        zero + (1 << self.shift >> 1)
    }

    /// The area in units of so many samples, which add up to `counts`.
    #[inline(always)]
    pub fn area(&self, zero: i32, samples: u32, counts: u64) -> i64 {
        (i64::from(zero) * i64::from(samples) - i64::from(self.factor) * counts as i64) >> self.shift
    }
}

/// As the struct of that name in `rules.cuh`.
#[derive(Clone, Copy, zerocopy::IntoBytes, zerocopy::Immutable)]
#[repr(C)]
pub(super) struct Rules {
    pub baseline_samples: u32,
    /// The lowest and the highest count that is saturated, once pulses go down.
    pub saturated: [u32; 2],
    /// In units, as is the next. A baseline that swings by no more has no light.
    pub max_dark_swing: i32,
    pub channel_area: i32,
    pub phe_per_unit: f32,
    pub min_position_phe: f32,
    pub sample_ns: f32,
    /// [`FIXED_TIMES_NS`] in samples.
    pub fixed_samples: [u32; FIXED_TIMES_NS.len()],
    pub split: SplitRules,
    pub finder: FinderRules,
    pub cuts: KindCuts<f32>,
}

impl Rules {
    #[inline(always)]
    pub fn is_saturated(&self, count: u16) -> bool {
        (self.saturated[0]..=self.saturated[1]).contains(&count.into())
    }
}

#[derive(Clone)]
pub struct Plan {
    pub settings: XenonSettings,
    pub channels: Channels,
    pub(super) inputs: Vec<Input>,
    /// By channel number.
    pub(super) input_of: Vec<u32>,
    /// In units, by the number of PODs that overlap.
    pub(super) thresholds: Vec<i32>,
    pub(super) rules: Rules,
    pub(super) light_model: LightModel,
}

impl Plan {
    /// `None` without a channel table. The configuration must have passed its checks.
    pub fn of(configuration: &Configuration) -> Option<Self> {
        Self::new(configuration.settings(), configuration.table(CHANNELS).ok()??).ok()
    }

    /// The error says how the light responses and the table differ.
    pub fn new(settings: XenonSettings, channels: Channels) -> Result<Self, String> {
        let (keys, units_per_phe) = (settings.keys, units_per_phe(&channels));
        let units = |phe: f32| (f64::from(phe) * units_per_phe).round() as i32;
        let (pulses, sample_ns) = (keys.pulses, keys.pods.sample_ns);
        let (samples, per_sample) = (|ns: f32| (ns / sample_ns) as u32, sample_ns / SETTINGS_SAMPLE_NS);
        let threshold = |cover: usize| {
            units(per_sample * pulses.threshold_phe.max(pulses.noise_phe * (cover as f32).sqrt()))
        };
        // A gap within a tick is not seen.
        let gap = samples(pulses.gap_ns as f32).max(TICK);
        let finder = FinderRules {
            lead: samples(pulses.lead_ns as f32),
            trail: samples(pulses.trail_ns as f32),
            gap,
            wide_gap: samples(pulses.wide_gap_ns as f32).max(gap),
            wide_ticks: samples(WIDE_NS).div_ceil(TICK),
            plateau_ticks: samples(PLATEAU_NS).div_ceil(TICK),
            flash_gap: samples(pulses.flash_gap_ns as f32).clamp(1, gap),
            prompt: samples(keys.kinds.max_s1_width_ns),
            flash_height: units(pulses.min_flash_phe / TICK as f32),
            valley_ratio: pulses.valley_ratio as i32,
            tail_ratio: pulses.tail_ratio as i32,
            split_height: units(per_sample * pulses.split_phe / TICK as f32),
            tail_height: units(pulses.tail_ratio as f32 / TICK as f32),
        };
        let split = SplitRules {
            max_samples: samples(MAX_SPLIT_NS).min(MAX_SPLIT_SAMPLES),
            threshold: threshold(0),
            cuts: BreakCuts {
                min_flash: units(pulses.min_flash_phe) as f32,
                // Two short flashes that are just named an S2 together have no less.
                max_flash_variance: (0.4 * keys.kinds.max_s1_width_ns / sample_ns).powi(2),
                max_share_left: pulses.break_variance,
                few_photons: units(FEW_PHOTONS_PHE) as f32,
            },
        };
        let end_of_range = match keys.pods.polarity {
            Polarity::Negative => 0,
            Polarity::Positive => (1 << u16::BITS) - (1 << keys.pods.adc_bits),
        };
        let in_tpc =
            channels.iter().filter(|it| it.gain > 0.0 && it.array.detector() == Detector::Tpc).count();
        let cuts = KindCuts {
            min_channels: (keys.kinds.min_channels as f32).min(in_tpc as f32),
            max_s1_width_ns: keys.kinds.max_s1_width_ns,
            max_s2_width_ns: keys.kinds.max_s2_width_ns,
            min_s2_phe: keys.kinds.min_s2_phe,
            max_electron_phe: keys.kinds.max_electron_phe,
            max_spe_phe: keys.kinds.max_spe_phe,
        };
        let rules = Rules {
            baseline_samples: keys.pods.baseline_samples,
            saturated: [end_of_range, end_of_range + keys.pods.saturation_counts],
            max_dark_swing: threshold(0),
            channel_area: units(keys.kinds.channel_phe),
            phe_per_unit: units_per_phe.recip() as f32,
            min_position_phe: keys.position.min_area_phe,
            sample_ns,
            fixed_samples: FIXED_TIMES_NS.map(|ns| samples(ns as f32)),
            split,
            finder,
            cuts,
        };
        let mut input_of =
            vec![NONE; channels.readouts().map(|it| usize::from(it.id) + 1).max().unwrap_or(0)];
        (0..).zip(channels.readouts()).for_each(|(input, readout)| input_of[usize::from(readout.id)] = input);
        Ok(Self {
            inputs: inputs(&channels, &input_of, units_per_phe),
            input_of,
            thresholds: (0..=MAX_COVER).map(threshold).collect(),
            rules,
            light_model: LightModel::new(&keys.position, &settings.response, &channels)?,
            settings,
            channels,
        })
    }

    /// A channel's place among [`Channels::readouts`].
    #[inline]
    pub fn readout_of(&self, channel: u32) -> Option<usize> {
        self.input_of.get(channel as usize).filter(|&&input| input != NONE).map(|&input| input as usize)
    }

    pub fn sample_ns(&self) -> f32 {
        self.rules.sample_ns
    }

    /// The samples are then inverted as they are read.
    pub(super) fn is_positive(&self) -> bool {
        self.settings.keys.pods.polarity == Polarity::Positive
    }

    #[inline(always)]
    pub(super) fn phe(&self, units: i64) -> f32 {
        units as f32 * self.rules.phe_per_unit
    }
}

/// The greatest power of two with which no sum can overflow, though every channel swing over its whole range.
fn units_per_phe(channels: &Channels) -> f64 {
    let gains = channels.iter().map(|channel| channel.gain.max(channel.low.map_or(0.0, |low| low.gain)));
    let greatest_phe = f64::from(u16::MAX) * gains.map(f64::from).sum::<f64>();
    let mut units = 65536.0;
    while units * greatest_phe > 0.99 * f64::from(i32::MAX) {
        units /= 2.0;
    }
    units
}

fn inputs(channels: &Channels, input_of: &[u32], units_per_phe: f64) -> Vec<Input> {
    let input = |gain: f32, array| {
        let scaled = |shift: u32| f64::from(gain) * units_per_phe * f64::from(1 << shift);
        let shift = (0..=MAX_SHIFT).rfind(|&shift| scaled(shift) <= MAX_FACTOR).unwrap_or(0);
        let factor = (scaled(shift).round() as i32).max((gain > 0.0).into());
        Input { factor, shift, array, partner: NONE, sensor: NONE }
    };
    let mut inputs = Vec::from_iter(channels.readouts().map(|readout| input(readout.gain, readout.array)));
    for (input, channel) in inputs.iter_mut().zip(channels.iter()) {
        input.partner = channel.low.map_or(NONE, |low| input_of[usize::from(low.id)]);
    }
    for (sensor, channel) in (0..).zip(channels.sensors()) {
        inputs[input_of[usize::from(channel.id)] as usize].sensor = sensor;
    }
    inputs
}
