//! One frame for the event display: its summed waveform, its pulses and their light patterns.

use std::ops::Range;

use serde_json::{Value, json};
use thresher_kernels::xenon::{Detector, FrameDetails, Kind, Plan, Pulse, Waveform, frame_time_in};

/// Of the whole frame, and of a pulse.
const COLUMNS: [u32; 2] = [600, 200];
const MAX_PULSES: usize = 40;

pub(super) fn of(plan: &Plan, frame: &[u32]) -> Value {
    let details = FrameDetails::of(plan, frame);
    let (event, pulses) = (details.event(), details.pulses());
    let stretches = Vec::from_iter(details.waveforms().filter(|stretch| stretch.detector == Detector::Tpc));
    let end = stretches.last().map_or(0, |last| last.start + last.sums[0].1.len() as u32);

    let mut largest = Vec::from_iter(pulses.iter().filter(|pulse| pulse.kind() != Kind::Spe));
    largest.sort_by(|one, other| other.area_phe.total_cmp(&one.area_phe));
    largest.truncate(MAX_PULSES);
    let close_up = |pulse: &Pulse| {
        let margin = pulse.samples / 8 + 4;
        let times = pulse.start.saturating_sub(margin)..pulse.start + pulse.samples + margin;
        let pattern = Vec::from_iter(details.pattern(pulse).into_iter().map(rounded));
        json!({ "pulse": brief(plan, pulse), "waveform": waveform(plan, &stretches, times, COLUMNS[1]), "pattern": pattern })
    };
    let (s1, s2) = (event.s1(pulses), event.s2(pulses));
    let drift_ns = s2.and_then(|s2| event.drift_ns(pulses, s2, plan.sample_ns()));
    // The page knows the frame's number, and adds that many periods.
    let start_ns = plan.settings.keys.frame_time_ns(0, frame_time_in(frame));
    json!({
        "time_ns": start_ns.map(|ns| ns.saturating_add(event.time_ns(pulses, plan.sample_ns()))),
        "class": event.class().to_string(),
        "is_vetoed": event.is_vetoed(),
        "pulse_count": pulses.len(),
        "drift_ns": drift_ns,
        "depth_mm": drift_ns.map(|ns| rounded(plan.settings.keys.depth_mm(ns))),
        "waveform": waveform(plan, &stretches, 0..end.max(1), COLUMNS[0]),
        "pulses": Vec::from_iter(largest.into_iter().map(|pulse| brief(plan, pulse))),
        "s1": s1.map(close_up),
        "s2": s2.map(close_up),
    })
}

fn brief(plan: &Plan, pulse: &Pulse) -> Value {
    json!({
        "kind": pulse.kind().to_string(),
        "detector": pulse.detector().to_string(),
        "us": ([pulse.start, pulse.start + pulse.samples].map(|at| microseconds(plan, at))),
        "area_phe": rounded(pulse.area_phe),
        "saturated_channels": pulse.saturated_channels,
        "position_mm": pulse.position.exists().then(|| [pulse.position.x_mm, pulse.position.y_mm].map(rounded)),
    })
}

/// The highest sample of each of at most so many columns, in phe.
fn waveform(plan: &Plan, stretches: &[Waveform], times: Range<u32>, columns: u32) -> Value {
    let step = (times.end - times.start).div_ceil(columns);
    let mut heights = vec![0.0_f32; (times.end - times.start).div_ceil(step) as usize];
    for Waveform { start, sums, .. } in stretches {
        for time in times.start.max(*start)..times.end.min(start + sums[0].1.len() as u32) {
            let height = &mut heights[((time - times.start) / step) as usize];
            *height = height.max(sums.iter().map(|(_, sum)| sum[(time - start) as usize]).sum());
        }
    }
    let us = [times.start, times.start.saturating_add(step * heights.len() as u32)]
        .map(|at| microseconds(plan, at));
    json!({ "us": us, "heights": Vec::from_iter(heights.into_iter().map(rounded)) })
}

fn microseconds(plan: &Plan, samples: u32) -> f64 {
    f64::from(samples) * f64::from(plan.sample_ns()) / 1e3
}

/// To three decimals, which keeps the page's data short.
pub fn rounded(value: impl Into<f64>) -> f64 {
    (value.into() * 1e3).round() / 1e3
}
