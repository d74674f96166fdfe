//! Notices a producer whose time stamps count clock ticks, and not ns.

use thresher_kernels::mu3e::pixels::{FRAME_NS, hits_of};
use thresher_layout::{Frame, LAYERS};
use thresher_replay::mu3e::import::last_clock_tick;

use crate::problem::{Kind, Severity, Symptom};

/// The sampled hits, by their stamp.
pub(super) const SUMS: usize = FRAME_NS as usize;
/// Rarer stamps may be those of corrupt words.
const STRAY_ONE_IN: u64 = 1000;

pub(super) const WRONG_TIME_UNIT: Kind = Kind {
    name: "wrong_time_unit",
    severity: Severity::Critical,
    advice: "Have the producer multiply each stamp by its clock's period in ns.",
};

pub(super) fn measure(frame: Frame, sums: &mut [u64]) {
    for hit in frame.groups().take(LAYERS).flat_map(hits_of) {
        sums[(hit.time_ns() as usize).min(SUMS - 1)] += 1;
    }
}

pub(super) fn wrong_unit(sums: &[u64]) -> Option<Symptom> {
    let hits = sums.iter().sum();
    let times = sums.iter().rev().fold(0, |bits, &count| bits << 1 | u64::from(count > hits / STRAY_ONE_IN));
    let last = last_clock_tick(times, hits)?;
    let text = format!(
        "the stamps go only up to {last} in frames of {FRAME_NS} ns, so they seem to count clock ticks, and \
         decays that cross a frame's end are lost"
    );
    Some(WRONG_TIME_UNIT.symptom(text).figure("last_stamp", last))
}
