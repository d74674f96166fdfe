//! Every setting of the selection. phe are photoelectrons.

use serde::{Deserialize, Serialize};

use super::response::{self, Response};
use crate::compute::schema::Section;
pub use keys::{AlarmSettings, PositionSettings, Settings as Keys};

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::Display,
    zerocopy::IntoBytes,
    zerocopy::Immutable,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[repr(u32)]
pub enum Method {
    Poisson,
    Chi2,
    Centroid,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Polarity {
    Negative,
    Positive,
}

mod keys {
    use super::{Method, Polarity};
    use crate::compute::schema::settings;

    settings! {
        /// Which events are stored whole. Each is a prescale: 1 keeps all, 0 none. Pulses are stored for every event.
        selection: SelectionSettings {
            /// Keep one frame in this many whatever it holds, chosen by a hash of run and frame number.
            prescale: u32 = 10_000, in 0..=4e9;
            /// Keep one in this many of the events with an S1 and one S2.
            single_scatter: u32 = 100, in 0..=4e9;
            /// Keep one in this many of those with an S1 and several S2s.
            multiple_scatter: u32 = 10, in 0..=4e9;
        }

        /// The digitisers.
        pods: PodSettings {
            /// "negative" if pulses go down from the baseline, and "positive" if they go up.
            polarity: Polarity = Polarity::Negative;
            /// The time from one sample to the next.
            sample_ns: f32 = 10.0, in 0.1..=1000;
            /// The time from one frame's start to the next, if frames are slices of time. With 0, the data must say
            /// when each starts, or events have no time.
            frame_us: f32 = 0.0, in 0..=1e9;
            /// The mean of so many samples at the start of a POD is its baseline. Those with light are left out.
            baseline_samples: u32 = 40, in 1..=1024;
            /// A sample is saturated if it is within so many counts of the end of the range that pulses go towards.
            saturation_counts: u32 = 0, in 0..=65535;
            /// The digitiser's resolution, which says where positive pulses saturate.
            adc_bits: u32 = 14, in 8..=16;
        }

        /// Finding pulses in a detector's summed waveform.
        pulses: PulseSettings {
            /// A sample is part of a pulse if it is over this much in 10 ns.
            threshold_phe: f32 = 0.1, in 0.001..=1e4;
            /// Where N PODs overlap, the threshold is at least this times the root of N: about four times the
            /// r.m.s. noise of one channel, in phe for 10 ns.
            noise_phe: f32 = 0.045, in 0..=1e3;
            /// A pulse starts this long before its first such sample.
            lead_ns: u32 = 30, in 0..=1000;
            /// And ends this long after its last.
            trail_ns: u32 = 100, in 0..=1000;
            /// A longer gap between such samples ends a pulse.
            gap_ns: u32 = 700, in 160..=10000;
            /// The same for a pulse that is already as wide as an S2, whose electrons may come one by one.
            wide_gap_ns: u32 = 2000, in 160..=10000;
            /// A flash of this size, as short as an S1, is split from its neighbours.
            min_flash_phe: f32 = 5.0, in 0.1..=1e9;
            /// For that a gap of this length on both sides is enough.
            flash_gap_ns: u32 = 280, in 10..=10000;
            /// Or a natural break: a cut that leaves no more than this share of the variance of the light's times.
            break_variance: f32 = 0.15, in 0..=1;
            /// A pulse is split at a valley that is this many times lower than the peaks on both sides.
            valley_ratio: u32 = 10, in 2..=1e6;
            /// Each of those peaks must hold so much in 160 ns.
            split_phe: f32 = 50.0, in 0..=1e6;
            /// A large pulse ends where it has fallen this many times below its peak.
            tail_ratio: u32 = 2000, in 2..=1e6;
        }

        /// Naming the pulses of the TPC.
        kinds: KindSettings {
            /// A channel counts for a pulse if one of its PODs has so much within it.
            channel_phe: f32 = 0.25, in 0..=1e4;
            /// An S1 or S2 has so many channels.
            min_channels: u32 = 3, in 1..=4096;
            /// An S1 has the middle half of its area within this time. An S2 takes longer.
            max_s1_width_ns: f32 = 160.0, in 0..=1e5;
            /// But no longer than this, as the tail of a large one does.
            max_s2_width_ns: f32 = 10_000.0, in 0..=1e9;
            /// The least S2, or single electron.
            min_s2_phe: f32 = 10.0, in 0..=1e9;
            /// A smaller S2 is named a single electron: about one and a half times the light of one.
            max_electron_phe: f32 = 70.0, in 0..=1e9;
            /// The largest pulse of one channel that is taken for a single photoelectron.
            max_spe_phe: f32 = 4.0, in 0..=1e4;
        }

        /// Naming events.
        events: EventSettings {
            /// An S2 counts as a scatter if it is this large.
            min_s2_phe: f32 = 150.0, in 0..=1e9;
            /// And has this share of the largest S2, whose tail would otherwise count.
            min_s2_share: f32 = 0.05, in 0..=1;
            /// The event's S1 is the largest within this time before its first scatter.
            max_drift_us: f32 = 1000.0, in 0..=1e6;
            /// The speed of the electrons, which turns a drift time into a depth. It depends on the field.
            drift_mm_per_us: f32 = 1.5, in 0.001..=1000;
            /// A pulse in a veto counts if it lies within this time of the S1.
            veto_ns: f32 = 500.0, in 0..=1e7;
            /// And is this large.
            min_veto_phe: f32 = 5.0, in 0..=1e9;
        }

        /// Positions of S2s, by grids of 8 x 8 nodes that contract. `thresher tune` writes these.
        position: PositionSettings {
            /// "poisson" for the likelihood, "chi2" for the thesis' method, or "centroid" for no grids at all.
            method: Method = Method::Poisson;
            /// Smaller S2s get no position.
            min_area_phe: f32 = 100.0, in 0..=1e9;
            /// Only the channels this near to the centroid are used.
            reach_mm: f32 = 400.0, in 0.001..=1e6;
            /// The distance between nodes in the first grid. With 0, it is half the sensors' pitch.
            spacing_mm: f32 = 0.0, in 0..=1e4;
            /// Each grid is this many times finer than the last.
            shrink: f32 = 4.0, in 1..=16;
            /// The number of grids.
            rounds: u32 = 4, in 1..=16;
            /// No position lies further outside the top array than this many times its pitch.
            margin_pitches: f32 = 0.5, in 0..=1e3;
        }

        /// When a channel or a rate is a problem. Each is held against its own past.
        alarms: AlarmSettings {
            /// The share by which a channel's single-photoelectron area may move.
            gain_drift: f32 = 0.05, in 0.001..=10;
            /// A channel is noisy if its share of the PODs rises this many times.
            noisy_rate: f32 = 5.0, in 1.1..=1e6;
            /// Or if the swing of its baseline does so this many times.
            noisy_baseline: f32 = 2.0, in 1.1..=1e6;
            /// A rate has changed if it has risen or fallen this many times.
            rate_change: f32 = 1.5, in 1.1..=1e6;
        }

        /// These change the speed on a GPU, and never a result.
        cuda: CudaSettings {
            /// Streams on each GPU. Each has a thread, and one chunk in flight. With 0, they follow from the GPU's size.
            streams: u32 = 8, in 0..=64;
        }
    }
}

impl Keys {
    /// Below the surface of the liquid.
    pub fn depth_mm(&self, drift_ns: f64) -> f64 {
        drift_ns * f64::from(self.events.drift_mm_per_us) / 1e3
    }

    /// The ns from the run's start to that of a frame. `stated` is what the frame says itself.
    pub fn frame_time_ns(&self, frame: u64, stated: Option<u64>) -> Option<u64> {
        // To the ns, as an f32 has more digits than the setting was given.
        let period_ns = (f64::from(self.pods.frame_us) * 1e3).round() as u64;
        if period_ns > 0 { frame.checked_mul(period_ns) } else { stated }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct XenonSettings {
    #[serde(flatten)]
    pub keys: keys::Settings,
    #[serde(default)]
    pub response: Vec<Response>,
}

pub(super) const SECTIONS: &[Section] = &{
    let mut all = [response::SECTION; keys::SECTIONS.len() + 1];
    let mut place = 0;
    while place < keys::SECTIONS.len() {
        all[place] = Section { ..keys::SECTIONS[place] };
        place += 1;
    }
    all
};
