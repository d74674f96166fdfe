//! What the server counts, for Prometheus and for its last words.

use std::collections::BTreeMap;
use std::time::Duration;

use prometheus::core::Collector;

use crate::problem::counted;
use prometheus::{
    Histogram, HistogramOpts, IntCounter, IntCounterVec, IntGauge, Opts, Registry, exponential_buckets,
};

const VALID: &str = "the names and the buckets are valid";

pub(super) struct PresetMetrics {
    pub clients: IntGauge,
    pub gpu_fallbacks: IntGauge,
    refused: IntCounter,
    batch_events: Histogram,
    latency: Histogram,
    counters: IntCounterVec,
}

impl PresetMetrics {
    pub fn new(preset: &str, registry: &Registry) -> Self {
        let named = |name: &str, help: &str| {
            Opts::new(name, help).namespace("thresher_serve").const_label("preset", preset)
        };
        let doubling = |name, help, least, buckets| {
            let buckets = exponential_buckets(least, 2.0, buckets).expect(VALID);
            Histogram::with_opts(HistogramOpts::from(named(name, help)).buckets(buckets))
        };
        let gauge = |name, help| registered(IntGauge::with_opts(named(name, help)), registry);
        let refused = IntCounter::with_opts(named("refused_events_total", "Events answered with an error."));
        let batch_events = doubling("batch_events", "Events in a batch.", 1.0, 11);
        let latency = doubling("latency_seconds", "From an event's last byte to its answer.", 25e-6, 17);
        let counters = IntCounterVec::new(named("counted_total", "The selection's counters."), &["counter"]);
        Self {
            clients: gauge("clients", "Clients that are connected."),
            gpu_fallbacks: gauge("gpu_fallbacks", "GPUs whose work the CPU has taken over."),
            refused: registered(refused, registry),
            batch_events: registered(batch_events, registry),
            latency: registered(latency, registry),
            counters: registered(counters, registry),
        }
    }

    pub fn count_batch(&self, events: usize, counters: &BTreeMap<String, u64>) {
        self.batch_events.observe(events as f64);
        counters.iter().for_each(|(name, &more)| self.counters.with_label_values(&[name]).inc_by(more));
    }

    pub fn count_answer(&self, latency: Duration) {
        self.latency.observe(latency.as_secs_f64());
    }

    pub fn count_refusal(&self) {
        self.refused.inc();
    }

    pub fn totals(&self) -> String {
        let mean = |values: &Histogram| values.get_sample_sum() / values.get_sample_count().max(1) as f64;
        format!(
            "{} answered and {} refused; on average {:.1} to a batch, in {:.3} ms",
            counted(self.latency.get_sample_count(), "event"),
            self.refused.get(),
            mean(&self.batch_events),
            1e3 * mean(&self.latency)
        )
    }
}

fn registered<M: Collector + Clone + 'static>(metric: prometheus::Result<M>, registry: &Registry) -> M {
    let metric = metric.expect(VALID);
    registry.register(Box::new(metric.clone())).expect("each preset is served once");
    metric
}
