//! What tracks say of the detector that the settings describe: its timing, its alignment and its efficiency.

use serde::Serialize;
use thresher_kernels::mu3e::pixels::WIDENED_FRAMES;
use thresher_kernels::mu3e::settings::TimeSettings;
use thresher_layout::{Chunk, Histogram, LAYERS};
use thresher_replay::mu3e::calibrate::{Detector, Efficiency, Measured, Quality};

use super::beam::kept_for_cause;
use crate::inspection::exposition::Exposition;
use crate::inspection::recent::Recent;
use crate::problem::{Kind, Part, Severity, Symptom, counted};

/// Measuring a frame takes as long as judging twenty. So it takes one sampled frame in so many, once it has had a
/// first few thousand probes, or frames enough to give them.
const ONE_FRAME_IN: u64 = 32;
const FIRST_PROBES: u64 = 2500;
const MAX_FIRST_FRAMES: u64 = 2500;
const FRAMES_AT_ONCE: usize = 64;

/// The sampled frames, and then those of [`Quality`].
pub(super) const SUMS: usize = 1 + Quality::SUMS;

const CLEAR_SIGMAS: f64 = 4.0;
/// As a multiple of the setting, with the rounding to steps in both.
const MAX_TIME_ERROR: f64 = 1.15;
/// As a multiple of a hit's error.
const MAX_LADDER_DELAY: f64 = 1.5;
const MAX_HIT_ERROR_MM: f64 = 0.06;
const MAX_LAYER_SHIFT_MM: f64 = 0.15;
/// Along x, y and z. Misalignment blurs the target's edge by some times the hit error.
const MAX_TARGET_OFFSETS_MM: [f64; 3] = [1.0, 1.0, 2.5];
const BLUR_PER_HIT_ERROR: f64 = 2.5;
const MIN_EFFICIENCY: f64 = 0.9;
/// Beyond these, hits are missed because they are out of place or of time.
const MAX_HIT_ERROR_FOR_EFFICIENCY_MM: f64 = 0.2;
const MAX_TIME_ERROR_FOR_EFFICIENCY_NS: f64 = 28.0;
const MAX_NAMED_LADDERS: usize = 4;

const CALIBRATE: &str =
    "Run `thresher calibrate` on what was stored, and give its settings.toml to --config.";
const BAD_TIMING: Kind = Kind { name: "bad_timing", severity: Severity::Warning, advice: CALIBRATE };
const MISALIGNMENT: Kind = Kind { name: "misalignment", severity: Severity::Warning, advice: CALIBRATE };
const TARGET_OFF_CENTRE: Kind =
    Kind { name: "target_off_centre", severity: Severity::Warning, advice: CALIBRATE };
pub(super) const LOW_HIT_EFFICIENCY: Kind = Kind {
    name: "low_hit_efficiency",
    severity: Severity::Critical,
    advice: "Check the layer's bias, thresholds and links, and its map for dead sensors. No calibration mends it.",
};

pub(super) const KINDS: [&Kind; 4] = [&BAD_TIMING, &MISALIGNMENT, &TARGET_OFF_CENTRE, &LOW_HIT_EFFICIENCY];

pub(super) fn measure(stretch: &Chunk, detector: &Detector, sums: &mut [u64]) {
    let [sampled, sums @ ..] = sums else { return };
    *sampled += stretch.frame_count() as u64;
    let is_due = |quality: &Quality| {
        (quality.probes() < FIRST_PROBES && quality.frames < MAX_FIRST_FRAMES)
            || quality.frames < *sampled / ONE_FRAME_IN
    };
    for first in (0..stretch.frame_count()).step_by(FRAMES_AT_ONCE) {
        if Quality::of(sums).is_some_and(is_due) {
            Quality::measure(
                sums,
                &stretch.stretch(first..stretch.frame_count().min(first + FRAMES_AT_ONCE)),
                detector,
            );
        }
    }
}

/// Of all that [`measure`] has added to these sums.
pub(super) fn efficiencies(sums: &[u64]) -> [Efficiency; LAYERS] {
    Quality::of(&sums[1..]).map(|quality| quality.efficiencies).unwrap_or_default()
}

/// What is not measured yet is `None`.
#[derive(Default, Serialize)]
pub(super) struct Figures {
    time_resolution_ns: Option<f64>,
    hit_error_mm: Option<f64>,
    hit_efficiency: [Option<f64>; LAYERS],
    target_offset_mm: [Option<f64>; 3],
}

impl Figures {
    pub fn expose(&self, out: &mut Exposition) {
        let known = |figure: Option<f64>| figure.unwrap_or(f64::NAN);
        let help = "The r.m.s. error of a hit's time, with any offsets and time-walk that are not corrected.";
        out.gauge("time_resolution_seconds", &[], known(self.time_resolution_ns) / 1e9, help);
        out.gauge("hit_error_mm", &[], known(self.hit_error_mm), "The r.m.s. error of a hit's place.");
        for (layer, efficiency) in self.hit_efficiency.into_iter().enumerate() {
            let help = "The share of tracks that leave a hit in the layer.";
            out.gauge("hit_efficiency", &[("layer", &*layer.to_string())], known(efficiency), help);
        }
        for (axis, offset) in ["x", "y", "z"].into_iter().zip(self.target_offset_mm) {
            out.gauge(
                "target_offset_mm",
                &[("axis", axis)],
                known(offset),
                "From target.centre_mm to the target.",
            );
        }
    }
}

/// The recent frames that were measured.
pub(super) struct Survey<'a> {
    quality: &'a Quality,
    time: TimeSettings,
    /// So many errors are clear. They are more where frames come again.
    clear_sigmas: f64,
    stored_share: f64,
    widened_share: f64,
}

impl<'a> Survey<'a> {
    /// `sums` are those of [`measure`].
    pub fn of(sums: &'a [u64], recent: &Recent, time: TimeSettings) -> Option<Self> {
        let quality = Quality::of(sums.get(1..)?)?;
        let repeats = quality.frames as f64 / recent.sums.sample.new_frames.max(1) as f64;
        let stored_share = kept_for_cause(recent) / recent.sums.frames.max(1) as f64;
        let widened = recent.sums.counters.get(WIDENED_FRAMES).copied().unwrap_or(0);
        let widened_share = widened as f64 / recent.sums.frames.max(1) as f64;
        Some(Self {
            quality,
            time,
            clear_sigmas: CLEAR_SIGMAS * repeats.max(1.0).sqrt(),
            stored_share,
            widened_share,
        })
    }

    pub fn figures(&self) -> Figures {
        Figures {
            time_resolution_ns: self.resolution().map(|it| it.value),
            hit_error_mm: self.quality.hit_error_mm(),
            hit_efficiency: std::array::from_fn(|layer| {
                Some(self.quality.efficiencies[layer].share()?.value)
            }),
            target_offset_mm: self.quality.target_offset_mm(),
        }
    }

    pub fn histograms(&self) -> Vec<Histogram> {
        self.quality.histograms().into_iter().filter(|histogram| histogram.entries() > 0).collect()
    }

    pub fn symptoms(&self) -> Vec<Symptom> {
        let mendable = [self.bad_timing(), self.misalignment(), self.target_off_centre()];
        let with_cost = mendable.into_iter().flatten().map(|symptom| {
            let text = format!(
                "{}. The cuts are widened for {:.0} % of the frames, and {:.2} % are stored as candidates, where a \
                 calibrated detector stores under 0.1 % of the nominal beam",
                symptom.text,
                100.0 * self.widened_share,
                100.0 * self.stored_share
            );
            Symptom { text, ..symptom }.figure("stored_share", self.stored_share)
        });
        with_cost.chain((0..LAYERS).filter_map(|layer| self.low_efficiency(layer))).collect()
    }

    /// Whether the figures speak against a problem of [`KINDS`]. That it is no longer clear is not enough.
    pub fn refutes(&self, problem: &Symptom) -> bool {
        let is_efficient = |layer: usize| {
            self.quality.efficiencies[layer]
                .share()
                .is_some_and(|it| it.value - 2.0 * it.error > MIN_EFFICIENCY)
        };
        match &*problem.kind {
            "low_hit_efficiency" => {
                (0..LAYERS).any(|layer| problem.part == Some(Part::Layer(layer)) && is_efficient(layer))
            }
            "bad_timing" => {
                self.resolution().is_some_and(|it| self.with_steps(it.value) < self.max_time_error())
            }
            "misalignment" => self.quality.hit_error_mm().is_some_and(|error| error < MAX_HIT_ERROR_MM),
            _ => self.quality.target_offset_mm().iter().all(Option::is_some),
        }
    }

    fn max_time_error(&self) -> f64 {
        MAX_TIME_ERROR * self.with_steps(self.time.resolution_ns.into())
    }

    fn resolution(&self) -> Option<Measured> {
        self.quality.time_resolution_ns(self.time.step_ns)
    }

    fn is_beyond(&self, measured: Measured, limit: f64) -> bool {
        measured.value.abs() > limit + self.clear_sigmas * measured.error
    }

    fn with_steps(&self, resolution_ns: f64) -> f64 {
        resolution_ns.hypot(f64::from(self.time.step_ns) / 2.0)
    }

    /// Each one's layer, its number and its delay, the worst first.
    fn late_ladders(&self) -> Vec<(usize, usize, f64)> {
        let Some(resolution) = self.resolution() else { return Vec::new() };
        let limit = MAX_LADDER_DELAY * self.with_steps(resolution.value.max(self.time.resolution_ns.into()));
        let late = self.quality.ladder_delays_ns().filter(|&(.., delay)| self.is_beyond(delay, limit));
        let mut late =
            Vec::from_iter(late.map(|(layer, ladder, delay)| (layer, ladder, delay.value.round())));
        late.sort_by(|one, other| other.2.abs().total_cmp(&one.2.abs()));
        late
    }

    fn bad_timing(&self) -> Option<Symptom> {
        let (resolution, set, late) = (self.resolution()?, self.time.resolution_ns, self.late_ladders());
        let spread = Measured { value: self.with_steps(resolution.value), ..resolution };
        if late.is_empty() && !self.is_beyond(spread, self.max_time_error()) {
            return None;
        }
        let mut text = format!(
            "the hits' times are spread by {:.1} ns, and time.resolution_ns is {set}",
            resolution.value
        );
        if !late.is_empty() {
            let name = |(layer, ladder, delay): &(usize, usize, f64)| {
                format!("layer {layer} ladder {ladder} by {delay:+} ns")
            };
            let named = Vec::from_iter(late.iter().take(MAX_NAMED_LADDERS).map(name)).join(", ");
            text = format!("{} out of time ({named}); {text}", counted(late.len() as u64, "ladder"));
        }
        Some(BAD_TIMING.symptom(text).figure("resolution_ns", resolution.value).figure("ladders", late))
    }

    /// The layer that lies furthest from its tracks, if any is clearly off: by how much, and which way.
    fn shifted_layer(&self) -> Option<(usize, f64, &'static str)> {
        let of_layer = |layer| {
            let shifts =
                self.quality.layer_shift_mm(layer).into_iter().flatten().zip(["around the beam", "along z"]);
            shifts
                .filter(|&(shift, _)| self.is_beyond(shift, MAX_LAYER_SHIFT_MM))
                .map(move |(shift, way)| (layer, shift.value, way))
        };
        (0..LAYERS).flat_map(of_layer).max_by(|one, other| one.1.abs().total_cmp(&other.1.abs()))
    }

    fn misalignment(&self) -> Option<Symptom> {
        let is_blurred =
            self.quality.least_hit_error_mm(self.clear_sigmas).is_some_and(|least| least > MAX_HIT_ERROR_MM);
        let hit_error = self.quality.hit_error_mm();
        let blur = hit_error
            .filter(|_| is_blurred)
            .map(|error| format!("hits lie {error:.2} mm r.m.s. from their tracks"));
        let shift = self
            .shifted_layer()
            .map(|(layer, mm, way)| format!("those of layer {layer} lie {mm:+.2} mm {way}"));
        let text = match (blur, shift) {
            (None, None) => return None,
            (blur, shift) => {
                Vec::from_iter([blur.unwrap_or("hits are off their tracks".into())].into_iter().chain(shift))
            }
        };
        Some(
            MISALIGNMENT
                .symptom(format!("the sensors are misaligned: {}", text.join(", and ")))
                .figure("hit_error_mm", hit_error),
        )
    }

    fn target_off_centre(&self) -> Option<Symptom> {
        let (offsets, blur) =
            (self.quality.target_offset_mm(), BLUR_PER_HIT_ERROR * self.quality.hit_error_mm()?);
        let scale = self.clear_sigmas / CLEAR_SIGMAS;
        let off = |axis: usize| {
            let offset =
                offsets[axis].filter(|offset| offset.abs() > MAX_TARGET_OFFSETS_MM[axis] * (scale + blur))?;
            Some(format!("{offset:+.1} mm along {}", ["x", "y", "z"][axis]))
        };
        let off = Vec::from_iter((0..3).filter_map(off));
        let text = format!("the target lies about {} from target.centre_mm", off.join(" and "));
        (!off.is_empty()).then(|| TARGET_OFF_CENTRE.symptom(text).figure("offset_mm", offsets))
    }

    fn low_efficiency(&self, layer: usize) -> Option<Symptom> {
        let efficiency = self.quality.efficiencies[layer].share()?;
        let is_low =
            self.is_beyond(Measured { value: 1.0 - efficiency.value, ..efficiency }, 1.0 - MIN_EFFICIENCY);
        let has_other_cause =
            self.quality.hit_error_mm().is_some_and(|error| error > MAX_HIT_ERROR_FOR_EFFICIENCY_MM)
                || self
                    .shifted_layer()
                    .is_some_and(|(_, mm, _)| mm.abs() > 3.0 * MAX_HIT_ERROR_FOR_EFFICIENCY_MM)
                || self
                    .resolution()
                    .is_some_and(|resolution| resolution.value > MAX_TIME_ERROR_FOR_EFFICIENCY_NS)
                || (efficiency.value > 0.8 && self.late_ladders().iter().any(|late| late.0 == layer));
        (is_low && !has_other_cause).then(|| {
            // A decay is found if at most one of its three tracks lacks a hit.
            let kept = efficiency.value.powi(2) * (3.0 - 2.0 * efficiency.value);
            let text = format!(
                "layer {layer} has a hit for only {:.0} % of its tracks, so about {:.0} % of the signal is being lost",
                100.0 * efficiency.value,
                100.0 * (1.0 - kept)
            );
            LOW_HIT_EFFICIENCY.symptom(text).of(Part::Layer(layer)).figure("efficiency", efficiency.value)
        })
    }
}
