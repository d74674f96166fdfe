//! The summary as it is printed.

use std::fmt::Write;

use anyhow::Result;

use super::Summary;
use crate::problem::Problem;
use crate::status::{Snapshot, Stage};

impl Summary {
    pub(super) fn text(&self, problems: &[Problem]) -> Result<String> {
        let Snapshot { process_totals, seconds, backend, .. } = &self.status;
        let totals = &process_totals.totals;
        let percent = |part: u64, whole: u64| 100.0 * part as f64 / whole.max(1) as f64;
        let mut text = String::new();
        let mut row = |name: &str, count: u64, note: &str| {
            writeln!(text, "{}", format!("{name:<22}{count:>14}  {note}").trim_end())
        };

        row("frames", totals.frames, "")?;
        row("dropped", totals.dropped, "")?;
        let shares = [percent(totals.kept_frames(), totals.frames), percent(totals.kept_bytes, totals.bytes)];
        row(
            "kept",
            totals.kept_frames(),
            &format!("{:.4} % of frames, {:.4} % of bytes", shares[0], shares[1]),
        )?;
        let common = totals.kept.iter().map(|(&reason, count)| (reason.into(), count));
        let own = totals.own.kept.iter().map(|(&reason, count)| (reason, count));
        for (reason, &count) in common.chain(own).filter(|&(_, &count)| count > 0) {
            row(&format!("  {reason}"), count, "")?;
        }
        row("chunks", totals.chunks, "")?;
        for (name, count) in [
            ("damaged chunks", totals.damaged_chunks),
            ("lost chunks", totals.lost_chunks),
            ("repeated chunks", process_totals.repeated_chunks),
            ("conflicting chunks", process_totals.conflicting_chunks),
            ("frames never sent", totals.gap_frames),
            ("frames numbered twice", totals.overlap_frames),
            ("passed-on chunks", self.status.passed_on_chunks),
            ("pending chunks", self.status.pending_chunks),
            ("faults in the input", self.input_faults),
        ] {
            if count > 0 {
                row(name, count, "")?;
            }
        }
        // A count of 0 is shown where that is the problem.
        let is_a_figure =
            |name: &str| problems.iter().any(|problem| problem.symptom.figures.contains_key(name));
        for (name, &count) in
            totals.own.counters.iter().filter(|&(name, &count)| count > 0 || is_a_figure(name))
        {
            row(&name.escape_debug().to_string().replace('_', " "), count, "")?;
        }
        let latency = self.status.latency_ms[&Stage::Judged];
        if latency.max > 0.0 {
            let [frames, bytes] = [totals.frames - self.earlier.frames, totals.bytes - self.earlier.bytes]
                .map(|count| count as f64 / seconds / 1e6);
            // Large frames come in thousands a second.
            let digits = if frames < 0.1 { 5 } else { 3 };
            writeln!(
                text,
                "{frames:.digits$} million frames/s, {bytes:.0} MB/s over {seconds:.2} s on {backend}"
            )?;
            writeln!(
                text,
                "a chunk is judged in {:.1} ms; 99 % within {:.1} ms",
                latency.median, latency.p99
            )?;
        }
        Ok(text)
    }
}
