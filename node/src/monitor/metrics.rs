//! Every metric. A counter exists at zero from the start, so that `rate()` sees its first event.

use serde::Serialize;
use thresher_kernels::tally::Plot;
use thresher_layout::Histogram;
use thresher_replay::recording;

use super::exposition::Exposition;
use super::view::of_physics;
use super::watch::Watch;
use crate::status::{LinkState, Snapshot, Stage};

const LATENCY_BOUNDS_US: [u64; 15] = [
    100, 200, 500, 1_000, 2_000, 5_000, 10_000, 20_000, 50_000, 100_000, 200_000, 500_000, 1_000_000,
    2_000_000, 10_000_000,
];
const LINK_STATES: [LinkState; 4] = [LinkState::Up, LinkState::Stalled, LinkState::Down, LinkState::Refused];

pub fn text(watch: &Watch) -> String {
    let status = watch.status.snapshot();
    let mut out = Exposition::new(word(status.role));
    identity(&mut out, &status);
    books(&mut out, &status);
    flow(&mut out, &status);
    latencies(&mut out, watch);
    detector(&mut out, watch, &status);
    of_physics(&status.histograms).for_each(|histogram| physics(&mut out, histogram));
    out.text()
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
    out.counter("gpu_fallbacks", &[], status.gpu_fallbacks, "GPUs that an error has retired.");
    out.gauge("run", &[], status.run.map_or(f64::NAN, f64::from), "The run of the latest chunk.");
    out.gauge("uptime_seconds", &[], status.seconds, "Time since the start.");
}

fn books(out: &mut Exposition, status: &Snapshot) {
    let (accounts, books) = (&status.accounts, &status.accounts.books);
    let kept = books.kept.iter().map(|(reason, &frames)| (reason.name(), frames));
    for (verdict, frames) in kept.chain([("dropped", books.dropped)]) {
        out.counter(
            "frames",
            &[("verdict", verdict)],
            frames,
            "Frames that were dropped, or kept for a reason.",
        );
    }
    for (name, count, help) in [
        ("prescaled_frames", books.prescaled, "Frames that the prescale chose, whatever they were kept for."),
        ("input_bytes", books.bytes, "Bytes of all frames."),
        ("kept_bytes", books.kept_bytes, "Bytes of kept frames and of damaged chunks."),
        ("chunks", books.chunks, "Chunks whose outcome is stored."),
        ("damaged_chunks", books.damaged_chunks, "Chunks with a broken table, stored whole."),
        ("lost_chunks", books.lost_chunks, "Chunks that were gone before they could be read."),
        ("repeated_chunks", accounts.repeated_chunks, "Outcomes that came twice and were stored once."),
        ("conflicting_chunks", accounts.conflicting_chunks, "Chunks that differ from another with their id."),
        ("passed_on_chunks", status.passed_on_chunks, "Chunks that were given to the next node."),
    ] {
        out.counter(name, &[], count, help);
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
        && let Ok(disk) = rustix::fs::statvfs(path)
    {
        let labels = [("path", &*path.to_string_lossy())];
        let [free, size] = [disk.f_bavail, disk.f_blocks].map(|blocks| blocks as f64 * disk.f_frsize as f64);
        out.gauge("disk_free_bytes", &labels, free, "The room that is left for recordings.");
        out.gauge("disk_size_bytes", &labels, size, "The size of the recordings' file system.");
    }
}

fn latencies(out: &mut Exposition, watch: &Watch) {
    for (stage, times) in Stage::ALL.into_iter().zip(watch.status.latencies_us()) {
        let buckets = LATENCY_BOUNDS_US.map(|bound| (bound as f64 / 1e6, times.count_between(0, bound)));
        let (count, help) =
            (times.len(), "A chunk's time in a stage; judged and stored count from its arrival.");
        let sum = times.mean() * count as f64 / 1e6;
        out.histogram("chunk_latency_seconds", &[("stage", &word(stage))], &buckets, count, sum, help);
    }
}

fn detector(out: &mut Exposition, watch: &Watch, status: &Snapshot) {
    let health = watch.health(status);
    let sampled = &watch.memory().sampled;
    out.counter("sampled_frames", &[], sampled.frames, "Frames that went into the occupancy maps.");
    for (layer, (map, hits)) in health.maps.iter().zip(sampled.hits).enumerate() {
        let labels = [("layer", &*layer.to_string())];
        out.counter("sampled_hits", &labels, hits, "The hits of the sampled frames.");
        out.gauge("dead_cells", &labels, map.dead.len() as f64, "Cells with under a tenth of their due.");
        out.gauge("hot_cells", &labels, map.hot.len() as f64, "Cells with over four times their due.");
    }
    let edge = health.momentum_edge_mev.unwrap_or(f64::NAN);
    out.gauge("momentum_edge_mev", &[], edge, "Where the recent positron spectrum falls to half its peak.");
    if let Some(reference) = &watch.reference {
        out.gauge("reference_info", &[("file", &reference.name)], 1.0, "Where the reference comes from.");
        let shift = edge - reference.momentum_edge_mev.unwrap_or(f64::NAN);
        out.gauge("momentum_edge_shift_mev", &[], shift, "The edge less that of the reference.");
    }
    for (name, &distance) in &health.distances {
        let help = "The Kolmogorov distance from the reference of late, less what chance explains.";
        out.gauge("reference_distance", &[("plot", name)], distance, help);
    }
}

fn physics(out: &mut Exposition, histogram: &Histogram) {
    let ([axis], [.., overflow]) = (&histogram.axes[..], &histogram.counts[..]) else { return };
    let (low, width) = (f64::from(axis.low), f64::from(axis.high - axis.low) / f64::from(axis.bins));
    // A bin ends before its upper edge and a bucket includes it, which matters for whole numbers.
    let is_whole = Plot::HITS
        .iter()
        .chain(&[Plot::Seeds, Plot::Tracks])
        .any(|plot| histogram.name == <&str>::from(plot));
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
