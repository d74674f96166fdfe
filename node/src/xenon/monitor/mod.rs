//! What the monitor knows of a xenon detector.

mod alarms;
mod channel;
mod digitiser;
mod display;
mod lifetime;
mod noise;
mod trend;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use serde::Serialize;
use serde_json::{Value, json};
use thresher_kernels::selection::Configuration;
use thresher_kernels::xenon::plots::S2_AGAINST_DRIFT;
use thresher_kernels::xenon::{Array, Plan};
use thresher_layout::Frame;

use crate::inspection::exposition::Exposition;
use crate::inspection::inspector::{Follower, Inspector, Plain, UNLIKE_REFERENCE, unlike_reference};
use crate::inspection::recent::Recent;
use crate::problem::{Kind, Symptom};
use alarms::{Alarms, ChannelPlots};
use display::rounded;

/// The page shows the largest sampled frame up to this size, for as long as none has been kept.
const LARGEST_SPECIMEN_WORDS: usize = 2 << 20;

struct XenonInspector {
    plan: Plan,
    alarms: Arc<Alarms>,
    specimen: Mutex<Specimen>,
}

#[derive(Default)]
struct Specimen {
    words: Vec<u32>,
    display: Option<Value>,
}

#[derive(Serialize)]
struct ChannelView {
    id: u16,
    array: Array,
    is_on: bool,
    at_mm: [f64; 2],
    /// Of the recent frames.
    pods: f64,
    spe_phe: Option<f64>,
    /// The late gain over the early one, now and since the start.
    gain_ratio: Option<f64>,
    gain_history: Vec<f64>,
    noise_counts: Option<f64>,
    /// In squared counts.
    noise_spectrum: Vec<f64>,
}

pub(crate) fn inspector(configuration: &Configuration) -> Arc<dyn Inspector> {
    let Some(plan) = Plan::of(configuration) else { return Arc::new(Plain) };
    Arc::new(XenonInspector { alarms: Arc::new(Alarms::new(&plan)), plan, specimen: Mutex::default() })
}

impl XenonInspector {
    fn channels(&self, recent: &Recent) -> Vec<ChannelView> {
        let plots = ChannelPlots::of(&recent.sums.histograms, self.plan.channels.iter().len());
        let gains = Vec::from_iter(
            self.alarms.state().channels.iter().map(|it| (it.gain.means(), it.history.clone())),
        );
        let views =
            self.plan.channels.iter().zip(gains).enumerate().map(|(place, (channel, (means, history)))| {
                let spectrum = noise::spectrum(&recent.sums.sample.measures, place);
                let lone = plots.as_ref().map(|plots| channel::moments_of(plots.lone_areas(place)));
                ChannelView {
                    id: channel.id,
                    array: channel.array,
                    is_on: channel.gain > 0.0,
                    at_mm: [channel.x, channel.y].map(rounded),
                    pods: plots.as_ref().map_or(0.0, |plots| plots.pods(place).iter().sum()),
                    spe_phe: lone.filter(|lone| lone.weight > 0.0).map(|lone| rounded(lone.mean())),
                    gain_ratio: means.map(|[early, late]| rounded(late / early)),
                    gain_history: history.into_iter().map(rounded).collect(),
                    noise_counts: spectrum.map(|powers| rounded(powers.iter().sum::<f64>().sqrt())),
                    noise_spectrum: spectrum.into_iter().flatten().map(rounded).collect(),
                }
            });
        views.collect()
    }
}

impl Inspector for XenonInspector {
    fn kinds(&self) -> Vec<&'static Kind> {
        [&alarms::KINDS[..], &digitiser::KINDS, &[&UNLIKE_REFERENCE]].concat()
    }

    fn modbus_kinds(&self) -> Vec<&'static Kind> {
        [&alarms::KINDS[..], &[&digitiser::UNKNOWN_CHANNEL, &digitiser::OVERLAPPING]].concat()
    }

    fn causes_of_damage(&self) -> Vec<&'static Kind> {
        vec![&digitiser::UNKNOWN_CHANNEL, &digitiser::OVERLAPPING]
    }

    fn symptoms(&self, recent: &Recent) -> Vec<Symptom> {
        digitiser::symptoms(recent, &self.plan.settings.keys)
            .into_iter()
            .chain(self.alarms.symptoms(recent))
            .chain(unlike_reference(recent, |_| true))
            .collect()
    }

    fn can_clear(&self, problem: &Symptom, _: &Recent) -> bool {
        self.alarms.can_clear(problem)
    }

    fn save_norms(&self) -> Option<Value> {
        self.alarms.norms().map(|norms| json!(norms))
    }

    fn restore_norms(&self, saved: Value) {
        self.alarms.restore(serde_json::from_value(saved).unwrap_or_default());
    }

    fn follower(&self) -> Option<Arc<dyn Follower>> {
        Some(self.alarms.clone())
    }

    fn measures(&self) -> usize {
        noise::SUMS * self.plan.channels.iter().len()
    }

    fn measure(&self, frame: Frame, sums: &mut [u64]) {
        noise::measure(&self.plan, frame.words(), sums);
        let specimen = &mut *self.specimen.lock().unwrap();
        if (specimen.words.len() + 1..=LARGEST_SPECIMEN_WORDS).contains(&frame.words().len()) {
            *specimen = Specimen { words: frame.words().into(), display: None };
        }
    }

    fn expose(&self, recent: &Recent, _counters: &BTreeMap<String, u64>, out: &mut Exposition) {
        let seconds = lifetime_in(recent).and_then(|it| it.us).map_or(f64::NAN, |[us, _]| us / 1e6);
        out.gauge(
            "electron_lifetime_seconds",
            &[],
            seconds,
            "From the recent S2s against their drift times.",
        );
        for channel in self.channels(recent).iter().filter(|channel| channel.is_on) {
            let pods = Some(channel.pods / recent.sums.frames as f64);
            for (name, value, help) in [
                ("channel_pods_per_frame", pods, "A channel's PODs in a recent frame."),
                ("channel_spe_phe", channel.spe_phe, "The mean area of its recent lone PODs."),
                ("channel_gain_ratio", channel.gain_ratio, "Its latest gain over its first."),
                ("channel_noise_counts", channel.noise_counts, "The r.m.s. of its recent baselines."),
            ] {
                out.gauge(name, &[("channel", &channel.id.to_string())], value.unwrap_or(f64::NAN), help);
            }
        }
    }

    fn view(&self, recent: &Recent) -> Value {
        let channels = self.channels(recent);
        let Specimen { words, display } = &mut *self.specimen.lock().unwrap();
        json!({
            "script": "xenon",
            "pitch_mm": self.plan.channels.pitch_mm(),
            "highest_mhz": 500.0 / self.plan.sample_ns(),
            "lifetime": lifetime_in(recent),
            "channels": channels,
            "specimen": (!words.is_empty()).then(|| display.get_or_insert_with(|| display::of(&self.plan, words))),
        })
    }

    fn display(&self, frame: Frame, _candidate: &[u32]) -> Value {
        display::of(&self.plan, frame.words())
    }
}

fn lifetime_in(recent: &Recent) -> Option<lifetime::Lifetime> {
    lifetime::fit(recent.histogram(S2_AGAINST_DRIFT)?)
}
