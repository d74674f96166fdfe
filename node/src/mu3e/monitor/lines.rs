//! The trigger lines and the normalisation, from the counters of the selection on raw hits.

use std::collections::BTreeMap;

use serde::Serialize;
use thresher_kernels::mu3e::pixels::{FRAME_NS, LIVE_FRAMES, MICHEL_TRACKS, line_counters};

use crate::inspection::exposition::Exposition;

/// These names are keys of the summary.
#[derive(Serialize)]
pub(super) struct Totals {
    michel_tracks: u64,
    live_seconds: f64,
    lines: BTreeMap<String, LineCounts>,
}

/// Frames, before and after the line's prescale.
#[derive(Serialize)]
struct LineCounts {
    fired: u64,
    kept: u64,
}

impl Totals {
    /// It has the lines that are `in_force`, and those that earlier settings have counted.
    pub fn of(counters: &BTreeMap<String, u64>, in_force: &[String]) -> Self {
        let count = |name: &str| counters.get(name).copied().unwrap_or(0);
        let counted = counters.keys().filter_map(|name| name.strip_prefix("line_")?.strip_suffix("_fired"));
        let line = |name: &str| {
            let [fired, kept] = line_counters(name).map(|counter| count(&counter));
            (name.into(), LineCounts { fired, kept })
        };
        Self {
            michel_tracks: count(MICHEL_TRACKS),
            live_seconds: count(LIVE_FRAMES) as f64 * f64::from(FRAME_NS) / 1e9,
            lines: counted.chain(in_force.iter().map(String::as_str)).map(line).collect(),
        }
    }

    pub fn expose(&self, out: &mut Exposition) {
        out.counter(
            "michel_tracks",
            &[],
            self.michel_tracks,
            "Positrons from the target, each counted once.",
        );
        out.real_counter(
            "live_seconds",
            &[],
            self.live_seconds,
            "The beam's time that was judged to the end.",
        );
        for (line, LineCounts { fired, kept }) in &self.lines {
            out.counter("line_fired", &[("line", line)], *fired, "Frames that fire a trigger line.");
            out.counter(
                "line_kept",
                &[("line", line)],
                *kept,
                "Frames that a trigger line keeps, after its prescale.",
            );
        }
    }
}
