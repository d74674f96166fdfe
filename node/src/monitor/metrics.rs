//! Every metric. A counter exists at zero from the start, so that `rate()` sees its first event.

use std::sync::Arc;

use serde::Serialize;
use thresher_layout::Histogram;
use thresher_replay::recording;

use super::flow::DiskSpace;
use super::health::Health;
use super::watch::{Monitor, disk_space};
use crate::inspection::exposition::Exposition;
use crate::inspection::reference::of_physics;
use crate::problem::{Part, Symptom};
use crate::status::{LinkState, Snapshot, Stage};

const LATENCY_BOUNDS_US: [u64; 15] = [
    100, 200, 500, 1_000, 2_000, 5_000, 10_000, 20_000, 50_000, 100_000, 200_000, 500_000, 1_000_000,
    2_000_000, 10_000_000,
];
const LINK_STATES: [LinkState; 4] = [LinkState::Up, LinkState::Stalled, LinkState::Down, LinkState::Refused];

pub fn text(watch: &Monitor) -> String {
    let snapshot = watch.status.snapshot();
    let mut out = Exposition::new(word(snapshot.role));
    identity(&mut out, &snapshot);
    totals(&mut out, &snapshot);
    flow(&mut out, &snapshot);
    latencies(&mut out, watch);
    let health = watch.health();
    problems(&mut out, &health);
    data(&mut out, &health);
    let (inspector, recent) = (Arc::clone(&health.inspector), Arc::clone(&health.recent));
    drop(health);
    inspector.expose(&recent, &snapshot.counters(), &mut out);
    for histogram in of_physics(&snapshot.histograms) {
        physics(&mut out, histogram, inspector.is_multiplicity(&histogram.name));
    }
    out.text()
}

fn problems(out: &mut Exposition, health: &Health) {
    let problems = health.problems();
    let lasting = problems.iter().filter(|problem| problem.ended.is_none()).map(|problem| &problem.symptom);
    for kind in health.kinds() {
        let lasts = lasting.clone().any(|symptom| symptom.kind == kind.name);
        out.gauge("problem", &[("kind", kind.name)], lasts.into(), "1 while a problem of this kind lasts.");
    }
    for Symptom { kind, severity, node, part, .. } in lasting {
        let (severity, part) = (word(severity), part.as_ref().map(Part::label));
        let mut labels = vec![("kind", kind.as_str()), ("severity", &severity)];
        labels.extend(part.iter().map(|(name, value)| (*name, value.as_str())));
        labels.extend(node.as_deref().map(|node| ("node", node)));
        out.gauge("problem_info", &labels, 1.0, "A problem that lasts.");
    }
}

fn identity(out: &mut Exposition, status: &Snapshot) {
    out.gauge("build_info", &[("version", &recording::build())], 1.0, "The build that runs.");
    if !status.settings_hash.is_empty() {
        let method = status.settings["selection"]["method"].as_str().unwrap_or_default();
        let labels = [("settings_hash", status.settings_hash.as_str()), ("method", method)];
        out.gauge("config_info", &labels, 1.0, "The selection's settings. A farm must agree on them.");
    }
    if !status.backend.is_empty() {
        out.gauge("backend_info", &[("backend", &status.backend)], 1.0, "What runs the selection.");
    }
    out.counter("gpu_fallbacks", &[], status.gpu_fallbacks, "GPUs that are retired, or could not be used.");
    out.gauge("run", &[], status.run.map_or(f64::NAN, f64::from), "The run of the latest chunk.");
    out.gauge("uptime_seconds", &[], status.seconds, "Time since the start.");
}

fn totals(out: &mut Exposition, status: &Snapshot) {
    let (process_totals, totals) = (&status.process_totals, &status.process_totals.totals);
    for (verdict, frames) in status.kept_by_reason().into_iter().chain([("dropped".into(), totals.dropped)]) {
        out.counter(
            "frames",
            &[("verdict", &verdict)],
            frames,
            "Frames that were dropped, or kept for a reason.",
        );
    }
    for (name, count, help) in [
        (
            "prescaled_frames",
            totals.prescaled,
            "Frames that the prescale chose, whatever they were kept for.",
        ),
        ("input_bytes", totals.bytes, "Bytes of all frames."),
        ("kept_bytes", totals.kept_bytes, "Bytes of kept frames and of damaged chunks."),
        ("chunks", totals.chunks, "Chunks whose outcome is stored."),
        ("damaged_chunks", totals.damaged_chunks, "Chunks with a broken table, stored whole."),
        ("lost_chunks", totals.lost_chunks, "Chunks that were gone before they could be read."),
        ("repeated_chunks", process_totals.repeated_chunks, "Outcomes that came twice and were stored once."),
        (
            "conflicting_chunks",
            process_totals.conflicting_chunks,
            "Chunks that differ from another with their id.",
        ),
        ("passed_on_chunks", status.passed_on_chunks, "Chunks that were given to the next node."),
        ("gap_frames", totals.gap_frames, "Frames that are missing between one chunk and the next."),
        ("overlap_frames", totals.overlap_frames, "Frame numbers that two chunks in a row both claim."),
    ] {
        out.counter(name, &[], count, help);
    }
    for (name, count) in status.counters() {
        out.counter(
            "selection",
            &[("counter", &name)],
            count,
            "What the selection counts, by its own names.",
        );
    }
}

fn flow(out: &mut Exposition, status: &Snapshot) {
    out.gauge("ring_slots", &[], status.ring_slots as f64, "The size of the ring.");
    let fill = status.pending_chunks as f64 / status.ring_slots.max(1) as f64;
    out.gauge("ring_fill_ratio", &[], fill, "The share of the ring that is written and not yet released.");
    for link in &status.links {
        for state in LINK_STATES {
            let labels = [("to", &*word(link.to)), ("address", &link.address), ("state", &word(state))];
            out.gauge(
                "link_state",
                &labels,
                (link.state == state).into(),
                "1 for the state that a link is in.",
            );
        }
    }
    out.gauge(
        "connected_peers",
        &[],
        status.connected_peers as f64,
        "Nodes that are connected to this process.",
    );
    out.counter("refused_peers", &[], status.refused_peers, "Connections that were turned away.");
    if let Some(path) = &status.output
        && let Some(DiskSpace { free_bytes, size_bytes }) = disk_space(path)
    {
        let labels = [("path", &*path.to_string_lossy())];
        out.gauge("disk_free_bytes", &labels, free_bytes as f64, "The room that is left for recordings.");
        out.gauge("disk_size_bytes", &labels, size_bytes as f64, "The size of the recordings' file system.");
    }
}

fn latencies(out: &mut Exposition, watch: &Monitor) {
    for (stage, times) in Stage::ALL.into_iter().zip(watch.status.latencies_us()) {
        let buckets = LATENCY_BOUNDS_US.map(|bound| (bound as f64 / 1e6, times.count_between(0, bound)));
        let (count, help) =
            (times.len(), "A chunk's time in a stage; judged and stored count from its arrival.");
        let sum = times.mean() * count as f64 / 1e6;
        out.histogram("chunk_latency_seconds", &[("stage", &word(stage))], &buckets, count, sum, help);
    }
}

fn data(out: &mut Exposition, health: &Health) {
    out.counter("sampled_frames", &[], health.counter.frames, "Frames that the monitor has looked into.");
    for (group, &items) in health.counter.items.iter().enumerate() {
        out.counter(
            "sampled_hits",
            &[("layer", &group.to_string())],
            items,
            "The hits of the sampled frames.",
        );
    }
    if let Some(reference) = &health.recent.reference {
        out.gauge("reference_info", &[("file", &reference.name)], 1.0, "Where the reference comes from.");
    }
    for (name, &distance) in &health.recent.distances {
        let help = "The Kolmogorov distance from the reference of late, less what chance explains.";
        out.gauge("reference_distance", &[("plot", name)], distance, help);
    }
}

fn physics(out: &mut Exposition, histogram: &Histogram, is_whole: bool) {
    let ([axis], [.., overflow]) = (&histogram.axes[..], &histogram.counts[..]) else { return };
    let (low, width) = (f64::from(axis.low), f64::from(axis.high - axis.low) / f64::from(axis.bins));
    // A bin ends before its upper edge and a bucket includes it, which matters for whole numbers.
    let step = f64::from(is_whole);

    let (mut buckets, mut count) = (Vec::new(), 0_u64);
    let mut sum = *overflow as f64 * f64::from(axis.high);
    for (slot, &entries) in histogram.counts[..histogram.counts.len() - 1].iter().enumerate() {
        let bound = low + slot as f64 * width - step;
        count = count.saturating_add(entries);
        sum += entries as f64 * (bound - (width - step) / 2.0);
        buckets.push((bound, count));
    }
    let (name, help) = (format!("physics_{}", histogram.name), format!("Histogram of {}.", axis.label));
    out.histogram(&name, &[], &buckets, count.saturating_add(*overflow), sum, &help);
}

/// A variant's name, as JSON has it.
fn word(variant: impl Serialize) -> String {
    serde_json::json!(variant).as_str().unwrap_or_default().into()
}
